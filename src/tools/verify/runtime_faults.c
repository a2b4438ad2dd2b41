/* The nodes that some releases of ONNX Runtime get wrong. */
#include "tools/verify/unreliable.h"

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

static bool wraps_too_far(const TestCase *variant, const CaseStep *step) {
    const Attr *mode = step_find_attr(step, "mode");
    return mode && bytes_is(mode->s, "wrap") && step_pads_beyond(variant, step, false);
}

/* A pool along one spatial axis. */
typedef struct PooledAxis {
    double slack;      /* How far the window can move within the padded input. */
    double last_start; /* The last position at which it still starts inside the input. */
} PooledAxis;

/* False past the last axis, and for a pool that chooses its own padding. */
static bool read_pooled_axis(const TestCase *variant, const CaseStep *step, int axis,
                             PooledAxis *pooled) {
    const CaseItem *x = step_operand(variant, step, 0);
    const Attr *style = step_find_attr(step, "auto_pad");
    Integers kernel;
    Integers pads;
    if (!x || !step_read_integers(variant, step, "kernel_shape", &kernel) || axis >= kernel.count ||
        axis + 2 >= x->shape.rank || (style && bytes_find(style->s, bytes_of("SAME"))))
        return false;
    bool is_padded =
        step_read_integers(variant, step, "pads", &pads) && pads.count == 2 * kernel.count;
    double gaps =
        ((double)kernel.items[axis] - 1) * (double)step_spacing(variant, step, "dilations", axis);
    pooled->last_start =
        (double)x->shape.dims[axis + 2] - 1 + (is_padded ? (double)pads.items[axis] : 0);
    pooled->slack =
        pooled->last_start + (is_padded ? (double)pads.items[axis + kernel.count] : 0) - gaps;
    return true;
}

static bool has_oversized_window(const TestCase *variant, const CaseStep *step) {
    PooledAxis pooled;
    for (int i = 0; read_pooled_axis(variant, step, i, &pooled); i++)
        if (pooled.slack < 0)
            return !step_int_attr(step, "ceil_mode", 0);
    return false;
}

/* Before opset 22, ONNX counts a last window that starts beyond the input. */
static bool drops_counted_window(const TestCase *variant, const CaseStep *step) {
    PooledAxis pooled;
    for (int i = 0; variant->opset < 22 && read_pooled_axis(variant, step, i, &pooled); i++) {
        double stride = (double)step_spacing(variant, step, "strides", i);
        if (ceil(pooled.slack / stride) * stride > pooled.last_start)
            return step_int_attr(step, "ceil_mode", 0);
    }
    return false;
}

static bool counts_overhang(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    return step_int_attr(step, "count_include_pad", 0) && step_int_attr(step, "ceil_mode", 0);
}

static bool reads_floats(const TestCase *variant, const CaseStep *step) {
    return step_operand(variant, step, 0) && dtype_is_float(step_operand(variant, step, 0)->dtype);
}

static bool crops_all_and_pads(const TestCase *variant, const CaseStep *step) {
    return step_pads_beyond(variant, step, true);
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
    const CaseShape *x = step_operand_shape(variant, step, 0);
    if (!x || shape_size(x) > 0)
        return false;
    if (step->signature->op == OP_ArgMax || step->signature->op == OP_ArgMin)
        return step_int_attr(step, "axis", 0) < 0;
    bool is_computed = step_operand(variant, step, 1) && !step_operand(variant, step, 1)->contents;
    return step_is_reduction(step) && (is_computed || lists_negative_axis(variant, step));
}

static bool passes_empty_through(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    return step_int_attr(step, "noop_with_empty_axes", 0) && x && shape_size(x) == 0;
}

static bool multiplies_nothing(const TestCase *variant, const CaseStep *step) {
    const CaseShape *a = step_operand_shape(variant, step, 0);
    const CaseShape *b = step_operand_shape(variant, step, 1);
    return step_is_product(step) && a && b && shape_size(a) == 0 && shape_size(b) == 0;
}

static bool scales_lone_addend(const TestCase *variant, const CaseStep *step) {
    const Attr *beta = step_find_attr(step, "beta");
    return beta && beta->f != 1 && multiplies_nothing(variant, step);
}

static bool has_negative_scale(const TestCase *variant, const CaseStep *step) {
    return step_has_scale_of_sign(variant, step, -1);
}

static bool reads_float16(const TestCase *variant, const CaseStep *step) {
    return step_operand(variant, step, 0) && step_operand(variant, step, 0)->dtype == DTYPE_FLOAT16;
}

static bool reads_double(const TestCase *variant, const CaseStep *step) {
    return step_operand(variant, step, 0) && step_operand(variant, step, 0)->dtype == DTYPE_DOUBLE;
}

static bool may_divide_by_zero(const TestCase *variant, const CaseStep *step) {
    const CaseItem *divisor = step_operand(variant, step, 1);
    return divisor && dtype_is_integer(divisor->dtype) &&
           (divisor->role != ROLE_CONSTANT || step_has_scale_of_sign(variant, step, 0));
}

