/* Naming the parts of a model in messages. */
#include "graph/describe.h"

void operator_describe(Text *text, const char *domain, const char *name) {
    text_add_printable(text, bytes_of(domain));
    text_add(text, *domain ? "::" : "");
    text_add_printable(text, bytes_of(name));
}

static void add_output_name(Text *text, const Node *node, const char *link) {
    const Value *output = node_first_output(node);
    if (!output || !output->name)
        return;
    text_add(text, link);
    text_add_quoted(text, bytes_of(output->name));
}

void node_describe(Text *text, const Node *node) {
    text_add(text, "the ");
    operator_describe(text, node->domain, node->op_type);
    text_add(text, *node->name ? " node " : " node");
    if (*node->name)
        text_add_quoted(text, bytes_of(node->name));
    else
        add_output_name(text, node, " that gives ");
}

void node_describe_briefly(Text *text, const Node *node) {
    if (*node->name) {
        text_add_quoted(text, bytes_of(node->name));
        return;
    }
    operator_describe(text, node->domain, node->op_type);
    add_output_name(text, node, " -> ");
}

void graph_describe_place(Text *text, const Graph *graph) {
    if (graph->owner) {
        text_add(text, " in a subgraph of ");
        node_describe(text, graph->owner);
    }
    if (graph->function) {
        text_add(text, " in the function ");
        operator_describe(text, graph->function->domain, graph->function->name);
    }
}
