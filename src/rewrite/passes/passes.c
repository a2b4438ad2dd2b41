/* Questions and edits that several of the engine's passes share. */
#include "rewrite/passes/passes.h"

bool graph_takes_initializers(const Graph *graph) {
    /* IR 3 lists each initializer as an input, which a subgraph's owner would have to feed. */
    return !graph->function && (graph->model->ir_version >= 4 || !graph->owner);
}

bool graph_takes_constant(const Graph *graph, DType dtype) {
    if (graph_takes_initializers(graph))
        return true;
    const Signature *constant = op_at(OP_Constant, graph_opset(graph, ""));
    return constant && (constant->constraints[0].tensors >> dtype & 1);
}

static bool any_pinned(Value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] && values[i]->pinned)
            return true;
    return false;
}

bool graph_holds_pinned(const Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        if (node->kept || any_pinned(node->outputs, node->output_count))
            return true;
        FOR_EACH_SUBGRAPH (subgraph, node)
            if (graph_holds_pinned(subgraph))
                return true;
    }
    return any_pinned(graph->inputs.items, graph->inputs.count) ||
           any_pinned(graph->initializers.items, graph->initializers.count);
}

bool value_fits_identity(const Value *value) {
    const Signature *identity = op_at(OP_Identity, graph_opset(value->graph, ""));
    if (!identity)
        return false;
    const Constraint *takes = &identity->constraints[0];
    switch (value->type.kind) {
    case TYPE_TENSOR:
        return value->type.dtype == DTYPE_UNKNOWN || (takes->tensors >> value->type.dtype & 1);
    case TYPE_SEQUENCE:
        return takes->sequences != 0;
    case TYPE_OPTIONAL:
    case TYPE_UNKNOWN:
        return takes->optionals != 0;
    default:
        return false;
    }
}

void pass_replace_node(Run *run, const Decl *builtin, Node *node, Value *const *with,
                       const NodeList *built) {
    Renaming *replaced = NEW_ARRAY(&run->scratch, Renaming, node->output_count);
    size_t count = 0;
    for (size_t i = 0; i < node->output_count; i++) {
        if (output_is_used(node, i)) {
            replaced[count++] = (Renaming){node->outputs[i]->name, with[i]};
            run_replace(run, node->outputs[i], with[i]);
        }
    }
    run_remove(run, node);
    run_fired(run, &(Firing){.rule = builtin,
                             .matched = &node,
                             .matched_count = 1,
                             .built = built ? built->items : NULL,
                             .built_count = built ? built->count : 0,
                             .replaced = replaced,
                             .replaced_count = count});
}
