/* Interval arithmetic that also follows NaN and the infinities. */
#ifndef RWC_OPS_BOUNDS_INTERVAL_H
#define RWC_OPS_BOUNDS_INTERVAL_H

#include "graph/tensor.h"

/* Inputs are taken to stay within this magnitude, and so are sums and products of such numbers in a
 * type with the range of float. Only what comes from a larger number, such as a mask's, overflows.
 */
#define ORDINARY 1e15

/* The numbers that may occur. */
typedef struct Interval {
    double low; /* Bounds of the finite ones. With low > high there is none. */
    double high;
    bool minus_inf;
    bool plus_inf;
    bool nan;
} Interval;

static inline Interval interval_between(double low, double high) {
    return (Interval){.low = low, .high = high};
}
static inline bool interval_is_finite(Interval x) {
    return !x.minus_inf && !x.plus_inf && !x.nan;
}
static inline bool interval_has(Interval x, double number) {
    return x.low <= number && number <= x.high;
}
static inline bool interval_is_ordinary(Interval x) {
    return interval_is_finite(x) && x.low >= -ORDINARY && x.high <= ORDINARY;
}

Interval interval_empty(void);
Interval interval_anything(void);
Interval interval_of(double number);
/* Of every `stride`th element. */
Interval interval_of_tensor(const Tensor *tensor, size_t stride);
/* The lower end, which may be infinite. */
double interval_least(Interval x);

Interval interval_join(Interval a, Interval b);
/* What is left after rounding to a type, which may overflow or wrap. */
Interval interval_as(Interval x, DType dtype);
/* Clamps to ORDINARY the result of arithmetic on ordinary numbers. */
Interval interval_clamped(Interval x);

Interval interval_neg(Interval x);
Interval interval_abs(Interval x);
Interval interval_reciprocal(Interval x);
/* For a function that never falls, and that is NaN below `least`. */
Interval interval_rising(Interval x, double (*function)(double), double least);
Interval interval_add(Interval a, Interval b);
Interval interval_mul(Interval a, Interval b);
Interval interval_max(Interval a, Interval b);
Interval interval_min(Interval a, Interval b);
Interval interval_pow(Interval base, Interval exponent);
/* Whether a < b, or a <= b, as 0 or 1. */
Interval interval_less(Interval a, Interval b, bool or_equal);

#endif
