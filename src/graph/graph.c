/* Questions about a model's graphs. Recursion here is on subgraph nesting, which is bounded. */
#include "graph/graph.h"

const Attr *node_attr(const Node *node, const char *name) {
    for (size_t i = 0; i < node->attr_count; i++)
        if (names_equal(node->attrs[i].name, name))
            return &node->attrs[i];
    return NULL;
}

Graph *node_next_subgraph(const Node *node, SubgraphCursor *cursor) {
    for (; cursor->attr < node->attr_count; cursor->attr++, cursor->graph = 0) {
        const Attr *attr = &node->attrs[cursor->attr];
        if (cursor->graph < attr_graph_count(attr))
            return attr_graph(attr, cursor->graph++);
    }
    return NULL;
}

bool node_has_subgraphs(const Node *node) {
    return node_next_subgraph(node, &(SubgraphCursor){0, 0}) != NULL;
}

static void list_outer_inputs(const Node *node, const Graph *outside, ValueList *captures) {
    for (size_t i = 0; i < node->input_count; i++) {
        Value *value = node->inputs[i].value;
        if (value && value->graph != node->graph && value_is_visible(value, outside))
            VECTOR_PUSH(outside->model->context, captures, value);
    }
}

static void list_captures(const Node *owner, const Graph *outside, ValueList *captures) {
    FOR_EACH_SUBGRAPH (subgraph, owner) {
        FOR_EACH_NODE (node, subgraph) {
            list_outer_inputs(node, outside, captures);
            list_captures(node, outside, captures);
        }
        list_outer_inputs(subgraph->results, outside, captures);
    }
}

void node_list_captures(const Node *node, ValueList *captures) {
    list_captures(node, node->graph, captures);
}

void node_list_reads(const Node *node, ValueList *reads) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i))
            VECTOR_PUSH(node->graph->model->context, reads, node_input(node, i));
    if (node_has_subgraphs(node))
        node_list_captures(node, reads);
}

Node *node_within(Node *node, const Graph *graph) {
    while (node && node->graph != graph)
        node = node->graph->owner;
    return node;
}

bool value_is_visible(const Value *value, const Graph *graph) {
    while (graph != value->graph && graph->owner)
        graph = graph->owner->graph;
    return graph == value->graph;
}

ImportList *graph_imports(const Graph *graph) {
    return graph->function ? &graph->function->imports : &graph->model->imports;
}

int64_t imports_version(const ImportList *imports, const char *domain) {
    /* Of duplicate imports, the last counts. */
    for (size_t i = imports->count; i-- > 0;)
        if (names_equal(imports->items[i].domain, domain))
            return imports->items[i].version;
    return 0;
}

int64_t graph_opset(const Graph *graph, const char *domain) {
    return imports_version(graph_imports(graph), domain);
}

void graph_list_values(const Graph *graph, ValueList *values) {
    Context *context = graph->model->context;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->removed)
            VECTOR_PUSH(context, values, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++) {
        Value *value = graph->initializers.items[i];
        if (!value->removed && !value->is_input)
            VECTOR_PUSH(context, values, value);
    }
    FOR_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                VECTOR_PUSH(context, values, node->outputs[i]);
}

void graph_list_nested(Graph *graph, GraphList *graphs) {
    VECTOR_PUSH(graph->model->context, graphs, graph);
    if (!graph->model->has_subgraphs)
        return;
    FOR_EACH_NODE (node, graph)
        FOR_EACH_SUBGRAPH (subgraph, node)
            graph_list_nested(subgraph, graphs);
}

void model_list_graphs(Model *model, GraphList *graphs) {
    graph_list_nested(model->graph, graphs);
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        if (!function->removed && function->body)
            graph_list_nested(function->body, graphs);
    }
}

uint32_t model_new_visit(Model *model) {
    if (model->visit == UINT32_MAX)
        context_fail(model->context, STATUS_RULES, "the rules took too many steps on this model");
    return ++model->visit;
}

/* Frees `graphs`. */
static void list_values_of(Context *context, GraphList *graphs, ValueList *values) {
    for (size_t i = 0; i < graphs->count; i++)
        graph_list_values(graphs->items[i], values);
    VECTOR_FREE(context, graphs);
}

void graph_list_nested_values(Graph *graph, ValueList *values) {
    GraphList graphs = {0};
    graph_list_nested(graph, &graphs);
    list_values_of(graph->model->context, &graphs, values);
}

void model_list_values(Model *model, ValueList *values) {
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    list_values_of(model->context, &graphs, values);
}
