/* Lists the fields that only pass through, guided by protobuf-c's descriptors. So a field that is
 * added to the schema, or is unknown to it, is listed too. */
#include "onnx/details.h"

#include "graph/devices.h"
#include "onnx/source.h"

#include <inttypes.h>

#define TENSOR_PLACE                                                      \
    (FIELD_BIT(PB_TENSOR_RAW_DATA) | FIELD_BIT(PB_TENSOR_EXTERNAL_DATA) | \
     FIELD_BIT(PB_TENSOR_DATA_LOCATION))
#define TENSOR_CONTENTS                                                          \
    (TENSOR_PLACE | FIELD_BIT(PB_TENSOR_DIMS) | FIELD_BIT(PB_TENSOR_DATA_TYPE) | \
     FIELD_BIT(PB_TENSOR_FLOAT_DATA) | FIELD_BIT(PB_TENSOR_INT32_DATA) |         \
     FIELD_BIT(PB_TENSOR_STRING_DATA) | FIELD_BIT(PB_TENSOR_INT64_DATA) |        \
     FIELD_BIT(PB_TENSOR_DOUBLE_DATA) | FIELD_BIT(PB_TENSOR_UINT64_DATA))

/* A message, and the set of its fields to leave out. */
typedef struct Excerpt {
    const Model *model;
    Schema schema;
    Bytes message;
    uint32_t skipped;
} Excerpt;

/* NULL for a field that the schema lacks. */
static const ProtobufCFieldDescriptor *descriptor_of(const Excerpt *excerpt, const Field *field) {
    return protobuf_c_message_descriptor_get_field(excerpt->schema, TAG_NUMBER(field->tag));
}

static bool next_field(Excerpt *excerpt, Field *field) {
    while (wire_next(&excerpt->message, field))
        if (TAG_NUMBER(field->tag) >= 32 || !(excerpt->skipped & FIELD_BIT(field->tag)))
            return true;
    return false;
}

/* Writers differ in whether they spell these out. */
static bool holds_default(const ProtobufCFieldDescriptor *known, const Field *field) {
    if (!known || known->label == PROTOBUF_C_LABEL_REPEATED ||
        (known->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) || known->type == PROTOBUF_C_TYPE_MESSAGE)
        return false;
    return TAG_TYPE(field->tag) == WIRE_VARINT ? field->number == 0 : field->bytes.size == 0;
}

static uint64_t digest_field(const Excerpt *excerpt, const Field *field);

/* The reader has bounded the depth of every message. */
static uint64_t digest_message(Excerpt excerpt) {
    uint64_t digest = 0;
    for (Field field; next_field(&excerpt, &field);)
        if (!holds_default(descriptor_of(&excerpt, &field), &field))
            digest = hash_mix(digest, digest_field(&excerpt, &field));
    return digest;
}

static uint64_t digest_tensor(const Model *model, const Tensor *tensor, uint32_t skipped) {
    Excerpt rest = {model, &onnx__tensor_proto__descriptor, tensor->source->message, skipped};
    bool is_known = tensor->dtype != DTYPE_UNKNOWN;
    rest.skipped |= is_known ? TENSOR_CONTENTS : TENSOR_PLACE;
    return hash_mix(digest_message(rest), is_known ? tensor_full_hash(tensor)
                                                   : hash_bytes(tensor->data, tensor->size, 0));
}

static uint64_t digest_field(const Excerpt *excerpt, const Field *field) {
    const Model *model = excerpt->model;
    const ProtobufCFieldDescriptor *known = descriptor_of(excerpt, field);
    if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE)
        return hash_bytes(field->bytes.data, field->bytes.size, field->tag);
    const Tensor *tensor = known->descriptor == &onnx__tensor_proto__descriptor
                               ? map_get(&model->source->inner_tensors, field->bytes.data)
                               : NULL;
    /* A sparse tensor's name is that of its value. */
    bool is_sparse = excerpt->schema == &onnx__sparse_tensor_proto__descriptor;
    return hash_mix(field->tag,
                    tensor ? digest_tensor(model, tensor, is_sparse ? FIELD_BIT(PB_TENSOR_NAME) : 0)
                           : digest_message((Excerpt){model, known->descriptor, field->bytes, 0}));
}

