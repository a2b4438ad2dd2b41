#include "ops/bounds/interval.h"

#include "graph/extremes.h"

#include <float.h>
#include <math.h>

Interval interval_empty(void) {
    return interval_between(DBL_MAX, -DBL_MAX);
}

Interval interval_anything(void) {
    return (Interval){-DBL_MAX, DBL_MAX, true, true, true};
}

Interval interval_of(double number) {
    Interval x = isfinite(number) ? interval_between(number, number) : interval_empty();
    x.minus_inf = number == -INFINITY;
    x.plus_inf = number == INFINITY;
    x.nan = isnan(number);
    return x;
}

static bool has_finite(Interval x) {
    return x.low <= x.high;
}

/* The ends, infinities included. */
double interval_least(Interval x) {
    return x.minus_inf ? -INFINITY : has_finite(x) ? x.low : INFINITY;
}

static double interval_greatest(Interval x) {
    return x.plus_inf ? INFINITY : has_finite(x) ? x.high : -INFINITY;
}

Interval interval_join(Interval a, Interval b) {
    return (Interval){fmin(a.low, b.low), fmax(a.high, b.high), a.minus_inf || b.minus_inf,
                      a.plus_inf || b.plus_inf, a.nan || b.nan};
}

/* Every number from one end to the other. Either may be infinite. */
static Interval span(double a, double b) {
    Interval x = interval_join(interval_of(a), interval_of(b));
    if (a != b && !x.nan) {
        x.low = fmax(fmin(a, b), -DBL_MAX);
        x.high = fmin(fmax(a, b), DBL_MAX);
    }
    return x;
}

/* Not finite if it takes a closer look. */
static Interval quick_scan(const Tensor *tensor, size_t stride) {
    if (!dtype_has_extremes(tensor->dtype))
        return interval_anything();
    Extremes extremes = tensor_extremes(tensor, stride);
    FloatRange range = stride == 1 ? extremes.all : extremes.strided;
    return span(range.low, range.high);
}

/* Integers beyond this many are quantized weights, for which their type's range will do. */
#define MAX_INTEGERS_READ 4096

Interval interval_of_tensor(const Tensor *tensor, size_t stride) {
    Interval x = quick_scan(tensor, stride);
    if (interval_is_finite(x))
        return x;
    if (dtype_is_integer(tensor->dtype) && tensor->count > MAX_INTEGERS_READ &&
        dtype_bits(tensor->dtype) <= 8)
        return interval_as(x, tensor->dtype);
    x = interval_empty();
    for (size_t i = 0; i < tensor->count; i += stride)
        x = interval_join(x, interval_of(tensor_float(tensor, i)));
    return x;
}

static Interval as_bool(Interval x) {
    bool zero = interval_is_finite(x) && x.low == 0 && x.high == 0;
    return interval_between(interval_has(x, 0) ? 0 : 1, zero ? 0 : 1);
}

static Interval as_integer(Interval x, DType dtype) {
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    if (!interval_is_finite(x) || x.low < (double)low || x.high > (double)high)
        return interval_clamped(interval_between((double)low, (double)high));
    return interval_between(trunc(x.low), trunc(x.high));
}

/* A runtime may flush the smallest numbers to zero. */
static Interval as_float(Interval x, DType dtype) {
    if (!has_finite(x))
        return x;
    Interval rounded = span(dtype_round(dtype, x.low), dtype_round(dtype, x.high));
    if (has_finite(rounded)) {
        rounded.low = fmax(rounded.low, dtype_lowest(dtype));
        rounded.high = fmin(rounded.high, dtype_highest(dtype));
        if (rounded.low < FLT_MIN && rounded.high > -FLT_MIN)
            rounded = interval_join(rounded, interval_of(0));
    }
    x.low = DBL_MAX;
    x.high = -DBL_MAX;
    return interval_join(x, rounded);
}

Interval interval_as(Interval x, DType dtype) {
    if (dtype == DTYPE_BOOL)
        return as_bool(x);
    if (dtype_is_integer(dtype))
        return as_integer(x, dtype);
    if (!dtype_is_float(dtype))
        return interval_anything();
    x = as_float(x, dtype);
    /* The narrowest floats saturate, or have NaN for an infinity. */
    return dtype_bits(dtype) < 16 && !interval_is_finite(x) ? interval_anything() : x;
}

