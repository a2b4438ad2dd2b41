/* Graphs: their inputs, initializers and outputs, and what they declare of their values. */
#include "graph/names.h"
#include "onnx/reader.h"

#include <string.h>

enum { CACHE_LINE = 64, FETCHED_AHEAD = 2048 };

static bool is_modelled(uint32_t tag) {
    return tag == PB_GRAPH_NODE || tag == PB_GRAPH_INITIALIZER || tag == PB_GRAPH_VALUE_INFO ||
           tag == PB_GRAPH_INPUT || tag == PB_GRAPH_OUTPUT || tag == PB_GRAPH_SPARSE_INITIALIZER;
}

/* Each field says where the next one starts, so a walk over a file that is in no cache yet would
 * wait for memory at every step. This keeps the processor some way ahead. */
static void fetch_ahead(Bytes rest, size_t passed) {
    size_t end = rest.size < FETCHED_AHEAD ? rest.size : FETCHED_AHEAD;
    for (size_t at = passed < end ? end - passed : 0; at < end; at += CACHE_LINE)
        __builtin_prefetch(rest.data + at);
}

static void scan_graph(Reader *reader, Bytes message, FieldLists *fields, GraphSource *source) {
    Text rest = {.context = reader->context};
    for (Field field; reader_next(reader, &message, &field);) {
        if (is_modelled(field.tag)) {
            BytesList *list = field_list(fields, field.tag);
            VECTOR_PUSH(reader->context, list, field.bytes);
            fetch_ahead(message, field.whole.size);
            input_skip(reader->model->source->file, field.bytes);
        } else {
            reader_pass_through(reader, &onnx__graph_proto__descriptor, &field);
            text_add_bytes(&rest, field.whole);
        }
    }
    source->rest = (Bytes){arena_copy(reader->arena, rest.data, rest.size), rest.size};
    text_free(&rest);
}

static Declaration *read_declaration(Reader *reader, Bytes message, Bytes *name) {
    Declaration *declaration = NEW(reader->arena, Declaration);
    *declaration = (Declaration){.message = message, .order = reader->declarations++};
    *name = (Bytes){0};
    for (Field field; reader_next(reader, &message, &field);) {
        if (field.tag == PB_VALUE_INFO_NAME)
            *name = field.bytes;
        else if (field.tag != PB_VALUE_INFO_TYPE)
            reader_pass_through(reader, &onnx__value_info_proto__descriptor, &field);
    }
    return declaration;
}

static const Type *declared_type(Reader *reader, const Declaration *declaration,
                                 const Value *input) {
    Bytes type = reader_submessage(reader, declaration->message, PB_VALUE_INFO_TYPE);
    return type.data ? read_type(reader, type, input) : NULL;
}

/* The first type that a value is given counts, and an input has only the one that it is given as
 * an input. */
static void declare(Reader *reader, Value *value, const Declaration *declaration) {
    const Type *type = declared_type(reader, declaration, NULL);
    bool is_main_input = value->is_input && value->graph == reader->model->graph;
    if (!value->declared && !is_main_input)
        value->declared = type;
}

/* Sources are the reader's own, and constant only to others. */
static ValueSource *source_of(Reader *reader, Value *value) {
    if (!value->source) {
        ValueSource *source = NEW(reader->arena, ValueSource);
        source->function = value->graph->function;
        value->source = source;
    }
    return (ValueSource *)value->source;
}

static void define_initializer(Reader *reader, Scope *scope, Tensor *tensor, Bytes name) {
    Value *value = scope_define(reader, scope, name);
    TensorSource *source = (TensorSource *)tensor->source;
    source->holder = value;
    source->is_unlisted = true;
    if (source->is_sparse) {
        value->initial = tensor;
    } else {
        value->constant = tensor;
        value->type = type_of_tensor(reader->arena, tensor);
    }
    ARENA_PUSH(reader->arena, &scope->graph->initializers, value);
}

static void read_initializers(Reader *reader, Scope *scope, FieldLists *fields) {
    const BytesList *dense = field_list(fields, PB_GRAPH_INITIALIZER);
    const BytesList *sparse = field_list(fields, PB_GRAPH_SPARSE_INITIALIZER);
    Bytes name;
    for (size_t i = 0; i < dense->count; i++) {
        Tensor *tensor = read_tensor(reader, dense->items[i], &name);
        define_initializer(reader, scope, tensor, name);
    }
    for (size_t i = 0; i < sparse->count; i++) {
        Tensor *tensor = read_sparse_tensor(reader, sparse->items[i], &name);
        define_initializer(reader, scope, tensor, name);
    }
}

static void make_variable(Value *value) {
    if (value->constant) {
        value->initial = value->constant;
        value->constant = NULL;
        value->type = (Type){0};
    }
}

/* Whether an initializer that is listed as an input can be given another value. Old files must
 * list them all, and then only a node that passes every input does so. */
