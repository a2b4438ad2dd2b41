/* Copies of nodes and subgraphs. */
#include "graph/devices.h"
#include "graph/edit.h"

static Value *replacement_of(const Map *replacements, Value *value) {
    Value *replacement = value ? map_get(replacements, value) : NULL;
    return replacement ? replacement : value;
}

static Value *clone_value(const Value *value, Graph *graph, Map *replacements) {
    Value *copy = value_new(graph, value->name);
    copy->constant = tensor_retain(value->constant);
    copy->initial = tensor_retain(value->initial);
    if (value->constant)
        copy->type = value->type;
    copy->declared = value->declared;
    copy->source = value->source;
    copy->marks = value->marks;
    copy->is_input = value->is_input;
    copy->pinned = value->pinned;
    copy->kept = value->kept;
    copy->retyped = value->retyped;
    map_put(graph->model->context, replacements, value, copy);
    return copy;
}

Attr attr_clone(const Attr *attr, Node *owner, Map *replacements) {
    size_t count = attr_graph_count(attr);
    if (count == 0)
        return *attr;
    Attr copy = attr_copy(&owner->graph->model->arena, attr);
    Graph **graphs = copy.kind == ATTR_GRAPH ? &copy.graph : copy.graphs;
    for (size_t i = 0; i < count; i++)
        graphs[i] = graph_clone(graphs[i], owner, replacements);
    copy.source = NULL;
    return copy;
}

static void clone_devices(Node *copy, const Node *node) {
    devices_inherit(copy, node);
    for (size_t i = 0; i < node->input_count; i++)
        devices_rebind(copy, node_input(node, i), node_input(copy, i));
    for (size_t i = 0; i < node->output_count; i++)
        devices_rebind(copy, node->outputs[i], copy->outputs[i]);
}

Node *node_clone(const Node *node, Graph *graph, Map *replacements) {
    Node *copy =
        node_new(graph, node->domain, node->op_type, node->input_count, node->output_count);
    copy->name = node->name;
    copy->overload = node->overload;
    copy->op = node->op;
    copy->function = node->function;
    copy->source = node->source;
    copy->is_new = node->is_new;
    copy->is_rewritten = node->is_rewritten;
    copy->kept = node->kept;
    for (size_t i = 0; i < node->input_count; i++)
        node_set_input(copy, i, replacement_of(replacements, node->inputs[i].value));
    copy->attrs = NEW_ARRAY(&graph->model->arena, Attr, node->attr_count);
    copy->attr_count = node->attr_count;
    for (size_t i = 0; i < node->attr_count; i++)
        copy->attrs[i] = attr_clone(&node->attrs[i], copy, replacements);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node_set_output(copy, i, clone_value(node->outputs[i], graph, replacements));
    if (node->devices)
        clone_devices(copy, node);
    return copy;
}

Graph *graph_clone(const Graph *graph, Node *owner, Map *replacements) {
    Model *model = owner->graph->model;
    Arena *arena = &model->arena;
    Graph *copy = graph_new(model, owner, NULL);
    copy->source = graph->source;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.items[i];
        if (!input->removed)
            ARENA_PUSH(arena, &copy->inputs, clone_value(input, copy, replacements));
    }
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const Value *stored = graph->initializers.items[i];
        if (!stored->removed)
            ARENA_PUSH(arena, &copy->initializers,
                       stored->is_input ? map_get(replacements, stored)
                                        : clone_value(stored, copy, replacements));
    }
    FOR_EACH_NODE (node, graph) {
        Node *last = copy->last;
        node_place_after(node_clone(node, copy, replacements), last);
    }
    node_reset_inputs(copy->results, graph->results->input_count);
    for (size_t i = 0; i < graph->results->input_count; i++)
        node_set_input(copy->results, i,
                       replacement_of(replacements, graph->results->inputs[i].value));
    return copy;
}