uint64_t onnx_tensor_digest(const Model *model, const Tensor *tensor) {
    if (!tensor_is_sparse(tensor))
        return digest_tensor(model, tensor, FIELD_BIT(PB_TENSOR_NAME));
    return digest_message(
        (Excerpt){model, &onnx__sparse_tensor_proto__descriptor, tensor->source->message, 0});
}

uint64_t onnx_attr_digest(const Model *model, const Attr *attr) {
    uint64_t digest = digest_message(
        (Excerpt){model, &onnx__attribute_proto__descriptor, attr->source->message, 0});
    bool is_list = attr->kind == ATTR_TENSORS;
    size_t tensors = attr->reference ? 0 : is_list ? attr->count : attr->kind == ATTR_TENSOR;
    for (size_t i = 0; i < tensors; i++)
        digest =
            hash_mix(digest, onnx_tensor_digest(model, is_list ? attr->tensors[i] : attr->tensor));
    return digest;
}

static int64_t find_number(Bytes message, uint32_t tag) {
    int64_t number = 0;
    for (Field field; wire_next(&message, &field);)
        number = field.tag == tag ? (int64_t)field.number : number;
    return number;
}

static void print_dim(Text *text, Bytes dim) {
    Bytes name = wire_find(dim, PB_TENSOR_SHAPE_DIMENSION_DIM_PARAM);
    if (wire_find(dim, PB_TENSOR_SHAPE_DIMENSION_DIM_VALUE).data)
        text_printf(text, "%" PRId64, find_number(dim, PB_TENSOR_SHAPE_DIMENSION_DIM_VALUE));
    else
        text_add_printable(text, name.size ? name : bytes_of("?"));
}

static void print_dtype(Text *text, int64_t code) {
    text_add(text, dtype_from_code(code) ? dtype_name(dtype_from_code(code)) : "?");
}

static void print_tensor_type(Text *text, Bytes type) {
    print_dtype(text, find_number(type, PB_TYPE_TENSOR_ELEM_TYPE));
    Bytes shape = wire_find(type, PB_TYPE_TENSOR_SHAPE);
    if (!shape.data)
        return;
    const char *separator = "";
    text_add(text, "[");
    for (Field field; wire_next(&shape, &field);) {
        if (field.tag != PB_TENSOR_SHAPE_DIM)
            continue;
        text_add(text, separator);
        print_dim(text, field.bytes);
        separator = ", ";
    }
    text_add(text, "]");
}

/* As the file has it. A Type lacks maps, and the names of most axes. */
static void print_type(Text *text, Bytes type) {
    Bytes inner;
    if ((inner = wire_find(type, PB_TYPE_TENSOR_TYPE)).data) {
        print_tensor_type(text, inner);
        return;
    }
    if ((inner = wire_find(type, PB_TYPE_SPARSE_TENSOR_TYPE)).data) {
        text_add(text, "sparse(");
        print_tensor_type(text, inner);
    } else if ((inner = wire_find(type, PB_TYPE_SEQUENCE_TYPE)).data) {
        text_add(text, "seq(");
        print_type(text, wire_find(inner, PB_TYPE_SEQUENCE_ELEM_TYPE));
    } else if ((inner = wire_find(type, PB_TYPE_OPTIONAL_TYPE)).data) {
        text_add(text, "optional(");
        print_type(text, wire_find(inner, PB_TYPE_OPTIONAL_ELEM_TYPE));
    } else if ((inner = wire_find(type, PB_TYPE_MAP_TYPE)).data) {
        text_add(text, "map(");
        print_dtype(text, find_number(inner, PB_TYPE_MAP_KEY_TYPE));
        text_add(text, ", ");
        print_type(text, wire_find(inner, PB_TYPE_MAP_VALUE_TYPE));
    }
    text_add(text, inner.data ? ")" : "?");
}

static const char *keep_text(Arena *arena, Text *text) {
    const char *string = arena_strdup(arena, text_string(text));
    text_free(text);
    return string;
}

