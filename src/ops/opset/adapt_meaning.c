/* Adapters for steps where the meaning changed but sometimes agrees, or the newer version can say
 * more. */
#include "ops/opset/adapters.h"

/* The newer version pads a mask that is shorter than the keys, where the older one broadcasts. */
static bool check_attention_mask(NodeEdit *edit) {
    Dim mask = operand_dim(edit_input(edit, ATTENTION_MASK_INPUT), -1);
    Dim keys = operand_dim(edit_input(edit, 1), -2);
    const Value *past_keys = edit_input(edit, ATTENTION_PAST_KEY);
    Dim past = past_keys ? operand_dim(past_keys, -2) : dim_of(0);
    if (!dim_is_number(mask))
        return true;
    bool counted = dim_is_number(keys) && dim_is_number(past);
    if (counted ? mask.number - keys.number == past.number : mask.number != 1)
        return true;
    return EDIT_REFUSE(edit, "broadcasts a short mask before opset 24, and pads it since");
}

/* More outputs meant training, and they were not the later version's. */
static bool check_batch_norm_outputs(NodeEdit *edit) {
    return edit->node->output_count == 1 ||
           EDIT_REFUSE(edit, "changed its training outputs in opset 14");
}

/* With no spatial axes, it makes no difference whether they share their statistics. */
static bool raise_batch_norm_spatial(NodeEdit *edit) {
    if (operand_rank(edit_input(edit, 0)) == 2)
        edit_drop_attr(edit, "spatial");
    return true;
}

static bool lower_broadcasting(NodeEdit *edit) {
    const Value *first = edit_input(edit, 0);
    for (size_t i = 1; i < edit->node->input_count; i++)
        if (edit_input(edit, i) != first &&
            !type_same_shape(&edit_input(edit, i)->type, &first->type))
            return EDIT_REFUSE(edit, "needs inputs of one shape");
    return true;
}

/* A saturating cast to the types without a negative zero gave NaN for infinity. */
static bool check_float8_infinity(NodeEdit *edit) {
    int64_t to;
    int64_t saturate;
    (void)operand_int_attr(edit->node, "to", operand_dtype(edit_input(edit, 1)), &to);
    (void)operand_int_attr(edit->node, "saturate", 1, &saturate);
    if (!saturate || (to != DTYPE_FLOAT8E4M3FNUZ && to != DTYPE_FLOAT8E5M2FNUZ))
        return true;
    const Tensor *input = operand_numbers(edit_input(edit, 0));
    if (dtype_is_integer(operand_dtype(edit_input(edit, 0))) || (input && tensor_is_finite(input)))
        return true;
    return EDIT_REFUSE(edit, "changed what infinity saturates to in opset 24");
}

static bool lower_floored_mod(NodeEdit *edit) {
    if (operand_flag(edit->node, "fmod") == YES ||
        !dtype_is_float(operand_dtype(edit_input(edit, 0))))
        return true;
    return EDIT_REFUSE(edit, "needs fmod=1 for floats");
}

static bool lower_gemm_batches(NodeEdit *edit) {
    return operand_rank(edit_input(edit, 0)) == 2 ||
           EDIT_REFUSE(edit, "needs its input 'A' to have rank 2");
}

#define OLD_HAMMING_ALPHA (25.0F / 46)
#define OLD_HAMMING_BETA (21.0F / 46)

static bool raise_hamming(NodeEdit *edit) {
    edit_set_attr(edit, float_attr("alpha", OLD_HAMMING_ALPHA));
    edit_set_attr(edit, float_attr("beta", OLD_HAMMING_BETA));
    return true;
}

/* Drops an attribute if it has the one value that the older version knew. */
static bool drop_implied(NodeEdit *edit, Attr implied) {
    const Attr *attr = edit_attr(edit, implied.name);
    if (!attr || attr->reference || !attr_equal(attr, &implied))
        return EDIT_REFUSE(edit, "has a fixed '%s', and this node's is different", implied.name);
    edit_drop_attr(edit, implied.name);
    return true;
}

