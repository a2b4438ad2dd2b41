/* Double-double arithmetic, after Dekker and Knuth: a number is the sum of two doubles, which holds
 * about 104 bits. Operands are finite, and far from overflow. */
#ifndef RWC_OPS_MATH_PAIR_H
#define RWC_OPS_MATH_PAIR_H

#include "ops/math/elementary.h"

#include <math.h>
#include <stddef.h>

/* Below this, x squared is lost beside 1, so sin(x) and the like round to x. */
#define NEGLIGIBLE 0x1p-27

typedef struct Pair {
    double high; /* The number, rounded. */
    double low;
} Pair;

static inline Pair pair_of(double x) {
    return (Pair){x, 0};
}

/* Exact, if `large` is 0 or at least as large as `small`. */
static inline Pair ordered_sum(double large, double small) {
    double sum = large + small;
    return (Pair){sum, small - (sum - large)};
}

static inline Pair exact_sum(double a, double b) {
    double sum = a + b;
    double b_part = sum - a;
    return (Pair){sum, (a - (sum - b_part)) + (b - b_part)};
}

/* Into two parts of 26 bits, whose products are exact. */
static inline Pair halves_of(double x) {
    double spread = x * (0x1p27 + 1);
    double high = spread - (spread - x);
    return (Pair){high, x - high};
}

static inline Pair exact_product(double a, double b) {
    Pair x = halves_of(a);
    Pair y = halves_of(b);
    double product = a * b;
    return (Pair){product,
                  x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

static inline Pair pair_plus(Pair a, double b) {
    Pair sum = exact_sum(a.high, b);
    return ordered_sum(sum.high, sum.low + a.low);
}

static inline Pair pair_add(Pair a, Pair b) {
    return pair_plus(pair_plus(a, b.high), b.low);
}

/* By a power of two, or its negative. */
static inline Pair pair_scale(Pair a, double factor) {
    return (Pair){a.high * factor, a.low * factor};
}

static inline Pair pair_multiply(Pair a, Pair b) {
    Pair product = exact_product(a.high, b.high);
    return ordered_sum(product.high, product.low + (a.high * b.low + a.low * b.high));
}

static inline Pair pair_divide(Pair a, Pair b) {
    double quotient = a.high / b.high;
    Pair back = exact_product(quotient, b.high);
    return ordered_sum(quotient,
                       (a.high - back.high - back.low + a.low - quotient * b.low) / b.high);
}

static inline Pair pair_sqrt(Pair a) {
    if (a.high == 0)
        return a;
    double root = math_sqrt(a.high);
    Pair back = exact_product(root, root);
    return ordered_sum(root, (a.high - back.high - back.low + a.low) / (2 * root));
}

/* c[0] + c[1] x + c[2] x^2 and so on. */
static inline double polynomial(double x, const double *c, size_t count) {
    double sum = 0;
    while (count-- > 0)
        sum = sum * x + c[count];
    return sum;
}

/* The series of atanh(x) after its first two terms, over x^5, given x^2 below 0.03. Given -x^2, it
 * is that of atan(x). */
static inline double atanh_tail(double square) {
    static const double c[] = {1. / 5,  1. / 7,  1. / 9,  1. / 11, 1. / 13, 1. / 15,
                               1. / 17, 1. / 19, 1. / 21, 1. / 23, 1. / 25};
    return polynomial(square, c, sizeof c / sizeof *c);
}

#endif
