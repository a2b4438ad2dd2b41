/* Copies the fields that are not modelled. Only the tensors inside them are looked at, since their
 * data may have to move. */
#include "onnx/writer.h"

static bool has_inner_tensors(const Writer *writer) {
    return writer->model->source && writer->model->source->inner_tensors.count > 0;
}

static void write_field(Writer *writer, Schema schema, const Field *field) {
    const ModelSource *source = writer->model->source;
    const ProtobufCFieldDescriptor *known =
        has_inner_tensors(writer) && field->bytes.size > 0
            ? protobuf_c_message_descriptor_get_field(schema, TAG_NUMBER(field->tag))
            : NULL;
    bool is_message = known && known->type == PROTOBUF_C_TYPE_MESSAGE;
    const Tensor *tensor = is_message ? map_get(&source->inner_tensors, field->bytes.data) : NULL;
    if (tensor) {
        write_tensor(writer, field->tag, tensor, NULL, false);
    } else if (is_message) {
        size_t message = encoder_begin(&writer->encoder, field->tag);
        write_rest(writer, &(Rest){known->descriptor, field->bytes, 0});
        encoder_end(&writer->encoder, message);
    } else {
        encode_from(&writer->encoder, model_source_file(writer->model), field->whole);
    }
}

static void write_below(Writer *writer, Rest *rest, uint32_t limit) {
    Field field;
    for (Bytes ahead = rest->fields; wire_next(&ahead, &field);) {
        uint32_t number = TAG_NUMBER(field.tag);
        if (number >= limit)
            return;
        if (!(rest->modelled & (number < 32 ? FIELD_BIT(field.tag) : HIGH_FIELDS)))
            write_field(writer, rest->schema, &field);
        rest->fields = ahead;
    }
}

void write_rest_before(Writer *writer, Rest *rest, uint32_t tag) {
    write_below(writer, rest, TAG_NUMBER(tag));
}

void write_rest(Writer *writer, Rest *rest) {
    if (rest->modelled || has_inner_tensors(writer))
        write_below(writer, rest, UINT32_MAX);
    else if (rest->fields.size > 0)
        encode_from(&writer->encoder, model_source_file(writer->model), rest->fields);
}
