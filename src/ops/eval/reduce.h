/* Summaries of a group of elements, for the operators that work along axes. */
#ifndef RWC_OPS_EVAL_REDUCE_H
#define RWC_OPS_EVAL_REDUCE_H

#include "ops/eval/walk.h"

typedef enum Term { TERM_PLAIN, TERM_ABSOLUTE, TERM_SQUARE } Term;

/* The axes from `first` to the last. */
Axes axes_from(int first, int rank);
Shape reduced_shape(Call *call, const Tensor *x, Axes axes, bool keep);
/* Starts the groups that lie along one axis, which may be negative, and returns it as a set. */
Axes start_lines(Call *call, Groups *groups, const Tensor *x, int64_t axis);

/* Needs that no order of addition would overflow. */
double group_sum(Call *call, const Tensor *x, const Groups *group, Term term);
/* The greatest element, which must be finite. No element may be NaN. */
double group_peak(Call *call, const Tensor *x, const Groups *group);
/* The logarithm of the sum of exp(element - peak). */
double group_log_sum_exp(const Tensor *x, const Groups *group, double peak);
/* The norm that the attribute `p` names. */
double group_p_norm(Call *call, const Tensor *x, const Groups *group);
/* Which member is the greatest or least, the first or last of equals. None may be NaN. */
size_t group_extreme(Call *call, const Tensor *x, const Groups *group, bool greatest, bool last);

#endif
