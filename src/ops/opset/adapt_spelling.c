/* Adapters for steps where the same thing is spelled another way: mostly an attribute that became
 * an input, or an input that became optional. */
#include <float.h>
#include <math.h>

#include "ops/opset/adapters.h"

static bool list_to_input(NodeEdit *edit, const char *name, size_t index) {
    return edit_attr_to_input(edit, name, index, DTYPE_INT64);
}

static bool input_to_list(NodeEdit *edit, size_t index, const char *name) {
    return edit_input_to_attr(edit, index, name, ATTR_INTS);
}

static bool is_empty_list(const Attr *attr) {
    return attr && !attr->reference && attr->count == 0;
}

static bool is_empty_constant(const Value *value) {
    return value && value->constant && value->constant->count == 0;
}

static bool reduces(const NodeEdit *edit) {
    return edit->node->op != OP_Squeeze && edit->node->op != OP_Unsqueeze;
}

/* No axes means all of them to a reduction. For Squeeze, runtimes disagree. */
static bool raise_axes(NodeEdit *edit) {
    if (!is_empty_list(edit_attr(edit, "axes")))
        return list_to_input(edit, "axes", 1);
    if (!reduces(edit))
        return EDIT_REFUSE(edit, "is given an empty 'axes'");
    edit_drop_attr(edit, "axes");
    return true;
}

static bool lower_axes(NodeEdit *edit) {
    const Value *axes = edit_input(edit, 1);
    if (!is_empty_constant(axes) && !dim_is(operand_dim(axes, 0), 0))
        return input_to_list(edit, 1, "axes");
    if (!reduces(edit))
        return EDIT_REFUSE(edit, "can't take an empty 'axes'");
    edit_set_input(edit, 1, NULL);
    return true;
}

/* An absent attribute is the end of float's range, and an absent input that of the input's type. */
static bool raise_clip(NodeEdit *edit) {
    DType dtype = operand_dtype(edit_input(edit, 0));
    if (!dtype_is_float(dtype))
        return EDIT_REFUSE(edit, "needs an input of a known float type");
    if (dtype == DTYPE_DOUBLE && !edit_attr(edit, "min"))
        edit_set_attr(edit, float_attr("min", -FLT_MAX));
    if (dtype == DTYPE_DOUBLE && !edit_attr(edit, "max"))
        edit_set_attr(edit, float_attr("max", FLT_MAX));
    return edit_attr_to_input(edit, "min", 1, dtype) && edit_attr_to_input(edit, "max", 2, dtype);
}

static bool lower_clip(NodeEdit *edit) {
    bool bounded = edit_input(edit, 1) && edit_input(edit, 2);
    if (!bounded && operand_dtype(edit_input(edit, 0)) == DTYPE_DOUBLE)
        return EDIT_REFUSE(edit, "needs both 'min' and 'max' for an input of type double");
    if (!edit_input_to_attr(edit, 1, "min", ATTR_FLOAT) ||
        !edit_input_to_attr(edit, 2, "max", ATTR_FLOAT))
        return false;
    const Attr *min = edit_attr(edit, "min");
    const Attr *max = edit_attr(edit, "max");
    float low = min ? min->f : -FLT_MAX;
    float high = max ? max->f : FLT_MAX;
    if (isnan(low) || isnan(high))
        return EDIT_REFUSE(edit, "can't take NaN as a bound");
    /* Crossed bounds give `max` everywhere, but ONNX Runtime rejects them as attributes. */
    if (low > high)
        edit_set_attr(edit, float_attr("min", high));
    return true;
}

/* The older version takes a number, a string or a list of them only as a tensor. */
static bool lower_constant_list(NodeEdit *edit) {
    const Attr *given = edit->node->attr_count == 1 ? &edit->node->attrs[0] : NULL;
    if (!given || given->reference || signature_attr(edit->signature - 1, given->name) >= 0)
        return true;
    Arena *lasting = &edit->node->graph->model->arena;
    Attr *kept = NEW(lasting, Attr);
    *kept = attr_copy(lasting, given);
    Tensor *tensor = NEW(lasting, Tensor);
    *tensor = attr_as_tensor(kept, NEW(lasting, int64_t));
    edit_drop_attr(edit, kept->name);
    edit_set_attr(edit, (Attr){.name = "value", .kind = ATTR_TENSOR, .tensor = tensor});
    return true;
}

static bool drop_consumed_inputs(NodeEdit *edit) {
    edit_drop_attr(edit, "consumed_inputs");
    return true;
}

