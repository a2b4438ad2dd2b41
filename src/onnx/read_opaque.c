/* The parts of a model that only pass through, such as training info and annotations. They are
 * checked against the schema. Their tensors may be external, and their names tie down values. */
#include "onnx/reader.h"

static bool fits(const ProtobufCFieldDescriptor *known, WireType type) {
    if (type == WIRE_BYTES && known->label == PROTOBUF_C_LABEL_REPEATED)
        return true;
    switch (known->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return type == WIRE_BYTES;
    case PROTOBUF_C_TYPE_FLOAT:
        return type == WIRE_FIXED32;
    case PROTOBUF_C_TYPE_DOUBLE:
        return type == WIRE_FIXED64;
    default:
        return type == WIRE_VARINT;
    }
}

static void mention(Reader *reader, Bytes name) {
    if (name.size > 0)
        VECTOR_PUSH(reader->context, &reader->mentions, name);
}

static void note_names(Reader *reader, Schema schema, const Field *field) {
    uint32_t tag = field->tag;
    if (schema == &onnx__node_proto__descriptor) {
        reader->has_opaque_nodes |= tag == PB_NODE_OP_TYPE;
        if (tag == PB_NODE_INPUT || tag == PB_NODE_OUTPUT || tag == PB_NODE_NAME)
            mention(reader, field->bytes);
    } else if (schema == &onnx__graph_proto__descriptor) {
        if (tag == PB_GRAPH_INPUT || tag == PB_GRAPH_OUTPUT || tag == PB_GRAPH_VALUE_INFO)
            mention(reader, wire_find(field->bytes, PB_VALUE_INFO_NAME));
        else if (tag == PB_GRAPH_INITIALIZER)
            mention(reader, wire_find(field->bytes, PB_TENSOR_NAME));
        else if (tag == PB_GRAPH_SPARSE_INITIALIZER)
            mention(reader,
                    wire_find(wire_find(field->bytes, PB_SPARSE_TENSOR_VALUES), PB_TENSOR_NAME));
    } else if (schema == &onnx__training_info_proto__descriptor) {
        if (tag == PB_TRAINING_INFO_INITIALIZATION_BINDING ||
            tag == PB_TRAINING_INFO_UPDATE_BINDING) {
            mention(reader, wire_find(field->bytes, PB_STRING_STRING_ENTRY_KEY));
            mention(reader, wire_find(field->bytes, PB_STRING_STRING_ENTRY_VALUE));
        }
    } else if (schema == &onnx__tensor_annotation__descriptor) {
        if (tag == PB_TENSOR_ANNOTATION_TENSOR_NAME)
            mention(reader, field->bytes);
        else if (tag == PB_TENSOR_ANNOTATION_QUANT_PARAMETER_TENSOR_NAMES)
            mention(reader, wire_find(field->bytes, PB_STRING_STRING_ENTRY_VALUE));
    } else if (schema == &onnx__sharding_spec_proto__descriptor &&
               tag == PB_SHARDING_SPEC_TENSOR_NAME) {
        mention(reader, field->bytes);
    }
}

void reader_pass_through(Reader *reader, Schema schema, const Field *field) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(schema, TAG_NUMBER(field->tag));
    if (!known)
        return;
    if (!fits(known, TAG_TYPE(field->tag)))
        reader_fail(reader, "it is damaged: %s.%s has the wrong encoding", schema->short_name,
                    known->name);
    note_names(reader, schema, field);
    if (known->type != PROTOBUF_C_TYPE_MESSAGE)
        return;
    if (known->descriptor != &onnx__tensor_proto__descriptor) {
        reader_pass_through_all(reader, known->descriptor, field->bytes);
    } else if (field->bytes.size > 0) {
        Tensor *tensor = read_tensor(reader, field->bytes, NULL);
        map_put(reader->context, &reader->model->source->inner_tensors, field->bytes.data, tensor);
    }
}

void reader_pass_through_all(Reader *reader, Schema schema, Bytes message) {
    if (++reader->pass_depth > MAX_MESSAGE_DEPTH)
        reader_fail(reader, "its messages are nested more than %d deep", MAX_MESSAGE_DEPTH);
    /* Some exporters give each node several entries of metadata, so those take a short cut. */
    bool is_entry = schema == &onnx__string_string_entry_proto__descriptor;
    for (Field field; reader_next(reader, &message, &field);)
        if (!is_entry || TAG_TYPE(field.tag) != WIRE_BYTES)
            reader_pass_through(reader, schema, &field);
    reader->pass_depth--;
}
