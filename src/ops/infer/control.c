/* Inference for the operators that run subgraphs: If, Loop, Scan and SequenceMap. */
#include "ops/infer/inference.h"

/* How often a guess at what a loop keeps may be weakened before it is given up. */
#define MAX_GUESSES 6
/* The longest loop that is followed one iteration at a time. */
#define MAX_FOLLOWED 8

/* NULL if it is missing, or came as an attribute from a function's caller. */
static Graph *subgraph_named(InferStep *step, const char *name) {
    const Attr *attr = step_attr(step, name, ATTR_GRAPH);
    return attr && attr->graph->function == step->node->graph->function ? attr->graph : NULL;
}

/* Infers a subgraph, and returns its results as seen from outside, or NULL if it was not inferred.
 * A staged node only borrows its subgraphs, and a guess may be wrong: neither leaves a trace. */
static Type *run(InferStep *step, Graph *graph, const Type *inputs, bool guessing) {
    InferTrial trial;
    bool on_trial = guessing || step->node->staged;
    if (!graph || (on_trial && !infer_trial_begin(step, graph, &trial)))
        return NULL;
    size_t outer_facts = dim_fact_count(step->pool);
    bool learns = step->node->op == OP_If && infer_may_learn(step->ops, graph);
    if (learns) {
        infer_and_learn(step->ops, graph);
        dim_forget_facts(step->pool, outer_facts);
    } else {
        infer_graph(step->ops, graph, inputs);
    }
    Type *results = NEW_ARRAY(step->arena, Type, graph->results->input_count);
    for (size_t i = 0; i < graph->results->input_count; i++)
        results[i] = step_result(step, graph, i);
    if (on_trial)
        infer_trial_end(step, &trial);
    return results;
}

/* Whether a body has these numbers of inputs and outputs. If not, it is inferred knowing nothing.
 */
static bool fits(InferStep *step, Graph *body, size_t inputs, size_t outputs) {
    if (body && body->inputs.count == inputs && body->results->input_count == outputs)
        return true;
    run(step, body, NULL, false);
    return false;
}

static const Type *run_branch(InferStep *step, const char *name) {
    Graph *branch = subgraph_named(step, name);
    return fits(step, branch, 0, step->node->output_count) ? run(step, branch, NULL, false) : NULL;
}

void infer_if(InferStep *step) {
    const Type *yes = run_branch(step, "then_branch");
    const Type *no = run_branch(step, "else_branch");
    Dim condition = step_scalar(step, 0);
    for (size_t i = 0; yes && no && i < step->node->output_count; i++) {
        if (dim_is_number(condition))
            step->out[i] = condition.number ? yes[i] : no[i];
        else
            step->out[i] = type_join(step->arena, &yes[i], &no[i]);
    }
}

/* Weakens the types of the `count` carried values until an iteration provably keeps them: they
 * then hold on every iteration, by induction. The body's results start with the carried values. */
static void find_invariant(InferStep *step, Graph *body, Type *inputs, Type *carried,
                           size_t count) {
    for (int guess = 0; guess < MAX_GUESSES; guess++) {
        const Type *results = run(step, body, inputs, true);
        if (!results)
            break;
        bool kept = true;
        for (size_t i = 0; i < count; i++) {
            Type joined = type_join(step->arena, &carried[i], &results[i]);
            kept &= type_identical(&joined, &carried[i]);
            carried[i] = joined;
        }
        if (kept)
            return;
    }
    for (size_t i = 0; i < count; i++)
        carried[i] = carried[i].kind == TYPE_TENSOR ? (Type){TYPE_TENSOR, .dtype = carried[i].dtype}
                                                    : (Type){0};
}

/* Stacks what each iteration gives. With no iterations, ONNX Runtime has only the body's declared
 * shape to go by, so then just the numbers that it confirms are kept. */
