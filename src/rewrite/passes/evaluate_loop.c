/* Running a Loop on what is constant. Whatever the evaluator can't compute is unknown, and so is
 * what follows from it. That folds a Loop that is all constant, and finds the trip count of one
 * whose condition is. */
#include "ops/infer/infer.h"
#include "ops/schema/operands.h"
#include "rewrite/passes/folding.h"

/* For one Loop, with those inside it. A node or an iteration counts as STEPS_PER_NODE at least. */
#define FOLDING_STEPS ((uint64_t)1 << 26)
#define COUNTING_STEPS ((uint64_t)1 << 24)
#define STEPS_PER_NODE 512
/* A Loop that stays after more work than this is not run again. */
#define STEPS_WORTH_REMEMBERING ((uint64_t)1 << 18)
#define MAX_STACKED_RANK 16

typedef struct LoopInterpreter {
    Run *run;
    Arena arena;
    Map slots;              /* From a value to the place of its tensor, which is NULL if unknown. */
    VECTOR(Tensor **) held; /* All such places. Each holds a reference. */
    EvalBudget budget;      /* The bytes are for each node, and the steps for all. */
} LoopInterpreter;

typedef VECTOR(Tensor *) TensorList;

/* One run of a Loop node. */
typedef struct Iteration {
    LoopInterpreter *interpreter;
    const Node *loop;
    const Graph *body;
    size_t carried;
    size_t most_trips;
    size_t trips;
    TensorList *stacks; /* By output. NULL if only the count is wanted. */
    size_t stacked_bytes;
} Iteration;

const Graph *loop_body(Run *run, const Node *loop) {
    const Graph *body = node_subgraph(loop, "body");
    size_t carried = loop->input_count > 2 ? loop->input_count - 2 : 0;
    if (!body || !ops_view(run->ops, loop) || body->inputs.count != carried + 2 ||
        body->results->input_count != loop->output_count + 1 || carried > loop->output_count ||
        !body->inputs.items[0]->type.has_rank || !body->inputs.items[1]->type.has_rank)
        return NULL;
    for (size_t i = 0; i < carried; i++)
        if (!node_input(loop, i + 2))
            return NULL;
    return graph_holds_pinned(body) ? NULL : body;
}

Tensor *loop_control_tensor(Context *context, const Value *input, int64_t number) {
    DType dtype = input == input->graph->inputs.items[0] ? DTYPE_INT64 : DTYPE_BOOL;
    Tensor *tensor = tensor_new(context, dtype, input->type.rank > 0, &(int64_t){1});
    tensor_set_int(tensor, 0, number);
    return tensor;
}

Tensor *loop_empty_stack(Run *run, const Value *output) {
    FoldSize size = {0};
    if (!fold_measure(output, &size) || size.count > 0)
        return NULL;
    int64_t *dims = NEW_ARRAY(&run->scratch, int64_t, (size_t)output->type.rank);
    for (int i = 0; i < output->type.rank; i++)
        dims[i] = output->type.dims[i].number;
    return tensor_new(run->context, output->type.dtype, output->type.rank, dims);
}

static Tensor *tensor_of(const LoopInterpreter *interpreter, const Value *value) {
    if (!value || value->constant)
        return value && fold_may_read(value) ? value->constant : NULL;
    Tensor **slot = map_get(&interpreter->slots, value);
    return slot ? *slot : NULL;
}

/* Takes over the reference. */
static void assign(LoopInterpreter *interpreter, const Value *value, Tensor *tensor) {
    Context *context = interpreter->run->context;
    Tensor **slot = map_get(&interpreter->slots, value);
    if (!slot) {
        slot = NEW(&interpreter->arena, Tensor *);
        map_put(context, &interpreter->slots, value, (void *)slot);
        ARENA_PUSH(&interpreter->arena, &interpreter->held, slot);
    }
    tensor_release(context, *slot);
    *slot = tensor;
}

static bool spend(LoopInterpreter *interpreter, uint64_t steps) {
    uint64_t *left = &interpreter->budget.steps;
    *left -= steps < *left ? steps : *left;
    return *left > 0;
}

static bool read_number(const Tensor *tensor, DType dtype, int64_t *number) {
    if (!tensor || tensor->dtype != dtype || tensor->count != 1)
        return false;
    *number = tensor_int(tensor, 0);
    return true;
}

static void run_graph(LoopInterpreter *interpreter, const Graph *graph);
static bool run_loop(LoopInterpreter *interpreter, const Node *loop, Tensor **results);

static void run_branch(LoopInterpreter *interpreter, const Node *node, Tensor **results) {
    int64_t condition = 0;
    if (!read_number(tensor_of(interpreter, node_input(node, 0)), DTYPE_BOOL, &condition))
        return;
    const Graph *branch = node_subgraph(node, condition ? "then_branch" : "else_branch");
    if (!branch || branch->results->input_count != node->output_count)
        return;
    run_graph(interpreter, branch);
    for (size_t i = 0; i < node->output_count; i++)
        results[i] = tensor_retain(tensor_of(interpreter, node_input(branch->results, i)));
}

