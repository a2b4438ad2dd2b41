/* Normalizations. Runtimes arrange their arithmetic in many ways, which agree only while every
 * number stays finite, so these need that. */
#include "ops/eval/kernels.h"
#include "ops/eval/reduce.h"
#include "ops/math/elementary.h"

#include <math.h>

#define MAX_LRN_SWING 500

typedef struct Moments {
    double mean;
    double variance;
} Moments;

static Moments group_moments(EvalCall *call, const Tensor *x, const Groups *group, bool centered) {
    double length = (double)group->length;
    double squares = group_sum(call, x, group, ADDEND_SQUARE);
    if (!centered)
        return (Moments){0, squares / length};
    Moments moments = {group_sum(call, x, group, ADDEND_PLAIN) / length, 0};
    for (size_t i = 0; i < group->length; i++) {
        double distance = tensor_float(x, group->members[i]) - moments.mean;
        moments.variance += distance * distance / length;
    }
    return moments;
}

static void standardize(Tensor *wide, const Tensor *x, const Groups *group, double mean,
                        double deviation) {
    double *out = tensor_payload(wide);
    for (size_t i = 0; i < group->length; i++)
        out[group->members[i]] = (tensor_float(x, group->members[i]) - mean) / deviation;
}

/* Room for the result in doubles, once the inputs are known to be fit. */
static Tensor *start_wide(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape shape = shape_of(x);
    need(call, x->count > 0);
    eval_plan_result(call, x->dtype, &shape);
    /* So that no product of a few inputs overflows. */
    double limit = math_sqrt(math_sqrt(eval_working_limit(x->dtype)));
    for (size_t i = 0; i < call->node->input_count; i++)
        need(call, !call->inputs[i] || eval_magnitude(call, call->inputs[i]) <= limit);
    return eval_temporary(call, DTYPE_DOUBLE, &shape);
}

static void finish(EvalCall *call, Tensor *wide) {
    DType dtype = call->inputs[0]->dtype;
    need(call, eval_magnitude(call, wide) <= dtype_highest(dtype));
    eval_narrow(call, wide, dtype);
}

/* Applies the second input as a scale and the third, if any, as a bias. `channels` is the shape
 * that both are read in, or NULL for their own. */
static void scale_and_shift(EvalCall *call, Tensor *wide, const Shape *channels) {
    Shape shape = shape_of(wide);
    for (size_t input = 1; input <= 2 && eval_optional(call, input); input++) {
        const Tensor *operand = call->inputs[input];
        Layout layout = channels ? layout_broadcast(call, channels, &shape)
                                 : layout_reading(call, operand, &shape);
        double *out = tensor_payload(wide);
        LayoutWalk walk;
        for (walk_elements(&walk, &shape, &layout, 1); walk.more; walk_next(&walk), out++) {
            double number = tensor_float(operand, (size_t)walk.at[0]);
            *out = input == 1 ? *out * number : *out + number;
        }
    }
}

/* Needs every input after the first to hold a number for each channel, and returns their shape
 * as it broadcasts against the first. */
static Shape channel_shape(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    need(call, x->rank >= 2);
    for (size_t i = 1; i < call->node->input_count; i++)
        need(call, shape_is(&(Shape){1, {x->dims[1]}}, call->inputs[i]));
    Shape shape = {1, {x->dims[1]}};
    while (shape.rank < x->rank - 1)
        shape_add(call, &shape, 1);
    return shape;
}

/* Statistics that a runtime keeps in fewer bits than a float would be another computation. */
static void need_wide_stash(EvalCall *call) {
    DType stash = eval_dtype(call, "stash_type");
    need(call, stash == DTYPE_FLOAT || stash == DTYPE_DOUBLE);
}

void eval_batch_normalization(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    double epsilon = eval_float(call, "epsilon");
    need(call, !eval_flag(call, "training_mode"));
    Shape channels = channel_shape(call);
    Tensor *wide = start_wide(call);
    Shape shape = shape_of(x);
    Groups channel;
    groups_start(call, &channel, &shape, axes_from(0, x->rank) & ~2U);
    while (groups_next(&channel))
        standardize(wide, x, &channel, tensor_float(call->inputs[3], channel.index),
                    math_sqrt(tensor_float(call->inputs[4], channel.index) + epsilon));
    scale_and_shift(call, wide, &channels);
    finish(call, wide);
}

