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

static int most_first(const void *a, const void *b) {
    const OperatorCount *x = *(OperatorCount *const *)a;
    const OperatorCount *y = *(OperatorCount *const *)b;
    if (x->nodes != y->nodes)
        return x->nodes > y->nodes ? -1 : 1;
    return strcmp(x->name, y->name);
}

static void add_operator_counts(Printer *printer) {
    Text *text = printer->text;
    Text spelling = {.context = printer->arena->context};
    NodeList nodes = model_list_nodes(printer->arena, printer->ops->model);
    VECTOR(OperatorCount *) counts = {0};
    Map by_name = {.arena = printer->arena};
    printer->text = &spelling;
    for (size_t i = 0; i < nodes.count; i++) {
        printer_add_operator(printer, nodes.items[i]);
        OperatorCount *count = map_get_text(&by_name, text_string(&spelling));
        if (!count) {
            count = NEW(printer->arena, OperatorCount);
            count->name = arena_strdup(printer->arena, text_string(&spelling));
            map_put_text(spelling.context, &by_name, count->name, count);
            ARENA_PUSH(printer->arena, &counts, count);
        }
        text_clear(&spelling);
        count->nodes++;
    }
    printer->text = text;
    text_printf(text, "nodes     %zu\n", nodes.count);
    if (counts.count > 0)
        qsort((void *)counts.items, counts.count, sizeof(OperatorCount *), most_first);
    for (size_t i = 0; i < counts.count; i++)
        text_printf(text, "%8zu  %s\n", counts.items[i]->nodes, counts.items[i]->name);
}

static void add_size(Text *text, Model *model) {
    ValueList values = {0};
    size_t count = 0;
    uint64_t bytes = 0;
    model_list_values(model, &values);
    for (size_t i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        const Tensor *contents = value->constant ? value->constant : value->initial;
        count += contents != NULL;
        bytes += contents ? contents->size : 0;
    }
    VECTOR_FREE(model->context, &values);
    text_printf(text, "size      %" PRIu64 " bytes, %" PRIu64 " of them in %zu stored tensors\n",
                onnx_size_read(model), bytes, count);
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
    add_size(text, printer->ops->model);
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
    add_operator_counts(printer);
}
