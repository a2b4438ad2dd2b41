/* A table of the nodes that inference lets pass though ONNX forbids them, and of those that some
 * releases of ONNX Runtime get wrong. */
#include "tools/verify/test_case.h"

#include "ops/schema/operands.h"
#include "tools/verify/mutate.h"

#include <math.h>
#include <string.h>

static const CaseItem *operand(const TestCase *variant, const CaseStep *step, int position) {
    return step_input(step, position) != NO_ITEM ? &variant->items.items[step->inputs[position]]
                                                 : NULL;
}

/* NULL if the operand is absent, or its rank is not known. */
static const CaseShape *operand_shape(const TestCase *variant, const CaseStep *step, int position) {
    const CaseItem *item = operand(variant, step, position);
    return item && (item_is_leaf(item) || !item->hides_rank) ? &item->shape : NULL;
}

static bool is_reduction(const CaseStep *step) {
    return strncmp(step->signature->name, "Reduce", strlen("Reduce")) == 0;
}

static bool names_axis_of_scalar(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    if (step->signature->op == OP_Unsqueeze || !x || x->rank > 0)
        return false;
    Integers axes;
    if (step_read_integers(variant, step, "axes", &axes))
        return axes.count > 0;
    const CaseShape *computed = operand_shape(variant, step, 1);
    return is_reduction(step) && computed && shape_size(computed) > 0;
}

static bool reads_more_than_scalars(const TestCase *variant, const CaseStep *step) {
    for (int i = 0; i < step->input_count; i++)
        if (operand_shape(variant, step, i) && operand_shape(variant, step, i)->rank > 0)
            return true;
    return false;
}

static bool has_misshapen_bias(const TestCase *variant, const CaseStep *step) {
    const CaseShape *w = operand_shape(variant, step, 1);
    const CaseShape *bias = operand_shape(variant, step, 2);
    if (!w || !bias || w->rank < 2)
        return false;
    int64_t groups = step_int_attr(step, "group", 1);
    int64_t filters = step->signature->op == OP_Conv ? w->dims[0] : w->dims[1] * groups;
    return bias->rank != 1 || bias->dims[0] != filters;
}

static bool has_shape(const CaseShape *shape, int64_t first, int64_t second, int64_t third) {
    return !shape || (shape->rank == 3 && shape->dims[0] == first && shape->dims[1] == second &&
                      shape->dims[2] == third);
}

static bool has_misshapen_gates(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    int64_t hidden = step_int_attr(step, "hidden_size", 0);
    if (!x || x->rank != 3 || hidden <= 0 || hidden > INT32_MAX)
        return false;
    const Attr *direction = step_find_attr(step, "direction");
    int64_t ways = direction && bytes_is(direction->s, "bidirectional") ? 2 : 1;
    return !has_shape(operand_shape(variant, step, 1), ways, 4 * hidden, x->dims[2]) ||
           !has_shape(operand_shape(variant, step, 2), ways, 4 * hidden, hidden);
}

static int64_t spacing(const TestCase *variant, const CaseStep *step, const char *name, int axis) {
    Integers given;
    bool is_given = step_read_integers(variant, step, name, &given) && axis < given.count;
    return is_given ? given.items[axis] : 1;
}

static bool pads_output_too_far(const TestCase *variant, const CaseStep *step) {
    Integers extra;
    if (!step_read_integers(variant, step, "output_padding", &extra))
        return false;
    for (int i = 0; i < extra.count; i++)
        if (extra.items[i] >= spacing(variant, step, "strides", i) &&
            extra.items[i] >= spacing(variant, step, "dilations", i))
            return true;
    return false;
}

static bool pads_output_beside_same(const TestCase *variant, const CaseStep *step) {
    const Attr *mode = step_find_attr(step, "auto_pad");
    Integers extra;
    if (!mode || !bytes_find(mode->s, bytes_of("SAME")) ||
        !step_read_integers(variant, step, "output_padding", &extra))
        return false;
    for (int i = 0; i < extra.count; i++)
        if (extra.items[i] != 0)
            return true;
    return false;
}

