/* Nodes and their attributes. */
#include "onnx/writer.h"

#include <string.h>

static const uint32_t node_fields =
    FIELD_BIT(PB_NODE_INPUT) | FIELD_BIT(PB_NODE_OUTPUT) | FIELD_BIT(PB_NODE_NAME) |
    FIELD_BIT(PB_NODE_OP_TYPE) | FIELD_BIT(PB_NODE_ATTRIBUTE) | FIELD_BIT(PB_NODE_DOMAIN) |
    FIELD_BIT(PB_NODE_OVERLOAD) | FIELD_BIT(PB_NODE_DEVICE_CONFIGURATIONS);

static void write_item(Writer *writer, const Attr *attr, size_t index) {
    Encoder *encoder = &writer->encoder;
    uint32_t tag = attr_value_tags[attr->kind];
    if (attr->kind == ATTR_FLOATS)
        encode_float(encoder, tag, attr->floats[index]);
    else if (attr->kind == ATTR_INTS)
        encode_number(encoder, tag, (uint64_t)attr->ints[index]);
    else if (attr->kind == ATTR_STRINGS)
        encode_bytes(encoder, tag, attr->strings[index]);
    else if (attr->kind == ATTR_TENSORS)
        write_tensor(writer, tag, attr->tensors[index], NULL, false);
    else if (attr->kind == ATTR_GRAPHS)
        write_graph(writer, tag, attr->graphs[index]);
}

static void write_value(Writer *writer, const Attr *attr, bool is_weight) {
    uint32_t tag = attr_value_tags[attr->kind];
    switch (attr->kind) {
    case ATTR_FLOAT:
        encode_float(&writer->encoder, tag, attr->f);
        break;
    case ATTR_INT:
        encode_number(&writer->encoder, tag, (uint64_t)attr->i);
        break;
    case ATTR_STRING:
        encode_bytes(&writer->encoder, tag, attr->s);
        break;
    case ATTR_TENSOR:
    case ATTR_SPARSE_TENSOR:
        write_tensor(writer, tag, attr->tensor, NULL, is_weight);
        break;
    case ATTR_GRAPH:
        write_graph(writer, tag, attr->graph);
        break;
    case ATTR_TYPE:
        write_type(writer, tag, attr->type);
        break;
    default:
        for (size_t i = 0; i < attr->count; i++)
            write_item(writer, attr, i);
    }
}

/* Graphs are edited in place and tensors may move, so the source's copies of them never serve. */
static bool source_holds_value(const Attr *attr) {
    return attr->reference || (attr->kind != ATTR_TENSOR && attr->kind != ATTR_TENSORS &&
                               attr->kind != ATTR_GRAPH && attr->kind != ATTR_GRAPHS);
}

void write_attr(Writer *writer, uint32_t tag, const Attr *attr, bool is_weight) {
    Encoder *encoder = &writer->encoder;
    size_t message = encoder_begin(encoder, tag);
    encode_name(encoder, PB_ATTRIBUTE_NAME, attr->name);
    if (attr->source) {
        Rest rest = {&onnx__attribute_proto__descriptor, attr->source->message,
                     FIELD_BIT(PB_ATTRIBUTE_NAME)};
        if (!source_holds_value(attr)) {
            rest.modelled |= FIELD_BIT(attr_value_tags[attr->kind]);
            write_value(writer, attr, is_weight);
        }
        if (attr->reference) {
            rest.modelled |= FIELD_BIT(PB_ATTRIBUTE_REF_ATTR_NAME);
            write_rest_before(writer, &rest, PB_ATTRIBUTE_REF_ATTR_NAME);
            encode_name(encoder, PB_ATTRIBUTE_REF_ATTR_NAME, attr->reference);
        }
        write_rest(writer, &rest);
    } else {
        if (!attr->reference)
            write_value(writer, attr, is_weight);
        encode_number(encoder, PB_ATTRIBUTE_TYPE, attr->kind);
        if (attr->reference)
            encode_name(encoder, PB_ATTRIBUTE_REF_ATTR_NAME, attr->reference);
    }
    encoder_end(encoder, message);
}