static bool lower_hamming(NodeEdit *edit) {
    return drop_implied(edit, float_attr("alpha", OLD_HAMMING_ALPHA)) &&
           drop_implied(edit, float_attr("beta", OLD_HAMMING_BETA));
}

static bool raise_is_test(NodeEdit *edit) {
    if (operand_flag(edit->node, "is_test") != YES)
        return EDIT_REFUSE(edit, "is in training mode, which has no attribute from opset 7 on");
    edit_drop_attr(edit, "is_test");
    return true;
}

static bool lower_is_test(NodeEdit *edit) {
    edit_set_attr(edit, int_attr("is_test", 1));
    return true;
}

static bool count_from_front(NodeEdit *edit, int64_t *axes, size_t count, int rank) {
    for (size_t i = 0; i < count; i++) {
        axes[i] = axis_from_front(axes[i], rank);
        if (axes[i] < 0)
            return EDIT_REFUSE(edit, "takes no negative axis, and %s",
                               rank < 0 ? "the rank is unknown" : "this one is out of range");
    }
    return true;
}

static bool lower_axis(NodeEdit *edit, const Attr *axis) {
    /* Every version accepts its own default. */
    const Signature *older = edit->signature - 1;
    const Attr *fallback = older->attrs[signature_attr(older, "axis")].fallback;
    int64_t number = axis->i;
    if (number >= 0 || (fallback && fallback->i == number))
        return true;
    if (!count_from_front(edit, &number, 1, ops_attr_axis_rank(edit->origin, "axis")))
        return false;
    edit_set_attr(edit, int_attr("axis", number));
    return true;
}

static bool lower_negative_axes(NodeEdit *edit) {
    const Attr *axis = edit_attr(edit, "axis");
    if (axis && !axis->reference)
        return lower_axis(edit, axis);
    const Attr *axes = edit_attr(edit, "axes");
    if (!axes || axes->reference)
        return true;
    int64_t *items = arena_copy(edit->arena, axes->ints, axes->count * sizeof *items);
    if (!count_from_front(edit, items, axes->count, ops_attr_axis_rank(edit->origin, "axes")))
        return false;
    edit_set_attr(edit, ints_attr("axes", items, axes->count));
    return true;
}

static bool lower_slice_axes(NodeEdit *edit) {
    const Tensor *axes = operand_ints(edit_input(edit, SLICE_AXES));
    bool negative = false;
    for (size_t i = 0; axes && i < axes->count; i++)
        negative |= tensor_int(axes, i) < 0;
    if (!negative)
        return true;
    Value *counted = edit_constant(edit, axes->dtype, false, axes->count);
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = tensor_int(axes, i);
        if (!count_from_front(edit, &axis, 1, operand_rank(edit_input(edit, 0))))
            return false;
        tensor_set_int(counted->constant, i, axis);
    }
    edit_set_input(edit, SLICE_AXES, counted);
    return true;
}

static bool lower_scan_axes(NodeEdit *edit) {
    for (size_t i = 0; i < edit->node->attr_count; i++) {
        const Attr *attr = &edit->node->attrs[i];
        for (size_t k = 0; attr->kind == ATTR_INTS && !attr->reference && k < attr->count; k++)
            if (attr->ints[k] < 0)
                return EDIT_REFUSE(edit, "takes no negative '%s'", attr->name);
    }
    return true;
}

static const struct {
    OpId op;
    int since;
    const char *attr;
    const char *choice;
} new_choices[] = {
    {OP_Pad, 19, "mode", "wrap"},
    {OP_Resize, 19, "coordinate_transformation_mode", "half_pixel_symmetric"},
    {OP_ScatterElements, 18, "reduction", "max"},
    {OP_ScatterElements, 18, "reduction", "min"},
    {OP_ScatterElements, 29, "reduction", "mean"},
    {OP_ScatterND, 18, "reduction", "max"},
    {OP_ScatterND, 18, "reduction", "min"},
    {OP_ScatterND, 29, "reduction", "mean"},
};