static bool searches_empty_axis(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    int64_t axis = step_int_attr(step, "axis", 0);
    return x && axis >= -x->rank && axis < x->rank && x->dims[axis_from_front(axis, x->rank)] == 0;
}

/* Whether an axis gains as many elements at one end as cropping leaves it, or more. */
static bool pads_beyond(const TestCase *variant, const CaseStep *step, bool only_if_none_left) {
    const CaseShape *x = operand_shape(variant, step, 0);
    Integers pads;
    Integers axes;
    if (!x || !step_read_integers(variant, step, "pads", &pads))
        return false;
    bool has_axes = step_read_integers(variant, step, "axes", &axes);
    int count = pads.count / 2;
    for (int i = 0; i < count && (!has_axes || i < axes.count); i++) {
        int64_t axis = has_axes ? axis_from_front(axes.items[i], x->rank) : i;
        bool rises = pads.items[i] < pads.items[i + count];
        int64_t least = pads.items[rises ? i : i + count];
        int64_t most = pads.items[rises ? i + count : i];
        if (axis < 0 || axis >= x->rank || most <= 0)
            continue;
        int64_t left = x->dims[axis] + (least < 0 ? least : 0);
        if (only_if_none_left ? least < 0 && left <= 0 : most >= left)
            return true;
    }
    return false;
}

static bool reflects_too_far(const TestCase *variant, const CaseStep *step) {
    const Attr *mode = step_find_attr(step, "mode");
    return mode && bytes_is(mode->s, "reflect") && pads_beyond(variant, step, false);
}

static bool wraps_too_far(const TestCase *variant, const CaseStep *step) {
    const Attr *mode = step_find_attr(step, "mode");
    return mode && bytes_is(mode->s, "wrap") && pads_beyond(variant, step, false);
}

static bool has_oversized_window(const TestCase *variant, const CaseStep *step) {
    const CaseItem *x = operand(variant, step, 0);
    const Attr *style = step_find_attr(step, "auto_pad");
    Integers kernel;
    Integers pads;
    if (!x || !step_read_integers(variant, step, "kernel_shape", &kernel) ||
        step_int_attr(step, "ceil_mode", 0) ||
        (style && (bytes_is(style->s, "SAME_UPPER") || bytes_is(style->s, "SAME_LOWER"))))
        return false;
    bool is_padded =
        step_read_integers(variant, step, "pads", &pads) && pads.count == 2 * kernel.count;
    for (int i = 0; i < kernel.count && i + 2 < x->shape.rank; i++) {
        double padding =
            is_padded ? (double)pads.items[i] + (double)pads.items[i + kernel.count] : 0;
        double gaps =
            ((double)kernel.items[i] - 1) * (double)spacing(variant, step, "dilations", i);
        if (gaps >= (double)x->shape.dims[i + 2] + padding)
            return true;
    }
    return false;
}

static bool counts_overhang(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    return step_int_attr(step, "count_include_pad", 0) && step_int_attr(step, "ceil_mode", 0);
}

static bool reads_floats(const TestCase *variant, const CaseStep *step) {
    return operand(variant, step, 0) && dtype_is_float(operand(variant, step, 0)->dtype);
}

static bool crops_all_and_pads(const TestCase *variant, const CaseStep *step) {
    return pads_beyond(variant, step, true);
}

/* An empty part is skipped whatever its shape. If it has a length, that much is never written. */
static bool leaves_a_gap(const TestCase *variant, const CaseStep *step) {
    const Attr *axis = step_find_attr(step, "axis");
    bool skipped = false;
    bool parts_differ = false;
    for (int i = 0; axis && i < step->input_count; i++) {
        const CaseShape *first = operand_shape(variant, step, 0);
        const CaseShape *part = operand_shape(variant, step, i);
        if (!first || !part || axis->i < -part->rank || axis->i >= part->rank)
            return false;
        int64_t along = axis_from_front(axis->i, part->rank);
        skipped |= shape_size(part) == 0 && part->dims[along] > 0;
        for (int j = 0; j < part->rank; j++)
            parts_differ |= j != along && part->dims[j] != first->dims[j];
    }
    return skipped && parts_differ;
}

