/* Running each node in turn. */
#include "tools/verify/interpreter.h"

#include "ops/eval/eval.h"
#include "ops/schema/schema.h"

static const EvalBudget budget = {.bytes = 8 * INTERPRETER_LIMIT, .steps = 2 * INTERPRETER_LIMIT};

typedef struct Interpreting {
    const Interpreter *interpreter;
    Arithmetic arithmetic;
    Arena *arena;
    Interpretation *result;
} Interpreting;

Tensor *tensor_as_floats(Arena *arena, Tensor *tensor, DType dtype) {
    if (tensor->dtype == dtype)
        return tensor;
    Tensor *copy = data_new_tensor(arena, dtype, tensor->rank, tensor->dims);
    double *doubles = dtype == DTYPE_DOUBLE ? tensor_payload(copy) : NULL;
    for (size_t i = 0; i < copy->count; i++) {
        if (doubles)
            doubles[i] = tensor_float(tensor, i);
        else
            tensor_set_float(copy, i, tensor_float(tensor, i));
    }
    return copy;
}

static Held hold(Arena *arena, Tensor *tensor, DType dtype) {
    bool widens = dtype_is_working(tensor->dtype);
    return (Held){widens ? tensor_as_floats(arena, tensor, DTYPE_DOUBLE) : tensor,
                  widens && dtype_is_working(dtype) ? dtype : tensor->dtype};
}

static bool converts(const Node *node) {
    return node->op == OP_Cast || node->op == OP_CastLike || node->op == OP_BitCast;
}

bool node_decides(const Node *node) {
    const Value *result = node_first_output(node);
    return op_has(node->op, TRAIT_DISCRETIZES | TRAIT_QUANTIZES) || node->op == OP_Shrink ||
           (op_has(node->op, TRAIT_EXACT) && op_has(node->op, TRAIT_MAGNIFIES)) ||
           (result && !dtype_is_working(result->type.dtype));
}

int64_t longest_axis(const Node *node, const Held *operands) {
    int64_t longest = 1;
    for (const Held *held = operands; held < operands + node->input_count; held++)
        for (int axis = 0; held->tensor && axis < held->tensor->rank; axis++)
            longest = held->tensor->dims[axis] > longest ? held->tensor->dims[axis] : longest;
    return longest;
}

/* NULL if an operand has no contents. */
static Held *read_operands(const Interpreting *run, const Node *node) {
    Held *operands = NEW_ARRAY(run->arena, Held, node->input_count);
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        Tensor *stored = !value ? NULL : value->constant ? value->constant : value->initial;
        if (value && !value->staged)
            operands[i] = run->result->values[value->id];
        if (!operands[i].tensor && stored)
            operands[i] = hold(run->arena, stored, stored->dtype);
        if (value && !operands[i].tensor)
            return NULL;
    }
    noise_add_to_operands(&run->arithmetic, run->arena, node, operands);
    return operands;
}

/* The widest that the operator takes there. A node that decides, or that reads only the type or the
 * bits, sees the model's own. */
static DType operand_type(const Node *view, size_t index, DType own) {
    const Signature *signature = op_newest(view->op);
    int constraint = signature_input(signature, index)->constraint;
    bool is_data = !converts(view) || (index == 0 && view->op != OP_BitCast);
    if (constraint < 0 || !is_data || node_decides(view))
        return own;
    uint64_t allowed = signature->constraints[constraint].tensors;
    return allowed >> DTYPE_DOUBLE & 1  ? DTYPE_DOUBLE
           : allowed >> DTYPE_FLOAT & 1 ? DTYPE_FLOAT
                                        : own;
}

static bool evaluate(const Interpreting *run, const Node *view, const Held *operands,
                     Tensor **results) {
    Tensor **inputs = NEW_ARRAY(run->arena, Tensor *, view->input_count);
    for (size_t i = 0; i < view->input_count; i++) {
        Held operand = operands[i];
        inputs[i] =
            dtype_is_working(operand.dtype)
                ? tensor_as_floats(run->arena, operand.tensor, operand_type(view, i, operand.dtype))
                : operand.tensor;
    }
    bool done = eval_node(run->interpreter->ops, view, inputs, budget, results);
    run->result->work += (size_t)eval_steps_taken(run->interpreter->ops) / 4;
    if (!done)
        return false;
    for (size_t i = 0; i < view->output_count; i++) {
        Tensor *counted = results[i];
        if (!counted)
            continue;
        results[i] = data_new_tensor(run->arena, counted->dtype, counted->rank, counted->dims);
        results[i]->data = arena_copy(run->arena, tensor_data(counted), counted->size);
        tensor_release(run->arena->context, counted);
    }
    return true;
}

static void keep_results(const Interpreting *run, const Node *node, const Held *operands,
                         Tensor **tensors, bool in_runtime) {
    Arena *arena = run->arena;
    Held *results = NEW_ARRAY(arena, Held, node->output_count);
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        DType dtype = node->outputs[i]->type.dtype;
        run->result->work += tensors[i]->count;
        bool rounds = run->arithmetic.rounds && dtype_is_working(dtype) &&
                      dtype_is_working(tensors[i]->dtype);
        results[i] =
            hold(arena, rounds ? tensor_as_floats(arena, tensors[i], dtype) : tensors[i], dtype);
    }
    if (!run->arithmetic.rounds && !run->arithmetic.noise)
        hazards_note(&run->result->hazards, node, operands, results, in_runtime);
    noise_add_to_results(&run->arithmetic, arena, node, operands, results);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            run->result->values[node->outputs[i]->id] = results[i];
}

static bool run_node(const Interpreting *run, const Node *node) {
    const Interpretation *decisions = run->arithmetic.decisions;
    if (node_has_subgraphs(node) || node->function)
        return false;
    if (decisions && node_decides(node)) {
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                run->result->values[node->outputs[i]->id] = decisions->values[node->outputs[i]->id];
        return true;
    }
    const Node *view = eval_supports(node->op) ? ops_view(run->interpreter->ops, node) : NULL;
    Held *operands = view ? read_operands(run, view) : NULL;
    Tensor **results = NEW_ARRAY(run->arena, Tensor *, node->output_count);
    if (operands && view->output_count == node->output_count &&
        evaluate(run, view, operands, results)) {
        keep_results(run, view, operands, results, false);
        return true;
    }
    run->result->used_runtime = true;
    run->result->hazards.is_doubtful |= view != NULL;
    operands = read_operands(run, node);
    if (!operands ||
        !lone_node_run(run->interpreter->lone_nodes, node, operands, run->arena, results))
        return false;
    keep_results(run, node, operands, results, true);
    return true;
}

bool interpret(const Interpreter *interpreter, const Data *inputs, Arithmetic arithmetic,
               Arena *arena, Interpretation *result) {
    const Model *model = interpreter->ops->model;
    Interpreting run = {interpreter, arithmetic, arena, result};
    *result = (Interpretation){.values = NEW_ARRAY(arena, Held, model->value_count)};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        const Datum *fed = input->removed ? NULL : data_find(inputs, input->name);
        if (fed && !fed->is_sequence)
            result->values[input->id] = hold(arena, fed->tensors.items[0], DTYPE_UNKNOWN);
    }
    FOR_EACH_NODE (node, model->graph)
        if (!run_node(&run, node) || result->work > INTERPRETER_LIMIT)
            return false;
    run.arithmetic.noise = NULL;
    result->outputs = read_operands(&run, model->graph->results);
    return result->outputs != NULL;
}
