/* Nodes. A file need not sort them, so all their outputs are defined before any input is read. */
#include "onnx/reader.h"

#include <string.h>

enum { FEW_ATTRS = 16 };

typedef struct NodeFields {
    Bytes name;
    Bytes op_type;
    Bytes domain;
    Bytes overload;
    size_t input_count;
    size_t attr_count;
    NodeSource source;
} NodeFields;

/* The names in it are resolved later, and pin nothing. */
static void check_device_config(Reader *reader, const Field *field) {
    size_t mentions = reader->mentions.count;
    reader_pass_through(reader, &onnx__node_proto__descriptor, field);
    reader->mentions.count = mentions;
}

static void scan_field(Reader *reader, NodeFields *fields, const Field *field) {
    Bytes *rest = &fields->source.rest;
    switch (field->tag) {
    case PB_NODE_INPUT:
        fields->input_count++;
        break;
    case PB_NODE_OUTPUT:
        VECTOR_PUSH(reader->context, &reader->outputs, field->bytes);
        break;
    case PB_NODE_NAME:
        fields->name = field->bytes;
        break;
    case PB_NODE_OP_TYPE:
        fields->op_type = field->bytes;
        break;
    case PB_NODE_ATTRIBUTE:
        fields->attr_count++;
        break;
    case PB_NODE_DOMAIN:
        fields->domain = field->bytes;
        break;
    case PB_NODE_OVERLOAD:
        fields->overload = field->bytes;
        break;
    case PB_NODE_DEVICE_CONFIGURATIONS:
        check_device_config(reader, field);
        break;
    default:
        reader_pass_through(reader, &onnx__node_proto__descriptor, field);
        if (rest->data && rest->data + rest->size != field->whole.data)
            fields->source.is_interleaved = true;
        rest->data = rest->data ? rest->data : field->whole.data;
        rest->size = (size_t)(field->whole.data - rest->data) + field->whole.size;
    }
}

static const NodeSource *node_source(Reader *reader, const NodeFields *fields) {
    NodeSource *source = arena_copy(reader->arena, &fields->source, sizeof *source);
    source->present = (fields->name.data ? FIELD_BIT(PB_NODE_NAME) : 0) |
                      (fields->domain.data ? FIELD_BIT(PB_NODE_DOMAIN) : 0) |
                      (fields->overload.data ? FIELD_BIT(PB_NODE_OVERLOAD) : 0);
    source->spells_ai_onnx = bytes_is(fields->domain, "ai.onnx");
    return source;
}

static void define_node(Reader *reader, Scope *scope, Bytes message) {
    NodeFields fields = {0};
    BytesList *outputs = &reader->outputs;
    outputs->count = 0;
    for (Field field; reader_next(reader, &message, &field);)
        scan_field(reader, &fields, &field);
    if (fields.op_type.size == 0)
        reader_fail(reader, "the node %s has no operator", reader_quote(reader, fields.name));
    if ((fields.input_count | fields.attr_count | outputs->count) > UINT32_MAX)
        reader_fail(reader, "the node %s is too large", reader_quote(reader, fields.name));

    const char *domain = reader_domain(reader, fields.domain);
    Node *node = node_new(scope->graph, domain, reader_intern(reader, fields.op_type),
                          fields.input_count, outputs->count);
    node->name = reader_name(reader, fields.name);
    node->overload = reader_intern(reader, fields.overload);
    node->attrs = NEW_ARRAY(reader->arena, Attr, fields.attr_count);
    node->source = node_source(reader, &fields);
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].size > 0)
            node_set_output(node, i, scope_define(reader, scope, outputs->items[i]));
    node_place_after(node, scope->graph->last);
}

/* Attribute names are interned, so equal ones have one address. */
static const char *repeated_attr(Reader *reader, Node *node) {
    const char *repeated = NULL;
    Map seen = {0};
    for (size_t i = 0; i < node->attr_count && !repeated; i++) {
        const char *name = node->attrs[i].name;
        for (size_t j = 0; j < i && j < FEW_ATTRS; j++)
            if (node->attrs[j].name == name)
                repeated = name;
        if (i >= FEW_ATTRS) {
            repeated = map_get(&seen, name) ? name : repeated;
            map_put(reader->context, &seen, name, node);
        }
    }
    map_free(reader->context, &seen);
    return repeated;
}

