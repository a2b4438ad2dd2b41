/* Adapters for steps where the meaning changed but sometimes agrees, or the newer version can say
 * more. */
#include "ops/opset/adapters.h"

/* The newer version pads a mask that is shorter than the keys, where the older one broadcasts. */
static bool check_attention_mask(Draft *draft) {
    Dim mask = operand_dim(draft_input(draft, ATTENTION_MASK_INPUT), -1);
    Dim keys = operand_dim(draft_input(draft, 1), -2);
    Dim past = draft_input(draft, 4) ? operand_dim(draft_input(draft, 4), -2) : dim_of(0);
    if (!dim_is_number(mask))
        return true;
    bool counted = dim_is_number(keys) && dim_is_number(past);
    if (counted ? mask.number - keys.number == past.number : mask.number != 1)
        return true;
    return DRAFT_REFUSE(draft,
                        "reads a mask that is shorter than the keys another way from opset 24");
}

/* More outputs meant training, and they were not the later version's. */
static bool check_batch_norm_outputs(Draft *draft) {
    return draft->node->output_count == 1 ||
           DRAFT_REFUSE(draft, "changed its training outputs in opset 14");
}

/* With no spatial axes, it makes no difference whether they share their statistics. */
static bool raise_batch_norm_spatial(Draft *draft) {
    if (operand_rank(draft_input(draft, 0)) == 2)
        draft_drop_attr(draft, "spatial");
    return true;
}

static bool same_shape(const Value *a, const Value *b) {
    int rank = operand_rank(a);
    for (int i = 0; a != b && i < rank; i++)
        if (!dim_same(operand_dim(a, i), operand_dim(b, i)))
            return false;
    return a == b || (rank >= 0 && rank == operand_rank(b));
}

static bool lower_broadcasting(Draft *draft) {
    for (size_t i = 1; i < draft->node->input_count; i++)
        if (!same_shape(draft_input(draft, 0), draft_input(draft, i)))
            return DRAFT_REFUSE(draft, "needs inputs of one shape");
    return true;
}

/* A saturating cast to the types without a negative zero gave NaN for infinity. */
static bool check_float8_infinity(Draft *draft) {
    int64_t to;
    int64_t saturate;
    (void)operand_int_attr(draft->node, "to", operand_dtype(draft_input(draft, 1)), &to);
    (void)operand_int_attr(draft->node, "saturate", 1, &saturate);
    if (!saturate || (to != DTYPE_FLOAT8E4M3FNUZ && to != DTYPE_FLOAT8E5M2FNUZ))
        return true;
    const Tensor *input = operand_numbers(draft_input(draft, 0));
    if (dtype_is_integer(operand_dtype(draft_input(draft, 0))) ||
        (input && tensor_is_finite(input)))
        return true;
    return DRAFT_REFUSE(draft, "changed what infinity saturates to in opset 24");
}

static bool lower_floored_mod(Draft *draft) {
    if (operand_flag(draft->node, "fmod") == YES ||
        !dtype_is_float(operand_dtype(draft_input(draft, 0))))
        return true;
    return DRAFT_REFUSE(draft, "needs fmod=1 for floats");
}

static bool lower_gemm_batches(Draft *draft) {
    return operand_rank(draft_input(draft, 0)) == 2 ||
           DRAFT_REFUSE(draft, "needs its input 'A' to have rank 2");
}

#define OLD_HAMMING_ALPHA (25.0F / 46)
#define OLD_HAMMING_BETA (21.0F / 46)

static bool raise_hamming(Draft *draft) {
    draft_set_attr(draft, float_attr("alpha", OLD_HAMMING_ALPHA));
    draft_set_attr(draft, float_attr("beta", OLD_HAMMING_BETA));
    return true;
}

/* Drops an attribute if it has the one value that the older version knew. */
static bool drop_implied(Draft *draft, Attr implied) {
    const Attr *attr = draft_attr(draft, implied.name);
    if (!attr || attr->reference || !attr_equal(attr, &implied))
        return DRAFT_REFUSE(draft, "works with another '%s'", implied.name);
    draft_drop_attr(draft, implied.name);
    return true;
}

static bool lower_hamming(Draft *draft) {
    return drop_implied(draft, float_attr("alpha", OLD_HAMMING_ALPHA)) &&
           drop_implied(draft, float_attr("beta", OLD_HAMMING_BETA));
}

static bool raise_is_test(Draft *draft) {
    if (operand_flag(draft->node, "is_test") != YES)
        return DRAFT_REFUSE(draft, "is in training mode, which opset 7 can't say");
    draft_drop_attr(draft, "is_test");
    return true;
}

static bool lower_is_test(Draft *draft) {
    draft_set_attr(draft, int_attr("is_test", 1));
    return true;
}

static bool count_from_front(Draft *draft, int64_t *axes, size_t count, int rank) {
    for (size_t i = 0; i < count; i++) {
        axes[i] = axis_from_front(axes[i], rank);
        if (axes[i] < 0)
            return DRAFT_REFUSE(draft, "takes no negative axis, and %s",
                                rank < 0 ? "the rank is unknown" : "this one is out of range");
    }
    return true;
}

static bool lower_axis(Draft *draft, const Attr *axis) {
    /* Every version accepts its own default. */
    const Signature *older = draft->signature - 1;
    const Attr *fallback = older->attrs[signature_attr(older, "axis")].fallback;
    int64_t number = axis->i;
    if (number >= 0 || (fallback && fallback->i == number))
        return true;
    if (!count_from_front(draft, &number, 1, ops_attr_axis_rank(draft->origin, "axis")))
        return false;
    draft_set_attr(draft, int_attr("axis", number));
    return true;
}