static void run_operator(LoopInterpreter *interpreter, Node *node, Tensor **results) {
    Run *run = interpreter->run;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && !tensor_of(interpreter, node_input(node, i)))
            return;
    const Node *view = fold_view(run, node);
    if (!view)
        return;
    Tensor **inputs = NEW_ARRAY(&run->scratch, Tensor *, view->input_count);
    for (size_t i = 0; i < view->input_count; i++)
        inputs[i] = tensor_of(interpreter, node_input(view, i));
    eval_node(run->ops, view, inputs, interpreter->budget, results);
    spend(interpreter, eval_steps_taken(run->ops));
}

static void run_node(LoopInterpreter *interpreter, Node *node) {
    Run *run = interpreter->run;
    ArenaMark mark = arena_mark(&run->scratch);
    Tensor **results = NEW_ARRAY(&run->scratch, Tensor *, node->output_count);
    if (spend(interpreter, STEPS_PER_NODE)) {
        if (node->op == OP_If)
            run_branch(interpreter, node, results);
        else if (node->op == OP_Loop)
            run_loop(interpreter, node, results);
        else
            run_operator(interpreter, node, results);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        const Value *output = node->outputs[i];
        if (!output)
            tensor_release(run->context, results[i]);
        else
            assign(interpreter, output,
                   results[i] ? results[i] : infer_constant(run->context, output));
    }
    arena_rewind(&run->scratch, mark);
}

static void run_graph(LoopInterpreter *interpreter, const Graph *graph) {
    FOR_EACH_NODE (node, graph)
        if (node->op != OP_Constant)
            run_node(interpreter, node);
}

/* Gives the body the condition and the carried values. They may be each other's old places. */
static void pass_on(Iteration *iteration, const Node *from, size_t first) {
    LoopInterpreter *interpreter = iteration->interpreter;
    Arena *scratch = &interpreter->run->scratch;
    ArenaMark mark = arena_mark(scratch);
    Tensor **next = NEW_ARRAY(scratch, Tensor *, iteration->carried + 1);
    for (size_t i = 0; i <= iteration->carried; i++)
        next[i] = tensor_retain(tensor_of(interpreter, node_input(from, first + i)));
    for (size_t i = 0; i <= iteration->carried; i++)
        assign(interpreter, iteration->body->inputs.items[1 + i], next[i]);
    arena_rewind(scratch, mark);
}

/* False once a result that is used is unknown, or the stacks are too large. */
static bool collect_results(Iteration *iteration) {
    LoopInterpreter *interpreter = iteration->interpreter;
    for (size_t i = 0; iteration->stacks && i < iteration->loop->output_count; i++) {
        Tensor *result = tensor_of(interpreter, node_input(iteration->body->results, 1 + i));
        if (!output_is_used(iteration->loop, i))
            continue;
        if (!result)
            return false;
        if (i >= iteration->carried) {
            VECTOR_PUSH(interpreter->run->context, &iteration->stacks[i], tensor_retain(result));
            iteration->stacked_bytes += result->size;
        }
    }
    return iteration->stacked_bytes <= interpreter->budget.bytes;
}

/* Whether it got to the end. */
static bool iterate(Iteration *iteration) {
    LoopInterpreter *interpreter = iteration->interpreter;
    Context *context = interpreter->run->context;
    Value *const *inputs = iteration->body->inputs.items;
    const Value *count = node_input(iteration->loop, 0);
    const Value *condition = node_input(iteration->loop, 1);
    int64_t limit = INT64_MAX;
    int64_t goes_on = 1;
    if ((count && !read_number(tensor_of(interpreter, count), DTYPE_INT64, &limit)) ||
        (condition && !read_number(tensor_of(interpreter, condition), DTYPE_BOOL, &goes_on)))
        return false;
    pass_on(iteration, iteration->loop, 1);
    assign(interpreter, inputs[1], loop_control_tensor(context, inputs[1], goes_on));
    for (int64_t i = 0; i < limit && goes_on; i++) {
        if (iteration->trips++ == iteration->most_trips || !spend(interpreter, STEPS_PER_NODE))
            return false;
        assign(interpreter, inputs[0], loop_control_tensor(context, inputs[0], i));
        run_graph(interpreter, iteration->body);
        if (!collect_results(iteration))
            return false;
        pass_on(iteration, iteration->body->results, 0);
        /* Without a condition of its own, a Loop ignores the body's. ONNX Runtime does not. */
        if (i + 1 < limit &&
            (!read_number(tensor_of(interpreter, inputs[1]), DTYPE_BOOL, &goes_on) ||
             (!goes_on && !condition)))
            return false;
    }
    return true;
}

static Tensor *stack(Context *context, const TensorList *items) {
    const Tensor *first = items->items[0];
    int64_t dims[MAX_STACKED_RANK] = {(int64_t)items->count};
    if (first->rank >= MAX_STACKED_RANK || first->dtype == DTYPE_STRING ||
        dtype_bits(first->dtype) % 8 != 0)
        return NULL;
    for (size_t i = 0; i < items->count; i++)
        if (!tensor_same_type(first, items->items[i]))
            return NULL;
    for (int i = 0; i < first->rank; i++)
        dims[i + 1] = first->dims[i];
    size_t count = 0;
    size_t size = 0;
    if (!tensor_measure(first->dtype, first->rank + 1, dims, &count, &size))
        return NULL;
    Tensor *whole = tensor_new(context, first->dtype, first->rank + 1, dims);
    for (size_t i = 0; size > 0 && i < items->count; i++)
        memcpy((char *)tensor_payload(whole) + i * first->size, tensor_data(items->items[i]),
               first->size);
    return whole;
}