/* An empty string that the source spelled out stays, so that the message is the same. */
static void write_optional(Writer *writer, uint32_t tag, const char *text,
                           const NodeSource *source) {
    if (*text || (source && source->present & FIELD_BIT(tag)))
        encode_name(&writer->encoder, tag, text);
}

static void note_new_node(Writer *writer, const Node *node) {
    writer_need_node(writer, node);
    if (strcmp(node->domain, IMPLIED_DOMAIN) == 0)
        writer->needs_implied_import = true;
}

/* The fields of the source's `rest` that are not to be copied. */
static uint32_t left_out(const NodeSource *own) {
    if (!own)
        return ~(FIELD_BIT(PB_NODE_DOC_STRING) | FIELD_BIT(PB_NODE_METADATA_PROPS));
    return own->is_interleaved ? node_fields : 0;
}

static void write_node(Writer *writer, uint32_t tag, const Node *node) {
    Encoder *encoder = &writer->encoder;
    const NodeSource *own = node->is_new ? NULL : node->source;
    Rest rest = {&onnx__node_proto__descriptor, node->source ? node->source->rest : (Bytes){0},
                 left_out(own)};
    if (!own || (node->function && !node->function->source))
        note_new_node(writer, node);

    size_t message = encoder_begin(encoder, tag);
    for (size_t i = 0; i < node->input_count; i++)
        encode_name(encoder, PB_NODE_INPUT, writer_name_of(writer, node->inputs[i].value));
    for (size_t i = 0; i < node->output_count; i++)
        encode_name(encoder, PB_NODE_OUTPUT, writer_name_of(writer, node->outputs[i]));
    write_optional(writer, PB_NODE_NAME, node->name ? node->name : "", own);
    encode_name(encoder, PB_NODE_OP_TYPE, node->op_type);
    bool is_constant =
        node->attr_count == 1 && !*node->domain && !strcmp(node->op_type, "Constant");
    for (size_t i = 0; i < node->attr_count; i++)
        write_attr(writer, PB_NODE_ATTRIBUTE, &node->attrs[i], is_constant);
    write_rest_before(writer, &rest, PB_NODE_DOMAIN);
    bool spells_ai_onnx = own && own->spells_ai_onnx && !*node->domain;
    write_optional(writer, PB_NODE_DOMAIN, spells_ai_onnx ? "ai.onnx" : node->domain, own);
    write_optional(writer, PB_NODE_OVERLOAD, node->overload, own);
    if (node->devices) {
        write_rest_before(writer, &rest, PB_NODE_DEVICE_CONFIGURATIONS);
        write_device_configs(writer, node);
    }
    write_rest(writer, &rest);
    encoder_end(encoder, message);
}

static void write_constant_node(Writer *writer, uint32_t tag, const Value *value,
                                const Tensor *contents) {
    bool is_sparse = tensor_is_sparse(contents);
    Attr attr = {.name = is_sparse ? "sparse_value" : "value",
                 .kind = is_sparse ? ATTR_SPARSE_TENSOR : ATTR_TENSOR,
                 .tensor = (Tensor *)contents};
    size_t message = encoder_begin(&writer->encoder, tag);
    encode_name(&writer->encoder, PB_NODE_OUTPUT, writer_name_of(writer, value));
    encode_name(&writer->encoder, PB_NODE_OP_TYPE, "Constant");
    write_attr(writer, PB_NODE_ATTRIBUTE, &attr, true);
    encoder_end(&writer->encoder, message);
    writer->needs_onnx_import = true;
}

void write_nodes(Writer *writer, uint32_t tag, const Graph *graph) {
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const Value *value = graph->initializers.items[i];
        const Tensor *contents = stored_contents(graph, value);
        if (contents && !writes_as_initializer(writer, value, contents))
            write_constant_node(writer, tag, value, contents);
    }
    FOR_EACH_NODE (node, graph)
        write_node(writer, tag, node);
}
