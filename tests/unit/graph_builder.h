/* Short ways to build the graphs that tests of the graph layer need. */
#ifndef RWC_TESTS_GRAPH_BUILDER_H
#define RWC_TESTS_GRAPH_BUILDER_H

#include "graph/edit.h"

/* Appends a node with one input, which may be NULL, and one output. */
static inline Node *add_node(Graph *graph, Value *input, const char *output) {
    Node *node = node_new(graph, "", "Neg", 1, 1);
    node_set_input(node, 0, input);
    node_set_output(node, 0, value_new(graph, output));
    node_place_after(node, graph->last);
    return node;
}

static inline Graph *add_subgraph(Node *owner) {
    Model *model = owner->graph->model;
    owner->attrs = NEW(&model->arena, Attr);
    owner->attrs[0] =
        (Attr){.name = "body", .kind = ATTR_GRAPH, .graph = graph_new(model, owner, NULL)};
    owner->attr_count = 1;
    return owner->attrs[0].graph;
}

#endif