static bool lists_negative_axis(const TestCase *variant, const CaseStep *step) {
    Integers axes;
    if (!step_read_integers(variant, step, "axes", &axes))
        return false;
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] < 0)
            return true;
    return false;
}

static bool reduces_empty_by_negative_axis(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    if (!x || shape_size(x) > 0)
        return false;
    if (step->signature->op == OP_ArgMax || step->signature->op == OP_ArgMin)
        return step_int_attr(step, "axis", 0) < 0;
    bool is_computed = operand(variant, step, 1) && !operand(variant, step, 1)->contents;
    return is_reduction(step) && (is_computed || lists_negative_axis(variant, step));
}

static bool passes_empty_through(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    return step_int_attr(step, "noop_with_empty_axes", 0) && x && shape_size(x) == 0;
}

static bool is_product(const CaseStep *step) {
    return step->signature->op == OP_Gemm || strstr(step->signature->name, "MatMul");
}

static bool multiplies_nothing(const TestCase *variant, const CaseStep *step) {
    const CaseShape *a = operand_shape(variant, step, 0);
    const CaseShape *b = operand_shape(variant, step, 1);
    return is_product(step) && a && b && shape_size(a) == 0 && shape_size(b) == 0;
}

static bool scales_lone_addend(const TestCase *variant, const CaseStep *step) {
    const Attr *beta = step_find_attr(step, "beta");
    return beta && beta->f != 1 && multiplies_nothing(variant, step);
}

static bool multiplies_unequal_vectors(const TestCase *variant, const CaseStep *step) {
    const CaseShape *a = operand_shape(variant, step, 0);
    const CaseShape *b = operand_shape(variant, step, 1);
    return is_product(step) && a && b && a->rank == 1 && b->rank == 1 && a->dims[0] != b->dims[0];
}

/* `sign` is -1 or 0. */
static bool has_scale_of_sign(const TestCase *variant, const CaseStep *step, int sign) {
    const Tensor *scale = operand(variant, step, 1) ? operand(variant, step, 1)->contents : NULL;
    for (size_t i = 0; scale && i < scale->count; i++)
        if (sign < 0 ? tensor_float(scale, i) < 0 : tensor_float(scale, i) == 0)
            return true;
    return false;
}

static bool has_zero_scale(const TestCase *variant, const CaseStep *step) {
    return has_scale_of_sign(variant, step, 0);
}

static bool has_negative_scale(const TestCase *variant, const CaseStep *step) {
    return has_scale_of_sign(variant, step, -1);
}

static bool reads_float16(const TestCase *variant, const CaseStep *step) {
    return operand(variant, step, 0) && operand(variant, step, 0)->dtype == DTYPE_FLOAT16;
}

static bool reads_double(const TestCase *variant, const CaseStep *step) {
    return operand(variant, step, 0) && operand(variant, step, 0)->dtype == DTYPE_DOUBLE;
}

static bool reads_unbounded_integers(const TestCase *variant, const CaseStep *step) {
    const CaseItem *x = operand(variant, step, 0);
    return x && dtype_is_integer(x->dtype) && !(item_is_fed(x) && x->bounded);
}

static bool may_divide_by_zero(const TestCase *variant, const CaseStep *step) {
    const CaseItem *divisor = operand(variant, step, 1);
    return divisor && dtype_is_integer(divisor->dtype) &&
           (divisor->role != ROLE_CONSTANT || has_zero_scale(variant, step));
}

