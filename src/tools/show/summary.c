/* A model at a glance: opsets, interface, operator counts and size. */
#include "tools/show/show.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Count {
    const char *name;
    size_t nodes;
} Count;

typedef struct Census {
    VECTOR(Count *) counts;
    Map by_operator;
    size_t nodes;
    size_t constants;
    uint64_t constant_bytes;
} Census;

static void count_node(Printer *printer, Census *census, const Node *node) {
    Text *text = printer->text;
    size_t start = text->size;
    printer_add_operator(printer, node);
    Count *count = map_get_text(&census->by_operator, text_string(text) + start);
    if (!count) {
        count = NEW(printer->arena, Count);
        count->name = arena_strdup(printer->arena, text_string(text) + start);
        map_put_text(text->context, &census->by_operator, count->name, count);
        ARENA_PUSH(printer->arena, &census->counts, count);
    }
    text_clear(text);
    count->nodes++;
    census->nodes++;
}

static void count_graph(Printer *printer, Census *census, const Graph *graph) {
    FOR_EACH_NODE (node, graph)
        count_node(printer, census, node);
    ValueList values = {0};
    graph_list_values(graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        const Tensor *contents = value->constant ? value->constant : value->initial;
        census->constants += contents != NULL;
        census->constant_bytes += contents ? contents->size : 0;
    }
    VECTOR_FREE(printer->arena->context, &values);
}

static Census take_census(Printer *printer) {
    Model *model = printer->ops->model;
    Text *text = printer->text;
    Text spelling = {.context = model->context};
    Census census = {0};
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    printer->text = &spelling;
    for (size_t i = 0; i < graphs.count; i++)
        count_graph(printer, &census, graphs.items[i]);
    printer->text = text;
    VECTOR_FREE(model->context, &graphs);
    map_free(model->context, &census.by_operator);
    text_free(&spelling);
    return census;
}

static int most_first(const void *a, const void *b) {
    const Count *x = *(Count *const *)a;
    const Count *y = *(Count *const *)b;
    if (x->nodes != y->nodes)
        return x->nodes > y->nodes ? -1 : 1;
    return strcmp(x->name, y->name);
}

static void add_value(Printer *printer, const char *label, const Value *value) {
    text_printf(printer->text, "%-10s", label);
    text_add_printable(printer->text, bytes_of(value->name));
    text_add(printer->text, ": ");
    printer_add_type(printer, &value->type);
    text_add(printer->text, value->is_input && value->initial ? " (has a default)\n" : "\n");
}

void show_summary(Printer *printer, uint64_t size) {
    Text *text = printer->text;
    const Model *model = printer->ops->model;
    const Graph *graph = model->graph;
    Census census = take_census(printer);
    text_printf(text, "size      %" PRIu64 " bytes, %" PRIu64 " of them in %zu stored tensors\n",
                size, census.constant_bytes, census.constants);
    text_printf(text, "IR        %" PRId64 "\n", model->ir_version);
    for (size_t i = 0; i < model->imports.count; i++) {
        const Import *import = &model->imports.items[i];
        text_printf(text, "opset     %" PRId64 "%s", import->version,
                    *import->domain ? " of " : "");
        text_add_printable(text, bytes_of(import->domain));
        text_add(text, "\n");
    }
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->constant)
            add_value(printer, "input", graph->inputs.items[i]);
    for (size_t i = 0; i < graph->results->input_count; i++)
        add_value(printer, "output", node_input(graph->results, i));
    if (model->functions.count > 0)
        text_printf(text, "functions %zu\n", model->functions.count);
    text_printf(text, "nodes     %zu\n", census.nodes);
    if (census.counts.count > 0)
        qsort((void *)census.counts.items, census.counts.count, sizeof(Count *), most_first);
    for (size_t i = 0; i < census.counts.count; i++)
        text_printf(text, "%8zu  %s\n", census.counts.items[i]->nodes,
                    census.counts.items[i]->name);
}