static bool inputs_override(const Reader *reader, const Graph *graph, size_t input_count) {
    const Node *owner = graph->owner;
    return reader->model->ir_version >= IR_FREE_INITIALIZERS ||
           (owner && strcmp(owner->op_type, "If") != 0 && owner->input_count >= input_count);
}

static void read_inputs(Reader *reader, Scope *scope, const BytesList *messages) {
    Graph *graph = scope->graph;
    bool overrides = inputs_override(reader, graph, messages->count);
    for (size_t i = 0; i < messages->count; i++) {
        Bytes name;
        Declaration *declaration = read_declaration(reader, messages->items[i], &name);
        Value *value = scope_lookup(reader, scope, name);
        bool is_stored = value && !value->source;
        if (is_stored) {
            const Tensor *tensor = value->constant ? value->constant : value->initial;
            ((TensorSource *)tensor->source)->is_unlisted = false;
        } else {
            value = scope_define(reader, scope, name);
        }
        source_of(reader, value)->input = declaration;
        value->is_input = !is_stored || overrides;
        bool has_symbols = value->is_input && graph == reader->model->graph;
        value->declared = declared_type(reader, declaration, has_symbols ? value : NULL);
        if (value->is_input) {
            make_variable(value);
            ARENA_PUSH(reader->arena, &graph->inputs, value);
        }
    }
}

static void read_outputs(Reader *reader, Scope *scope, GraphSource *source,
                         const BytesList *messages) {
    Node *results = scope->graph->results;
    node_reset_inputs(results, messages->count);
    source->outputs = NEW_ARRAY(reader->arena, const Declaration *, messages->count);
    source->output_count = messages->count;
    for (size_t i = 0; i < messages->count; i++) {
        Bytes name;
        Declaration *declaration = read_declaration(reader, messages->items[i], &name);
        Value *value = scope_resolve(reader, scope, name);
        ValueSource *owner = source_of(reader, value);
        node_set_input(results, i, value);
        declaration->owner = owner;
        source->outputs[i] = declaration;
        if (value->graph == scope->graph) {
            owner->output = owner->output ? owner->output : declaration;
            declare(reader, value, declaration);
        } else {
            declared_type(reader, declaration, NULL);
        }
    }
}

void read_value_infos(Reader *reader, Scope *scope, GraphSource *source,
                      const BytesList *messages) {
    for (size_t i = 0; i < messages->count; i++) {
        Bytes name;
        Declaration *declaration = read_declaration(reader, messages->items[i], &name);
        Value *value = scope_find_outward(reader, scope, name);
        if (value && value->graph == scope->graph) {
            ValueSource *owner = source_of(reader, value);
            declaration->next = owner->info;
            owner->info = declaration;
            declare(reader, value, declaration);
            continue;
        }
        declared_type(reader, declaration, NULL);
        OrphanInfo orphan = {declaration, value ? value->name : reader_name(reader, name), value};
        ARENA_PUSH(reader->arena, &source->orphans, orphan);
        if (!value)
            model_reserve_name(reader->model, orphan.name);
    }
}

static void read_graph(Reader *reader, Scope *scope, Bytes message) {
    FieldLists fields = {0};
    GraphSource *source = NEW(reader->arena, GraphSource);
    scope->graph->source = source;
    scan_graph(reader, message, &fields, source);
    const BytesList *nodes = field_list(&fields, PB_GRAPH_NODE);
    const BytesList *inputs = field_list(&fields, PB_GRAPH_INPUT);
    table_reserve(reader->context, &scope->values,
                  nodes->count + inputs->count + field_list(&fields, PB_GRAPH_INITIALIZER)->count);
    read_initializers(reader, scope, &fields);
    read_inputs(reader, scope, inputs);
    read_nodes(reader, scope, nodes);
    read_outputs(reader, scope, source, field_list(&fields, PB_GRAPH_OUTPUT));
    read_value_infos(reader, scope, source, field_list(&fields, PB_GRAPH_VALUE_INFO));
    field_lists_free(reader->context, &fields);
}

void read_main_graph(Reader *reader, Bytes message, const BytesList *trained) {
    Scope scope = {.graph = reader->model->graph};
    read_graph(reader, &scope, message);
    for (size_t i = 0; i < trained->count; i++) {
        Value *value = scope_lookup(reader, &scope, trained->items[i]);
        if (value && !value->producer)
            make_variable(value);
    }
    scope_close(reader, &scope, 0);
}

Graph *read_subgraph(Reader *reader, Scope *parent, Bytes message) {
    if (parent->depth == GRAPH_MAX_DEPTH)
        reader_fail(reader, "its subgraphs are nested more than %d deep", GRAPH_MAX_DEPTH);
    Scope scope = {.parent = parent, .depth = parent->depth + 1};
    scope.graph = graph_new(reader->model, parent->current, NULL);
    size_t mark = reader->mentions.count;
    read_graph(reader, &scope, message);
    scope_close(reader, &scope, mark);
    return scope.graph;
}