static bool lower_new_choices(NodeEdit *edit) {
    for (size_t i = 0; i < COUNT_OF(new_choices); i++)
        if (new_choices[i].op == edit->node->op && new_choices[i].since == edit->signature->since &&
            operand_attr_is(edit->node, new_choices[i].attr, new_choices[i].choice) == YES)
            return EDIT_REFUSE(edit, "has no %s \"%s\"", new_choices[i].attr,
                               new_choices[i].choice);
    return true;
}

static bool lower_per_axis_scale(NodeEdit *edit) {
    return operand_is_single(edit_input(edit, 1)) || EDIT_REFUSE(edit, "needs a scalar scale");
}

/* ONNX Runtime's first Resize rounds a coordinate up along an axis that shrinks, and down along one
 * that grows. This gives the mode that does so for all of these scales, or NULL. */
static const char *first_resize_rounding(const Value *scales) {
    const Tensor *numbers = operand_numbers(scales);
    if (!numbers)
        return NULL;
    bool shrinks = false;
    bool grows = false;
    for (size_t i = 0; i < numbers->count; i++) {
        shrinks |= tensor_float(numbers, i) < 1;
        grows |= tensor_float(numbers, i) > 1;
    }
    if (shrinks && grows)
        return NULL;
    return shrinks ? "ceil" : "floor";
}

void spell_asymmetric(NodeEdit *edit, const char *rounding) {
    if (rounding)
        edit_set_attr(edit, string_attr("nearest_mode", rounding));
    edit_set_attr(edit, string_attr("coordinate_transformation_mode", "asymmetric"));
    edit_set_input(edit, RESIZE_SCALES, edit_input(edit, 1));
    edit_set_input(edit, RESIZE_ROI, edit_constant(edit, DTYPE_FLOAT, false, 0));
}

static bool refuse_resize_rounding(NodeEdit *edit) {
    return EDIT_REFUSE(edit, "rounds up where it shrinks and down where it grows before opset 11");
}

static bool raise_resize_coordinates(NodeEdit *edit) {
    Truth linear = operand_attr_is(edit->node, "mode", "linear");
    const char *rounding = linear == NO ? first_resize_rounding(edit_input(edit, 1)) : NULL;
    if (linear != YES && !rounding)
        return refuse_resize_rounding(edit);
    spell_asymmetric(edit, rounding);
    return true;
}

static bool lower_resize_coordinates(NodeEdit *edit) {
    Value *scales = edit_input(edit, RESIZE_SCALES);
    if (edit_input(edit, RESIZE_SIZES) || operand_attr_is(edit->node, "mode", "cubic") != NO)
        return EDIT_REFUSE(edit, "has no sizes and no cubic mode before opset 11");
    if (operand_attr_is(edit->node, "mode", "linear") != YES) {
        const char *rounding = first_resize_rounding(scales);
        if (!rounding || operand_attr_is(edit->node, "nearest_mode", rounding) != YES)
            return refuse_resize_rounding(edit);
    }
    if (!drop_implied(edit, string_attr("coordinate_transformation_mode", "asymmetric")))
        return false;
    edit_drop_attr(edit, "nearest_mode");
    edit_set_input(edit, RESIZE_SCALES, NULL);
    edit_set_input(edit, 1, scales);
    return true;
}

static bool raise_roi_align(NodeEdit *edit) {
    edit_set_attr(edit, string_attr("coordinate_transformation_mode", "output_half_pixel"));
    return true;
}

static bool lower_roi_align(NodeEdit *edit) {
    return drop_implied(edit, string_attr("coordinate_transformation_mode", "output_half_pixel"));
}

/* The older version works on all the axes from `axis` on as one. This finds the only one of them
 * that may be longer than 1, or gives `axis` itself if none after it is. */
static bool only_long_axis(const NodeEdit *edit, int64_t axis, int64_t *result) {
    const Value *input = edit_input(edit, 0);
    int rank = operand_rank(input);
    int64_t first = axis_from_front(axis, rank);
    *result = axis;
    if (first < 0 || first >= rank)
        return axis == -1;
    int long_axes = 0;
    for (int64_t i = first; i < rank; i++) {
        if (dim_is(operand_dim(input, i), 1))
            continue;
        long_axes++;
        if (i != first)
            *result = i;
    }
    return long_axes <= 1;
}

