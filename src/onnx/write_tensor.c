/* Tensors, and the data file. */
#include "onnx/writer.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PAGE_SIZE = 4096,
    MIN_EXTERNAL = 1024,
    /* Shape inference can't read a data file, and it reads integer lists, such as Split's. */
    MIN_EXTERNAL_LIST = 64 * 1024,
};

static const uint32_t payload_fields =
    FIELD_BIT(PB_TENSOR_FLOAT_DATA) | FIELD_BIT(PB_TENSOR_INT32_DATA) |
    FIELD_BIT(PB_TENSOR_INT64_DATA) | FIELD_BIT(PB_TENSOR_RAW_DATA) |
    FIELD_BIT(PB_TENSOR_DOUBLE_DATA) | FIELD_BIT(PB_TENSOR_UINT64_DATA) |
    FIELD_BIT(PB_TENSOR_EXTERNAL_DATA) | FIELD_BIT(PB_TENSOR_DATA_LOCATION);

static Input *payload_file(const Writer *writer, const Tensor *tensor) {
    const TensorSource *source = (tensor->owner ? tensor->owner : tensor)->source;
    return source && source->file ? source->file : model_source_file(writer->model);
}

/* A lazy tensor's elements are computed here, a piece at a time. */
static void write_payload(const Writer *writer, Encoder *encoder, const Tensor *tensor) {
    if (!tensor->recipe)
        encode_from(encoder, payload_file(writer, tensor), (Bytes){tensor->data, tensor->size});
    else if (encoder_is_measuring(encoder))
        encode_raw(encoder, (Bytes){NULL, tensor->size});
    else
        for (TensorPiece piece = {0}; tensor_next_piece(tensor, &piece);)
            encode_raw(encoder, piece.bytes);
}

static bool goes_external(const Writer *writer, const Tensor *tensor, bool is_weight) {
    bool is_list =
        tensor->rank <= 1 && (tensor->dtype == DTYPE_INT64 || tensor->dtype == DTYPE_INT32);
    if (writer->storage == STORE_INLINE || tensor->dtype == DTYPE_STRING ||
        tensor->size < (is_list ? MIN_EXTERNAL_LIST : MIN_EXTERNAL))
        return false;
    if (tensor->source && tensor->source->is_external)
        return true;
    return is_weight && (writer->storage == STORE_EXTERNAL || !tensor->source);
}

static const void *payload_identity(const Tensor *tensor) {
    return tensor->recipe ? (const void *)tensor->recipe : tensor->data;
}

static bool has_payload(const void *item, const void *key) {
    const Tensor *placed = ((const Placement *)item)->tensor;
    const Tensor *tensor = key;
    return payload_identity(placed) == payload_identity(tensor) && placed->size == tensor->size;
}

static const Placement *place(Writer *writer, const Tensor *tensor) {
    uint64_t hash = hash_mix(hash_mix(0, (uintptr_t)payload_identity(tensor)), tensor->size);
    Placement *placement = table_find(&writer->placed, hash, has_payload, tensor);
    if (placement)
        return placement;
    uint64_t offset = (writer->data_size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
    placement = NEW(&writer->arena, Placement);
    *placement = (Placement){tensor, offset};
    table_add(writer->model->context, &writer->placed, hash, placement);
    ARENA_PUSH(&writer->arena, &writer->placements, placement);
    writer->data_size = offset + tensor->size;
    return placement;
}

void write_data_file(Writer *writer, Output *output) {
    static const char padding[PAGE_SIZE];
    Encoder encoder = {.output = output};
    output_expect(output, writer->data_size);
    for (size_t i = 0; i < writer->placements.count; i++) {
        const Placement *placement = writer->placements.items[i];
        encode_raw(&encoder, (Bytes){padding, (size_t)(placement->offset - encoder.size)});
        write_payload(writer, &encoder, placement->tensor);
    }
}

static void write_entry(Encoder *encoder, const char *key, const char *value) {
    size_t message = encoder_begin(encoder, PB_TENSOR_EXTERNAL_DATA);
    encode_bytes(encoder, PB_STRING_STRING_ENTRY_KEY, bytes_of(key));
    encode_bytes(encoder, PB_STRING_STRING_ENTRY_VALUE, bytes_of(value));
    encoder_end(encoder, message);
}

static void write_size_entry(Encoder *encoder, const char *key, uint64_t size) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, size);
    write_entry(encoder, key, digits);
}