/* The contents that an attribute of a Constant node gives, or NULL. */
static Tensor *constant_contents(Reader *reader, const Attr *attr) {
    static const char *const names[] = {
        [ATTR_FLOAT] = "value_float",     [ATTR_INT] = "value_int",
        [ATTR_STRING] = "value_string",   [ATTR_TENSOR] = "value",
        [ATTR_FLOATS] = "value_floats",   [ATTR_INTS] = "value_ints",
        [ATTR_STRINGS] = "value_strings",
    };
    const char *name = attr->kind < COUNT_OF(names) ? names[attr->kind] : NULL;
    if (attr->reference || !name || strcmp(attr->name, name) != 0)
        return NULL;
    if (attr->kind == ATTR_TENSOR)
        return attr->tensor;
    Tensor tensor = attr_as_tensor(attr, NEW(reader->arena, int64_t));
    if (tensor.rank == 0)
        tensor.data = arena_copy(reader->arena, tensor.data, tensor.size);
    return tensor.dtype ? arena_copy(reader->arena, &tensor, sizeof tensor) : NULL;
}

static void note_constant(Reader *reader, const Node *node) {
    Value *value = node_output(node, 0);
    if (*node->domain || strcmp(node->op_type, "Constant") != 0 || node->attr_count != 1 ||
        node->input_count != 0 || node->output_count != 1 || !value)
        return;
    value->constant = constant_contents(reader, &node->attrs[0]);
    if (value->constant)
        value->type = type_of_tensor(reader->arena, value->constant);
}

static void note_call(Reader *reader, Scope *scope, Node *node) {
    node->function = reader_find_function(reader, node);
    if (node->function && scope->graph->function) {
        while (scope->parent)
            scope = scope->parent;
        VECTOR_PUSH(reader->context, &scope->calls, node);
    }
}

/* ONNX Runtime runs its own operators without an import, at their only version. */
static void note_domain(Reader *reader, const Node *node) {
    static const ImportSource implied = {.domain = IMPLIED_DOMAIN, .version = 1};
    ImportList *imports = &reader->model->imports;
    if (node->graph->function || reader->has_implied_domain ||
        strcmp(node->domain, IMPLIED_DOMAIN) != 0)
        return;
    reader->has_implied_domain = true;
    if (imports_version(imports, IMPLIED_DOMAIN) == 0)
        ARENA_PUSH(reader->arena, imports, (Import){implied.domain, implied.version, &implied});
}

static void connect_node(Reader *reader, Scope *scope, Node *node, Bytes message) {
    size_t input = 0;
    bool has_devices = false;
    scope->current = node;
    Field field;
    for (Bytes rest = message; wire_next(&rest, &field);) {
        has_devices |= field.tag == PB_NODE_DEVICE_CONFIGURATIONS;
        if (field.tag == PB_NODE_INPUT) {
            if (field.bytes.size > 0)
                node_set_input(node, input, scope_resolve(reader, scope, field.bytes));
            input++;
        } else if (field.tag == PB_NODE_ATTRIBUTE) {
            node->attrs[node->attr_count] = read_attr(reader, scope, field.bytes);
            node->attr_count++;
        }
    }
    while (has_devices && wire_next(&message, &field))
        if (field.tag == PB_NODE_DEVICE_CONFIGURATIONS)
            read_device_config(reader, scope, field.bytes);
    const char *repeated = node->attr_count > 1 ? repeated_attr(reader, node) : NULL;
    if (repeated)
        reader_fail(reader, "%s has the attribute %s more than once",
                    reader_describe_node(reader, node), reader_quote(reader, bytes_of(repeated)));
    note_constant(reader, node);
    note_call(reader, scope, node);
    note_domain(reader, node);
}

void read_nodes(Reader *reader, Scope *scope, const BytesList *messages) {
    for (size_t i = 0; i < messages->count; i++) {
        define_node(reader, scope, messages->items[i]);
        input_skip(reader->model->source->file, messages->items[i]);
    }
    const Bytes *message = messages->items;
    FOR_EACH_NODE (node, scope->graph)
        connect_node(reader, scope, node, *message++);
    scope->current = NULL;
}
