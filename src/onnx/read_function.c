/* Model-local functions. */
#include "onnx/reader.h"

#include <string.h>

/* A function, with what finding recursion needs. */
typedef struct CallGraphNode {
    Function function; /* First, so that a Function leads back to its CallGraphNode. */
    NodeList calls;
    size_t callers; /* Calls from the functions that are not yet known to be free of cycles. */
} CallGraphNode;

static uint64_t hash_key(const Function *key) {
    const char *parts[] = {key->domain, key->name, key->overload};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_bytes(parts[i], strlen(parts[i]), hash);
    return hash;
}

static bool has_key(const void *item, const void *key) {
    const Function *a = item;
    const Function *b = key;
    return strcmp(a->name, b->name) == 0 && strcmp(a->domain, b->domain) == 0 &&
           strcmp(a->overload, b->overload) == 0;
}

Function *reader_find_function(const Reader *reader, const Node *node) {
    if (reader->functions.count == 0)
        return NULL;
    Function key = {.domain = node->domain, .name = node->op_type, .overload = node->overload};
    return table_find(&reader->functions, hash_key(&key), has_key, &key);
}

static void declare_function(Reader *reader, Bytes message) {
    Function *function = &NEW(reader->arena, CallGraphNode)->function;
    FunctionSource *source = NEW(reader->arena, FunctionSource);
    source->message = message;
    function->source = source;
    function->name = reader_intern(reader, wire_find(message, PB_FUNCTION_NAME));
    function->domain = reader_domain(reader, wire_find(message, PB_FUNCTION_DOMAIN));
    function->overload = reader_intern(reader, wire_find(message, PB_FUNCTION_OVERLOAD));
    uint64_t hash = hash_key(function);
    if (table_find(&reader->functions, hash, has_key, function))
        reader_fail(reader, "the function %s is defined more than once",
                    reader_quote(reader, bytes_of(function->name)));
    table_add(reader->context, &reader->functions, hash, function);
    ARENA_PUSH(reader->arena, &reader->model->functions, function);
}

static void read_field(Reader *reader, Scope *scope, FieldLists *fields, const Field *field) {
    Function *function = scope->graph->function;
    if (field->tag == PB_FUNCTION_INPUT) {
        Value *value = scope_define(reader, scope, field->bytes);
        value->is_input = true;
        ARENA_PUSH(reader->arena, &scope->graph->inputs, value);
    } else if (field->tag == PB_FUNCTION_ATTRIBUTE) {
        ARENA_PUSH(reader->arena, &function->attrs,
                   (Attr){.name = reader_intern(reader, field->bytes)});
    } else if (field->tag == PB_FUNCTION_ATTRIBUTE_PROTO) {
        ARENA_PUSH(reader->arena, &function->attrs, read_attr(reader, NULL, field->bytes));
    } else if (field->tag == PB_FUNCTION_OUTPUT || field->tag == PB_FUNCTION_NODE ||
               field->tag == PB_FUNCTION_OPSET_IMPORT || field->tag == PB_FUNCTION_VALUE_INFO) {
        VECTOR_PUSH(reader->context, field_list(fields, field->tag), field->bytes);
    } else {
        reader_pass_through(reader, &onnx__function_proto__descriptor, field);
    }
}

static void read_body(Reader *reader, Function *function) {
    FunctionSource *source = (FunctionSource *)function->source;
    GraphSource *graph_source = NEW(reader->arena, GraphSource);
    Graph *body = function->body = graph_new(reader->model, NULL, function);
    body->source = graph_source;
    Scope scope = {.graph = body};
    size_t mark = reader->mentions.count;
    FieldLists fields = {0};
    Field field;
    for (Bytes rest = source->message; reader_next(reader, &rest, &field);)
        read_field(reader, &scope, &fields, &field);

    source->imports =
        read_imports(reader, field_list(&fields, PB_FUNCTION_OPSET_IMPORT), &function->imports);
    read_nodes(reader, &scope, field_list(&fields, PB_FUNCTION_NODE));
    const BytesList *outputs = field_list(&fields, PB_FUNCTION_OUTPUT);
    node_reset_inputs(body->results, outputs->count);
    for (size_t i = 0; i < outputs->count; i++)
        node_set_input(body->results, i, scope_resolve(reader, &scope, outputs->items[i]));
    read_value_infos(reader, &scope, graph_source, field_list(&fields, PB_FUNCTION_VALUE_INFO));
    scope_close(reader, &scope, mark);
    ((CallGraphNode *)function)->calls = scope.calls;
    field_lists_free(reader->context, &fields);
}

/* Takes away the functions that nothing calls, again and again. A cycle is never taken. */
static void refuse_recursion(Reader *reader) {
    Function **functions = reader->model->functions.items;
    size_t count = reader->model->functions.count;
    VECTOR(CallGraphNode *) uncalled = {0};
    for (size_t i = 0; i < count; i++) {
        const NodeList *calls = &((CallGraphNode *)functions[i])->calls;
        for (size_t j = 0; j < calls->count; j++)
            ((CallGraphNode *)calls->items[j]->function)->callers++;
    }
    for (size_t i = 0; i < count; i++)
        if (((CallGraphNode *)functions[i])->callers == 0)
            VECTOR_PUSH(reader->context, &uncalled, (CallGraphNode *)functions[i]);
    while (uncalled.count > 0) {
        CallGraphNode *entry = uncalled.items[--uncalled.count];
        for (size_t i = 0; i < entry->calls.count; i++) {
            CallGraphNode *callee = (CallGraphNode *)entry->calls.items[i]->function;
            if (--callee->callers == 0)
                VECTOR_PUSH(reader->context, &uncalled, callee);
        }
        VECTOR_FREE(reader->context, &entry->calls);
    }
    VECTOR_FREE(reader->context, &uncalled);
    for (size_t i = 0; i < count; i++)
        if (((CallGraphNode *)functions[i])->callers > 0)
            reader_fail(reader, "the function %s is recursive, or is called by one that is",
                        reader_quote(reader, bytes_of(functions[i]->name)));
}

void read_functions(Reader *reader, const BytesList *messages) {
    for (size_t i = 0; i < messages->count; i++)
        declare_function(reader, messages->items[i]);
    for (size_t i = 0; i < messages->count; i++)
        read_body(reader, reader->model->functions.items[i]);
    refuse_recursion(reader);
}
