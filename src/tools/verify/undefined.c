/* The nodes that inference lets pass though ONNX forbids them. The runtime reads or returns
 * whatever is in memory. */
#include "tools/verify/unreliable.h"

#include <string.h>

static bool names_axis_of_scalar(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    if (step->signature->op == OP_Unsqueeze || !x || x->rank > 0)
        return false;
    Integers axes;
    if (step_read_integers(variant, step, "axes", &axes))
        return axes.count > 0;
    const CaseShape *computed = step_operand_shape(variant, step, 1);
    return step_is_reduction(step) && computed && shape_size(computed) > 0;
}

static bool reads_more_than_scalars(const TestCase *variant, const CaseStep *step) {
    for (int i = 0; i < step->input_count; i++)
        if (step_operand_shape(variant, step, i) && step_operand_shape(variant, step, i)->rank > 0)
            return true;
    return false;
}

static bool has_misshapen_bias(const TestCase *variant, const CaseStep *step) {
    const CaseShape *w = step_operand_shape(variant, step, 1);
    const CaseShape *bias = step_operand_shape(variant, step, 2);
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
    const CaseShape *x = step_operand_shape(variant, step, 0);
    int64_t hidden = step_int_attr(step, "hidden_size", 0);
    if (!x || x->rank != 3 || hidden <= 0 || hidden > INT32_MAX)
        return false;
    const Attr *direction = step_find_attr(step, "direction");
    int64_t ways = direction && bytes_is(direction->s, "bidirectional") ? 2 : 1;
    return !has_shape(step_operand_shape(variant, step, 1), ways, 4 * hidden, x->dims[2]) ||
           !has_shape(step_operand_shape(variant, step, 2), ways, 4 * hidden, hidden);
}

static bool pads_output_too_far(const TestCase *variant, const CaseStep *step) {
    Integers extra;
    if (!step_read_integers(variant, step, "output_padding", &extra))
        return false;
    for (int i = 0; i < extra.count; i++)
        if (extra.items[i] >= step_spacing(variant, step, "strides", i) &&
            extra.items[i] >= step_spacing(variant, step, "dilations", i))
            return true;
    return false;
}

static bool searches_empty_axis(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    int64_t axis = step_int_attr(step, "axis", 0);
    return x && axis >= -x->rank && axis < x->rank && x->dims[axis_from_front(axis, x->rank)] == 0;
}

static bool reflects_too_far(const TestCase *variant, const CaseStep *step) {
    const Attr *mode = step_find_attr(step, "mode");
    return mode && bytes_is(mode->s, "reflect") && step_pads_beyond(variant, step, false);
}

/* An empty part is skipped whatever its shape. If it has a length, that much is never written. */
static bool leaves_a_gap(const TestCase *variant, const CaseStep *step) {
    const Attr *axis = step_find_attr(step, "axis");
    bool skipped = false;
    bool parts_differ = false;
    for (int i = 0; axis && i < step->input_count; i++) {
        const CaseShape *first = step_operand_shape(variant, step, 0);
        const CaseShape *part = step_operand_shape(variant, step, i);
        if (!first || !part || axis->i < -part->rank || axis->i >= part->rank)
            return false;
        int64_t along = axis_from_front(axis->i, part->rank);
        skipped |= shape_size(part) == 0 && part->dims[along] > 0;
        for (int j = 0; j < part->rank; j++)
            parts_differ |= j != along && part->dims[j] != first->dims[j];
    }
    return skipped && parts_differ;
}

static bool multiplies_unequal_vectors(const TestCase *variant, const CaseStep *step) {
    const CaseShape *a = step_operand_shape(variant, step, 0);
    const CaseShape *b = step_operand_shape(variant, step, 1);
    return step_is_product(step) && a && b && a->rank == 1 && b->rank == 1 &&
           a->dims[0] != b->dims[0];
}

static bool has_zero_scale(const TestCase *variant, const CaseStep *step) {
    return step_has_scale_of_sign(variant, step, 0);
}

