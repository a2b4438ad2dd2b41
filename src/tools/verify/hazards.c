/* Noting, node by node, what makes a run of the original a poor standard. */
#include "tools/verify/interpreter.h"

#include "ops/eval/eval.h"
#include "ops/schema/schema.h"

#include <math.h>

/* The numbers in a node's operands, or in its results. */
typedef struct MagnitudeRange {
    bool has_nan;
    bool has_infinity;
} MagnitudeRange;

static bool cast_is_undefined(DType to, double number) {
    if (!dtype_is_integer(to))
        return !dtype_is_working(to) && dtype_is_float(to) && fabs(number) > dtype_highest(to);
    int64_t low;
    int64_t high;
    dtype_integer_range(to, &low, &high);
    return !(number > (double)low - 1 && number < (double)high + 1);
}

/* A float's square must fit. That is too much to ask of a float16, which only needs room for an
 * ordinary factor, unless the runtime computes the node and may have products inside it. Kernels
 * may sum integers as doubles, or saturate. */
static double highest_safe(DType dtype, double inner_gain) {
    if (!dtype_is_float(dtype))
        return (dtype_bits(dtype) > 32 ? 0x1p52 : 0x1p30) / fmax(inner_gain, 1);
    if (dtype == DTYPE_FLOAT16)
        return inner_gain > 0 ? 0x1p7 / sqrt(inner_gain) : 0x1p12;
    return dtype == DTYPE_DOUBLE ? 0x1p500 : 0x1p60;
}

static double lowest_safe(DType dtype) {
    return dtype == DTYPE_FLOAT16 ? 0x1p-14 : dtype == DTYPE_DOUBLE ? 0x1p-1000 : 0x1p-104;
}

/* At the lower end, it loses more than the last bits. */
static bool cast_leaves_range(DType from, DType to, double number) {
    double magnitude = fabs(number);
    if (!dtype_is_working(to) || !isfinite(number) || number == 0)
        return false;
    return magnitude > dtype_highest(to) ||
           (lowest_safe(to) > lowest_safe(from) && magnitude < lowest_safe(to));
}

static void note_magnitudes(Hazards *hazards, const Held *held, double inner_gain,
                            MagnitudeRange *extremes) {
    bool is_float = dtype_is_working(held->dtype);
    double highest = is_float ? dtype_highest(held->dtype) : INFINITY;
    double high = highest_safe(held->dtype, inner_gain);
    double low = lowest_safe(held->dtype);
    for (size_t i = 0; i < held->tensor->count; i++) {
        double magnitude = fabs(tensor_float(held->tensor, i));
        extremes->has_nan |= isnan(magnitude) != 0;
        extremes->has_infinity |= isinf(magnitude) != 0;
        if (!isfinite(magnitude) || magnitude == 0)
            continue;
        hazards->peak = is_float && magnitude > hazards->peak ? magnitude : hazards->peak;
        hazards->near_limit |= magnitude > high || magnitude < low;
        hazards->overflows |= magnitude > highest;
    }
}

static MagnitudeRange note_list(Hazards *hazards, const Held *list, size_t count,
                                double inner_gain) {
    MagnitudeRange extremes = {false, false};
    for (const Held *held = list; held < list + count; held++)
        if (dtype_is_working(held->dtype) || dtype_is_integer(held->dtype))
            note_magnitudes(hazards, held, inner_gain, &extremes);
    return extremes;
}

static void note_exact_node(Hazards *hazards, const Node *node, const Held *operand,
                            const Held *result) {
    bool casts = node->op == OP_Cast || node->op == OP_CastLike;
    bool ranks = op_has(node->op, TRAIT_RANKS); /* ONNX does not say where a NaN ranks. */
    if (casts)
        note_list(hazards, operand, 1, 0);
    for (size_t i = 0; (casts || ranks) && i < operand->tensor->count; i++) {
        double number = tensor_float(operand->tensor, i);
        hazards->overflows |= casts && cast_leaves_range(operand->dtype, result->dtype, number);
        hazards->undefined |= ranks ? isnan(number) : cast_is_undefined(result->dtype, number);
    }
}

/* What a sum of products inside a kernel may have beside their square: terms, and a factor. */
static double gain_inside(const Node *node, const Held *operands) {
    double factor = 1;
    for (size_t i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == ATTR_FLOAT)
            factor = fmax(factor, fabs((double)node->attrs[i].f));
    return factor * (double)longest_axis(node, operands);
}

/* As in Gemm, the product before `alpha` is part of the definition, and may not fit. */
static bool scales_half_product(const Node *node, const Held *results) {
    const Attr *alpha = op_is_elementwise(node->op) ? NULL : node_attr(node, "alpha");
    return alpha && alpha->f != 0 && results[0].dtype == DTYPE_FLOAT16 &&
           op_has(node->op, TRAIT_SUMS) && fabs(log2(fabs((double)alpha->f))) > 3;
}

void hazards_note(Hazards *hazards, const Node *node, const Held *operands, const Held *results,
                  bool in_runtime) {
    if (op_has(node->op, TRAIT_EXACT)) {
        if (node->input_count > 0 && dtype_is_working(operands[0].dtype))
            note_exact_node(hazards, node, operands, results);
        return;
    }
    bool is_opaque = in_runtime && !op_is_elementwise(node->op);
    double inner_gain = is_opaque ? gain_inside(node, operands) : 0;
    MagnitudeRange given = note_list(hazards, operands, node->input_count, inner_gain);
    MagnitudeRange made = note_list(hazards, results, node->output_count, inner_gain);
    hazards->near_limit |= scales_half_product(node, results);
    hazards->meets_nan |= given.has_nan || given.has_infinity || made.has_nan;
    /* At a pole the sign of an infinity may follow that of a zero, which no rule has to keep. */
    hazards->undefined |= made.has_infinity && !given.has_infinity;
    /* The evaluator declines integers that overflow or have no whole result. Kernels differ there.
     */
    hazards->is_invalid |=
        in_runtime && eval_supports(node->op) && dtype_is_integer(results[0].dtype);
    /* The kernel has overflowed inside, or divided 0 by 0. */
    hazards->undefined |= is_opaque && made.has_nan && !given.has_nan && !given.has_infinity;
}
