/* A model at a glance: opsets, interface, operator counts and size. */
#include "tools/show/show.h"

#include "onnx/onnx.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct OperatorCount {
    const char *name;
    size_t nodes;
} OperatorCount;

typedef struct ModelCounts {
    VECTOR(OperatorCount *) counts;
    Map by_operator;
    size_t nodes;
    size_t constants;
    uint64_t constant_bytes;
} ModelCounts;

static void count_node(Printer *printer, ModelCounts *totals, const Node *node) {
    Text *text = printer->text;
    size_t start = text->size;
    printer_add_operator(printer, node);
    OperatorCount *count = map_get_text(&totals->by_operator, text_string(text) + start);
    if (!count) {
        count = NEW(printer->arena, OperatorCount);
        count->name = arena_strdup(printer->arena, text_string(text) + start);
        map_put_text(text->context, &totals->by_operator, count->name, count);
        ARENA_PUSH(printer->arena, &totals->counts, count);
    }
    text_clear(text);
    count->nodes++;
    totals->nodes++;
}

static void count_graph(Printer *printer, ModelCounts *totals, const Graph *graph) {
    FOR_EACH_NODE (node, graph)
        count_node(printer, totals, node);
    ValueList values = {0};
    graph_list_values(graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        const Tensor *contents = value->constant ? value->constant : value->initial;
        totals->constants += contents != NULL;
        totals->constant_bytes += contents ? contents->size : 0;
    }
    VECTOR_FREE(printer->arena->context, &values);
}

static ModelCounts count_model(Printer *printer) {
    Model *model = printer->ops->model;
    Text *text = printer->text;
    Text spelling = {.context = model->context};
    ModelCounts totals = {0};
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    printer->text = &spelling;
    for (size_t i = 0; i < graphs.count; i++)
        count_graph(printer, &totals, graphs.items[i]);
    printer->text = text;
    VECTOR_FREE(model->context, &graphs);
    map_free(model->context, &totals.by_operator);
    text_free(&spelling);
    return totals;
}

static int most_first(const void *a, const void *b) {
    const OperatorCount *x = *(OperatorCount *const *)a;
    const OperatorCount *y = *(OperatorCount *const *)b;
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

void show_summary(Printer *printer) {
    Text *text = printer->text;
    const Model *model = printer->ops->model;
    const Graph *graph = model->graph;
    ModelCounts totals = count_model(printer);
    text_printf(text, "size      %" PRIu64 " bytes, %" PRIu64 " of them in %zu stored tensors\n",
                onnx_size_read(model), totals.constant_bytes, totals.constants);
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
    text_printf(text, "nodes     %zu\n", totals.nodes);
    if (totals.counts.count > 0)
        qsort((void *)totals.counts.items, totals.counts.count, sizeof(OperatorCount *),
              most_first);
    for (size_t i = 0; i < totals.counts.count; i++)
        text_printf(text, "%8zu  %s\n", totals.counts.items[i]->nodes,
                    totals.counts.items[i]->name);
}