/* Only one exponent for a row of bases is squared by multiplying, which rounds correctly. */
static bool squares_with_pow(const TestCase *variant, const CaseStep *step) {
    const CaseItem *base = operand(variant, step, 0);
    const Tensor *exponent = operand(variant, step, 1) ? operand(variant, step, 1)->contents : NULL;
    return base && exponent && exponent->count > 0 && tensor_float(exponent, 0) == 2 &&
           (exponent->count > 1 || base->shape.rank == 0 ||
            base->shape.dims[base->shape.rank - 1] == 1);
}

static bool may_reduce_no_axes(const TestCase *variant, const CaseStep *step) {
    const CaseShape *axes = operand_shape(variant, step, 1);
    return step_int_attr(step, "noop_with_empty_axes", 0) && (!axes || shape_size(axes) == 0);
}

static bool has_variable_bound(const TestCase *variant, const CaseStep *step) {
    for (int i = 1; i <= 2; i++)
        if (operand(variant, step, i) && operand(variant, step, i)->role != ROLE_CONSTANT)
            return true;
    return false;
}

static bool stashes_in_half(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    return step_int_attr(step, "stash_type", DTYPE_FLOAT) == DTYPE_FLOAT16;
}

static bool reads_empty_weights(const TestCase *variant, const CaseStep *step) {
    for (int i = 0; i < step->input_count; i++) {
        const CaseItem *item = operand(variant, step, i);
        if (item && item->role == ROLE_CONSTANT && dtype_is_float(item->dtype) &&
            shape_size(&item->shape) == 0 && step->signature->op != OP_Resize)
            return true;
    }
    return false;
}

static bool has_weight_for_rows(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    for (int i = 1; x && i <= 2; i++) {
        const CaseShape *weight = operand_shape(variant, step, i);
        if (weight &&
            weight->rank > x->rank - axis_from_front(step_int_attr(step, "axis", -1), x->rank))
            return true;
    }
    return false;
}

static bool gives_statistics(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    return step->output_count > 1;
}

static bool gives_statistics_of_nothing(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    return gives_statistics(variant, step) && x && shape_size(x) == 0;
}

static bool trains_without_variance(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    const Attr *epsilon = step_find_attr(step, "epsilon");
    return step_int_attr(step, "training_mode", 0) && x &&
           (shape_size(x) == (x->rank > 1 ? x->dims[1] : 1) || (epsilon && epsilon->f < 1e-6));
}

static bool omits_float16_bound(const TestCase *variant, const CaseStep *step) {
    return reads_float16(variant, step) &&
           (!operand(variant, step, 1) || !operand(variant, step, 2));
}

static bool has_short_float16_weight(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    for (int i = 1; x && x->rank > 0 && i <= 2; i++) {
        const CaseShape *weight = operand_shape(variant, step, i);
        if (weight && shape_size(weight) < x->dims[x->rank - 1])
            return reads_float16(variant, step);
    }
    return false;
}

static bool has_mask(const TestCase *variant, const CaseStep *step) {
    return operand(variant, step, 3) != NULL;
}

static bool counts_split_heads_in_double(const TestCase *variant, const CaseStep *step) {
    const CaseItem *q = operand(variant, step, 0);
    return q && q->dtype == DTYPE_DOUBLE && q->shape.rank == 4 &&
           (step_find_attr(step, "q_num_heads") || step_find_attr(step, "kv_num_heads"));
}

static bool gives_biased_scores(const TestCase *variant, const CaseStep *step) {
    return step_int_attr(step, "qk_matmul_output_mode", 0) == 2 && variant->opset < 25;
}

static bool has_lone_query_for_new_keys(const TestCase *variant, const CaseStep *step) {
    const CaseShape *q = operand_shape(variant, step, 0);
    const CaseShape *k = operand_shape(variant, step, 1);
    return step_int_attr(step, "is_causal", 0) && operand(variant, step, 4) && q && k &&
           q->rank >= 3 && k->rank >= 3 && q->dims[q->rank - 2] == 1 && k->dims[k->rank - 2] > 1;
}

static bool has_sequence_lengths(const TestCase *variant, const CaseStep *step) {
    return operand(variant, step, 4) != NULL;
}