static const char *label_with_key(Arena *arena, const char *label, Bytes key) {
    Text text = {.context = arena->context};
    text_printf(&text, "%s ", label);
    text_add_quoted(&text, key);
    return keep_text(arena, &text);
}

static Detail describe_field(Arena *arena, const Excerpt *excerpt, const Field *field) {
    const ProtobufCFieldDescriptor *known = descriptor_of(excerpt, field);
    Schema inner = known && known->type == PROTOBUF_C_TYPE_MESSAGE ? known->descriptor : NULL;
    Detail detail = {
        .label =
            known ? known->name : arena_printf(arena, "field %" PRIu32, TAG_NUMBER(field->tag)),
        .digest = digest_field(excerpt, field),
    };
    if (TAG_TYPE(field->tag) == WIRE_VARINT) {
        detail.text = arena_printf(arena, "%" PRId64, (int64_t)field->number);
    } else if (!inner) {
        detail.string = field->bytes;
    } else if (inner == &onnx__string_string_entry_proto__descriptor) {
        detail.label = label_with_key(arena, detail.label,
                                      wire_find(field->bytes, PB_STRING_STRING_ENTRY_KEY));
        detail.string = wire_find(field->bytes, PB_STRING_STRING_ENTRY_VALUE);
    } else if (inner == &onnx__type_proto__descriptor) {
        Text text = {.context = arena->context};
        print_type(&text, field->bytes);
        detail.text = keep_text(arena, &text);
    } else {
        if (inner == &onnx__attribute_proto__descriptor)
            detail.label =
                label_with_key(arena, "default of", wire_find(field->bytes, PB_ATTRIBUTE_NAME));
        detail.text = arena_printf(arena, "%zu bytes", field->bytes.size);
    }
    return detail;
}

/* `prefix` starts each label. */
static void add_fields(Details *details, const char *prefix, Excerpt excerpt) {
    for (Field field; next_field(&excerpt, &field);) {
        if (holds_default(descriptor_of(&excerpt, &field), &field))
            continue;
        Detail detail = describe_field(details->arena, &excerpt, &field);
        if (*prefix)
            detail.label = arena_printf(details->arena, "%s %s", prefix, detail.label);
        ARENA_PUSH(details->arena, &details->list, detail);
    }
}

static void add_string(Details *details, const char *label, Bytes string) {
    ARENA_PUSH(details->arena, &details->list,
               (Detail){label, NULL, string, hash_bytes(string.data, string.size, 0)});
}

static void add_imports(Details *details, const ImportList *imports) {
    Arena *arena = details->arena;
    for (const Import *import = imports->items; import && import < imports->items + imports->count;
         import++) {
        Detail detail = {
            .label = *import->domain ? label_with_key(arena, "opset", bytes_of(import->domain))
                                     : "opset",
            .text = arena_printf(arena, "%" PRId64, import->version),
            .digest = (uint64_t)import->version,
        };
        ARENA_PUSH(arena, &details->list, detail);
    }
}

static void add_declaration(Details *details, const Model *model, const char *prefix,
                            const Declaration *declaration) {
    if (declaration)
        add_fields(details, prefix,
                   (Excerpt){model, &onnx__value_info_proto__descriptor, declaration->message,
                             FIELD_BIT(PB_VALUE_INFO_NAME)});
}

/* The digest of any other tensor covers these fields. */
static void add_tensor(Details *details, const Model *model, const Tensor *tensor) {
    if (tensor && tensor->source && tensor->dtype != DTYPE_UNKNOWN)
        add_fields(details, "tensor",
                   (Excerpt){model, &onnx__tensor_proto__descriptor, tensor->source->message,
                             TENSOR_CONTENTS | FIELD_BIT(PB_TENSOR_NAME)});
}

void details_of_model(Details *details, const Model *model) {
    add_imports(details, &model->imports);
    add_fields(details, "",
               (Excerpt){model, &onnx__model_proto__descriptor, model->source->message,
                         FIELD_BIT(PB_MODEL_GRAPH) | FIELD_BIT(PB_MODEL_OPSET_IMPORT) |
                             FIELD_BIT(PB_MODEL_FUNCTIONS)});
}

