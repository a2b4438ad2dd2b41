/* Whether an optional input holds what leaving it out would mean.
 *
 * A caller may leave out several inputs and attributes at once, so no two answers here and in
 * attr_defaults.c may each rest on the other's being present. */
#include <math.h>
#include <string.h>

#include "ops/schema/operands.h"

/* The sign of a zero counts. */
static Truth is_filled_with(const Value *value, double number) {
    const Tensor *tensor = operand_numbers(value);
    if (!tensor)
        return MAYBE;
    if (tensor->count == 0)
        return YES;
    double first = tensor_float(tensor, 0);
    return truth_of(first == number && !signbit(first) == !signbit(number) &&
                    tensor_is_uniform(tensor));
}

static Truth is_empty(const Value *value) {
    Dim length = operand_dim(value, 0);
    return dim_is_number(length) ? truth_of(length.number == 0) : MAYBE;
}

/* Whether it lists the axes 0, 1, and so on: all of them, if `whole`. */
static Truth counts_up(const Value *value, int rank, bool whole) {
    const Tensor *axes = operand_ints(value);
    if (!axes || (whole && rank < 0))
        return MAYBE;
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = axis_from_front(tensor_int(axes, i), rank);
        if (axis != (int64_t)i)
            return axis < 0 ? MAYBE : NO;
    }
    return truth_of(!whole || axes->count == (size_t)rank);
}

static Truth is_no_bound(const Value *value, bool upper) {
    const Tensor *bound = operand_numbers(value);
    if (!bound)
        return MAYBE;
    if (bound->count != 1 || (upper && bound->dtype == DTYPE_UINT64))
        return NO;
    if (dtype_is_integer(bound->dtype)) {
        int64_t low;
        int64_t high;
        dtype_integer_range(bound->dtype, &low, &high);
        return truth_of(tensor_int(bound, 0) == (upper ? high : low));
    }
    /* Runtimes clip narrower floats as float32, where an absent bound lets infinity through. */
    if (bound->dtype != DTYPE_FLOAT && bound->dtype != DTYPE_DOUBLE)
        return NO;
    return is_filled_with(value, upper ? dtype_highest(bound->dtype) : dtype_lowest(bound->dtype));
}

static Truth reduces_by_default(const Node *view, const Value *axes, int rank) {
    Truth all = truth_and(counts_up(axes, rank, true),
                          truth_not(operand_flag(view, "noop_with_empty_axes")));
    return truth_or(is_empty(axes), all);
}

static Truth pads_by_default(const Node *view, const Value *value) {
    bool ignored = operand_attr_is(view, "mode", "constant") == NO && node_attr(view, "mode");
    return ignored ? YES : is_filled_with(value, 0);
}

static Truth splits_evenly(const Value *value) {
    const Tensor *parts = operand_ints(value);
    if (!parts)
        return MAYBE;
    return truth_of(parts->count > 0 && tensor_int(parts, 0) > 0 && tensor_is_uniform(parts));
}

/* The zero point also gives the result its type. */
static Truth quantizes_by_default(const Node *view, const Value *zero_point) {
    Truth typed = truth_or(truth_of(operand_dtype(zero_point) == DTYPE_UINT8),
                           operand_flag(view, "output_dtype"));
    Truth zero = is_filled_with(zero_point, 0);
    return zero == YES ? typed : zero;
}

static Truth resizes_by_default(const Node *view, size_t index) {
    Truth crops = operand_attr_is(view, "coordinate_transformation_mode", "tf_crop_and_resize");
    return index == RESIZE_ROI && crops == NO ? YES : is_empty(node_input(view, index));
}

static Truth drops_by_default(const Node *view, size_t index) {
    const Value *mode = node_input(view, DROPOUT_TRAINING_MODE);
    Truth idle = mode ? is_filled_with(mode, 0) : YES;
    if (index == DROPOUT_TRAINING_MODE)
        return idle;
    return truth_or(idle, is_filled_with(node_input(view, DROPOUT_RATIO), 0.5));
}

Truth ops_input_is_default(const Node *view, size_t index) {
    const Value *value = node_input(view, index);
    if (!value)
        return YES;
    const Signature *signature = op_newest(view->op);
    const Formal *formal = signature ? signature_input(signature, index) : NULL;
    if (!formal || formal->arity != ARITY_OPTIONAL)
        return NO;
    int rank = operand_rank(node_input(view, 0));
    switch (view->op) {
    case OP_Clip:
        return is_no_bound(value, index == 2);
    case OP_ConvInteger:
    case OP_DequantizeLinear:
    case OP_MatMulInteger:
    case OP_Trilu:
        return is_filled_with(value, 0);
    case OP_DFT:
        if (strcmp(formal->name, "axis") != 0)
            return NO;
        return truth_or(is_filled_with(value, -2),
                        rank < 2 ? MAYBE : is_filled_with(value, rank - 2));
    case OP_Dropout:
        return drops_by_default(view, index);
    case OP_Pad:
        return index == PAD_AXES ? counts_up(value, rank, true) : pads_by_default(view, value);
    case OP_QuantizeLinear:
        return quantizes_by_default(view, value);
    case OP_Resize:
        return resizes_by_default(view, index);
    case OP_Slice:
        return index == SLICE_AXES ? counts_up(value, rank, false) : is_filled_with(value, 1);
    case OP_Split:
        return splits_evenly(value);
    default:
        return signature_attr(signature, "noop_with_empty_axes") >= 0
                   ? reduces_by_default(view, value, rank)
                   : NO;
    }
}
