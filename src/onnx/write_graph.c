/* Graphs: their initializers, inputs, outputs and value_info. */
#include "onnx/writer.h"

#include <stdlib.h>

/* A declaration to write. With no value, it is copied as it is. */
typedef struct InfoEntry {
    size_t order;
    const Value *value;
    const Declaration *declaration;
} InfoEntry;

typedef VECTOR(InfoEntry) InfoEntryList;

const char *writer_name_of(const Writer *writer, const Value *value) {
    if (value && (!value->name || value->removed))
        context_fail(writer->model->context, STATUS_FILE,
                     "can't write the model: it uses a value that %s; this is a bug in rwc",
                     value->removed ? "was removed" : "has no name");
    return value ? value->name : "";
}

const Tensor *stored_contents(const Graph *graph, const Value *value) {
    if (value->removed || value->graph != graph || value->producer)
        return NULL;
    return value->constant ? value->constant : value->initial;
}

/* Whether the file had this very initializer. */
static bool is_original(const Value *value, const Tensor *contents) {
    return contents->source && contents->source->holder == value;
}

bool writes_as_initializer(const Writer *writer, const Value *value, const Tensor *contents) {
    const Graph *graph = value->graph;
    if (!graph->owner)
        return !graph->function;
    if (value->is_input || (!graph->function && writer->ir_version >= IR_FREE_INITIALIZERS))
        return true;
    /* Here only what was an initializer stays one. */
    return is_original(value, contents);
}

static void write_initializers(Writer *writer, uint32_t tag, const Graph *graph) {
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const Value *value = graph->initializers.items[i];
        const Tensor *contents = stored_contents(graph, value);
        if (!contents || tensor_is_sparse(contents) != (tag == PB_GRAPH_SPARSE_INITIALIZER) ||
            !writes_as_initializer(writer, value, contents))
            continue;
        if (value->is_input && !graph->owner)
            writer_need(writer, IR_FREE_INITIALIZERS);
        write_tensor(writer, tag, contents, writer_name_of(writer, value), true);
    }
}

/* What the file did not declare comes last, in the order that it is met. */
static void add_entry(Writer *writer, InfoEntryList *entries, const Value *value,
                      const Declaration *declaration) {
    size_t order = declaration ? declaration->order : SIZE_MAX / 2 + entries->count;
    VECTOR_PUSH(writer->model->context, entries, (InfoEntry){order, value, declaration});
}

static int compare_entries(const void *left, const void *right) {
    const InfoEntry *a = left;
    const InfoEntry *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    /* Copies of one value share its declarations. */
    uint32_t a_id = a->value ? a->value->id : 0;
    uint32_t b_id = b->value ? b->value->id : 0;
    return (a_id > b_id) - (a_id < b_id);
}

static void sort_entries(InfoEntryList *entries) {
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
}

static void write_entry(Writer *writer, uint32_t tag, const InfoEntry *entry) {
    if (entry->value)
        write_declaration(writer, tag, entry->value, entry->declaration);
    else
        encode_bytes(&writer->encoder, tag, entry->declaration->message);
}

static const Declaration *input_declaration(const Value *value) {
    return value->source ? value->source->input : NULL;
}

/* The initializers that an old file must also list as inputs, except those that it left out. */
static void list_constant_inputs(Writer *writer, const Graph *graph, InfoEntryList *entries) {
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const Value *value = graph->initializers.items[i];
        const Tensor *contents = stored_contents(graph, value);
        if (!contents || value->is_input || !writes_as_initializer(writer, value, contents))
            continue;
        if (!is_original(value, contents))
            add_entry(writer, entries, value, NULL);
        else if (!contents->source->is_unlisted)
            add_entry(writer, entries, value, input_declaration(value));
    }
    sort_entries(entries);
}

static void write_inputs(Writer *writer, const Graph *graph) {
    InfoEntryList constants = {0};
    if (writer->ir_version < IR_FREE_INITIALIZERS)
        list_constant_inputs(writer, graph, &constants);
    size_t next = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *value = graph->inputs.items[i];
        if (value->removed || !value->is_input)
            continue;
        const Declaration *declaration = input_declaration(value);
        while (declaration && next < constants.count &&
               constants.items[next].order < declaration->order)
            write_entry(writer, PB_GRAPH_INPUT, &constants.items[next++]);
        write_declaration(writer, PB_GRAPH_INPUT, value, declaration);
    }
    while (next < constants.count)
        write_entry(writer, PB_GRAPH_INPUT, &constants.items[next++]);
    VECTOR_FREE(writer->model->context, &constants);
}

static const ValueSource *valid_source(const Value *value) {
    return value->source && value->source->function == value->graph->function ? value->source
                                                                              : NULL;
}

static const Declaration *output_declaration(const Graph *graph, size_t index, const Value *value) {
    const GraphSource *source = graph->source;
    /* A value that is several outputs may be declared differently each time. */
    if (source && index < source->output_count && source->outputs[index]->owner == value->source)
        return source->outputs[index];
    return valid_source(value) ? value->source->output : NULL;
}