Interval interval_clamped(Interval x) {
    if (x.low < ORDINARY && x.high > -ORDINARY) {
        x.low = fmax(x.low, -ORDINARY);
        x.high = fmin(x.high, ORDINARY);
    }
    return x;
}

Interval interval_neg(Interval x) {
    return (Interval){-x.high, -x.low, x.plus_inf, x.minus_inf, x.nan};
}

Interval interval_abs(Interval x) {
    Interval y = x;
    if (has_finite(x)) {
        y.low = interval_has(x, 0) ? 0 : fmin(fabs(x.low), fabs(x.high));
        y.high = fmax(fabs(x.low), fabs(x.high));
    }
    y.plus_inf |= x.minus_inf;
    y.minus_inf = false;
    return y;
}

Interval interval_reciprocal(Interval x) {
    Interval y = interval_has(x, 0) ? span(-INFINITY, INFINITY)
                 : has_finite(x)    ? span(1 / x.low, 1 / x.high)
                                    : interval_empty();
    y.nan = x.nan;
    return x.minus_inf || x.plus_inf ? interval_join(y, interval_of(0)) : y;
}

Interval interval_rising(Interval x, double (*function)(double), double least) {
    Interval y = interval_empty();
    if (has_finite(x) && x.high >= least)
        y = span(function(fmax(x.low, least)), function(x.high));
    if (x.minus_inf)
        y = interval_join(y, interval_of(function(-INFINITY)));
    if (x.plus_inf)
        y = interval_join(y, interval_of(function(INFINITY)));
    y.nan |= x.nan || interval_least(x) < least;
    return y;
}

/* The ends of the finite part, which come first, and each infinity. Returns how many there are. */
static int list_corners(Interval x, double corners[static 4]) {
    int count = 0;
    if (has_finite(x)) {
        corners[count++] = x.low;
        corners[count++] = x.high;
    }
    if (x.minus_inf)
        corners[count++] = -INFINITY;
    if (x.plus_inf)
        corners[count++] = INFINITY;
    return count;
}

/* For a function that is monotonic in each operand, and so has its extremes at the corners. */
static Interval at_corners(Interval a, Interval b, double (*function)(double, double)) {
    double left[4];
    double right[4];
    int left_count = list_corners(a, left);
    int right_count = list_corners(b, right);
    Interval y = interval_empty();
    for (int i = 0; i < left_count; i++)
        for (int k = 0; k < right_count; k++) {
            double result = function(left[i], right[k]);
            bool overflows = isinf(result) && isfinite(left[i]) && isfinite(right[k]);
            y = interval_join(y, overflows ? span(copysign(DBL_MAX, result), result)
                                           : interval_of(result));
        }
    y.nan |= a.nan || b.nan;
    return y;
}

static double add(double a, double b) {
    return a + b;
}

static double multiply(double a, double b) {
    return a * b;
}

Interval interval_add(Interval a, Interval b) {
    return at_corners(a, b, add);
}

Interval interval_mul(Interval a, Interval b) {
    Interval y = at_corners(a, b, multiply);
    y.nan |= (interval_has(a, 0) && (b.minus_inf || b.plus_inf)) ||
             (interval_has(b, 0) && (a.minus_inf || a.plus_inf));
    return y;
}

/* Runtimes differ in whether a NaN or the other operand wins. */
Interval interval_max(Interval a, Interval b) {
    Interval y = at_corners(a, b, fmax);
    y = a.nan ? interval_join(y, b) : y;
    return b.nan ? interval_join(y, a) : y;
}

Interval interval_min(Interval a, Interval b) {
    return interval_neg(interval_max(interval_neg(a), interval_neg(b)));
}

Interval interval_pow(Interval base, Interval exponent) {
    if (!interval_is_finite(base) || !interval_is_finite(exponent))
        return interval_anything();
    Interval y = at_corners(interval_abs(base), exponent, pow);
    if (base.low >= 0)
        return y;
    if (exponent.low != exponent.high || exponent.low != trunc(exponent.low))
        return interval_anything();
    return fmod(exponent.low, 2) == 0 ? y : interval_join(y, interval_neg(y));
}

Interval interval_less(Interval a, Interval b, bool or_equal) {
    bool always = or_equal ? interval_greatest(a) <= interval_least(b)
                           : interval_greatest(a) < interval_least(b);
    bool ever = or_equal ? interval_least(a) <= interval_greatest(b)
                         : interval_least(a) < interval_greatest(b);
    return interval_between(always && ever && !a.nan && !b.nan, ever);
}