static bool reads_nothing(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = operand_shape(variant, step, 0);
    return x && shape_size(x) == 0;
}

static bool has_misshapen_matrices(const TestCase *variant, const CaseStep *step) {
    const CaseShape *theta = operand_shape(variant, step, 0);
    Integers size;
    if (!theta || theta->rank != 3 || theta->dims[2] != theta->dims[1] + 1)
        return theta != NULL;
    /* A size that is fed seldom has the batch of the matrices. */
    return !step_read_integers(variant, step, "size", &size) || size.count != theta->dims[1] + 2 ||
           size.items[0] != theta->dims[0];
}

/* Whether two operands are present, and differ in one of their first `count` axes. */
static bool leading_axes_differ(const CaseShape *a, const CaseShape *b, int64_t count) {
    for (int i = 0; a && b && i < count; i++)
        if (i >= a->rank || i >= b->rank || a->dims[i] != b->dims[i])
            return true;
    return false;
}

static bool has_misshapen_keys(const TestCase *variant, const CaseStep *step) {
    const CaseShape *q = operand_shape(variant, step, 0);
    const CaseShape *k = operand_shape(variant, step, 1);
    if (q && k && q->rank == 4 && k->rank == 4 && q->dims[3] != k->dims[3])
        return true;
    return k && leading_axes_differ(k, operand_shape(variant, step, 2), k->rank - 1);
}

static bool gathers_from_other_batch(const TestCase *variant, const CaseStep *step) {
    return leading_axes_differ(operand_shape(variant, step, 0), operand_shape(variant, step, 1),
                               step_int_attr(step, "batch_dims", 0));
}

/* Every operand of an attention but its mask starts with the batch. */
static bool mixes_batches(const TestCase *variant, const CaseStep *step) {
    for (int i = 1; i < step->input_count; i++)
        if ((step->signature->op != OP_Attention || i != 3) &&
            leading_axes_differ(operand_shape(variant, step, 0), operand_shape(variant, step, i),
                                1))
            return true;
    return false;
}

static bool multiplies_unsigned_by_signed(const TestCase *variant, const CaseStep *step) {
    const CaseItem *a = operand(variant, step, 0);
    const CaseItem *b = operand(variant, step, step->signature->op == OP_MatMulInteger ? 1 : 3);
    return a && b && a->dtype == DTYPE_UINT8 && b->dtype == DTYPE_INT8;
}

static bool has_large_window(const TestCase *variant, const CaseStep *step) {
    const Tensor *window = operand(variant, step, 2) ? operand(variant, step, 2)->contents : NULL;
    for (size_t i = 0; window && i < window->count; i++)
        if (fabs(tensor_float(window, i)) > 10)
            return true;
    return false;
}

static bool counts_uneven_padding(const TestCase *variant, const CaseStep *step) {
    Integers pads;
    if (!step_int_attr(step, "count_include_pad", 0))
        return false;
    if (!step_read_integers(variant, step, "pads", &pads))
        return step_find_attr(step, "auto_pad") != NULL;
    for (int i = 1; i < pads.count; i++)
        if (pads.items[i] != pads.items[0])
            return true;
    return false;
}

static bool keeps_order_before_product(const TestCase *variant, const CaseStep *step) {
    Integers perm;
    bool keeps =
        step_read_integers(variant, step, "perm", &perm) && perm.count == 2 && perm.items[0] == 0;
    for (size_t i = 0; keeps && i < variant->steps.count; i++)
        if (is_product(&variant->steps.items[i]))
            return true;
    return false;
}

static bool may_pass_table(const TestCase *variant, const CaseStep *step) {
    const CaseShape *table = operand_shape(variant, step, 1);
    if (!table || table->rank == 0 || !operand_shape(variant, step, 3))
        return false;
    const CaseItem *positions = operand(variant, step, 3);
    for (size_t i = 0; positions->contents && i < positions->contents->count; i++) {
        double position = tensor_float(positions->contents, i);
        if (position < 0 || position >= (double)table->dims[0])
            return true;
    }
    return !positions->contents &&
           !(positions->bounded && positions->low >= 0 && positions->high < (double)table->dims[0]);
}

