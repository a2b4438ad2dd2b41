/* Tensors. A payload stays where it lies, unless it is stored in a form other than the raw one. */
#include "onnx/reader.h"

#include <limits.h>
#include <string.h>

/* Each takes two of the 65,530 mappings that Linux gives a process. */
enum { MAX_ISOLATED = 4096 };

typedef struct TensorFields {
    Bytes name;
    Bytes raw;
    Bytes packed_floats; /* The last run of float_data or double_data. */
    int64_t dtype;
    bool is_segment;
} TensorFields;

static TensorFields scan_tensor(Reader *reader, TensorSource *source) {
    TensorFields fields = {0};
    Field field;
    for (Bytes rest = source->message; reader_next(reader, &rest, &field);) {
        switch (field.tag) {
        case PB_TENSOR_DIMS:
            break;
        case PB_TENSOR_DATA_TYPE:
            fields.dtype = (int32_t)field.number;
            break;
        case PB_TENSOR_NAME:
            fields.name = field.bytes;
            break;
        case PB_TENSOR_RAW_DATA:
            fields.raw = field.bytes;
            break;
        case PACKED(PB_TENSOR_FLOAT_DATA):
        case PACKED(PB_TENSOR_DOUBLE_DATA):
            fields.packed_floats = field.bytes;
            break;
        case PB_TENSOR_DATA_LOCATION:
            source->is_external = field.number == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
            break;
        default:
            fields.is_segment |= field.tag == PB_TENSOR_SEGMENT;
            reader_pass_through(reader, &onnx__tensor_proto__descriptor, &field);
        }
    }
    return fields;
}

static const char *show_tensor(Reader *reader, Bytes name) {
    if (name.size == 0)
        return "a tensor";
    return arena_printf(&reader->scratch, "the tensor %s", reader_quote(reader, name));
}

static void read_shape(Reader *reader, Tensor *tensor, NumberList dims, Bytes name) {
    size_t rank = numbers_count(dims);
    tensor->dims = numbers_as_ints(dims, rank);
    tensor->rank = (int)rank;
    if (rank > INT_MAX ||
        !tensor_measure(tensor->dtype, tensor->rank, tensor->dims, &tensor->count, &tensor->size))
        reader_fail(reader, "%s has a negative or impossibly large shape",
                    show_tensor(reader, name));
}

static void require_size(Reader *reader, Bytes name, size_t found, size_t wanted,
                         const char *unit) {
    if (found != wanted)
        reader_fail(reader, "%s holds %zu %s, but its type and shape call for %zu",
                    show_tensor(reader, name), found, unit, wanted);
}

static uint32_t list_tag(DType dtype) {
    switch (dtype) {
    case DTYPE_FLOAT:
    case DTYPE_COMPLEX64:
        return PB_TENSOR_FLOAT_DATA;
    case DTYPE_DOUBLE:
    case DTYPE_COMPLEX128:
        return PB_TENSOR_DOUBLE_DATA;
    case DTYPE_INT64:
        return PB_TENSOR_INT64_DATA;
    case DTYPE_UINT32:
    case DTYPE_UINT64:
        return PB_TENSOR_UINT64_DATA;
    default:
        return PB_TENSOR_INT32_DATA;
    }
}

/* The bits of the payload that one item of its list gives. 2- and 4-bit types come a byte at a
 * time, and 6-bit types singly. */
static size_t item_bits(DType dtype) {
    size_t bits = (size_t)dtype_bits(dtype);
    if (dtype == DTYPE_COMPLEX64 || dtype == DTYPE_COMPLEX128)
        return bits / 2;
    return bits <= 4 ? 8 : bits;
}

static void decode_varints(NumberList numbers, DType dtype, size_t count, unsigned char *payload) {
    size_t bits = item_bits(dtype);
    for (size_t i = 0; i < count; i++) {
        uint64_t item = numbers_next(&numbers);
        unsigned char *at = payload + i * bits / 8;
        if (dtype == DTYPE_BOOL) {
            *at = (uint32_t)item != 0;
        } else if (bits % 8 == 0) {
            memcpy(at, &item, bits / 8);
        } else {
            uint64_t shifted = (item & ((1U << bits) - 1)) << (i * bits % 8);
            at[0] |= (unsigned char)shifted;
            if (shifted >> 8)
                at[1] |= (unsigned char)(shifted >> 8);
        }
    }
}

