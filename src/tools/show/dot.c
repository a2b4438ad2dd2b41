/* Drawing a model in Graphviz's language. Identifiers are numbers, so names appear only in
 * labels. */
#include "tools/show/show.h"

#include <inttypes.h>

typedef struct Drawing {
    Printer *printer; /* Its text is the label being made. */
    Text *dot;
    Text edges; /* They go last: one that came before its node would pull it into a cluster. */
} Drawing;

/* Graphviz expands both backslashes and HTML entities. */
void dot_add_label(Text *dot, const char *label) {
    text_add(dot, "label=\"");
    for (const char *c = label; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_printf(dot, "\\%c", *c);
        else if (*c == '&' || *c == '\n')
            text_add(dot, *c == '&' ? "&amp;" : "\\n");
        else
            text_add_bytes(dot, (Bytes){c, 1});
    }
    text_add(dot, "\"");
}

/* Moves the label to `text`. */
static void add_label(Drawing *drawing, Text *text) {
    dot_add_label(text, text_string(drawing->printer->text));
    text_clear(drawing->printer->text);
}

static void add_edge(Drawing *drawing, const Region *region, const Value *from, char kind,
                     uint32_t to) {
    const Node *producer = from->producer;
    bool drawn = producer && !printer_skips(producer) &&
                 (from->graph != region->graph || region_has(region, producer));
    text_printf(&drawing->edges, "  %c%" PRIu32 " -> %c%" PRIu32, drawn ? 'n' : 'v',
                drawn ? producer->id : from->id, kind, to);
    if (drawn && kind == 'n') {
        printer_add_type(drawing->printer, &from->type);
        text_add(&drawing->edges, " [");
        add_label(drawing, &drawing->edges);
        text_add(&drawing->edges, "]");
    }
    text_add(&drawing->edges, ";\n");
}

static void add_value(Drawing *drawing, const Value *value, char kind) {
    Text *label = drawing->printer->text;
    text_add_printable(label, bytes_of(value->name ? value->name : ""));
    text_add(label, "\n");
    printer_add_type(drawing->printer, &value->type);
    text_printf(drawing->dot, "  %c%" PRIu32 " [shape=%s, ", kind, value->id,
                value->constant ? "note" : "ellipse");
    add_label(drawing, drawing->dot);
    text_add(drawing->dot, "];\n");
}

static void add_graph(Drawing *drawing, const Region *region);

static void add_cluster(Drawing *drawing, const Graph *graph, const char *title) {
    text_printf(drawing->dot, "  subgraph cluster%" PRIu32 " {\n  ", graph->results->id);
    text_add_printable(drawing->printer->text, bytes_of(title));
    add_label(drawing, drawing->dot);
    text_add(drawing->dot, ";\n");
    add_graph(drawing, &(Region){graph, NULL});
    text_add(drawing->dot, "  }\n");
}

static void add_node(Drawing *drawing, const Region *region, const Node *node) {
    Printer *printer = drawing->printer;
    const Node *view = printer_view(printer, node);
    printer_add_node(printer, node);
    text_add(printer->text, *node->name ? "\n" : "");
    text_add_printable(printer->text, bytes_of(node->name));
    text_printf(drawing->dot, "  n%" PRIu32 " [", node->id);
    add_label(drawing, drawing->dot);
    text_add(drawing->dot, "];\n");
    for (size_t i = 0; i < view->input_count; i++)
        if (node_input(view, i) && !printer_inlines(printer, view, i))
            add_edge(drawing, region, node_input(view, i), 'n', node->id);
    for (size_t i = 0; i < node->attr_count; i++) {
        for (size_t j = 0; j < attr_graph_count(&node->attrs[i]); j++) {
            const Graph *graph = attr_graph(&node->attrs[i], j);
            add_cluster(drawing, graph, node->attrs[i].name);
            for (size_t k = 0; k < graph->results->input_count; k++)
                text_printf(&drawing->edges, "  o%" PRIu32 " -> n%" PRIu32 " [style=dashed];\n",
                            node_input(graph->results, k)->id, node->id);
        }
    }
}

static void add_graph(Drawing *drawing, const Region *region) {
    ValueList inputs = region_inputs(drawing->printer, region);
    for (size_t i = 0; i < inputs.count; i++) {
        const Value *input = inputs.items[i];
        if (input->graph == region->graph || !input->producer || printer_skips(input->producer))
            add_value(drawing, input, 'v');
    }
    FOR_EACH_NODE (node, region->graph)
        if (region_has(region, node) && !printer_skips(node))
            add_node(drawing, region, node);
    ValueList outputs = region_outputs(drawing->printer, region);
    for (size_t i = 0; i < outputs.count; i++) {
        add_value(drawing, outputs.items[i], 'o');
        add_edge(drawing, region, outputs.items[i], 'o', outputs.items[i]->id);
    }
}

void show_dot(Printer *printer, const Region *region) {
    const Model *model = printer->ops->model;
    Text label = {.context = model->context};
    Drawing drawing = {printer, printer->text, {.context = model->context}};
    printer->text = &label;
    text_add(drawing.dot, "digraph model {\n  node [shape=box];\n");
    add_graph(&drawing, region);
    for (size_t i = 0; !region->chosen && i < model->functions.count; i++)
        add_cluster(&drawing, model->functions.items[i]->body, model->functions.items[i]->name);
    text_printf(drawing.dot, "%s}\n", text_string(&drawing.edges));
    printer->text = drawing.dot;
    text_free(&drawing.edges);
    text_free(&label);
}
