/* Adapters for steps where the same thing is spelled another way: mostly an attribute that became
 * an input, or an input that became optional. */
#include <float.h>
#include <math.h>

#include "ops/opset/adapters.h"

static bool list_to_input(Draft *draft, const char *name, size_t index) {
    return draft_attr_to_input(draft, name, index, DTYPE_INT64);
}

static bool input_to_list(Draft *draft, size_t index, const char *name) {
    return draft_input_to_attr(draft, index, name, ATTR_INTS);
}

static bool is_empty_list(const Attr *attr) {
    return attr && !attr->reference && attr->count == 0;
}

static bool is_empty_constant(const Value *value) {
    return value && value->constant && value->constant->count == 0;
}

static bool reduces(const Draft *draft) {
    return draft->node->op != OP_Squeeze && draft->node->op != OP_Unsqueeze;
}

/* No axes means all of them to a reduction. For Squeeze, runtimes disagree. */
static bool raise_axes(Draft *draft) {
    if (!is_empty_list(draft_attr(draft, "axes")))
        return list_to_input(draft, "axes", 1);
    if (!reduces(draft))
        return DRAFT_REFUSE(draft, "is given an empty 'axes'");
    draft_drop_attr(draft, "axes");
    return true;
}

static bool lower_axes(Draft *draft) {
    if (!is_empty_constant(draft_input(draft, 1)))
        return input_to_list(draft, 1, "axes");
    if (!reduces(draft))
        return DRAFT_REFUSE(draft, "can't take an empty 'axes'");
    draft_set_input(draft, 1, NULL);
    return true;
}

/* An absent attribute is the end of float's range, and an absent input that of the input's type. */
static bool raise_clip(Draft *draft) {
    DType dtype = operand_dtype(draft_input(draft, 0));
    if (!dtype_is_float(dtype))
        return DRAFT_REFUSE(draft, "needs an input of a known float type");
    if (dtype == DTYPE_DOUBLE && !draft_attr(draft, "min"))
        draft_set_attr(draft, float_attr("min", -FLT_MAX));
    if (dtype == DTYPE_DOUBLE && !draft_attr(draft, "max"))
        draft_set_attr(draft, float_attr("max", FLT_MAX));
    return draft_attr_to_input(draft, "min", 1, dtype) &&
           draft_attr_to_input(draft, "max", 2, dtype);
}

static bool lower_clip(Draft *draft) {
    bool bounded = draft_input(draft, 1) && draft_input(draft, 2);
    if (!bounded && operand_dtype(draft_input(draft, 0)) == DTYPE_DOUBLE)
        return DRAFT_REFUSE(draft, "can't leave a double unbounded");
    if (!draft_input_to_attr(draft, 1, "min", ATTR_FLOAT) ||
        !draft_input_to_attr(draft, 2, "max", ATTR_FLOAT))
        return false;
    const Attr *min = draft_attr(draft, "min");
    const Attr *max = draft_attr(draft, "max");
    float low = min ? min->f : -FLT_MAX;
    float high = max ? max->f : FLT_MAX;
    if (isnan(low) || isnan(high))
        return DRAFT_REFUSE(draft, "can't take NaN as a bound");
    /* Crossed bounds give `max` everywhere, but ONNX Runtime rejects them as attributes. */
    if (low > high)
        draft_set_attr(draft, float_attr("min", high));
    return true;
}

static bool drop_consumed_inputs(Draft *draft) {
    draft_drop_attr(draft, "consumed_inputs");
    return true;
}

/* ONNX's checker rejects the newer version, which is a function, unless it is given its axes. */
static bool write_default_axes(Draft *draft) {
    const Signature *signature = draft->signature;
    if (!draft_attr(draft, "axes"))
        draft_set_attr(draft, *signature->attrs[signature_attr(signature, "axes")].fallback);
    return true;
}

static bool raise_dft(Draft *draft) {
    if (!draft_attr(draft, "axis"))
        draft_set_attr(draft, int_attr("axis", 1));
    return draft_attr_to_input(draft, "axis", 2, DTYPE_INT64);
}

static bool lower_dft(Draft *draft) {
    int rank = operand_rank(draft_input(draft, 0));
    draft_set_attr(draft, int_attr("axis", axis_from_front(-2, rank)));
    return draft_input_to_attr(draft, 2, "axis", ATTR_INT);
}

/* Before opset 12 nothing says what the mask holds, and before 10 it had the input's type. */
static bool mask_is_unread(Draft *draft) {
    const Value *mask = node_output(draft->node, 1);
    bool unread = !mask || (!mask->staged && !value_is_used(mask));
    return unread || DRAFT_REFUSE(draft, "gives another mask before opset 12");
}