typedef struct KnownFault {
    RunKind runs;
    double fixed_in; /* The first release without it. */
    OpId op;         /* Or ANY_OP. */
    bool (*applies)(const TestCase *variant, const CaseStep *step); /* NULL for every such node. */
} KnownFault;

#define ANY_OP OP_NONE
#define NEVER INFINITY

static const KnownFault faults[] = {
    /* ONNX forbids these, and the runtime reads or returns whatever is in memory. */
    {RUNS_ALL, NEVER, ANY_OP, names_axis_of_scalar},
    {RUNS_ALL, NEVER, ANY_OP, multiplies_unequal_vectors},
    {RUNS_ALL, NEVER, OP_Conv, has_misshapen_bias},
    {RUNS_ALL, NEVER, OP_ConvTranspose, has_misshapen_bias},
    {RUNS_ALL, NEVER, OP_ConvTranspose, pads_output_too_far},
    {RUNS_ALL, NEVER, OP_LSTM, has_misshapen_gates},
    {RUNS_ALL, NEVER, OP_ArgMax, searches_empty_axis},
    {RUNS_ALL, NEVER, OP_ArgMin, searches_empty_axis},
    {RUNS_ALL, NEVER, OP_LayerNormalization, gives_statistics_of_nothing},
    {RUNS_ALL, NEVER, OP_Concat, leaves_a_gap},
    {RUNS_ALL, NEVER, OP_Pad, reflects_too_far},
    {RUNS_ALL, NEVER, OP_Range, reads_more_than_scalars},
    {RUNS_ALL, NEVER, OP_AffineGrid, has_misshapen_matrices},
    {RUNS_ALL, NEVER, OP_GatherND, gathers_from_other_batch},
    {RUNS_ALL, NEVER, OP_Attention, mixes_batches},
    {RUNS_ALL, NEVER, OP_Attention, has_misshapen_keys},
    {RUNS_ALL, NEVER, OP_LinearAttention, mixes_batches},
    {RUNS_ALL, NEVER, OP_QuantizeLinear, has_zero_scale},
    {RUNS_ALL, 1.25, OP_RotaryEmbedding, may_pass_table},

    {RUNS_ALL, 1.20, ANY_OP, multiplies_nothing}, /* It is left unwritten. */
    {RUNS_ALL, 1.20, OP_Min, reads_float16},      /* It drops a NaN, and may overrun the heap. */
    {RUNS_ALL, 1.20, OP_Max, reads_float16},
    {RUNS_ALL, 1.20, OP_Clip, omits_float16_bound}, /* It takes the bound to be 0. */
    {RUNS_ALL, 1.24, OP_LayerNormalization, has_short_float16_weight}, /* It reads past it. */
    {RUNS_ALL, 1.24, OP_LayerNormalization, has_weight_for_rows},      /* It takes it to be flat. */
    {RUNS_ALL, 1.24, OP_Pad, crops_all_and_pads},                      /* It is left unwritten. */
    {RUNS_ALL, 1.25, OP_AveragePool, counts_uneven_padding},  /* It divides by another count. */
    {RUNS_ALL, 1.27, OP_Resize, lists_negative_axis},         /* It ignores the axis. */
    {RUNS_ALL, 1.28, OP_Attention, has_mask},                 /* A row with no key is not zeroes. */
    {RUNS_ALL, 1.30, OP_QuantizeLinear, reads_float16},       /* It truncates. */
    {RUNS_ALL, 1.30, ANY_OP, passes_empty_through},           /* It is reduced. */
    {RUNS_ALL, 1.32, OP_Gemm, scales_lone_addend},            /* It ignores beta. */
    {RUNS_ALL, 1.32, ANY_OP, reduces_empty_by_negative_axis}, /* It ignores the axis. */

    /* On x86 without VNNI, the sum of two products saturates at 16 bits. */
    {RUNS_ALL, NEVER, OP_MatMulInteger, multiplies_unsigned_by_signed},
    {RUNS_ALL, NEVER, OP_QLinearMatMul, multiplies_unsigned_by_signed},
    {RUNS_ALL, NEVER, OP_QLinearConv, multiplies_unsigned_by_signed},

    /* It rounds the number of windows towards zero, and so gives one where there is none. */
    {RUNS_ALL, NEVER, OP_AveragePool, has_oversized_window},
    {RUNS_ALL, NEVER, OP_LpPool, has_oversized_window},
    {RUNS_ALL, NEVER, OP_MaxPool, has_oversized_window},

    /* It plans memory for another length than it computes. */
    {RUNS_ALL, NEVER, OP_ConvTranspose, pads_output_beside_same},

    {RUNS_ALL, 1.24, OP_AveragePool, counts_overhang}, /* It counts what lies past the padding. */
    {RUNS_ALL, 1.32, OP_Pad, wraps_too_far},           /* It is left unwritten. */
    {RUNS_ALL, 1.32, OP_OneHot, reads_floats},         /* A fraction gets no class. */

    /* It is left unwritten. */
    {RUNS_ALL, NEVER, OP_MatMulInteger, multiplies_nothing},
    /* It sees the later ones too. */
    {RUNS_ALL, NEVER, OP_Attention, has_lone_query_for_new_keys},
    /* The last state of an empty sequence is left unwritten. */
    {RUNS_ALL, 1.26, OP_RNN, has_sequence_lengths},
    {RUNS_ALL, 1.32, OP_RNN, reads_nothing},
    {RUNS_ALL, 1.32, OP_GRU, reads_nothing},
    {RUNS_ALL, 1.32, OP_LSTM, reads_nothing},
    /* It rounds the scores to float16. */
    {RUNS_ALL, 1.28, OP_Attention, reads_float16},
    /* A factor beside a MatMul is rounded to float. */
    {RUNS_OPTIMIZED, NEVER, OP_Attention, reads_double},
    /* A hidden score is the lowest number, and not -inf. */
    {RUNS_ALL, NEVER, OP_Attention, gives_biased_scores},
    /* It runs ONNX's function, which takes those attributes to mean operands of three axes. */
    {RUNS_ALL, NEVER, OP_Attention, counts_split_heads_in_double},
    /* A bin that should be 0 is off by a millionth of the largest windowed sample. */
    {RUNS_ALL, NEVER, OP_STFT, has_large_window},

    /* It skips the step that is no reduction. */
    {RUNS_ALL, 1.24, OP_ReduceL1, may_reduce_no_axes},
    {RUNS_ALL, 1.24, OP_ReduceL2, may_reduce_no_axes},
    {RUNS_ALL, 1.24, OP_ReduceLogSum, may_reduce_no_axes},
    {RUNS_ALL, 1.24, OP_ReduceSumSquare, may_reduce_no_axes},

    /* An integer that overflows is undefined. These go through doubles, and Mul wraps. */
    {RUNS_ALL, NEVER, OP_Pow, reads_unbounded_integers},
    {RUNS_ALL, NEVER, OP_ReduceL2, reads_unbounded_integers},
    {RUNS_ALL, NEVER, OP_ReduceSumSquare, reads_unbounded_integers},

    {RUNS_ALL, 1.26, OP_Mod, may_divide_by_zero}, /* It gives a number, where Div crashes. */
    {RUNS_ALL, NEVER, OP_Pow, squares_with_pow},  /* The last bit may be wrong. */
    {RUNS_ALL, NEVER, OP_Gelu, reads_double},     /* It has the precision of a float. */
    {RUNS_ALL, NEVER, OP_Shrink, reads_double},
    {RUNS_ALL, NEVER, OP_BatchNormalization, trains_without_variance}, /* It loses the bias. */
    {RUNS_ALL, NEVER, OP_GroupNormalization, stashes_in_half}, /* It has that of a float16. */

    {RUNS_NOT_FINITE, NEVER, OP_Clip, has_variable_bound}, /* It ignores a bound of NaN. */
    {RUNS_NOT_FINITE, NEVER, OP_Attention, has_mask},      /* A NaN in it hides the key. */
    {RUNS_NOT_FINITE, NEVER, OP_Sign, reads_float16},      /* A NaN gives 0. */
    {RUNS_NOT_FINITE, NEVER, OP_LogSoftmax, reads_double}, /* A NaN gives a number. */
    {RUNS_NOT_FINITE, NEVER, OP_LayerNormalization, gives_statistics}, /* A mean of inf is NaN. */
    {RUNS_NOT_FINITE, NEVER, OP_ReduceLogSumExp, NULL}, /* It loses or makes a NaN. */

    {RUNS_NOT_FINITE, 1.21, OP_Sqrt, NULL},  /* The root of an infinity is NaN. */
    {RUNS_NOT_FINITE, 1.27, OP_Erf, NULL},   /* A NaN gives 1 or -1. */
    {RUNS_NOT_FINITE, 1.27, OP_PRelu, NULL}, /* An infinity gives NaN, in some layouts. */

    /* Any other form of these has a Sqrt, with the fault above. */
    {RUNS_NOT_FINITE, 1.21, OP_LpPool, NULL},
    {RUNS_NOT_FINITE, 1.21, OP_GlobalLpPool, NULL},

    /* Some of their kernels give the lowest float for minus infinity, and some drop a NaN. */
    {RUNS_NOT_FINITE, NEVER, OP_MaxPool, NULL},
    {RUNS_NOT_FINITE, NEVER, OP_GlobalMaxPool, NULL},

    {RUNS_OPTIMIZED, NEVER, OP_QuantizeLinear, has_negative_scale}, /* It is taken as positive. */
    {RUNS_OPTIMIZED, 1.27, ANY_OP, reads_empty_weights}, /* Arithmetic with them is dropped. */
    {RUNS_OPTIMIZED, 1.30, OP_Transpose, keeps_order_before_product}, /* It is taken to swap. */
};

