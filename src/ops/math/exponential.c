/* Exponentials and logarithms, and what is made of them. Each reduces its argument to a small one,
 * and sums a Taylor series, of which the leading terms are kept as pairs. */
#include "base/base.h"
#include "ops/math/elementary.h"
#include "ops/math/pair.h"

#define EXP_LIMIT 750.0  /* Past this, e^x is 0 or infinite. */
#define ONE_IS_LOST 40.0 /* Past this, e^x + 1 rounds to e^x. */
#define SQRT_HALF 0.70710678118654752440
#define TWO_OVER_SQRT_PI 1.12837916709551257390

static const Pair ln2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const Pair third = {1. / 3, 0x1p-54 / 3};

/* Returns m, where e^x is (1 + m) 2^power. */
static Pair reduced_expm1(Pair x, int *power) {
    static const double c[] = {1. / 6,        1. / 24,        1. / 120,        1. / 720,
                               1. / 5040,     1. / 40320,     1. / 362880,     1. / 3628800,
                               1. / 39916800, 1. / 479001600, 1. / 6227020800, 1. / 87178291200};
    *power = (int)(x.high * (1 / ln2.high) + copysign(0.5, x.high));
    Pair whole = exact_product(*power, ln2.high);
    Pair r = exact_sum(x.high - whole.high, x.low - whole.low - *power * ln2.low);
    Pair square = exact_product(r.high, r.high);
    double tail = square.high * r.high * polynomial(r.high, c, COUNT_OF(c));
    Pair head = ordered_sum(r.high, square.high / 2);
    return ordered_sum(head.high, head.low + square.low / 2 + r.low * (1 + head.high) + tail);
}

/* e^x 2^shift. */
static double shifted_exp(Pair x, int shift) {
    if (!(fabs(x.high) < EXP_LIMIT))
        return isnan(x.high) ? x.high : x.high > 0 ? INFINITY : 0;
    int power;
    Pair m = reduced_expm1(x, &power);
    return ldexp(pair_plus(m, 1).high, power + shift);
}

/* For x within twice ONE_IS_LOST. */
static Pair pair_expm1(double x) {
    int power;
    Pair m = reduced_expm1(pair_of(x), &power);
    return power == 0 ? m : pair_plus(pair_scale(pair_plus(m, 1), ldexp(1, power)), -1);
}

/* For a finite x above 0. log(m) is 2 atanh((m - 1) / (m + 1)). */
static Pair pair_log(Pair x) {
    int power;
    double fraction = frexp(x.high, &power);
    if (fraction < SQRT_HALF) {
        fraction *= 2;
        power--;
    }
    Pair m = {fraction, x.low == 0 ? 0 : ldexp(x.low, -power)};
    Pair s = pair_divide(pair_plus(m, -1), pair_plus(m, 1));
    Pair square = pair_multiply(s, s);
    Pair series = pair_plus(third, square.high * atanh_tail(square.high));
    Pair half = pair_add(s, pair_multiply(pair_multiply(s, square), series));
    return pair_add(pair_multiply(ln2, pair_of(power)), pair_scale(half, 2));
}

double math_exp(double x) {
    return shifted_exp(pair_of(x), 0);
}

double math_expm1(double x) {
    if (x == 0)
        return x;
    return fabs(x) < ONE_IS_LOST ? pair_expm1(x).high : math_exp(x) - 1;
}

static double rounded_log(Pair x) {
    if (x.high > 0)
        return isinf(x.high) ? x.high : pair_log(x).high;
    return x.high == 0 ? -INFINITY : NAN;
}

double math_log(double x) {
    return rounded_log(pair_of(x));
}

double math_log1p(double x) {
    return fabs(x) < NEGLIGIBLE * NEGLIGIBLE ? x : rounded_log(exact_sum(1, x));
}

/* For a base that is not negative, and an exponent that is not 0. */
static double positive_pow(double base, double exponent) {
    if (base == 1)
        return 1;
    if (base == 0 || isinf(base) || fabs(exponent) > 0x1p64)
        return (base > 1) == (exponent > 0) ? INFINITY : 0;
    return shifted_exp(pair_multiply(pair_log(pair_of(base)), pair_of(exponent)), 0);
}

double math_pow(double base, double exponent) {
    if (base == 1 || exponent == 0)
        return 1;
    bool is_whole = exponent == trunc(exponent);
    if (isnan(base) || isnan(exponent) || (base < 0 && isfinite(base) && !is_whole))
        return NAN;
    bool is_odd = is_whole && exponent / 2 != trunc(exponent / 2);
    return copysign(positive_pow(fabs(base), exponent), is_odd ? base : 1);
}

double math_sinh(double x) {
    if (fabs(x) < NEGLIGIBLE)
        return x;
    if (!(fabs(x) < ONE_IS_LOST))
        return copysign(shifted_exp(pair_of(fabs(x)), -1), x);
    Pair m = pair_expm1(fabs(x));
    return copysign(pair_add(m, pair_divide(m, pair_plus(m, 1))).high / 2, x);
}

double math_cosh(double x) {
    if (!(fabs(x) < ONE_IS_LOST))
        return shifted_exp(pair_of(fabs(x)), -1);
    Pair rising = pair_plus(pair_expm1(fabs(x)), 1);
    return pair_add(rising, pair_divide(pair_of(1), rising)).high / 2;
}

double math_tanh(double x) {
    if (!(fabs(x) >= NEGLIGIBLE))
        return x;
    Pair m = pair_expm1(2 * fmin(fabs(x), ONE_IS_LOST));
    return copysign(pair_divide(m, pair_plus(m, 2)).high, x);
}

/* log(x + sqrt(x^2 + offset)), where the offset is 1 or -1. */
static double log_with_root(double x, double offset) {
    if (x > 1 / NEGLIGIBLE)
        return isinf(x) ? x : pair_add(pair_log(pair_of(x)), ln2).high;
    return pair_log(pair_plus(pair_sqrt(pair_plus(exact_product(x, x), offset)), x)).high;
}

double math_asinh(double x) {
    return fabs(x) >= NEGLIGIBLE ? copysign(log_with_root(fabs(x), 1), x) : x;
}

double math_acosh(double x) {
    return x >= 1 ? log_with_root(x, -1) : NAN;
}

double math_atanh(double x) {
    if (fabs(x) < NEGLIGIBLE)
        return x;
    if (!(fabs(x) < 1))
        return fabs(x) == 1 ? copysign(INFINITY, x) : NAN;
    return pair_log(pair_divide(exact_sum(1, x), exact_sum(1, -x))).high / 2;
}

/* These two leave out a factor of e^(-x^2) 2 / sqrt(pi). Abramowitz and Stegun, 7.1.6. */
static double erf_by_series(double x) {
    double sum = 1;
    for (int n = 14 + (int)(10 * x); n > 0; n--)
        sum = 1 + sum * (x * x / (n + 0.5));
    return x * sum;
}

/* The continued fraction of 7.1.14. */
static double erfc_by_fraction(double x) {
    double denominator = x;
    for (int n = 8 + (int)(160 / (x * x)); n > 0; n--)
        denominator = x + 0.5 * n / denominator;
    return 0.5 / denominator;
}

double math_erf(double x) {
    double size = fabs(x);
    if (!(size < 6))
        return isnan(x) ? x : copysign(1, x);
    double factor = TWO_OVER_SQRT_PI * shifted_exp(exact_product(size, -size), 0);
    return copysign(size < 1.5 ? factor * erf_by_series(size) : 1 - factor * erfc_by_fraction(size),
                    x);
}