static bool gives_statistics_of_nothing(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    return step->output_count > 1 && x && shape_size(x) == 0;
}

static bool has_misshapen_matrices(const TestCase *variant, const CaseStep *step) {
    const CaseShape *theta = step_operand_shape(variant, step, 0);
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
    const CaseShape *q = step_operand_shape(variant, step, 0);
    const CaseShape *k = step_operand_shape(variant, step, 1);
    if (q && k && q->rank == 4 && k->rank == 4 && q->dims[3] != k->dims[3])
        return true;
    return k && leading_axes_differ(k, step_operand_shape(variant, step, 2), k->rank - 1);
}

static bool has_slope_that_stretches(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    const CaseShape *slope = step_operand_shape(variant, step, 1);
    if (!x || !slope || slope->rank > x->rank)
        return x && slope;
    for (int i = 1; i <= slope->rank; i++)
        if (x->dims[x->rank - i] == 1 && slope->dims[slope->rank - i] != 1)
            return true;
    return false;
}

/* The scores are [batch, heads, queries, keys]. */
static bool has_mask_that_stretches(const TestCase *variant, const CaseStep *step) {
    const CaseShape *q = step_operand_shape(variant, step, 0);
    const CaseShape *mask = step_operand_shape(variant, step, 3);
    if (!mask || mask->rank > 4 || !q || q->rank < 3)
        return mask && mask->rank > 4;
    int64_t heads = q->rank == 3 ? step_int_attr(step, "q_num_heads", 1) : q->dims[1];
    const int64_t scores[] = {q->dims[0], heads, q->dims[q->rank - 2]};
    for (int axis = 0; axis < (int)COUNT_OF(scores); axis++) {
        int in_mask = axis + mask->rank - 4;
        if (in_mask >= 0 && mask->dims[in_mask] != 1 && scores[axis] == 1)
            return true;
    }
    return false;
}

static bool gathers_from_other_batch(const TestCase *variant, const CaseStep *step) {
    return leading_axes_differ(step_operand_shape(variant, step, 0),
                               step_operand_shape(variant, step, 1),
                               step_int_attr(step, "batch_dims", 0));
}

/* Every operand of an attention but its mask starts with the batch. */
static bool mixes_batches(const TestCase *variant, const CaseStep *step) {
    for (int i = 1; i < step->input_count; i++)
        if ((step->signature->op != OP_Attention || i != 3) &&
            leading_axes_differ(step_operand_shape(variant, step, 0),
                                step_operand_shape(variant, step, i), 1))
            return true;
    return false;
}

/* A declared operator of that name takes the positions ahead of the tables. */
static bool may_pass_table(const TestCase *variant, const CaseStep *step) {
    bool is_standard = step->signature->op == OP_RotaryEmbedding;
    if (strcmp(step->signature->name, op_newest(OP_RotaryEmbedding)->name) != 0)
        return false;
    const CaseShape *table = step_operand_shape(variant, step, 2);
    const CaseItem *positions = step_operand(variant, step, is_standard ? 3 : 1);
    if (!table || table->rank == 0 || !positions)
        return false;
    for (size_t i = 0; positions->contents && i < positions->contents->count; i++) {
        double position = tensor_float(positions->contents, i);
        if (position < 0 || position >= (double)table->dims[0])
            return true;
    }
    return !positions->contents &&
           !(positions->bounded && positions->low >= 0 && positions->high < (double)table->dims[0]);
}

static bool has_misshapen_list(const TestCase *variant, const CaseStep *step) {
    for (int i = 0; i < step->input_count; i++) {
        const Formal *formal = signature_input(step->signature, (size_t)i);
        const CaseShape *list = step_operand_shape(variant, step, i);
        if (formal && list && list->rank != 1 &&
            name_in(formal->name, " shape axes starts ends steps pads repeats sizes scales "))
            return op_is_standard(step->signature->op);
    }
    return false;
}