static bool raise_dropout(Draft *draft) {
    return mask_is_unread(draft) && draft_attr_to_input(draft, "ratio", DROPOUT_RATIO, DTYPE_FLOAT);
}

/* Outside training the ratio has no effect, so one that no attribute can hold is left out. */
static bool lower_dropout(Draft *draft) {
    const Value *ratio = draft_input(draft, DROPOUT_RATIO);
    if (!mask_is_unread(draft))
        return false;
    if (operand_dtype(ratio) != DTYPE_FLOAT || !ratio->constant)
        return true;
    return draft_input_to_attr(draft, DROPOUT_RATIO, "ratio", ATTR_FLOAT);
}

/* A scalar zero stands for the C that may not be left out. Seeing it as omitted lets a rule that
 * removes it come to rest. */
static bool raise_gemm_c(Draft *draft) {
    const Tensor *c = operand_numbers(draft_input(draft, GEMM_C));
    if (c && c->rank == 0 && tensor_bits(c, 0) == 0)
        draft_set_input(draft, GEMM_C, NULL);
    return true;
}

static bool lower_gemm_c(Draft *draft) {
    DType dtype = operand_dtype(draft_input(draft, 0));
    if (!draft_input(draft, GEMM_C) && (dtype_is_float(dtype) || dtype_is_integer(dtype)))
        draft_set_input(draft, GEMM_C, draft_constant(draft, dtype, true, 1));
    return true;
}

static bool rename_mode(Draft *draft, const char *const from[2], const char *const to[2]) {
    for (size_t i = 0; i < 2; i++) {
        Truth found = operand_attr_is(draft->node, "mode", from[i]);
        if (found == MAYBE)
            return DRAFT_REFUSE(draft, "takes 'mode' from its function's caller");
        if (found == YES)
            draft_set_attr(draft, string_attr("mode", to[i]));
    }
    return true;
}

static const char *const plane_modes[] = {"bilinear", "bicubic"};
static const char *const general_modes[] = {"linear", "cubic"};

static bool raise_grid_sample(Draft *draft) {
    return rename_mode(draft, plane_modes, general_modes);
}

static bool lower_grid_sample(Draft *draft) {
    if (operand_rank(draft_input(draft, 0)) != 4 && operand_rank(draft_input(draft, 1)) != 4)
        return DRAFT_REFUSE(draft, "needs inputs of rank 4");
    return rename_mode(draft, general_modes, plane_modes);
}

/* Beside a zero point, `output_dtype` only repeats its type. */
static bool lower_output_dtype(Draft *draft) {
    const Value *zero_point = draft_input(draft, 2);
    DType implied = zero_point ? operand_dtype(zero_point) : DTYPE_UINT8;
    int64_t dtype;
    if (operand_int_attr(draft->node, "output_dtype", 0, &dtype) && dtype == implied)
        draft_drop_attr(draft, "output_dtype");
    return true;
}

static bool raise_pad(Draft *draft) {
    const Attr *value = draft_attr(draft, "value");
    if (value && !value->reference && value->f == 0 && !signbit(value->f))
        draft_drop_attr(draft, "value");
    return draft_attr_to_input(draft, "value", PAD_VALUE, operand_dtype(draft_input(draft, 0))) &&
           list_to_input(draft, "pads", PAD_PADS);
}

static bool lower_pad(Draft *draft) {
    if (ops_input_is_default(draft->origin, PAD_VALUE) == YES)
        draft_set_input(draft, PAD_VALUE, NULL);
    return input_to_list(draft, PAD_PADS, "pads") &&
           draft_input_to_attr(draft, PAD_VALUE, "value", ATTR_FLOAT);
}

/* Spreads the pads of some axes over all of them. */
static bool lower_pad_axes(Draft *draft) {
    const Tensor *axes = operand_ints(draft_input(draft, PAD_AXES));
    const Tensor *pads = operand_ints(draft_input(draft, PAD_PADS));
    int rank = operand_rank(draft_input(draft, 0));
    if (!axes || !pads || rank < 0 || pads->count != 2 * axes->count)
        return true;
    int64_t *spread = NEW_ARRAY(draft->arena, int64_t, 2 * (size_t)rank);
    bool *seen = NEW_ARRAY(draft->arena, bool, (size_t)rank);
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = axis_from_front(tensor_int(axes, i), rank);
        if (axis < 0 || axis >= rank || seen[axis])
            return DRAFT_REFUSE(draft, "is given an axis that is repeated or out of range");
        seen[axis] = true;
        spread[axis] = tensor_int(pads, i);
        spread[rank + axis] = tensor_int(pads, axes->count + i);
    }
    draft_set_input(draft, PAD_PADS, draft_ints(draft, spread, 2 * (size_t)rank));
    draft_set_input(draft, PAD_AXES, NULL);
    return true;
}

