/* A tensor that the target does not take, such as one of rank 5, joins two nodes, and no rule can
 * remove it alone. So each node is lowered between conversions, which cancel once its neighbours
 * have theirs. Such a conversion is a bridge: a rule may build it, though it is illegal. */
#include "rewrite/target/target.h"

static bool is_illegal(Run *run, Value *value) {
    return vm_judge_tensor(run->vm, value).flaw != FLAW_NONE;
}

bool node_is_bridge(Run *run, const Node *node) {
    if (node->op != OP_Reshape && node->op != OP_Cast)
        return false;
    bool leaves = is_illegal(run, node_input(node, 0));
    bool enters = is_illegal(run, node_output(node, 0));
    /* A tensor may need both conversions, and the Cast comes first. */
    return node->op == OP_Cast ? leaves || enters : leaves != enters;
}

static void mark(Run *run, ValueList *work, Value *value) {
    Lowering *lowering = run->lowering;
    if (!value || value->removed || lowering->stuck.items[value->id] || !is_illegal(run, value))
        return;
    lowering->stuck.items[value->id] = true;
    VECTOR_PUSH(run->context, work, value);
}

static void mark_around(Run *run, ValueList *work, Node *node, uint32_t visit) {
    if (!node || node->visit == visit || node_is_results(node))
        return;
    node->visit = visit;
    for (size_t i = 0; i < node->input_count; i++)
        mark(run, work, node_input(node, i));
    for (size_t i = 0; i < node->output_count; i++)
        mark(run, work, node->outputs[i]);
}

void bridges_find_stuck(Run *run) {
    Lowering *lowering = lowering_of(run);
    const Graph *graph = run->model->graph;
    ValueList work = {0};
    uint32_t visit = model_new_visit(run->model);
    lowering->stuck.count = 0;
    while (lowering->stuck.count < run->model->value_count)
        VECTOR_PUSH(run->context, &lowering->stuck, false);
    for (size_t i = 0; i < graph->inputs.count; i++)
        mark(run, &work, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->results->input_count; i++)
        mark(run, &work, node_input(graph->results, i));
    while (work.count > 0) {
        const Value *value = work.items[--work.count];
        mark_around(run, &work, value->producer, visit);
        FOR_EACH_USE (use, value)
            mark_around(run, &work, use->node, visit);
    }
    VECTOR_FREE(run->context, &work);
}

static bool is_stuck(const Lowering *lowering, const Value *value) {
    return value && value->id < lowering->stuck.count && lowering->stuck.items[value->id];
}

bool node_is_stuck(Run *run, const Node *node) {
    bool stuck = false;
    for (size_t i = 0; i < node->input_count; i++)
        stuck |= is_stuck(lowering_of(run), node_input(node, i));
    for (size_t i = 0; i < node->output_count; i++)
        stuck |= is_stuck(lowering_of(run), node->outputs[i]);
    return stuck;
}