static void write_outputs(Writer *writer, const Graph *graph) {
    for (size_t i = 0; i < graph->results->input_count; i++) {
        const Value *value = node_input(graph->results, i);
        if (!value)
            context_fail(writer->model->context, STATUS_FILE,
                         "can't write the model: a graph lacks an output; this is a bug in rwc");
        write_declaration(writer, PB_GRAPH_OUTPUT, value, output_declaration(graph, i, value));
    }
}

static void write_extra_outputs(Writer *writer) {
    const StringList *names = &writer->model->extra_outputs;
    for (size_t i = 0; i < names->count; i++) {
        size_t message = encoder_begin(&writer->encoder, PB_GRAPH_OUTPUT);
        encode_name(&writer->encoder, PB_VALUE_INFO_NAME, names->items[i]);
        encoder_end(&writer->encoder, message);
    }
}

/* Whether the file's value_info for the name can describe the value that has the name now. */
static bool info_holds(const Value *value) {
    if (!valid_source(value))
        return false;
    if (value->retyped)
        return type_is_writable(&value->type);
    const Tensor *stored = value->producer ? NULL : value->constant;
    bool is_new = value->producer ? value->producer->is_new || !value->producer->source
                                  : stored && !is_original(value, stored);
    return !is_new || !value->declared ||
           !type_conflicts(value->graph->model->dims, value->declared, &value->type);
}

static void list_infos(Writer *writer, const Value *value, InfoEntryList *entries) {
    size_t before = entries->count;
    if (!value->source) {
        /* A function's body serves calls of any type. */
        if (type_is_writable(value->declared) && value->producer && value->output_count == 0 &&
            !value->graph->function && !value->retyped)
            add_entry(writer, entries, value, NULL);
    } else if (info_holds(value)) {
        for (const Declaration *info = value->source->info; info; info = info->next)
            add_entry(writer, entries, value, info);
    }
    bool is_asked_for = writer->model->stores_types && value->retyped && value->producer &&
                        !value->graph->function && type_is_writable(&value->type);
    if (entries->count == before && value->output_count == 0 &&
        (is_asked_for || writer_renames_axes(writer, value)))
        add_entry(writer, entries, value, NULL);
}

/* An orphan entry is dropped once it could be taken to describe something that it did not. */
static void list_orphans(Writer *writer, const Graph *graph, const ValueList *values,
                         InfoEntryList *entries) {
    Map defined = {0};
    for (size_t i = 0; i < values->count; i++)
        map_put_text(writer->model->context, &defined, writer_name_of(writer, values->items[i]),
                     values->items[i]);
    for (size_t i = 0; i < graph->source->orphans.count; i++) {
        const OrphanInfo *orphan = &graph->source->orphans.items[i];
        const Value *outer = orphan->outer;
        bool holds = !outer || (!outer->removed && !outer->retyped && outer->name == orphan->name &&
                                value_is_visible(outer, graph));
        if (holds && !map_get_text(&defined, orphan->name))
            add_entry(writer, entries, NULL, orphan->declaration);
    }
    map_free(writer->model->context, &defined);
}

void write_value_infos(Writer *writer, uint32_t tag, const Graph *graph) {
    ValueList values = {0};
    InfoEntryList entries = {0};
    graph_list_values(graph, &values);
    for (size_t i = 0; i < values.count; i++)
        list_infos(writer, values.items[i], &entries);
    if (graph->source && graph->source->orphans.count > 0)
        list_orphans(writer, graph, &values, &entries);
    sort_entries(&entries);
    for (size_t i = 0; i < entries.count; i++)
        write_entry(writer, tag, &entries.items[i]);
    VECTOR_FREE(writer->model->context, &values);
    VECTOR_FREE(writer->model->context, &entries);
}

void write_graph(Writer *writer, uint32_t tag, const Graph *graph) {
    Rest rest = {&onnx__graph_proto__descriptor, graph->source ? graph->source->rest : (Bytes){0},
                 0};
    size_t message = encoder_begin(&writer->encoder, tag);
    write_nodes(writer, PB_GRAPH_NODE, graph);
    if (!graph->source)
        encode_name(&writer->encoder, PB_GRAPH_NAME, graph->owner ? "body" : "main");
    write_rest_before(writer, &rest, PB_GRAPH_INITIALIZER);
    write_initializers(writer, PB_GRAPH_INITIALIZER, graph);
    write_rest_before(writer, &rest, PB_GRAPH_INPUT);
    write_inputs(writer, graph);
    write_outputs(writer, graph);
    if (graph == writer->model->graph)
        write_extra_outputs(writer);
    write_value_infos(writer, PB_GRAPH_VALUE_INFO, graph);
    write_rest_before(writer, &rest, PB_GRAPH_SPARSE_INITIALIZER);
    write_initializers(writer, PB_GRAPH_SPARSE_INITIALIZER, graph);
    write_rest(writer, &rest);
    encoder_end(&writer->encoder, message);
}