/* GroupNormalization, and InstanceNormalization, in which each channel is a group. */
void eval_group_normalization(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    double epsilon = eval_float(call, "epsilon");
    Shape channels = channel_shape(call);
    Tensor *wide = start_wide(call);
    int64_t count = x->dims[1];
    if (call->op == OP_GroupNormalization) {
        need_wide_stash(call);
        count = eval_int(call, "num_groups");
        need(call, count > 0 && x->dims[1] % count == 0);
    }
    count *= x->dims[0];
    Groups group;
    groups_start(call, &group, &(Shape){2, {count, (int64_t)x->count / count}}, axes_from(1, 2));
    while (groups_next(&group)) {
        Moments moments = group_moments(call, x, &group, true);
        standardize(wide, x, &group, moments.mean, math_sqrt(moments.variance + epsilon));
    }
    scale_and_shift(call, wide, &channels);
    finish(call, wide);
}

/* LayerNormalization and RMSNormalization. */
void eval_layer_normalization(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    double epsilon = eval_float(call, "epsilon");
    Axes axes = axes_from(eval_axis(call, eval_int(call, "axis"), x->rank), x->rank);
    need_wide_stash(call);
    need(call, call->inputs[1]->dtype == x->dtype);
    Tensor *wide = start_wide(call);
    Shape shape = reduced_shape(call, x, axes, true);
    Tensor *means = eval_result(call, 1, eval_dtype(call, "stash_type"), &shape);
    Tensor *inverses = eval_result(call, 2, means->dtype, &shape);
    shape = shape_of(x);
    Groups group;
    groups_start(call, &group, &shape, axes);
    while (groups_next(&group)) {
        Moments moments = group_moments(call, x, &group, call->op == OP_LayerNormalization);
        double deviation = math_sqrt(moments.variance + epsilon);
        standardize(wide, x, &group, moments.mean, deviation);
        tensor_set_float(means, group.index, moments.mean);
        tensor_set_float(inverses, group.index, 1 / deviation);
    }
    scale_and_shift(call, wide, NULL);
    finish(call, wide);
}

void eval_lp_normalization(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    int64_t p = eval_int(call, "p");
    need(call, p == 1 || p == 2);
    Tensor *wide = start_wide(call);
    Groups line;
    start_lines(call, &line, x, eval_int(call, "axis"));
    while (groups_next(&line)) {
        double sum = group_sum(call, x, &line, p == 1 ? ADDEND_ABSOLUTE : ADDEND_SQUARE);
        if (group_sum(call, x, &line, ADDEND_ABSOLUTE) == 0)
            continue;
        /* A sum that vanished in the runtime's arithmetic would give zeroes. */
        need(call, sum * eval_working_limit(x->dtype) >= 4);
        standardize(wide, x, &line, 0, p == 1 ? sum : math_sqrt(sum));
    }
    finish(call, wide);
}

void eval_lrn(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    int64_t size = eval_int(call, "size");
    double alpha = eval_float(call, "alpha");
    double beta = eval_float(call, "beta");
    double bias = eval_float(call, "bias");
    need(call, size > 0 && size % 2 == 1);
    /* ONNX Runtime keeps a running sum, in which a large square would swamp the bias. */
    need(call, call->is_reference ||
                   math_pow(eval_magnitude(call, x), 2) * fabs(alpha) <= MAX_LRN_SWING * bias);
    eval_spend(call, x->count, (uint64_t)size);
    Tensor *wide = start_wide(call);
    double *out = tensor_payload(wide);
    size_t reach = (size_t)size / 2;
    Groups line;
    start_lines(call, &line, x, 1);
    while (groups_next(&line)) {
        for (size_t i = 0; i < line.length; i++) {
            size_t first = i > reach ? i - reach : 0;
            size_t end = i + reach < line.length ? i + reach + 1 : line.length;
            Groups near = {.members = line.members + first, .length = end - first};
            double squares = group_sum(call, x, &near, ADDEND_SQUARE);
            out[line.members[i]] = tensor_float(x, line.members[i]) /
                                   math_pow(bias + alpha / (double)size * squares, beta);
        }
    }
    finish(call, wide);
}
