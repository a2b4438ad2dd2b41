/* Declared types. */
#include "onnx/reader.h"

#include <limits.h>

static Dim read_dim(Reader *reader, Type *type, Bytes message, const Value *input) {
    int64_t number = -1;
    Bytes param = {0};
    for (Field field; reader_next(reader, &message, &field);) {
        if (field.tag == PB_TENSOR_SHAPE_DIMENSION_DIM_VALUE ||
            field.tag == PB_TENSOR_SHAPE_DIMENSION_DIM_PARAM) {
            number = field.tag == PB_TENSOR_SHAPE_DIMENSION_DIM_VALUE ? (int64_t)field.number : -1;
            type->has_negative |= field.tag == PB_TENSOR_SHAPE_DIMENSION_DIM_VALUE && number < 0;
            param = field.tag == PB_TENSOR_SHAPE_DIMENSION_DIM_PARAM ? field.bytes : (Bytes){0};
        } else {
            reader_pass_through(reader, &onnx__tensor_shape_proto__dimension__descriptor, &field);
        }
    }
    if (number >= 0)
        return dim_of(number);
    if (!input)
        return dim_unknown();
    if (param.size == 0 || bytes_is(param, "?"))
        return dim_fresh(reader->model->dims, SYMBOL_INPUT, input);
    return dim_named(reader->model->dims, reader_intern(reader, param));
}

static void read_dims(Reader *reader, Type *type, Bytes message, const Value *input) {
    Field field;
    for (Bytes rest = message; reader_next(reader, &rest, &field);) {
        if (field.tag != PB_TENSOR_SHAPE_DIM)
            reader_pass_through(reader, &onnx__tensor_shape_proto__descriptor, &field);
        else if (++type->rank == INT_MAX)
            reader_fail(reader, "a shape has too many dimensions");
    }
    Dim *dims = NEW_ARRAY(reader->arena, Dim, (size_t)type->rank);
    type->dims = dims;
    type->has_rank = true;
    while (wire_next(&message, &field))
        if (field.tag == PB_TENSOR_SHAPE_DIM)
            *dims++ = read_dim(reader, type, field.bytes, input);
}

static void read_tensor_type(Reader *reader, Type *type, Bytes message, const Value *input) {
    Field field;
    for (Bytes rest = message; reader_next(reader, &rest, &field);) {
        if (field.tag == PB_TYPE_TENSOR_ELEM_TYPE)
            type->dtype = dtype_from_code((int32_t)field.number);
        else if (field.tag != PB_TYPE_TENSOR_SHAPE)
            reader_pass_through(reader, &onnx__type_proto__tensor__descriptor, &field);
    }
    Bytes shape = reader_submessage(reader, message, PB_TYPE_TENSOR_SHAPE);
    if (shape.data)
        read_dims(reader, type, shape, input);
}

static TypeKind kind_of(uint32_t tag) {
    switch (tag) {
    case PB_TYPE_TENSOR_TYPE:
        return TYPE_TENSOR;
    case PB_TYPE_SEQUENCE_TYPE:
        return TYPE_SEQUENCE;
    case PB_TYPE_OPTIONAL_TYPE:
        return TYPE_OPTIONAL;
    case PB_TYPE_MAP_TYPE:
    case PB_TYPE_OPAQUE_TYPE:
    case PB_TYPE_SPARSE_TENSOR_TYPE:
        return TYPE_OTHER;
    default:
        return TYPE_UNKNOWN;
    }
}

/* `checked` says that reader_pass_through has seen the message, which also bounds the recursion. */
static const Type *read_nested(Reader *reader, Bytes message, const Value *input, bool checked) {
    Type *type = NEW(reader->arena, Type);
    uint32_t tag = 0;
    Field field;
    for (Bytes rest = message; reader_next(reader, &rest, &field);) {
        if (kind_of(field.tag) != TYPE_UNKNOWN)
            tag = field.tag;
        if (field.tag != PB_TYPE_TENSOR_TYPE && !checked)
            reader_pass_through(reader, &onnx__type_proto__descriptor, &field);
    }
    type->kind = kind_of(tag);
    if (type->kind != TYPE_TENSOR && !checked && wire_find(message, PB_TYPE_TENSOR_TYPE).data)
        reader_fail(reader, "a value is declared as both a tensor and another kind of type");
    Bytes inner = reader_submessage(reader, message, tag);
    if (type->kind == TYPE_TENSOR) {
        read_tensor_type(reader, type, inner, input);
    } else if (type->kind == TYPE_SEQUENCE || type->kind == TYPE_OPTIONAL) {
        /* The items of a sequence may differ in shape, so no symbol could stand for them all. */
        Bytes element = reader_submessage(reader, inner, PB_TYPE_SEQUENCE_ELEM_TYPE);
        type->element = element.data ? read_nested(reader, element, NULL, true) : NULL;
    }
    return type;
}

const Type *read_type(Reader *reader, Bytes message, const Value *input) {
    return read_nested(reader, message, input, false);
}
