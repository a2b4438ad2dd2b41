/* Normalized and accumulated exponentials, and the losses that are built on them. */
#include "ops/eval/kernels.h"
#include "ops/eval/reduce.h"
#include "ops/math/elementary.h"

#include <math.h>

/* A weight magnifies a runtime's rounding of a probability that is close to 1. */
#define MAX_CLASS_WEIGHT 1024

static void softmax(EvalCall *call, Tensor *result, int64_t axis, bool logarithm) {
    const Tensor *x = call->inputs[0];
    Groups line;
    start_lines(call, &line, x, axis);
    while (groups_next(&line)) {
        double peak = group_peak(call, x, &line);
        double log_sum = group_log_sum_exp(x, &line, peak);
        for (size_t i = 0; i < line.length; i++) {
            double shifted = tensor_float(x, line.members[i]) - peak - log_sum;
            tensor_set_float(result, line.members[i], logarithm ? shifted : math_exp(shifted));
        }
    }
}

/* Softmax and LogSoftmax. */
void eval_softmax(EvalCall *call) {
    softmax(call, eval_result_like(call, call->inputs[0]), eval_int(call, "axis"),
            call->op == OP_LogSoftmax);
}

void eval_log_cum_sum_exp(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Tensor *result = eval_result_like(call, x);
    Groups line;
    start_lines(call, &line, x, eval_int(call, "axis"));
    while (groups_next(&line)) {
        double total = -INFINITY;
        for (size_t i = 0; i < line.length; i++) {
            double number = tensor_float(x, line.members[i]);
            double gap = number == total ? 0 : fabs(number - total);
            total = fmax(total, number) + math_log1p(math_exp(-gap));
            tensor_set_float(result, line.members[i], total);
        }
    }
}

static void negative_log_likelihood(EvalCall *call, const Tensor *logs) {
    enum { NONE, SUM, MEAN };
    const Tensor *labels = call->inputs[1];
    const Tensor *weights = eval_optional(call, 2);
    const Attr *ignored = eval_attr(call, "ignore_index", ATTR_INT);
    int reduction = EVAL_CHOICE(call, "reduction", "none", "sum", "mean");
    Groups classes;
    Shape shape = reduced_shape(call, logs, start_lines(call, &classes, logs, 1), false);
    need(call, shape_is(&shape, labels) && labels->count > 0);
    need(call, !weights || (weights->rank == 1 && weights->count == classes.length));
    Tensor *losses = eval_temporary(call, DTYPE_DOUBLE, reduction == NONE ? &shape : &(Shape){0});
    double *out = tensor_payload(losses);
    double total_weight = 0;
    double bound = 0; /* On every partial sum. */
    while (groups_next(&classes)) {
        int64_t label = tensor_int(labels, classes.index);
        if (ignored && label == ignored->i)
            continue;
        need(call, label >= 0 && label < (int64_t)classes.length);
        double weight = weights ? tensor_float(weights, (size_t)label) : 1;
        need(call, fabs(weight) <= MAX_CLASS_WEIGHT);
        double loss = -weight * tensor_float(logs, classes.members[label]);
        out[reduction == NONE ? classes.index : 0] += loss;
        total_weight += weight;
        bound += fabs(loss) + fabs(weight);
    }
    need(call, bound <= dtype_highest(logs->dtype) && (reduction != MEAN || total_weight != 0));
    if (reduction == MEAN)
        out[0] /= total_weight;
    eval_narrow(call, losses, logs->dtype);
}

/* NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss. */
void eval_loss(EvalCall *call) {
    Tensor *logs = call->inputs[0];
    if (call->op == OP_SoftmaxCrossEntropyLoss) {
        Shape shape = shape_of(logs);
        logs = eval_result(call, 1, logs->dtype, &shape);
        softmax(call, logs, 1, true);
    }
    negative_log_likelihood(call, logs);
}
