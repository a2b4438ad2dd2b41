/* Prints what inference knows of models, for tests and for tests/shapes.py.
 *
 * It reads one path a line from standard input, and answers each with a line of JSON:
 *   {"values": {NAME: TYPE, ...}, "nested": {...}, "unstable": N, "microseconds": N}
 * or {"error": TEXT}. "values" is the main graph's and "nested" every other graph's. "unstable"
 * counts the nodes whose types changed when they were inferred again. A dimension or element is a
 * number, null, or {"text": ..., "from_inputs": ..., "terms": [[COEFFICIENT, SYMBOL, ...], ...]},
 * where a symbol is its name or [FUNCTION, LEFT, RIGHT]. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "onnx/onnx.h"
#include "ops/infer/infer.h"
#include "vm/declared.h"

typedef struct Job {
    Context *context;
    const char *path;
    json_t *answer;
} Job;

static json_t *dim_json(Model *model, Dim dim);

static json_t *dim_text(Model *model, Dim dim) {
    Text text = {.context = model->context};
    dim_print(&text, dim);
    json_t *json = json_string(text_string(&text));
    text_free(&text);
    return json;
}

static json_t *symbol_json(Model *model, const Symbol *symbol) {
    static const char *const functions[] = {"min", "max", "floor_div", "broadcast", "or"};
    if (symbol->kind < SYMBOL_MIN)
        return dim_text(model, dim_of_symbol(model->dims, symbol));
    return json_pack("[soo]", functions[symbol->kind - SYMBOL_MIN], dim_json(model, symbol->left),
                     dim_json(model, symbol->right));
}

static json_t *dim_json(Model *model, Dim dim) {
    if (dim_is_number(dim))
        return json_integer(dim.number);
    if (!dim_is_known(dim))
        return json_null();
    json_t *terms = json_array();
    for (size_t i = 0; i < dim.expr->term_count; i++) {
        const DimTerm *term = &dim.expr->terms[i];
        json_t *factors = json_pack("[I]", (json_int_t)term->coefficient);
        for (size_t j = 0; j < term->factor_count; j++)
            json_array_append_new(factors, symbol_json(model, term->factors[j]));
        json_array_append_new(terms, factors);
    }
    return json_pack("{so sb so}", "text", dim_text(model, dim), "from_inputs",
                     dim_is_from_inputs(dim), "terms", terms);
}

static json_t *dims_json(Model *model, const Dim *dims, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, dim_json(model, dims[i]));
    return list;
}

static json_t *type_json(Model *model, const Type *type) {
    static const char *const kinds[] = {"unknown", "tensor", "sequence", "optional", "other"};
    json_t *json = json_pack("{ss si}", "kind", kinds[type->kind], "dtype", (int)type->dtype);
    if (type->has_rank)
        json_object_set_new(json, "dims", dims_json(model, type->dims, type->rank));
    if (type->contents)
        json_object_set_new(json, "contents",
                            dims_json(model, type->contents, type_small_count(type)));
    if (type->element)
        json_object_set_new(json, "element", type_json(model, type->element));
    if (type->sequence)
        json_object_set_new(json, "length", dim_json(model, type->sequence->length));
    return json;
}

static void add_values(json_t *object, Graph *graph) {
    ValueList values = {0};
    graph_list_values(graph, &values);
    for (size_t i = 0; i < values.count; i++)
        json_object_set_new(object, values.items[i]->name,
                            type_json(graph->model, &values.items[i]->type));
    VECTOR_FREE(graph->model->context, &values);
}

static json_int_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (json_int_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void describe(void *data) {
    Job *job = data;
    Model *model = onnx_read_file(job->context, job->path);
    Ops *ops = ops_without_rules(model);
    json_int_t start = microseconds();
    infer_model(ops);
    json_int_t elapsed = microseconds() - start;

    json_t *values = json_object();
    json_t *nested = json_object();
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        add_values(i == 0 ? values : nested, graphs.items[i]);
    int unstable = 0;
    /* Inferring afresh drops the facts of branches, and those about fresh symbols. */
    bool keeps_facts = !model->has_subgraphs && !dim_has_fresh_facts(model->dims);
    FOR_EACH_NODE (node, model->graph)
        unstable += infer_refine(ops, node) || (keeps_facts && infer_afresh(ops, node));
    job->answer = json_pack("{so so si sI}", "values", values, "nested", nested, "unstable",
                            unstable, "microseconds", elapsed);
}

int main(void) {
    char path[4096];
    while (fgets(path, sizeof path, stdin)) {
        path[strcspn(path, "\n")] = '\0';
        Job job = {context_new(NULL), path, NULL};
        if (!job.context)
            return EXIT_FAILURE;
        if (context_try(job.context, describe, &job) != STATUS_OK)
            job.answer = json_pack("{ss}", "error", context_message(job.context));
        json_dumpf(job.answer, stdout, JSON_COMPACT);
        putchar('\n');
        json_decref(job.answer);
        context_free(job.context);
    }
    return EXIT_SUCCESS;
}