static void stack_results(InferStep *step, size_t output, const Type *each, const Type *declared,
                          Dim count, int64_t position) {
    step->out[output] = (Type){TYPE_TENSOR, .dtype = each->dtype};
    bool runs = dim_at_least(step->pool, count, 1);
    if (!each->has_rank ||
        !(runs || (declared && declared->has_rank && declared->rank == each->rank)))
        return;
    int axis = step_axis(step, position, each->rank + 1);
    if (axis < 0)
        return;
    Dim *dims = step_set_rank(step, output, each->rank + 1);
    dims[axis] = count;
    for (int i = 0; i < each->rank; i++)
        if (runs || (dim_is_number(each->dims[i]) && dim_same(each->dims[i], declared->dims[i])))
            dims[i + (i >= axis)] = each->dims[i];
}

static const Type *declared_result(const Graph *body, size_t index) {
    const Value *result = node_input(body->results, index);
    return result && !result->retyped ? result->declared : NULL;
}

/* ONNX Runtime gives the counter and the condition the shape [1] if the body declares that. */
static Type loop_control(const Value *input, DType dtype) {
    static const Dim one = {NULL, 1};
    const Type *declared = input->declared;
    int rank = declared && declared->has_rank ? declared->rank : 0;
    return rank > 1 ? (Type){TYPE_TENSOR, .dtype = dtype}
                    : (Type){TYPE_TENSOR, dtype, true, .rank = rank, .dims = &one};
}

static bool is_true(const Type *condition) {
    return condition->contents && type_small_count(condition) == 1 &&
           dim_is(condition->contents[0], 1);
}

/* Follows a short loop to its end, which finds the final types of carried values that change on
 * the way. `inputs` starts as the first iteration's. False if the end is not certain. */
static bool follow_iterations(InferStep *step, Graph *body, Type *inputs, size_t carried) {
    Dim limit = step_scalar(step, 0);
    if (!dim_is_number(limit) || limit.number > MAX_FOLLOWED || !inputs[0].has_rank)
        return false;
    for (int64_t i = 0; i < limit.number; i++) {
        inputs[0].contents = arena_copy(step->arena, &(Dim){NULL, i}, sizeof(Dim));
        const Type *results = is_true(&inputs[1]) ? run(step, body, inputs, true) : NULL;
        if (!results)
            return false;
        for (size_t j = 0; j <= carried; j++)
            inputs[j + 1] = results[j];
    }
    return true;
}

/* The types of the body's inputs on the first iteration. */
static Type *first_inputs(InferStep *step, const Graph *body) {
    static const Dim yes = {NULL, 1};
    Type *inputs = NEW_ARRAY(step->arena, Type, body->inputs.count);
    bool starts = !node_input(step->node, 1) || dim_is(step_scalar(step, 1), 1);
    inputs[0] = loop_control(body->inputs.items[0], DTYPE_INT64);
    inputs[1] = loop_control(body->inputs.items[1], DTYPE_BOOL);
    inputs[1].contents = starts && inputs[1].has_rank ? &yes : NULL;
    for (size_t i = 2; i < body->inputs.count; i++)
        inputs[i] = step_type_of(step, node_input(step->node, i));
    return inputs;
}

/* A carried value may enter as an optional sequence, and still leaves as the body gives it. */
static Type final_type(InferStep *step, const Type *invariant, const Type *result) {
    if (invariant->kind != TYPE_UNKNOWN || result->kind != TYPE_SEQUENCE)
        return *invariant;
    Type element = {TYPE_TENSOR, .dtype = type_element(result)->dtype};
    return type_of_sequence(step->arena, element, dim_unknown(), NULL);
}

void infer_loop(InferStep *step) {
    const Node *node = step->node;
    Graph *body = subgraph_named(step, "body");
    size_t carried = node->input_count > 2 ? node->input_count - 2 : 0;
    if (!fits(step, body, carried + 2, node->output_count + 1))
        return;
    if (!step_require(step, carried <= node->output_count)) {
        run(step, body, NULL, false);
        return;
    }
    Type *inputs = first_inputs(step, body);
    find_invariant(step, body, inputs, inputs + 1, carried + 1);
    const Type *results = run(step, body, inputs, false);
    if (!results)
        return;
    Dim limit = dim_max(step->pool, step_scalar(step, 0), dim_of(0));
    Dim count = is_true(&inputs[1]) ? limit : dim_unknown();
    for (size_t i = carried; i < node->output_count; i++)
        stack_results(step, i, &results[i + 1], declared_result(body, i + 1), count, 0);

    Type *followed = first_inputs(step, body);
    bool changes = false;
    for (size_t i = 0; i < carried; i++) {
        step->out[i] = final_type(step, &inputs[i + 2], &results[i + 1]);
        changes |= !type_identical(&inputs[i + 2], &followed[i + 2]);
    }
    if (changes && follow_iterations(step, body, followed, carried))
        for (size_t i = 0; i < carried; i++)
            type_refine(step->arena, &step->out[i], &followed[i + 2]);
}

