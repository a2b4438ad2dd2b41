/* Summaries of a group of elements, for the operators that work along axes. */
#ifndef RWC_OPS_EVAL_REDUCE_H
#define RWC_OPS_EVAL_REDUCE_H

#include "ops/eval/walk.h"

typedef enum Addend { ADDEND_PLAIN, ADDEND_ABSOLUTE, ADDEND_SQUARE } Addend;

/* The axes from `first` to the last. */
Axes axes_from(int first, int rank);
Shape reduced_shape(EvalCall *call, const Tensor *x, Axes axes, bool keep);
/* Starts the groups that lie along one axis, which may be negative, and returns it as a set. */
Axes start_lines(EvalCall *call, Groups *groups, const Tensor *x, int64_t axis);

/* Needs that no order of addition would overflow. */
double group_sum(EvalCall *call, const Tensor *x, const Groups *group, Addend kind);
/* The greatest element, which must be finite. No element may be NaN. */
double group_peak(EvalCall *call, const Tensor *x, const Groups *group);
/* The logarithm of the sum of exp(element - peak). */
double group_log_sum_exp(const Tensor *x, const Groups *group, double peak);
/* The norm that the attribute `p` names. */
double group_p_norm(EvalCall *call, const Tensor *x, const Groups *group);
/* Which member is the greatest or least, the first or last of equals. None may be NaN. */
size_t group_extreme(EvalCall *call, const Tensor *x, const Groups *group, bool greatest,
                     bool last);

#endif