static const void *read_list(Reader *reader, const Tensor *tensor, const TensorFields *fields) {
    NumberList numbers = {reader, list_tag(tensor->dtype), tensor->source->message, {0}};
    size_t bits = item_bits(tensor->dtype);
    size_t count = numbers_count(numbers);
    require_size(reader, fields->name, count, bits % 8 ? tensor->count : tensor->size / (bits / 8),
                 "numbers");
    bool is_fixed = TAG_TYPE(numbers.tag) != WIRE_VARINT;
    if (is_fixed && count > 0 && fields->packed_floats.size == tensor->size &&
        wire_find(numbers.rest, PACKED(numbers.tag)).data == fields->packed_floats.data)
        return fields->packed_floats.data;
    unsigned char *payload = NEW_ARRAY(reader->arena, unsigned char, tensor->size);
    if (is_fixed)
        numbers_copy(numbers, payload);
    else
        decode_varints(numbers, tensor->dtype, count, payload);
    return payload;
}

static void read_payload(Reader *reader, Tensor *tensor, TensorSource *source,
                         const TensorFields *fields) {
    bool is_known = tensor->dtype != DTYPE_UNKNOWN;
    if (tensor->dtype == DTYPE_STRING) {
        if (source->is_external || fields->raw.size > 0)
            reader_fail(reader, "%s holds strings as raw bytes", show_tensor(reader, fields->name));
        size_t count;
        tensor->data = reader_strings(reader, source->message, PB_TENSOR_STRING_DATA, &count);
        require_size(reader, fields->name, count, tensor->count, "strings");
    } else if (source->is_external) {
        Bytes bytes =
            read_external(reader, source, fields->name, is_known ? tensor->size : SIZE_MAX);
        tensor->data = bytes.data;
        tensor->size = bytes.size;
    } else if (!is_known) {
        tensor->data = fields->raw.data;
        tensor->size = fields->raw.size;
    } else if (fields->raw.size > 0) {
        require_size(reader, fields->name, fields->raw.size, tensor->size, "bytes");
        tensor->data = fields->raw.data;
    } else {
        tensor->data = read_list(reader, tensor, fields);
    }
}

static TensorSource *new_source(Reader *reader, Tensor *tensor, Bytes message) {
    TensorSource *source = NEW(reader->arena, TensorSource);
    source->message = message;
    tensor->source = source;
    return source;
}

static PayloadNotes *new_notes(Reader *reader, const Tensor *tensor, const Input *file) {
    PayloadNotes *notes = NEW(reader->arena, PayloadNotes);
    if (input_holds(file, (Bytes){tensor->data, tensor->size}) && !input_is_resident(file))
        notes->mapped = survey_add(&reader->model->source->survey, reader->arena, file, tensor);
    return notes;
}

Tensor *read_tensor(Reader *reader, Bytes message, Bytes *name) {
    Tensor *tensor = NEW(reader->arena, Tensor);
    TensorSource *source = new_source(reader, tensor, message);
    TensorFields fields = scan_tensor(reader, source);
    /* A segment holds only a part of what its shape describes. */
    tensor->dtype = fields.is_segment ? DTYPE_UNKNOWN : dtype_from_code(fields.dtype);
    read_shape(reader, tensor, (NumberList){reader, PB_TENSOR_DIMS, message, {0}}, fields.name);
    read_payload(reader, tensor, source, &fields);
    Input *file = reader->model->source->file;
    if (tensor->size >= LARGE_TENSOR && dtype_bits(tensor->dtype) > 0)
        tensor->notes = new_notes(reader, tensor, source->file ? source->file : file);
    input_skip(file, message);
    if (reader->isolated < MAX_ISOLATED)
        reader->isolated +=
            input_isolate(source->file ? source->file : file, (Bytes){tensor->data, tensor->size});
    if (name)
        *name = fields.name;
    return tensor;
}

Tensor *read_sparse_tensor(Reader *reader, Bytes message, Bytes *name) {
    Tensor *tensor = NEW(reader->arena, Tensor);
    new_source(reader, tensor, message)->is_sparse = true;
    reader_pass_through_all(reader, &onnx__sparse_tensor_proto__descriptor, message);
    *name = wire_find(wire_find(message, PB_SPARSE_TENSOR_VALUES), PB_TENSOR_NAME);
    read_shape(reader, tensor, (NumberList){reader, PB_SPARSE_TENSOR_DIMS, message, {0}}, *name);
    return tensor;
}