static bool refuse_softmax(NodeEdit *edit) {
    return EDIT_REFUSE(edit, "treats 'axis' and all later axes as one before opset 13");
}

static bool raise_softmax(NodeEdit *edit) {
    const Attr *given = edit_attr(edit, "axis");
    int64_t axis;
    if (given->reference || !only_long_axis(edit, given->i, &axis))
        return refuse_softmax(edit);
    if (axis != given->i)
        edit_set_attr(edit, int_attr("axis", axis));
    return true;
}

static bool lower_softmax(NodeEdit *edit) {
    const Attr *given = edit_attr(edit, "axis");
    int64_t axis;
    if (given->reference || !only_long_axis(edit, given->i, &axis) || axis != given->i)
        return refuse_softmax(edit);
    return true;
}

static bool raise_split_count(NodeEdit *edit) {
    if (!edit_input(edit, 1))
        edit_set_attr(edit, int_attr("num_outputs", edit->node->output_count));
    return true;
}

static bool is_multiple(Dim dim, int64_t factor) {
    if (dim_is_number(dim))
        return dim.number % factor == 0;
    for (size_t i = 0; i < dim.expr->term_count; i++)
        if (dim.expr->terms[i].coefficient % factor != 0)
            return false;
    return dim_is_known(dim);
}

/* The older version splits only evenly, unless it is told each part's length. */
static bool lower_split_count(NodeEdit *edit) {
    int64_t count = edit->node->output_count;
    int64_t axis;
    if (edit_input(edit, 1))
        return true;
    bool fixed = operand_int_attr(edit->node, "axis", 0, &axis);
    Dim extent = fixed ? operand_dim(edit_input(edit, 0), axis) : dim_unknown();
    if (count == 1 || is_multiple(extent, count))
        return true;
    int64_t part = extent.number / count + 1;
    int64_t last = extent.number % count + extent.number / count - (count - 1);
    if (!dim_is_number(extent) || last < 1)
        return EDIT_REFUSE(edit, "needs a length that divides evenly, or the length of each part");
    int64_t *parts = NEW_ARRAY(edit->arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        parts[i] = i + 1 < count ? part : last;
    edit_set_input(edit, 1, edit_ints(edit, parts, (size_t)count));
    return true;
}

const Adapter meaning_adapters[CHANGE_COUNT] = {
    [ATTENTION_MASK] = {check_attention_mask, check_attention_mask},
    [BATCH_NORM_OUTPUTS] = {check_batch_norm_outputs, check_batch_norm_outputs},
    [BATCH_NORM_SPATIAL] = {raise_batch_norm_spatial, NULL},
    [BROADCASTING] = {NULL, lower_broadcasting},
    [FLOAT8_INFINITY] = {check_float8_infinity, check_float8_infinity},
    [FLOORED_MOD] = {NULL, lower_floored_mod},
    [GEMM_BATCHES] = {NULL, lower_gemm_batches},
    [HAMMING_COEFFICIENTS] = {raise_hamming, lower_hamming},
    [IS_TEST] = {raise_is_test, lower_is_test},
    [NEGATIVE_AXES] = {NULL, lower_negative_axes},
    [NEW_CHOICES] = {NULL, lower_new_choices},
    [PER_AXIS_SCALE] = {NULL, lower_per_axis_scale},
    [RESIZE_COORDINATES] = {raise_resize_coordinates, lower_resize_coordinates},
    [ROI_ALIGN_PIXELS] = {raise_roi_align, lower_roi_align},
    [SCAN_NEGATIVE_AXES] = {NULL, lower_scan_axes},
    [SLICE_NEGATIVE_AXES] = {NULL, lower_slice_axes},
    [SOFTMAX_AXIS] = {raise_softmax, lower_softmax},
    [SPLIT_COUNT] = {raise_split_count, lower_split_count},
};
