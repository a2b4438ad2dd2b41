/* Small questions about a node's inputs and attributes, for defaults and opset adapters. Values
 * may be NULL throughout. */
#ifndef RWC_OPS_SCHEMA_OPERANDS_H
#define RWC_OPS_SCHEMA_OPERANDS_H

#include "ops/ops.h"

enum {
    ATTENTION_MASK_INPUT = 3,
    ATTENTION_PAST_KEY = 4,
    DROPOUT_RATIO = 1,
    DROPOUT_TRAINING_MODE = 2,
    GEMM_C = 2,
    PAD_PADS = 1,
    PAD_VALUE = 2,
    PAD_AXES = 3,
    RESIZE_ROI = 1,
    RESIZE_SCALES = 2,
    RESIZE_SIZES = 3,
    SLICE_AXES = 3,
};

/* -1 when unknown. */
static inline int operand_rank(const Value *value) {
    return value && value->type.has_rank ? value->type.rank : -1;
}
/* Unknown when out of range. A negative axis counts from the end. */
static inline Dim operand_dim(const Value *value, int64_t axis) {
    int rank = operand_rank(value);
    if (rank < 0 || axis < -rank || axis >= rank)
        return dim_unknown();
    return value->type.dims[axis < 0 ? axis + rank : axis];
}
static inline DType operand_dtype(const Value *value) {
    return value ? value->type.dtype : DTYPE_UNKNOWN;
}
/* The contents, if they are known and can be read as numbers; or NULL. */
static inline const Tensor *operand_numbers(const Value *value) {
    const Tensor *tensor = value ? value->constant : NULL;
    return tensor && dtype_is_real(tensor->dtype) ? tensor : NULL;
}
/* The same, for integers. */
static inline const Tensor *operand_ints(const Value *value) {
    const Tensor *tensor = value ? value->constant : NULL;
    return tensor && dtype_is_integer(tensor->dtype) ? tensor : NULL;
}
/* Whether it provably has one element, at rank 0 or 1. */
static inline bool operand_is_single(const Value *value) {
    int rank = operand_rank(value);
    return rank == 0 || (rank == 1 && dim_is(value->type.dims[0], 1));
}
/* An axis counted from the front, where the rank is known. */
static inline int64_t axis_from_front(int64_t axis, int rank) {
    return axis < 0 && rank > 0 ? axis + rank : axis;
}
/* A bound of a Slice or a Shape: counted from the front, and then held from `low` to `high`. */
static inline int64_t position_clamped(int64_t position, int64_t size, int64_t low, int64_t high) {
    position = position < 0 ? position + size : position;
    position = position < low ? low : position;
    return position > high ? high : position;
}

/* Reads an integer attribute that is `absent` by default. False for a reference. */
static inline bool operand_int_attr(const Node *node, const char *name, int64_t absent,
                                    int64_t *result) {
    const Attr *attr = node_attr(node, name);
    *result = attr && !attr->reference ? attr->i : absent;
    return !attr || !attr->reference;
}
/* Whether an integer attribute that is 0 by default is set. */
static inline Truth operand_flag(const Node *node, const char *name) {
    int64_t flag;
    return operand_int_attr(node, name, 0, &flag) ? truth_of(flag != 0) : MAYBE;
}
/* Whether a string attribute is given as `text`. */
static inline Truth operand_attr_is(const Node *node, const char *name, const char *text) {
    const Attr *attr = node_attr(node, name);
    return !attr ? NO : attr->reference ? MAYBE : truth_of(bytes_is(attr->s, text));
}

static inline Attr int_attr(const char *name, int64_t number) {
    return (Attr){.name = name, .kind = ATTR_INT, .i = number};
}
static inline Attr float_attr(const char *name, float number) {
    return (Attr){.name = name, .kind = ATTR_FLOAT, .f = number};
}
static inline Attr string_attr(const char *name, const char *text) {
    return (Attr){.name = name, .kind = ATTR_STRING, .s = bytes_of(text)};
}
static inline Attr ints_attr(const char *name, const int64_t *items, size_t count) {
    return (Attr){.name = name, .kind = ATTR_INTS, .count = (uint32_t)count, .ints = items};
}

#endif
