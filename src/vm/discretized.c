/* `is_discretized`: whether a float flows into a step that makes whole numbers of it. There, a
 * change in its last bit can change the result by 1. */
#include "vm/machine.h"

/* How many values that are newer than the marks one question may look through. */
#define MAX_NEW_VALUES 64

static bool discretizes(const Node *node) {
    const Value *output = node_output(node, 0);
    if (node->op == OP_Cast || node->op == OP_CastLike)
        return output && dtype_is_integer(output->type.dtype);
    return op_has(node->op, TRAIT_DISCRETIZES | TRAIT_QUANTIZES);
}

static bool reaches(const Vm *vm, const Value *value, size_t *budget);

/* A graph's results go on as the outputs of its owner. */
static bool passes_on(const Vm *vm, const Node *user, size_t *budget) {
    const Node *node = node_is_results(user) ? user->graph->owner : user;
    if (node && discretizes(node))
        return true;
    for (size_t i = 0; node && i < node->output_count; i++)
        if (may_be_float(node->outputs[i]) && reaches(vm, node->outputs[i], budget))
            return true;
    return false;
}

static bool reaches(const Vm *vm, const Value *value, size_t *budget) {
    if (value->id < vm->caches.discretized.count)
        return vm->caches.discretized.items[value->id];
    if (*budget == 0)
        return true;
    --*budget;
    FOR_EACH_USE (use, value)
        if (passes_on(vm, use->node, budget))
            return true;
    return false;
}

static void mark_inputs(Vm *vm, const Node *node) {
    size_t budget = 0;
    if (!passes_on(vm, node, &budget))
        return;
    for (size_t i = 0; i < node->input_count; i++)
        if (may_be_float(node_input(node, i)))
            vm->caches.discretized.items[node_input(node, i)->id] = true;
}

static void mark_graph(Vm *vm, const Graph *graph) {
    mark_inputs(vm, graph->results);
    for (const Node *node = graph->last; node; node = node->previous) {
        mark_inputs(vm, node);
        FOR_EACH_SUBGRAPH (subgraph, node)
            mark_graph(vm, subgraph);
    }
}

static void mark_model(Vm *vm) {
    const Model *model = vm->model;
    VECTOR_EXTEND(vm->context, &vm->caches.discretized, (size_t)model->value_count);
    mark_graph(vm, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            mark_graph(vm, model->functions.items[i]->body);
}

GRAPH_FUNCTION(is_discretized) {
    Term tensor = args[0];
    if (tensor.kind != TERM_TENSOR || tensor.value->staged)
        return term_unknown();
    if (vm->caches.discretized.count == 0)
        mark_model(vm);
    size_t budget = MAX_NEW_VALUES;
    return term_bool(may_be_float(tensor.value) && reaches(vm, tensor.value, &budget));
}