void details_of_function(Details *details, const Function *function) {
    uint32_t modelled = FIELD_BIT(PB_FUNCTION_NAME) | FIELD_BIT(PB_FUNCTION_DOMAIN) |
                        FIELD_BIT(PB_FUNCTION_OVERLOAD) | FIELD_BIT(PB_FUNCTION_INPUT) |
                        FIELD_BIT(PB_FUNCTION_OUTPUT) | FIELD_BIT(PB_FUNCTION_NODE) |
                        FIELD_BIT(PB_FUNCTION_OPSET_IMPORT) | FIELD_BIT(PB_FUNCTION_VALUE_INFO);
    add_imports(details, &function->imports);
    add_fields(details, "",
               (Excerpt){function->body->model, &onnx__function_proto__descriptor,
                         function->source->message, modelled});
}

void details_of_graph(Details *details, const Graph *graph) {
    const GraphSource *source = graph->source;
    add_fields(details, "",
               (Excerpt){graph->model, &onnx__graph_proto__descriptor, source->rest, 0});
    for (size_t i = 0; i < source->orphans.count; i++) {
        const OrphanInfo *orphan = &source->orphans.items[i];
        const char *label =
            orphan->outer ? label_with_key(details->arena, "value_info", bytes_of(orphan->name))
                          : "unused value_info";
        add_declaration(details, graph->model, label, orphan->declaration);
    }
}

static void add_attr(Details *details, const Model *model, const Attr *attr) {
    uint32_t modelled = FIELD_BIT(PB_ATTRIBUTE_NAME) | FIELD_BIT(PB_ATTRIBUTE_TYPE) |
                        FIELD_BIT(PB_ATTRIBUTE_REF_ATTR_NAME) |
                        FIELD_BIT(attr_value_tags[attr->kind]);
    add_fields(
        details, "attribute",
        (Excerpt){model, &onnx__attribute_proto__descriptor, attr->source->message, modelled});
    if (!attr->reference && attr->kind == ATTR_TENSOR)
        add_tensor(details, model, attr->tensor);
    for (size_t i = 0; !attr->reference && attr->kind == ATTR_TENSORS && i < attr->count; i++)
        add_tensor(details, model, attr->tensors[i]);
}

void details_of_node(Details *details, const Node *node) {
    const Model *model = node->graph->model;
    uint32_t modelled = FIELD_BIT(PB_NODE_INPUT) | FIELD_BIT(PB_NODE_OUTPUT) |
                        FIELD_BIT(PB_NODE_NAME) | FIELD_BIT(PB_NODE_OP_TYPE) |
                        FIELD_BIT(PB_NODE_ATTRIBUTE) | FIELD_BIT(PB_NODE_DOMAIN) |
                        FIELD_BIT(PB_NODE_OVERLOAD) | FIELD_BIT(PB_NODE_DEVICE_CONFIGURATIONS);
    add_fields(details, "",
               (Excerpt){model, &onnx__node_proto__descriptor, node->source->rest, modelled});
    for (const DeviceConfig *config = node->devices; config; config = config->next)
        add_string(details, "device_configurations", config->message);
    for (size_t i = 0; i < node->attr_count; i++)
        add_attr(details, model, &node->attrs[i]);
}

void details_of_input(Details *details, const Value *input) {
    add_declaration(details, input->graph->model, "", input->source ? input->source->input : NULL);
}

void details_of_output(Details *details, const Graph *graph, size_t index) {
    if (index < graph->source->output_count)
        add_declaration(details, graph->model, "", graph->source->outputs[index]);
}

void details_of_value(Details *details, const Value *value) {
    const Model *model = value->graph->model;
    const ValueSource *source = value->source;
    for (const Declaration *info = source ? source->info : NULL; info; info = info->next)
        add_declaration(details, model, "value_info", info);
    if (source && !value->is_input)
        add_declaration(details, model, "input", source->input);
    if (value->pinned) /* An annotation or training info reads it by name. */
        add_string(details, "name", bytes_of(value->name));
    if (!value->producer)
        add_tensor(details, model, value->constant ? value->constant : value->initial);
}
