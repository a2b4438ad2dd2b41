/* Reductions and running totals. */
#include "ops/eval/reduce.h"

#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/math/elementary.h"

#include <math.h>

Shape reduced_shape(EvalCall *call, const Tensor *x, Axes axes, bool keep) {
    Shape shape = {0};
    for (int axis = 0; axis < x->rank; axis++)
        if (keep || !(axes >> axis & 1))
            shape_add(call, &shape, axes >> axis & 1 ? 1 : x->dims[axis]);
    return shape;
}

Axes axes_from(int first, int rank) {
    return (1U << rank) - (1U << first);
}

Axes start_lines(EvalCall *call, Groups *groups, const Tensor *x, int64_t axis) {
    Shape shape = shape_of(x);
    Axes axes = 1U << eval_axis(call, axis, x->rank);
    groups_start(call, groups, &shape, axes);
    return axes;
}

double group_sum(EvalCall *call, const Tensor *x, const Groups *group, Addend kind) {
    double sum = 0;
    double finite_size = 0;
    for (size_t i = 0; i < group->length; i++) {
        double number = tensor_float(x, group->members[i]);
        double addend = kind == ADDEND_SQUARE ? number * number : number;
        sum += kind == ADDEND_ABSOLUTE ? fabs(addend) : addend;
        finite_size += isfinite(number) ? fabs(addend) : 0;
    }
    need(call, finite_size <= eval_working_limit(x->dtype));
    return sum;
}

double group_peak(EvalCall *call, const Tensor *x, const Groups *group) {
    double peak = -INFINITY;
    for (size_t i = 0; i < group->length; i++) {
        double number = tensor_float(x, group->members[i]);
        need(call, number < INFINITY);
        peak = number > peak ? number : peak;
    }
    need(call, isfinite(peak) || group->length == 0);
    return peak;
}

/* The peak's own term, which is 1, is kept apart so that small terms are not lost in it. */
double group_log_sum_exp(const Tensor *x, const Groups *group, double peak) {
    double ties = -1;
    double rest = 0;
    for (size_t i = 0; i < group->length; i++) {
        double number = tensor_float(x, group->members[i]);
        if (number == peak)
            ties++;
        else
            rest += math_exp(number - peak);
    }
    return math_log1p(ties + rest);
}

double group_p_norm(EvalCall *call, const Tensor *x, const Groups *group) {
    int64_t p = eval_int(call, "p");
    double sum = 0;
    for (size_t i = 0; i < group->length; i++)
        sum += math_pow(fabs(tensor_float(x, group->members[i])), (double)p);
    need(call, p > 0 && sum <= eval_working_limit(x->dtype));
    return math_pow(sum, 1 / (double)p);
}

/* The order of the factors must not decide whether a partial product overflows or vanishes. */
static double float_product(EvalCall *call, const Tensor *x, const Groups *group) {
    double product = 1;
    double large = 1;
    double small = 1;
    for (size_t i = 0; i < group->length; i++) {
        double number = tensor_float(x, group->members[i]);
        product *= number;
        large *= fabs(number) <= 1 ? 1 : fabs(number);
        small *= fabs(number) < 1 && number != 0 ? fabs(number) : 1;
    }
    double limit = eval_working_limit(x->dtype);
    need(call, large <= limit && (large == 1 || small * limit >= 4));
    return product;
}

static double reduce_floats(EvalCall *call, const Tensor *x, const Groups *group) {
    switch (call->op) {
    case OP_ReduceSum:
        return group_sum(call, x, group, ADDEND_PLAIN);
    case OP_ReduceMean:
    case OP_GlobalAveragePool:
        need(call, group->length > 0);
        return group_sum(call, x, group, ADDEND_PLAIN) / (double)group->length;
    case OP_GlobalLpPool:
        return group_p_norm(call, x, group);
    case OP_ReduceProd:
        return float_product(call, x, group);
    case OP_ReduceL1:
        return group_sum(call, x, group, ADDEND_ABSOLUTE);
    case OP_ReduceL2:
        return math_sqrt(group_sum(call, x, group, ADDEND_SQUARE));
    case OP_ReduceSumSquare:
        return group_sum(call, x, group, ADDEND_SQUARE);
    case OP_ReduceLogSum:
        return math_log(group_sum(call, x, group, ADDEND_PLAIN));
    default: {
        double peak = group_peak(call, x, group);
        return peak + group_log_sum_exp(x, group, peak);
    }
    }
}