static bool raise_reshape(Draft *draft) {
    if (!draft_attr(draft, "shape"))
        return DRAFT_REFUSE(draft, "needs its attribute 'shape'");
    return drop_consumed_inputs(draft) && list_to_input(draft, "shape", 1);
}

static bool lower_reshape(Draft *draft) {
    return input_to_list(draft, 1, "shape");
}

/* Empty tensors stand for the inputs that may not be left out. */
static bool raise_resize(Draft *draft) {
    if (operand_attr_is(draft->node, "coordinate_transformation_mode", "tf_half_pixel_for_nn") !=
        NO)
        return DRAFT_REFUSE(draft, "lost the mode tf_half_pixel_for_nn in opset 13");
    for (size_t i = RESIZE_ROI; i <= RESIZE_SCALES; i++)
        if (is_empty_constant(draft_input(draft, i)))
            draft_set_input(draft, i, NULL);
    return true;
}

static bool lower_resize(Draft *draft) {
    for (size_t i = RESIZE_ROI; i <= RESIZE_SCALES; i++)
        if (!draft_input(draft, i))
            draft_set_input(draft, i, draft_constant(draft, DTYPE_FLOAT, false, 0));
    return true;
}

static bool raise_slice(Draft *draft) {
    if (is_empty_list(draft_attr(draft, "axes")))
        draft_drop_attr(draft, "axes");
    return list_to_input(draft, "axes", SLICE_AXES) && list_to_input(draft, "ends", 2) &&
           list_to_input(draft, "starts", 1);
}

static bool lower_slice(Draft *draft) {
    return input_to_list(draft, 1, "starts") && input_to_list(draft, 2, "ends") &&
           input_to_list(draft, SLICE_AXES, "axes");
}

static bool raise_split(Draft *draft) {
    if (is_empty_list(draft_attr(draft, "split")))
        draft_drop_attr(draft, "split");
    return list_to_input(draft, "split", 1);
}

static bool lower_split(Draft *draft) {
    return input_to_list(draft, 1, "split");
}

static bool raise_top_k(Draft *draft) {
    const Attr *k = draft_attr(draft, "k");
    if (!k->reference)
        draft_set_attr(draft, ints_attr("k", arena_copy(draft->arena, &k->i, sizeof k->i), 1));
    return list_to_input(draft, "k", 1);
}

static bool lower_top_k(Draft *draft) {
    return draft_input_to_attr(draft, 1, "k", ATTR_INT);
}

static bool raise_upsample(Draft *draft) {
    return draft_attr_to_input(draft, "scales", 1, DTYPE_FLOAT);
}

static bool lower_upsample(Draft *draft) {
    return draft_input_to_attr(draft, 1, "scales", ATTR_FLOATS);
}

const Adapter spelling_adapters[CHANGE_COUNT] = {
    [AXES_INPUT] = {raise_axes, lower_axes},
    [CLIP_BOUNDS] = {raise_clip, lower_clip},
    [CONSUMED_INPUTS] = {drop_consumed_inputs, NULL},
    [DEFAULT_AXES] = {write_default_axes, NULL},
    [DFT_AXIS] = {raise_dft, lower_dft},
    [DROPOUT_RATIO_INPUT] = {raise_dropout, lower_dropout},
    [GEMM_OPTIONAL_C] = {raise_gemm_c, lower_gemm_c},
    [GRID_SAMPLE_MODES] = {raise_grid_sample, lower_grid_sample},
    [OUTPUT_DTYPE] = {NULL, lower_output_dtype},
    [PAD_AXES_INPUT] = {NULL, lower_pad_axes},
    [PAD_INPUTS] = {raise_pad, lower_pad},
    [RESHAPE_INPUT] = {raise_reshape, lower_reshape},
    [RESIZE_OPTIONAL_INPUTS] = {raise_resize, lower_resize},
    [SLICE_INPUTS] = {raise_slice, lower_slice},
    [SPLIT_INPUT] = {raise_split, lower_split},
    [TOP_K_INPUT] = {raise_top_k, lower_top_k},
    [UPSAMPLE_INPUT] = {raise_upsample, lower_upsample},
};