static bool may_reduce_no_axes(const TestCase *variant, const CaseStep *step) {
    const CaseShape *axes = step_operand_shape(variant, step, 1);
    return step_int_attr(step, "noop_with_empty_axes", 0) && (!axes || shape_size(axes) == 0);
}

static bool has_variable_bound(const TestCase *variant, const CaseStep *step) {
    for (int i = 1; i <= 2; i++)
        if (step_operand(variant, step, i) && step_operand(variant, step, i)->role != ROLE_CONSTANT)
            return true;
    return false;
}

static bool stashes_in_half(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    return step_int_attr(step, "stash_type", DTYPE_FLOAT) == DTYPE_FLOAT16;
}

static bool reads_empty_weights(const TestCase *variant, const CaseStep *step) {
    for (int i = 0; i < step->input_count; i++) {
        const CaseItem *item = step_operand(variant, step, i);
        if (item && item->role == ROLE_CONSTANT && dtype_is_float(item->dtype) &&
            shape_size(&item->shape) == 0 && step->signature->op != OP_Resize)
            return true;
    }
    return false;
}

static bool fuses_empty_weights(const TestCase *variant, const CaseStep *step) {
    return !op_is_standard(step->signature->op) && reads_empty_weights(variant, step);
}

static bool has_weight_for_rows(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    for (int i = 1; x && i <= 2; i++) {
        const CaseShape *weight = step_operand_shape(variant, step, i);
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

static bool trains_without_variance(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    const Attr *epsilon = step_find_attr(step, "epsilon");
    return step_int_attr(step, "training_mode", 0) && x &&
           (shape_size(x) == (x->rank > 1 ? x->dims[1] : 1) || (epsilon && epsilon->f < 1e-6));
}

static bool omits_float16_bound(const TestCase *variant, const CaseStep *step) {
    return reads_float16(variant, step) &&
           (!step_operand(variant, step, 1) || !step_operand(variant, step, 2));
}

static bool has_short_float16_weight(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    for (int i = 1; x && x->rank > 0 && i <= 2; i++) {
        const CaseShape *weight = step_operand_shape(variant, step, i);
        if (weight && shape_size(weight) < x->dims[x->rank - 1])
            return reads_float16(variant, step);
    }
    return false;
}

static bool has_mask(const TestCase *variant, const CaseStep *step) {
    return step_operand(variant, step, 3) != NULL;
}

static bool counts_split_heads_in_double(const TestCase *variant, const CaseStep *step) {
    const CaseItem *q = step_operand(variant, step, 0);
    return q && q->dtype == DTYPE_DOUBLE && q->shape.rank == 4 &&
           (step_find_attr(step, "q_num_heads") || step_find_attr(step, "kv_num_heads"));
}

static bool gives_biased_scores(const TestCase *variant, const CaseStep *step) {
    return step_int_attr(step, "qk_matmul_output_mode", 0) == 2 && variant->opset < 25;
}

static bool caps_causal_scores(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    return step_int_attr(step, "is_causal", 0) && step_find_attr(step, "softcap");
}

static bool has_lone_causal_query(const TestCase *variant, const CaseStep *step) {
    const CaseShape *q = step_operand_shape(variant, step, 0);
    return step_int_attr(step, "is_causal", 0) && q && q->rank >= 3 && q->dims[q->rank - 2] == 1;
}

static bool has_lone_query_for_new_keys(const TestCase *variant, const CaseStep *step) {
    const CaseShape *k = step_operand_shape(variant, step, 1);
    return has_lone_causal_query(variant, step) && step_operand(variant, step, 4) && k &&
           k->rank >= 3 && k->dims[k->rank - 2] > 1;
}

static bool has_sequence_lengths(const TestCase *variant, const CaseStep *step) {
    return step_operand(variant, step, 4) != NULL;
}

static bool reads_nothing(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    return x && shape_size(x) == 0;
}

static bool has_no_steps_or_lengths(const TestCase *variant, const CaseStep *step) {
    return reads_nothing(variant, step) && !has_sequence_lengths(variant, step);
}

static bool asks_for_half_softmax(const TestCase *variant, const CaseStep *step) {
    (void)variant;
    int64_t precision = step_int_attr(step, "softmax_precision", DTYPE_FLOAT);
    return precision == DTYPE_FLOAT16 || precision == DTYPE_BFLOAT16;
}

static bool multiplies_unsigned_by_signed(const TestCase *variant, const CaseStep *step) {
    const CaseItem *a = step_operand(variant, step, 0);
    const CaseItem *b =
        step_operand(variant, step, step->signature->op == OP_MatMulInteger ? 1 : 3);
    return a && b && a->dtype == DTYPE_UINT8 && b->dtype == DTYPE_INT8;
}

static bool has_large_window(const TestCase *variant, const CaseStep *step) {
    const Tensor *window =
        step_operand(variant, step, 2) ? step_operand(variant, step, 2)->contents : NULL;
    for (size_t i = 0; window && i < window->count; i++)
        if (fabs(tensor_float(window, i)) > 10)
            return true;
    return false;
}

static bool counts_uneven_padding(const TestCase *variant, const CaseStep *step) {
    Integers pads;
    if (!step_int_attr(step, "count_include_pad", 0))
        return false;
    const Attr *style = step_find_attr(step, "auto_pad");
    bool pads_itself = style && bytes_find(style->s, bytes_of("SAME"));
    if (pads_itself || !step_read_integers(variant, step, "pads", &pads))
        return pads_itself;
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
        if (step_is_product(&variant->steps.items[i]))
            return true;
    return false;
}

static bool may_stretch_both_operands(const TestCase *variant, const CaseStep *step) {
    int stretched = 0;
    for (int i = 0; i < step->input_count; i++) {
        const CaseShape *shape = step_operand_shape(variant, step, i);
        bool has_one = false;
        for (int axis = 0; shape && axis < shape->rank; axis++)
            has_one |= shape->dims[axis] == 1;
        stretched += has_one;
    }
    return stretched > 1 && reads_float16(variant, step);
}

static bool may_overflow_softplus(const TestCase *variant, const CaseStep *step) {
    const Attr *names = step_find_attr(step, "activations");
    bool has_softplus = false;
    for (size_t i = 0; names && i < names->count; i++)
        has_softplus |= bytes_is(names->strings[i], "Softplus");
    for (int i = 0; has_softplus && i < step->input_count; i++) {
        const CaseItem *item = step_operand(variant, step, i);
        if (item &&
            (item->contents ? tensor_magnitudes(item->contents).greatest > 2 : !item->bounded))
            return true;
    }
    return false;
}

/* A test bounds the input to keep it centred, but a few elements may lie close together anywhere.
 */
static bool normalizes_few_bounded(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    bool is_bounded = false;
    FOR_EACH_ITEM (item, variant)
        is_bounded |= item->bounded;
    return is_bounded && x && x->rank > 2 && shape_size(x) < 6 * x->dims[0] * x->dims[1];
}

static bool interpolates_nothing(const TestCase *variant, const CaseStep *step) {
    const Attr *mode = step_find_attr(step, "mode");
    return mode && !bytes_is(mode->s, "nearest") && reads_nothing(variant, step);
}

static const KnownFault faults[] = {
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
    {RUNS_ALL, NEVER, OP_Einsum, may_stretch_both_operands},
    {RUNS_ALL, NEVER, OP_AveragePool, drops_counted_window},
    {RUNS_ALL, NEVER, OP_LpPool, drops_counted_window},
    {RUNS_ALL, NEVER, OP_MaxPool, drops_counted_window},

    {RUNS_ALL, 1.24, OP_AveragePool, counts_overhang}, /* It counts what lies past the padding. */
    {RUNS_ALL, 1.32, OP_Pad, wraps_too_far},           /* It is left unwritten. */
    {RUNS_ALL, 1.32, OP_OneHot, reads_floats},         /* A fraction gets no class. */

    /* It is left unwritten. */
    {RUNS_ALL, NEVER, OP_MatMulInteger, multiplies_nothing},
    {RUNS_ALL, NEVER, OP_QLinearMatMul, reads_nothing},
    /* It sees the later ones too. */
    {RUNS_ALL, NEVER, OP_Attention, has_lone_query_for_new_keys},
    {RUNS_ALL, 1.32, OP_Attention, has_lone_causal_query},
    {RUNS_ALL, 1.32, OP_Attention, caps_causal_scores},
    /* The last state of an empty sequence is left unwritten. */
    {RUNS_ALL, 1.26, OP_RNN, has_sequence_lengths},
    {RUNS_ALL, 1.32, OP_RNN, reads_nothing},
    {RUNS_ALL, 1.32, OP_GRU, reads_nothing},
    {RUNS_ALL, 1.32, OP_LSTM, reads_nothing},
    {RUNS_ALL, NEVER, OP_LSTM, has_no_steps_or_lengths},
    /* It rounds the scores to float16. */
    {RUNS_ALL, 1.28, OP_Attention, reads_float16},
    /* It keeps the precision of the operands. */
    {RUNS_ALL, NEVER, OP_Attention, asks_for_half_softmax},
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

    /* It skips the check that it can interpolate along those axes. */
    {RUNS_ALL, NEVER, OP_Resize, interpolates_nothing},
    /* Its own operators may divide by an empty weight's width. */
    {RUNS_ALL, 1.32, ANY_OP, fuses_empty_weights},
    /* Its Softplus overflows. */
    {RUNS_ALL, NEVER, ANY_OP, may_overflow_softplus},
    /* GroupNormalization, which this becomes, loses a variance that is small beside the mean. */
    {RUNS_ALL, NEVER, OP_InstanceNormalization, normalizes_few_bounded},

    {RUNS_ALL, 1.26, OP_Mod, may_divide_by_zero}, /* It gives a number, where Div crashes. */
    {RUNS_ALL, NEVER, OP_Shrink, reads_double},   /* It has the precision of a float. */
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

const FaultTable runtime_faults = {faults, COUNT_OF(faults)};