/* ONNX Runtime works these out in doubles and saturates, so every partial result must be exact. */
static int64_t reduce_ints(EvalCall *call, const Tensor *x, const Groups *group) {
    OpId op = call->op;
    need(call, op != OP_ReduceL2 && op != OP_ReduceLogSum && op != OP_ReduceLogSumExp);
    int64_t total = op == OP_ReduceProd;
    int64_t bound = total;
    for (size_t i = 0; i < group->length; i++) {
        int64_t number = need_exact(call, x->dtype, eval_int_at(call, x, group->members[i]));
        if (op == OP_ReduceSumSquare)
            number = eval_times(call, number, number);
        int64_t size = number < 0 ? -number : number;
        if (op == OP_ReduceProd) {
            bound = need_exact(call, x->dtype, eval_times(call, bound, size ? size : 1));
            total *= number;
        } else {
            bound = need_exact(call, x->dtype, eval_plus(call, bound, size));
            total += op == OP_ReduceL1 ? size : number;
        }
    }
    if (op != OP_ReduceMean)
        return total;
    need(call, group->length > 0);
    return total / (int64_t)group->length;
}

size_t group_extreme(EvalCall *call, const Tensor *x, const Groups *group, bool greatest,
                     bool last) {
    unsigned better = (greatest ? ORDER_GREATER : ORDER_LESS) | (last ? ORDER_EQUAL : 0);
    size_t best = 0;
    need(call, group->length > 0);
    for (size_t i = 0; i < group->length; i++) {
        Ordering order =
            order_of((ElementRef){x, group->members[i]}, (ElementRef){x, group->members[best]});
        need(call, order != ORDER_NONE);
        best = order & better ? i : best;
    }
    return best;
}

static void store_extreme(EvalCall *call, Tensor *result, const Tensor *x, const Groups *group) {
    bool greatest = call->op != OP_ReduceMin;
    if (group->length == 0 && call->op != OP_GlobalMaxPool && dtype_is_float(x->dtype)) {
        tensor_set_float(result, group->index, greatest ? -INFINITY : INFINITY);
        return;
    }
    size_t best = group->members[group_extreme(call, x, group, greatest, false)];
    /* ONNX Runtime starts a pool from the lowest finite number. */
    need(call, call->op != OP_GlobalMaxPool || tensor_float(x, best) > -INFINITY);
    copy_run(result, (int64_t)group->index, x, (int64_t)best, 1);
}

static void reduce_over(EvalCall *call, Axes axes, bool keep) {
    const Tensor *x = call->inputs[0];
    Shape shape = reduced_shape(call, x, axes, keep);
    Tensor *result = eval_result(call, 0, x->dtype, &shape);
    Groups groups;
    shape = shape_of(x);
    groups_start(call, &groups, &shape, axes);
    while (groups_next(&groups)) {
        if (call->op == OP_ReduceMax || call->op == OP_ReduceMin || call->op == OP_GlobalMaxPool)
            store_extreme(call, result, x, &groups);
        else if (dtype_is_float(x->dtype))
            tensor_set_float(result, groups.index, reduce_floats(call, x, &groups));
        else
            tensor_set_int(result, groups.index, reduce_ints(call, x, &groups));
    }
}

void eval_reduce(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape list = eval_list(call, eval_optional(call, 1));

    Axes axes = eval_axes(call, &list, x->rank);
    if (!axes && !eval_flag(call, "noop_with_empty_axes"))
        axes = axes_from(0, x->rank);
    reduce_over(call, axes, eval_flag(call, "keepdims"));
}

/* GlobalAveragePool, GlobalMaxPool and GlobalLpPool. */
void eval_global_pool(EvalCall *call) {
    need(call, call->inputs[0]->rank >= 3 && call->inputs[0]->count > 0);
    reduce_over(call, axes_from(2, call->inputs[0]->rank), true);
}

/* CumSum and CumProd. */
void eval_cumulative(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Operation operation = call->op == OP_CumSum ? COMBINE_ADD : COMBINE_MULTIPLY;
    bool reverse = eval_flag(call, "reverse");
    bool exclusive = eval_flag(call, "exclusive");
    Tensor *result = eval_result_like(call, x);
    bool is_half = dtype_is_float(x->dtype) && dtype_bits(x->dtype) < 32;
    Tensor *total = eval_temporary(call, is_half ? DTYPE_FLOAT : x->dtype, &(Shape){0});
    Groups line;
    start_lines(call, &line, x, eval_scalar(call, call->inputs[1]));
    while (groups_next(&line)) {
        tensor_set_int(total, 0, operation == COMBINE_MULTIPLY);
        for (size_t i = 0; i < line.length; i++) {
            size_t at = line.members[reverse ? line.length - 1 - i : i];
            if (!exclusive)
                combine(call, operation, total, 0, (ElementRef){total, 0}, (ElementRef){x, at});
            if (is_half)
                tensor_set_float(result, at, tensor_float(total, 0));
            else
                copy_run(result, (int64_t)at, total, 0, 1);
            if (exclusive)
                combine(call, operation, total, 0, (ElementRef){total, 0}, (ElementRef){x, at});
        }
    }
}
