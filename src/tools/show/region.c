/* Choosing the nodes around a value, and finding the edges that cross their border. */
#include "tools/show/show.h"

#include <string.h>

typedef struct Centre {
    const Graph *graph;
    NodeList nodes;
} Centre;

static bool is_named(const char *name, const char *wanted, bool glob) {
    return name && (glob ? glob_matches(bytes_of(wanted), bytes_of(name)) : !strcmp(name, wanted));
}

static void add_users(Arena *arena, NodeList *nodes, const Value *value) {
    FOR_EACH_USE (use, value) {
        Node *user = node_within(use->node, value->graph);
        if (user && !node_is_results(user))
            ARENA_PUSH(arena, nodes, user);
    }
}

static void find_centre(Printer *printer, const Graph *graph, const char *name, bool glob,
                        Centre *centre) {
    ValueList values = {0};
    graph_list_values(graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        if (!is_named(value->name, name, glob) &&
            !is_named(printer_variable(printer, value), name, glob))
            continue;
        centre->graph = graph;
        if (value->producer && !printer_skips(value->producer))
            ARENA_PUSH(printer->arena, &centre->nodes, value->producer);
        else
            add_users(printer->arena, &centre->nodes, value);
    }
    VECTOR_FREE(printer->arena->context, &values);
    FOR_EACH_NODE (node, graph) {
        if (*node->name && is_named(node->name, name, glob)) {
            centre->graph = graph;
            ARENA_PUSH(printer->arena, &centre->nodes, node);
        }
    }
}

static void add_neighbours(Arena *arena, NodeList *nodes, const Node *node, bool upstream) {
    for (size_t i = 0; i < (upstream ? node->input_count : node->output_count); i++) {
        const Value *value = upstream ? node_input(node, i) : node_output(node, i);
        if (value && !upstream)
            add_users(arena, nodes, value);
        else if (value && value->producer && value->graph == node->graph)
            ARENA_PUSH(arena, nodes, value->producer);
    }
}

static void spread(Printer *printer, NodeList frontier, size_t depth, bool upstream, bool *chosen) {
    uint32_t visit = model_new_visit(printer->ops->model);
    for (size_t step = 0; step <= depth && frontier.count > 0; step++) {
        NodeList next = {0};
        for (size_t i = 0; i < frontier.count; i++) {
            Node *node = frontier.items[i];
            if (node->visit == visit)
                continue;
            node->visit = visit;
            chosen[node->id] = true;
            add_neighbours(printer->arena, &next, node, upstream);
        }
        frontier = next;
    }
}

Region region_around(Printer *printer, const char *name, size_t depth) {
    Model *model = printer->ops->model;
    GraphList graphs = {0};
    Centre centre = {0};
    model_list_graphs(model, &graphs);
    for (int glob = 0; glob <= 1; glob++)
        for (size_t i = 0; i < graphs.count && !centre.graph; i++)
            find_centre(printer, graphs.items[i], name, glob, &centre);
    VECTOR_FREE(model->context, &graphs);
    if (!centre.graph)
        context_fail(model->context, STATUS_USAGE, "the model has no value or node named '%s'",
                     arena_printable(printer->arena, name));
    bool *chosen = NEW_ARRAY(printer->arena, bool, model->node_count);
    spread(printer, centre.nodes, depth, true, chosen);
    spread(printer, centre.nodes, depth, false, chosen);
    return (Region){centre.graph, chosen};
}

static void add_once(Printer *printer, ValueList *values, Map *seen, Value *value) {
    if (value->removed || map_get(seen, value))
        return;
    map_put(printer->arena->context, seen, value, value);
    ARENA_PUSH(printer->arena, values, value);
}

ValueList region_inputs(Printer *printer, const Region *region) {
    const Graph *graph = region->graph;
    ValueList inputs = {0};
    Map seen = {0};
    for (size_t i = 0; !region->chosen && i < graph->inputs.count; i++)
        add_once(printer, &inputs, &seen, graph->inputs.items[i]);
    FOR_EACH_NODE (node, graph) {
        const Node *view = region_has(region, node) ? printer_view(printer, node) : NULL;
        for (size_t i = 0; view && i < view->input_count; i++) {
            Value *input = node_input(view, i);
            if (input && !printer_inlines(printer, view, i) &&
                (!region_has(region, input->producer) || printer_skips(input->producer)))
                add_once(printer, &inputs, &seen, input);
        }
    }
    for (size_t i = 0; !region->chosen && i < graph->results->input_count; i++)
        if (!node_input(graph->results, i)->producer)
            add_once(printer, &inputs, &seen, node_input(graph->results, i));
    map_free(printer->arena->context, &seen);
    return inputs;
}

static bool is_read_outside(const Region *region, const Value *value) {
    FOR_EACH_USE (use, value)
        if (!region_has(region, node_within(use->node, region->graph)))
            return true;
    return false;
}

ValueList region_outputs(Printer *printer, const Region *region) {
    const Graph *graph = region->graph;
    ValueList outputs = {0};
    if (!region->chosen) {
        for (size_t i = 0; i < graph->results->input_count; i++)
            ARENA_PUSH(printer->arena, &outputs, node_input(graph->results, i));
        return outputs;
    }
    FOR_EACH_NODE (node, graph) {
        if (!region_has(region, node) || printer_skips(node))
            continue;
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] && is_read_outside(region, node->outputs[i]))
                ARENA_PUSH(printer->arena, &outputs, node->outputs[i]);
    }
    return outputs;
}
