/* Files that hold one input of a model, as in ONNX's test data: a TensorProto, or a SequenceProto
 * or an OptionalProto of them. */
#include "onnx/onnx.h"
#include "onnx/reader.h"
#include "os/path.h"

/* SequenceProto and OptionalProto, of onnx-data.proto, number these fields alike. */
enum {
    CONTAINER_NAME = TAG(1, WIRE_BYTES),
    CONTAINER_ELEMENT_KIND = TAG(2, WIRE_VARINT),
    CONTAINER_TENSOR = TAG(3, WIRE_BYTES),
    CONTAINER_SEQUENCE = TAG(5, WIRE_BYTES),
};

typedef enum MessageKind { MESSAGE_OTHER, MESSAGE_TENSOR, MESSAGE_CONTAINER } MessageKind;

/* Nothing names the message, so its fields tell. All three have a number as field 2, and a tensor
 * has elements or an axis of 0 besides. */
static MessageKind classify(Bytes message) {
    bool has_type = false;
    bool is_tensor = false;
    for (Field field; wire_next(&message, &field);) {
        if (field.tag == CONTAINER_ELEMENT_KIND)
            has_type = true;
        else if (field.tag == CONTAINER_SEQUENCE) /* Or else a tensor's int32_data. */
            is_tensor |= !wire_find(field.bytes, CONTAINER_TENSOR).data;
        else
            is_tensor |= field.tag != CONTAINER_NAME && field.tag != CONTAINER_TENSOR;
    }
    if (message.size > 0 || !has_type)
        return MESSAGE_OTHER;
    return is_tensor ? MESSAGE_TENSOR : MESSAGE_CONTAINER;
}

static void read_items(Reader *reader, Bytes container, StoredInput *stored) {
    for (Field field; reader_next(reader, &container, &field);)
        if (field.tag == CONTAINER_TENSOR)
            ARENA_PUSH(reader->arena, &stored->tensors, read_tensor(reader, field.bytes, NULL));
}

bool onnx_read_input(Input *file, StoredInput *stored) {
    Bytes message = file->bytes;
    MessageKind kind = classify(message);
    if (kind == MESSAGE_OTHER)
        return false;
    Model *model = model_new(file->mapping.context);
    model->source = NEW(&model->arena, ModelSource);
    *model->source = (ModelSource){.message = message, .file = file};
    Reader reader = reader_new(model, file->mapping.label, "tensor",
                               file->path ? path_parent(&model->arena, file->path) : NULL);
    Bytes name = wire_find(message, CONTAINER_NAME);
    *stored = (StoredInput){0};
    if (kind == MESSAGE_TENSOR) {
        ARENA_PUSH(reader.arena, &stored->tensors, read_tensor(&reader, message, &name));
    } else {
        Bytes sequence = wire_find(message, CONTAINER_SEQUENCE);
        read_items(&reader, sequence.data ? sequence : message, stored);
    }
    stored->name = reader_name(&reader, name);
    for (size_t i = 0; i < model->source->data_files.count; i++)
        ARENA_PUSH(reader.arena, &stored->data_files, model->source->data_files.items[i]->path);
    reader_free(&reader);
    return true;
}
