/* Types, and the declarations that give them to values. */
#include "onnx/writer.h"

bool type_is_writable(const Type *type) {
    while (type && (type->kind == TYPE_SEQUENCE || type->kind == TYPE_OPTIONAL))
        type = type->element;
    return type && type->kind == TYPE_TENSOR && type->dtype != DTYPE_UNKNOWN;
}

static void write_shape(Encoder *encoder, const Type *type) {
    size_t shape = encoder_begin(encoder, PB_TYPE_TENSOR_SHAPE);
    for (int axis = 0; axis < type->rank; axis++) {
        Dim dim = type->dims[axis];
        size_t message = encoder_begin(encoder, PB_TENSOR_SHAPE_DIM);
        if (dim_is_number(dim))
            encode_number(encoder, PB_TENSOR_SHAPE_DIMENSION_DIM_VALUE, (uint64_t)dim.number);
        else if (dim_symbol_name(dim))
            encode_name(encoder, PB_TENSOR_SHAPE_DIMENSION_DIM_PARAM, dim_symbol_name(dim));
        encoder_end(encoder, message);
    }
    encoder_end(encoder, shape);
}

void write_type(Writer *writer, uint32_t tag, const Type *type) {
    Encoder *encoder = &writer->encoder;
    size_t message = encoder_begin(encoder, tag);
    if (type->kind == TYPE_TENSOR) {
        size_t tensor = encoder_begin(encoder, PB_TYPE_TENSOR_TYPE);
        writer_need_dtype(writer, type->dtype);
        encode_number(encoder, PB_TYPE_TENSOR_ELEM_TYPE, type->dtype);
        if (type->has_rank)
            write_shape(encoder, type);
        encoder_end(encoder, tensor);
    } else if (type->kind == TYPE_SEQUENCE || type->kind == TYPE_OPTIONAL) {
        bool is_sequence = type->kind == TYPE_SEQUENCE;
        size_t container =
            encoder_begin(encoder, is_sequence ? PB_TYPE_SEQUENCE_TYPE : PB_TYPE_OPTIONAL_TYPE);
        writer_need(writer, is_sequence ? IR_SEQUENCES : IR_OPTIONALS);
        if (type->element)
            write_type(writer, PB_TYPE_SEQUENCE_ELEM_TYPE, type->element);
        encoder_end(encoder, container);
    }
    encoder_end(encoder, message);
}

/* Axes that differ may share a name. The model's outputs use it as its inputs do. */
static Type with_axis_names(Writer *writer, Type type, bool is_output) {
    Dim *dims = NEW_ARRAY(&writer->arena, Dim, (size_t)type.rank);
    for (int axis = 0; axis < type.rank; axis++) {
        Dim dim = type.dims[axis];
        Dim named = is_output ? dim_by_name(writer->model->dims, dim) : dim_unknown();
        dims[axis] = dim_symbol(named) ? named : writer_name_axis(writer, dim);
    }
    type.dims = dims;
    return type;
}

static bool is_outdated(Writer *writer, const Value *value) {
    return value->retyped || writer_renames_axes(writer, value);
}

/* onnx.checker refuses a model's output that has no shape. */
static Type with_declared_rank(const Value *value) {
    Type type = value->type;
    const Type *declared = value->declared;
    if (type.kind != TYPE_TENSOR || type.has_rank || !declared || declared->dtype != DTYPE_UNKNOWN)
        return type;
    type.has_rank = declared->has_rank;
    type.rank = declared->rank;
    type.dims = declared->dims;
    return type;
}

/* The type to give a value that has no declaration that still holds. */
static Type fresh_type(Writer *writer, uint32_t tag, const Value *value) {
    const Type *declared = type_is_writable(value->declared) ? value->declared : NULL;
    if (tag == PB_GRAPH_INPUT && value->constant)
        return type_of_tensor(&writer->arena, value->constant);
    bool is_main = value->graph == writer->model->graph;
    if (declared && (!is_outdated(writer, value) || (is_main && value->is_input)))
        return *declared;
    if (type_is_writable(&value->type))
        return with_axis_names(writer, with_declared_rank(value),
                               is_main && tag == PB_GRAPH_OUTPUT);
    if (declared && value->is_input)
        return *declared;
    const Tensor *contents = value->constant ? value->constant : value->initial;
    if (contents)
        return type_of_tensor(&writer->arena, contents);
    /* A model's outputs need a type. With nothing better, keep the one part that seldom changes. */
    if (declared && declared->kind == TYPE_TENSOR && is_main)
        return (Type){.kind = TYPE_TENSOR, .dtype = declared->dtype};
    return (Type){0};
}

void write_declaration(Writer *writer, uint32_t tag, const Value *value,
                       const Declaration *declaration) {
    Rest rest = {&onnx__value_info_proto__descriptor,
                 declaration ? declaration->message : (Bytes){0}, FIELD_BIT(PB_VALUE_INFO_NAME)};
    size_t message = encoder_begin(&writer->encoder, tag);
    encode_name(&writer->encoder, PB_VALUE_INFO_NAME, writer_name_of(writer, value));
    if (!declaration || is_outdated(writer, value)) {
        Type type = fresh_type(writer, tag, value);
        bool is_writable = type_is_writable(&type);
        if (is_writable)
            write_type(writer, PB_VALUE_INFO_TYPE, &type);
        /* A map, say, is known only from its source. */
        if (is_writable || type_is_writable(value->declared))
            rest.modelled |= FIELD_BIT(PB_VALUE_INFO_TYPE);
    }
    write_rest(writer, &rest);
    encoder_end(&writer->encoder, message);
}