/* The type of one slice of an input along an axis, whose extent must equal `count`. */
static Type slice_of(InferStep *step, size_t input, Dim position, Dim *count) {
    int axis =
        dim_is_number(position) ? step_axis(step, position.number, step_rank(step, input)) : -1;
    if (axis >= 0)
        *count = step_agree(step, *count, step_dim(step, input, axis));
    return step_part(step, input, axis, dim_unknown(), false);
}

/* Before opset 9 the first input held lengths, and all the others had a batch axis. */
static void infer_batched_scan(InferStep *step, Graph *body, size_t states) {
    Type *inputs = NEW_ARRAY(step->arena, Type, body->inputs.count);
    Dim batch = dim_unknown();
    for (size_t i = 0; i < body->inputs.count; i++) {
        inputs[i] = slice_of(step, i + 1, dim_of(0), &batch);
        if (i >= states && inputs[i].has_rank && step_require(step, inputs[i].rank > 0)) {
            inputs[i].rank--;
            inputs[i].dims++;
        }
    }
    find_invariant(step, body, inputs, inputs, states);
    const Type *results = run(step, body, inputs, false);
    for (size_t i = 0; results && i < step->node->output_count; i++) {
        Type each = i < states ? inputs[i] : results[i];
        if (i >= states) {
            stack_results(step, i, &each, declared_result(body, i), step_dim(step, states + 1, 1),
                          0);
            each = step->out[i];
        }
        stack_results(step, i, &each, NULL, batch, 0);
    }
}

void infer_scan(InferStep *step) {
    const Node *node = step->node;
    Graph *body = subgraph_named(step, "body");
    bool batched = step->version < 9;
    int64_t count_in = (int64_t)node->input_count - batched;
    int64_t scanned = step_int(step, "num_scan_inputs", 0);
    if (!step_require(step, scanned > 0 && scanned <= count_in &&
                                count_in - scanned <= (int64_t)node->output_count)) {
        run(step, body, NULL, false);
        return;
    }
    size_t states = (size_t)(count_in - scanned);
    if (!fits(step, body, (size_t)count_in, node->output_count))
        return;
    if (batched) {
        infer_batched_scan(step, body, states);
        return;
    }
    DimList input_axes = step_ints(step, "scan_input_axes");
    DimList output_axes = step_ints(step, "scan_output_axes");
    Type *inputs = NEW_ARRAY(step->arena, Type, node->input_count);
    Dim count = dim_unknown();
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = i < states
                        ? step_type_of(step, node_input(node, i))
                        : slice_of(step, i, list_item(input_axes, (int)(i - states), 0), &count);
    find_invariant(step, body, inputs, inputs, states);
    const Type *results = run(step, body, inputs, false);
    for (size_t i = 0; results && i < states; i++)
        step->out[i] = inputs[i];
    for (size_t i = states; results && i < node->output_count; i++) {
        Dim axis = list_item(output_axes, (int)(i - states), 0);
        if (dim_is_number(axis))
            stack_results(step, i, &results[i], declared_result(body, i), count, axis.number);
    }
}

void infer_sequence_map(InferStep *step) {
    const Node *node = step->node;
    Graph *body = subgraph_named(step, "body");
    if (!fits(step, body, node->input_count, node->output_count))
        return;
    Type *inputs = NEW_ARRAY(step->arena, Type, node->input_count);
    for (size_t i = 0; i < node->input_count; i++) {
        const Type *input = step_in(step, i);
        inputs[i] = input->kind == TYPE_SEQUENCE ? *type_element(input) : *input;
    }
    const Type *results = run(step, body, inputs, false);
    for (size_t i = 0; results && i < node->output_count; i++)
        step->out[i] =
            type_of_sequence(step->arena, results[i], type_length(step_in(step, 0)), NULL);
}