/* A model is built with one size for each symbol. */
static bool gives_symbol_two_sizes(const TestCase *variant, const CaseShape *shape) {
    FOR_EACH_ITEM (item, variant)
        for (int a = 0; item_is_fed(item) && a < item->shape.rank; a++)
            for (int b = 0; b < shape->rank; b++)
                if (shape->declared[b] > 0 && shape->declared[b] == item->shape.declared[a] &&
                    shape->dims[b] != item->shape.dims[a])
                    return true;
    return false;
}

bool test_case_is_unreliable(const TestCase *variant, RunKind runs, double release) {
    for (size_t i = 0; runs == RUNS_ALL && i < variant->items.count; i++)
        if (item_is_fed(&variant->items.items[i]) &&
            gives_symbol_two_sizes(variant, &variant->items.items[i].shape))
            return true;
    FOR_EACH_STEP (step, variant)
        for (const KnownFault *fault = faults; fault < faults + COUNT_OF(faults); fault++)
            if (fault->runs == runs && release < fault->fixed_in &&
                (fault->op == ANY_OP || fault->op == step->signature->op) &&
                (!fault->applies || fault->applies(variant, step)))
                return true;
    return false;
}

bool lowering_is_unreliable(const Graph *result, RunKind runs, double release) {
    FOR_EACH_NODE (node, result) {
        bool compares_float16 = (node->op == OP_Max || node->op == OP_Min) && node->outputs[0] &&
                                node->outputs[0]->type.dtype == DTYPE_FLOAT16;
        if ((runs == RUNS_ALL && release < 1.20 && compares_float16) ||
            (runs == RUNS_NOT_FINITE && release < 1.21 && node->op == OP_Sqrt))
            return true;
    }
    return false;
}