static void write_data_range(Writer *writer, const Tensor *tensor, Rest *rest) {
    Encoder *encoder = &writer->encoder;
    write_rest_before(writer, rest, PB_TENSOR_EXTERNAL_DATA);
    write_entry(encoder, "location", writer->location);
    write_size_entry(encoder, "offset", place(writer, tensor)->offset);
    write_size_entry(encoder, "length", tensor->size);
    encode_number(encoder, PB_TENSOR_DATA_LOCATION, ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL);
}

static void write_raw(Writer *writer, const Tensor *tensor, Rest *rest) {
    Encoder *encoder = &writer->encoder;
    encode_number(encoder, PB_TENSOR_RAW_DATA, tensor->size);
    write_payload(writer, encoder, tensor);
    if (tensor->source) {
        /* As the onnx package marks a tensor whose data it has brought in. */
        write_rest_before(writer, rest, PB_TENSOR_DATA_LOCATION);
        encode_number(encoder, PB_TENSOR_DATA_LOCATION, ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT);
    }
}

static void write_header(Writer *writer, const Tensor *tensor) {
    Encoder *encoder = &writer->encoder;
    writer_need_dtype(writer, tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++)
        encode_number(encoder, PB_TENSOR_DIMS, (uint64_t)tensor->dims[axis]);
    encode_number(encoder, PB_TENSOR_DATA_TYPE, tensor->dtype);
    for (size_t i = 0; tensor->dtype == DTYPE_STRING && i < tensor->count; i++)
        encode_bytes(encoder, PB_TENSOR_STRING_DATA, tensor_string(tensor, i));
}

static void write_dense(Writer *writer, const Tensor *tensor, const char *name, bool is_weight) {
    const TensorSource *source = tensor->source;
    bool is_external = goes_external(writer, tensor, is_weight);
    bool is_raw = !is_external && (source ? source->is_external : tensor->dtype != DTYPE_STRING);
    Rest rest = {&onnx__tensor_proto__descriptor, source ? source->message : (Bytes){0},
                 (name ? FIELD_BIT(PB_TENSOR_NAME) : 0) |
                     (is_external || is_raw ? payload_fields : 0)};
    if (!source)
        write_header(writer, tensor);
    write_rest_before(writer, &rest, PB_TENSOR_NAME);
    if (name)
        encode_name(&writer->encoder, PB_TENSOR_NAME, name);
    write_rest_before(writer, &rest, PB_TENSOR_RAW_DATA);
    if (is_external)
        write_data_range(writer, tensor, &rest);
    else if (is_raw)
        write_raw(writer, tensor, &rest);
    write_rest(writer, &rest);
    /* A payload that went elsewhere was not skipped in encode_from. */
    if (source && is_external)
        input_skip(model_source_file(writer->model), source->message);
}

/* A sparse tensor's name is that of its values. */
static void write_sparse(Writer *writer, const Tensor *tensor, const char *name) {
    Bytes message = tensor->source->message;
    const char *values = wire_find(message, PB_SPARSE_TENSOR_VALUES).data;
    write_tensor(writer, PB_SPARSE_TENSOR_VALUES,
                 map_get(&writer->model->source->inner_tensors, values), name, false);
    write_rest(writer, &(Rest){&onnx__sparse_tensor_proto__descriptor, message,
                               FIELD_BIT(PB_SPARSE_TENSOR_VALUES)});
}

void write_tensor(Writer *writer, uint32_t tag, const Tensor *tensor, const char *name,
                  bool is_weight) {
    size_t message = encoder_begin(&writer->encoder, tag);
    if (tensor_is_sparse(tensor))
        write_sparse(writer, tensor, name);
    else
        write_dense(writer, tensor, name, is_weight);
    encoder_end(&writer->encoder, message);
}