/* ONNX's checker rejects the newer version, which is a function, unless it is given its axes. */
static bool write_default_axes(NodeEdit *edit) {
    const Signature *signature = edit->signature;
    if (!edit_attr(edit, "axes"))
        edit_set_attr(edit, *signature->attrs[signature_attr(signature, "axes")].fallback);
    return true;
}

static bool raise_dft(NodeEdit *edit) {
    if (!edit_attr(edit, "axis"))
        edit_set_attr(edit, int_attr("axis", 1));
    return edit_attr_to_input(edit, "axis", 2, DTYPE_INT64);
}

static bool lower_dft(NodeEdit *edit) {
    int rank = operand_rank(edit_input(edit, 0));
    edit_set_attr(edit, int_attr("axis", axis_from_front(-2, rank)));
    return edit_input_to_attr(edit, 2, "axis", ATTR_INT);
}

/* Before opset 12 nothing says what the mask holds, and before 10 it had the input's type. */
static bool mask_is_unread(NodeEdit *edit) {
    const Value *mask = node_output(edit->node, 1);
    bool unread = !mask || (!mask->staged && !value_is_used(mask));
    return unread || EDIT_REFUSE(edit, "has no well-defined mask output before opset 12");
}

static bool raise_dropout(NodeEdit *edit) {
    return mask_is_unread(edit) && edit_attr_to_input(edit, "ratio", DROPOUT_RATIO, DTYPE_FLOAT);
}

/* Outside training the ratio has no effect, so one that no attribute can hold is left out. */
static bool lower_dropout(NodeEdit *edit) {
    const Value *ratio = edit_input(edit, DROPOUT_RATIO);
    if (!mask_is_unread(edit))
        return false;
    if (operand_dtype(ratio) != DTYPE_FLOAT || !ratio->constant)
        return true;
    return edit_input_to_attr(edit, DROPOUT_RATIO, "ratio", ATTR_FLOAT);
}

/* A scalar zero stands for the C that may not be left out. Seeing it as omitted lets a rule that
 * removes it come to rest. */
static bool raise_gemm_c(NodeEdit *edit) {
    const Tensor *c = operand_numbers(edit_input(edit, GEMM_C));
    if (c && c->rank == 0 && tensor_bits(c, 0) == 0)
        edit_set_input(edit, GEMM_C, NULL);
    return true;
}

static bool lower_gemm_c(NodeEdit *edit) {
    DType dtype = operand_dtype(edit_input(edit, 0));
    if (!edit_input(edit, GEMM_C) && (dtype_is_float(dtype) || dtype_is_integer(dtype)))
        edit_set_input(edit, GEMM_C, edit_constant(edit, dtype, true, 1));
    return true;
}

static bool rename_mode(NodeEdit *edit, const char *const from[2], const char *const to[2]) {
    for (size_t i = 0; i < 2; i++) {
        Truth found = operand_attr_is(edit->node, "mode", from[i]);
        if (found == MAYBE)
            return EDIT_REFUSE(edit, "takes 'mode' from its function's caller");
        if (found == YES)
            edit_set_attr(edit, string_attr("mode", to[i]));
    }
    return true;
}

static const char *const plane_modes[] = {"bilinear", "bicubic"};
static const char *const general_modes[] = {"linear", "cubic"};

static bool raise_grid_sample(NodeEdit *edit) {
    return rename_mode(edit, plane_modes, general_modes);
}

static bool lower_grid_sample(NodeEdit *edit) {
    if (operand_rank(edit_input(edit, 0)) != 4 && operand_rank(edit_input(edit, 1)) != 4)
        return EDIT_REFUSE(edit, "needs inputs of rank 4");
    return rename_mode(edit, general_modes, plane_modes);
}

/* Beside a zero point, `output_dtype` only repeats its type. */
static bool lower_output_dtype(NodeEdit *edit) {
    const Value *zero_point = edit_input(edit, 2);
    DType implied = zero_point ? operand_dtype(zero_point) : DTYPE_UINT8;
    int64_t dtype;
    if (operand_int_attr(edit->node, "output_dtype", 0, &dtype) && dtype == implied)
        edit_drop_attr(edit, "output_dtype");
    return true;
}

static bool raise_pad(NodeEdit *edit) {
    const Attr *value = edit_attr(edit, "value");
    if (value && !value->reference && value->f == 0 && !signbit(value->f))
        edit_drop_attr(edit, "value");
    return edit_attr_to_input(edit, "value", PAD_VALUE, operand_dtype(edit_input(edit, 0))) &&
           list_to_input(edit, "pads", PAD_PADS);
}