static Tensor *final_result(const Iteration *iteration, size_t index) {
    LoopInterpreter *interpreter = iteration->interpreter;
    if (index < iteration->carried)
        return tensor_retain(tensor_of(interpreter, iteration->body->inputs.items[2 + index]));
    return iteration->trips > 0
               ? stack(interpreter->run->context, &iteration->stacks[index])
               : loop_empty_stack(interpreter->run, iteration->loop->outputs[index]);
}

static Iteration iteration_of(LoopInterpreter *interpreter, const Node *loop, size_t most_trips) {
    const Graph *body = loop_body(interpreter->run, loop);
    return (Iteration){interpreter, loop, body, body ? body->inputs.count - 2 : 0,
                       .most_trips = most_trips};
}

/* Sets the results that it knows, and returns whether that is all that are used. */
static bool run_loop(LoopInterpreter *interpreter, const Node *loop, Tensor **results) {
    Context *context = interpreter->run->context;
    Iteration iteration = iteration_of(interpreter, loop, SIZE_MAX);
    iteration.stacks = NEW_ARRAY(&interpreter->run->scratch, TensorList, loop->output_count);
    bool is_known = iteration.body && iterate(&iteration);
    for (size_t i = 0; i < loop->output_count; i++) {
        if (is_known && output_is_used(loop, i)) {
            results[i] = final_result(&iteration, i);
            is_known = results[i] != NULL;
        }
        for (size_t j = 0; j < iteration.stacks[i].count; j++)
            tensor_release(context, iteration.stacks[i].items[j]);
        VECTOR_FREE(context, &iteration.stacks[i]);
    }
    return is_known;
}

static void interpreter_start(LoopInterpreter *interpreter, Run *run, EvalBudget budget) {
    *interpreter = (LoopInterpreter){.run = run, .arena.context = run->context, .budget = budget};
    interpreter->slots.arena = &interpreter->arena;
}

static void interpreter_free(LoopInterpreter *interpreter) {
    for (size_t i = 0; i < interpreter->held.count; i++)
        tensor_release(interpreter->run->context, *interpreter->held.items[i]);
    arena_free(&interpreter->arena);
}

/* Whether all that it reads is constant, and if so how large that is. */
static bool measure_sources(Run *run, const Node *loop, size_t *bytes) {
    ValueList sources = {0};
    bool are_constant = true;
    node_list_reads(loop, &sources);
    for (size_t i = 0; are_constant && i < sources.count; i++) {
        are_constant = fold_may_read(sources.items[i]);
        *bytes += are_constant ? sources.items[i]->constant->size : 0;
    }
    VECTOR_FREE(run->context, &sources);
    return are_constant;
}

bool loop_evaluate(Run *run, Node *loop, Tensor **results) {
    size_t bytes = 0;
    if (map_get(&run->costly_loops, loop) || !measure_sources(run, loop, &bytes))
        return false;
    LoopInterpreter interpreter;
    interpreter_start(&interpreter, run,
                      (EvalBudget){fold_working_room(run, bytes), FOLDING_STEPS});
    bool is_known = run_loop(&interpreter, loop, results);
    for (size_t i = 0; !is_known && i < loop->output_count; i++) {
        tensor_release(run->context, results[i]);
        results[i] = NULL;
    }
    if (FOLDING_STEPS - interpreter.budget.steps > STEPS_WORTH_REMEMBERING)
        map_put(run->context, &run->costly_loops, loop, loop);
    interpreter_free(&interpreter);
    return is_known;
}

/* Whether inference has shown that the condition holds on every iteration. */
static bool never_exits_early(const Graph *body) {
    const Type *condition = &body->inputs.items[1]->type;
    return condition->contents && type_small_count(condition) == 1 &&
           dim_is(condition->contents[0], 1);
}

bool loop_count_trips(Run *run, const Node *loop, size_t most, size_t *trips) {
    LoopInterpreter interpreter;
    interpreter_start(&interpreter, run, (EvalBudget){WEIGHT_BYTES, COUNTING_STEPS});
    Iteration iteration = iteration_of(&interpreter, loop, most);
    int64_t limit = 0;
    bool is_known = iteration.body != NULL;
    if (is_known && never_exits_early(iteration.body)) {
        is_known = read_number(operand_ints(node_input(loop, 0)), DTYPE_INT64, &limit) &&
                   (limit <= 0 || (uint64_t)limit <= most);
        *trips = limit > 0 ? (size_t)limit : 0;
    } else if (is_known) {
        is_known = iterate(&iteration);
        *trips = iteration.trips;
    }
    interpreter_free(&interpreter);
    return is_known;
}
