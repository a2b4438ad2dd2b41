/* Raises a model's opset: each node takes the steps up to it, and where a step's forms don't agree,
 * a conversion may bridge it. */
#include "graph/edit.h"
#include "ops/opset/convert.h"
#include "ops/opset/opset.h"

#include <assert.h>

static _Noreturn void fail_at(Raising *raising, const Node *node) {
    Context *context = raising->ops->model->context;
    Text message = {.context = context};
    const Value *output = node_output(node, 0);
    bool named = *node->name || !output || !output->name;
    text_add(&message, named ? "node " : "the node that gives ");
    text_add_quoted(&message, bytes_of(named ? node->name : output->name));
    if (node->graph->function) {
        text_add(&message, " in function ");
        text_add_quoted(&message, bytes_of(node->graph->function->name));
    }
    context_fail(context, STATUS_RULES, "can't convert %s to opset %d: %s", text_string(&message),
                 (int)raising->opset, text_string(&raising->why));
}

static bool refuse_unknown(Raising *raising, const Node *node) {
    text_clear(&raising->why);
    text_add_printable(&raising->why, bytes_of(node->op_type));
    text_printf(&raising->why, " is no standard operator at opset %d",
                (int)graph_opset(node->graph, ""));
    return false;
}

static bool raise_form(Raising *raising, NodeEdit *edit) {
    for (;;) {
        const Signature *target = op_at(edit->signature->op, raising->opset);
        bool arrived = steps_raise(edit, target);
        if (arrived && !target->deprecated)
            return fit_form(edit->node, target, edit->why) &&
                   fit_types(edit->node, target, edit->why);
        if (arrived)
            EDIT_REFUSE(edit, "is deprecated");
        if (!convert_step(raising, edit) || raising->failed)
            return false;
        text_clear(&raising->why);
    }
}

static bool raise_node(Raising *raising, Node *node) {
    const Signature *signature = op_at(node->op, graph_opset(node->graph, ""));
    raising->node = node;
    if (signature ? signature == op_at(node->op, raising->opset) : runtime_node_stays(raising))
        return true;
    if (signature && signature->since < 12)
        convert_drop_unread_mask(node);
    NodeEdit edit = edit_of(&raising->ops->model->arena, node, signature, &raising->why);
    if (!signature && !convert_runtime_node(raising, &edit))
        return refuse_unknown(raising, node);
    if (!fit_form(edit.node, edit.signature, &raising->why) || !raise_form(raising, &edit))
        return false;
    if (edit.node != node)
        convert_copy_form(node, edit.node);
    return true;
}

static void raise_graph(Raising *raising, Graph *graph) {
    if (graph_opset(graph, "") >= raising->opset)
        return;
    /* Conversions add nodes that are already spelled for the new opset. */
    for (Node *node = graph->first, *next; node; node = next) {
        next = node->next;
        if (!*node->domain && !node->function && !raise_node(raising, node))
            fail_at(raising, node);
    }
}

static void raise_imports(ImportList *imports, int64_t opset) {
    for (size_t i = 0; i < imports->count; i++)
        if (!*imports->items[i].domain && imports->items[i].version < opset)
            imports->items[i].version = opset;
}

static void check_request(const Model *model, int64_t opset) {
    int64_t current = imports_version(&model->imports, "");
    if (opset < 1 || opset > OPSET_NEWEST)
        context_fail(model->context, STATUS_USAGE, "opset %lld is unknown; the newest is %d",
                     (long long)opset, OPSET_NEWEST);
    assert(opset >= current);
    if (opset > current && model->has_training_info)
        context_fail(model->context, STATUS_RULES,
                     "can't convert the model's training graphs to opset %d", (int)opset);
}

static bool is_only_respelled(Arena *arena, const Node *node, int64_t opset) {
    int64_t current = graph_opset(node->graph, "");
    if (*node->domain || node->function || current >= opset)
        return true;
    const Signature *signature = op_at(node->op, current);
    const Signature *target = op_at(node->op, opset);
    if (!signature)
        return false;
    if (signature == target)
        return true;
    NodeEdit edit = edit_of(arena, node, signature, NULL);
    return !target->deprecated && fit_form(node, signature, NULL) && steps_raise(&edit, target);
}

bool ops_raising_converts(Ops *ops, int64_t opset) {
    Model *model = ops->model;
    check_request(model, opset);
    GraphList graphs = {0};
    bool converts = false;
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            converts = converts || !is_only_respelled(&model->arena, node, opset);
    VECTOR_FREE(model->context, &graphs);
    return converts;
}

void ops_raise_opset(Ops *ops, int64_t opset) {
    Model *model = ops->model;
    check_request(model, opset);
    Raising raising = {.ops = ops, .opset = opset, .why = {.context = model->context}};
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        raise_graph(&raising, graphs.items[i]);

    graph_import(model->graph, "", opset);
    raise_imports(&model->imports, opset);
    for (size_t i = 0; i < model->functions.count; i++)
        raise_imports(&model->functions.items[i]->imports, opset);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            ops_link_node(ops, node);
    VECTOR_FREE(model->context, &graphs);
    text_free(&raising.why);
}