static bool lower_pad(NodeEdit *edit) {
    if (ops_input_is_default(edit->origin, PAD_VALUE) == YES)
        edit_set_input(edit, PAD_VALUE, NULL);
    return input_to_list(edit, PAD_PADS, "pads") &&
           edit_input_to_attr(edit, PAD_VALUE, "value", ATTR_FLOAT);
}

/* Spreads the pads of some axes over all of them. */
static bool lower_pad_axes(NodeEdit *edit) {
    const Tensor *axes = operand_ints(edit_input(edit, PAD_AXES));
    const Tensor *pads = operand_ints(edit_input(edit, PAD_PADS));
    int rank = operand_rank(edit_input(edit, 0));
    if (!axes || !pads || rank < 0 || pads->count != 2 * axes->count)
        return true;
    int64_t *spread = NEW_ARRAY(edit->arena, int64_t, 2 * (size_t)rank);
    bool *seen = NEW_ARRAY(edit->arena, bool, (size_t)rank);
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = axis_from_front(tensor_int(axes, i), rank);
        if (axis < 0 || axis >= rank || seen[axis])
            return EDIT_REFUSE(edit, "is given an axis that is repeated or out of range");
        seen[axis] = true;
        spread[axis] = tensor_int(pads, i);
        spread[rank + axis] = tensor_int(pads, axes->count + i);
    }
    edit_set_input(edit, PAD_PADS, edit_ints(edit, spread, 2 * (size_t)rank));
    edit_set_input(edit, PAD_AXES, NULL);
    return true;
}

static bool raise_reshape(NodeEdit *edit) {
    if (!edit_attr(edit, "shape"))
        return EDIT_REFUSE(edit, "needs its attribute 'shape'");
    return drop_consumed_inputs(edit) && list_to_input(edit, "shape", 1);
}

static bool lower_reshape(NodeEdit *edit) {
    return input_to_list(edit, 1, "shape");
}

/* Empty tensors stand for the inputs that may not be left out. */
static bool raise_resize(NodeEdit *edit) {
    if (operand_attr_is(edit->node, "coordinate_transformation_mode", "tf_half_pixel_for_nn") != NO)
        return EDIT_REFUSE(edit, "has no mode tf_half_pixel_for_nn from opset 13 on");
    for (size_t i = RESIZE_ROI; i <= RESIZE_SCALES; i++)
        if (is_empty_constant(edit_input(edit, i)))
            edit_set_input(edit, i, NULL);
    return true;
}

static bool lower_resize(NodeEdit *edit) {
    for (size_t i = RESIZE_ROI; i <= RESIZE_SCALES; i++)
        if (!edit_input(edit, i))
            edit_set_input(edit, i, edit_constant(edit, DTYPE_FLOAT, false, 0));
    return true;
}

static bool raise_slice(NodeEdit *edit) {
    if (is_empty_list(edit_attr(edit, "axes")))
        edit_drop_attr(edit, "axes");
    return list_to_input(edit, "axes", SLICE_AXES) && list_to_input(edit, "ends", 2) &&
           list_to_input(edit, "starts", 1);
}

static bool lower_slice(NodeEdit *edit) {
    return input_to_list(edit, 1, "starts") && input_to_list(edit, 2, "ends") &&
           input_to_list(edit, SLICE_AXES, "axes");
}

static bool raise_split(NodeEdit *edit) {
    if (is_empty_list(edit_attr(edit, "split")))
        edit_drop_attr(edit, "split");
    return list_to_input(edit, "split", 1);
}

static bool lower_split(NodeEdit *edit) {
    return input_to_list(edit, 1, "split");
}

static bool raise_top_k(NodeEdit *edit) {
    const Attr *k = edit_attr(edit, "k");
    if (!k->reference)
        edit_set_attr(edit, ints_attr("k", arena_copy(edit->arena, &k->i, sizeof k->i), 1));
    return list_to_input(edit, "k", 1);
}

static bool lower_top_k(NodeEdit *edit) {
    return edit_input_to_attr(edit, 1, "k", ATTR_INT);
}

static bool raise_upsample(NodeEdit *edit) {
    return edit_attr_to_input(edit, "scales", 1, DTYPE_FLOAT);
}

static bool lower_upsample(NodeEdit *edit) {
    return edit_input_to_attr(edit, 1, "scales", ATTR_FLOATS);
}

const Adapter spelling_adapters[CHANGE_COUNT] = {
    [AXES_INPUT] = {raise_axes, lower_axes},
    [CLIP_BOUNDS] = {raise_clip, lower_clip},
    [CONSTANT_LISTS] = {NULL, lower_constant_list},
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