static bool lower_negative_axes(Draft *draft) {
    const Attr *axis = draft_attr(draft, "axis");
    if (axis && !axis->reference)
        return lower_axis(draft, axis);
    const Attr *axes = draft_attr(draft, "axes");
    if (!axes || axes->reference)
        return true;
    int64_t *items = arena_copy(draft->arena, axes->ints, axes->count * sizeof *items);
    if (!count_from_front(draft, items, axes->count, ops_attr_axis_rank(draft->origin, "axes")))
        return false;
    draft_set_attr(draft, ints_attr("axes", items, axes->count));
    return true;
}

static bool lower_slice_axes(Draft *draft) {
    const Tensor *axes = operand_ints(draft_input(draft, SLICE_AXES));
    bool negative = false;
    for (size_t i = 0; axes && i < axes->count; i++)
        negative |= tensor_int(axes, i) < 0;
    if (!negative)
        return true;
    Value *counted = draft_constant(draft, axes->dtype, false, axes->count);
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = tensor_int(axes, i);
        if (!count_from_front(draft, &axis, 1, operand_rank(draft_input(draft, 0))))
            return false;
        tensor_set_int(counted->constant, i, axis);
    }
    draft_set_input(draft, SLICE_AXES, counted);
    return true;
}

static bool lower_scan_axes(Draft *draft) {
    for (size_t i = 0; i < draft->node->attr_count; i++) {
        const Attr *attr = &draft->node->attrs[i];
        for (size_t k = 0; attr->kind == ATTR_INTS && !attr->reference && k < attr->count; k++)
            if (attr->ints[k] < 0)
                return DRAFT_REFUSE(draft, "takes no negative '%s'", attr->name);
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

static bool lower_new_choices(Draft *draft) {
    for (size_t i = 0; i < COUNT_OF(new_choices); i++)
        if (new_choices[i].op == draft->node->op &&
            new_choices[i].since == draft->signature->since &&
            operand_attr_is(draft->node, new_choices[i].attr, new_choices[i].choice) == YES)
            return DRAFT_REFUSE(draft, "has no %s \"%s\"", new_choices[i].attr,
                                new_choices[i].choice);
    return true;
}

static bool lower_per_axis_scale(Draft *draft) {
    return operand_is_single(draft_input(draft, 1)) || DRAFT_REFUSE(draft, "needs a scalar scale");
}

static bool raise_roi_align(Draft *draft) {
    draft_set_attr(draft, string_attr("coordinate_transformation_mode", "output_half_pixel"));
    return true;
}

static bool lower_roi_align(Draft *draft) {
    return drop_implied(draft, string_attr("coordinate_transformation_mode", "output_half_pixel"));
}

/* The older version works on all the axes from `axis` on as one. This finds the only one of them
 * that may be longer than 1, or gives `axis` itself if none after it is. */
static bool only_long_axis(const Draft *draft, int64_t axis, int64_t *result) {
    const Value *input = draft_input(draft, 0);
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

static bool refuse_softmax(Draft *draft) {
    return DRAFT_REFUSE(draft, "works on all the axes from 'axis' on before opset 13");
}

static bool raise_softmax(Draft *draft) {
    const Attr *given = draft_attr(draft, "axis");
    int64_t axis;
    if (given->reference || !only_long_axis(draft, given->i, &axis))
        return refuse_softmax(draft);
    if (axis != given->i)
        draft_set_attr(draft, int_attr("axis", axis));
    return true;
}

static bool lower_softmax(Draft *draft) {
    const Attr *given = draft_attr(draft, "axis");
    int64_t axis;
    if (given->reference || !only_long_axis(draft, given->i, &axis) || axis != given->i)
        return refuse_softmax(draft);
    return true;
}

static bool raise_split_count(Draft *draft) {
    if (!draft_input(draft, 1))
        draft_set_attr(draft, int_attr("num_outputs", draft->node->output_count));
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
static bool lower_split_count(Draft *draft) {
    int64_t count = draft->node->output_count;
    int64_t axis;
    if (draft_input(draft, 1))
        return true;
    bool fixed = operand_int_attr(draft->node, "axis", 0, &axis);
    Dim extent = fixed ? operand_dim(draft_input(draft, 0), axis) : dim_unknown();
    if (count == 1 || is_multiple(extent, count))
        return true;
    int64_t part = extent.number / count + 1;
    int64_t last = extent.number % count + extent.number / count - (count - 1);
    if (!dim_is_number(extent) || last < 1)
        return DRAFT_REFUSE(draft,
                            "needs a length that divides evenly, or the length of each part");
    int64_t *parts = NEW_ARRAY(draft->arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        parts[i] = i + 1 < count ? part : last;
    draft_set_input(draft, 1, draft_ints(draft, parts, (size_t)count));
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
    [ROI_ALIGN_PIXELS] = {raise_roi_align, lower_roi_align},
    [SCAN_NEGATIVE_AXES] = {NULL, lower_scan_axes},
    [SLICE_NEGATIVE_AXES] = {NULL, lower_slice_axes},
    [SOFTMAX_AXIS] = {raise_softmax, lower_softmax},
    [SPLIT_COUNT] = {raise_split_count, lower_split_count},
};