static bool has_mask_of_other_floats(const TestCase *variant, const CaseStep *step) {
    const CaseItem *mask = step_operand(variant, step, 3);
    return mask && dtype_is_float(mask->dtype) &&
           mask->dtype != step_operand(variant, step, 0)->dtype;
}

static bool has_misshapen_labels(const TestCase *variant, const CaseStep *step) {
    const CaseShape *scores = step_operand_shape(variant, step, 0);
    const CaseShape *labels = step_operand_shape(variant, step, 1);
    const CaseShape *weights = step_operand_shape(variant, step, 2);
    bool differs = scores && labels && labels->rank != scores->rank - 1;
    for (int i = 0; !differs && scores && labels && i < labels->rank; i++)
        differs = labels->dims[i] != scores->dims[i + (i > 0)];
    return differs ||
           (scores && weights && (weights->rank != 1 || weights->dims[0] != scores->dims[1]));
}

/* A dilated window may step over a short axis, and then has no greatest element. */
static bool may_see_only_padding(const TestCase *variant, const CaseStep *step) {
    const CaseShape *x = step_operand_shape(variant, step, 0);
    for (int axis = 2; x && axis < x->rank; axis++)
        if (step_spacing(variant, step, "dilations", axis - 2) > x->dims[axis])
            return true;
    return false;
}

static bool reads_integers(const TestCase *variant, const CaseStep *step) {
    return dtype_is_integer(step_operand(variant, step, 0)->dtype);
}

static const KnownFault faults[] = {
    {RUNS_ALL, NEVER, ANY_OP, names_axis_of_scalar},
    {RUNS_ALL, NEVER, ANY_OP, has_misshapen_list},
    {RUNS_ALL, NEVER, OP_Attention, has_mask_of_other_floats},
    {RUNS_ALL, NEVER, ANY_OP, multiplies_unequal_vectors},
    {RUNS_ALL, NEVER, OP_Conv, has_misshapen_bias},
    {RUNS_ALL, NEVER, OP_ConvTranspose, has_misshapen_bias},
    {RUNS_ALL, NEVER, OP_ConvTranspose, pads_output_too_far},
    {RUNS_ALL, NEVER, OP_LSTM, has_misshapen_gates},
    {RUNS_ALL, NEVER, OP_ArgMax, searches_empty_axis},
    {RUNS_ALL, NEVER, OP_ArgMin, searches_empty_axis},
    {RUNS_ALL, NEVER, OP_LayerNormalization, gives_statistics_of_nothing},
    {RUNS_ALL, NEVER, OP_BatchNormalization, gives_statistics_of_nothing},
    {RUNS_ALL, NEVER, OP_NegativeLogLikelihoodLoss, has_misshapen_labels},
    {RUNS_ALL, NEVER, OP_SoftmaxCrossEntropyLoss, has_misshapen_labels},
    {RUNS_ALL, NEVER, OP_MaxPool, may_see_only_padding},
    {RUNS_ALL, NEVER, OP_ReduceLogSumExp, reads_integers},
    {RUNS_ALL, NEVER, OP_PRelu, has_slope_that_stretches},
    {RUNS_ALL, NEVER, OP_Concat, leaves_a_gap},
    {RUNS_ALL, NEVER, OP_Pad, reflects_too_far},
    {RUNS_ALL, NEVER, OP_Range, reads_more_than_scalars},
    {RUNS_ALL, NEVER, OP_AffineGrid, has_misshapen_matrices},
    {RUNS_ALL, NEVER, OP_GatherND, gathers_from_other_batch},
    {RUNS_ALL, NEVER, OP_Attention, mixes_batches},
    {RUNS_ALL, NEVER, OP_Attention, has_misshapen_keys},
    {RUNS_ALL, NEVER, OP_Attention, has_mask_that_stretches},
    {RUNS_ALL, NEVER, OP_LinearAttention, mixes_batches},
    {RUNS_ALL, NEVER, OP_QuantizeLinear, has_zero_scale},
    {RUNS_ALL, 1.25, ANY_OP, may_pass_table},
};

const FaultTable undefined_steps = {faults, COUNT_OF(faults)};
