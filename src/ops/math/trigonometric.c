/* Trigonometric functions and their inverses, by Taylor series near 0. */
#include "base/base.h"
#include "ops/math/elementary.h"
#include "ops/math/pair.h"

static const Pair half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
static const double rest_of_half_pi = -0x1.f1976b7ed8fbcp-110;

typedef struct Angle {
    int quarters; /* Whole quarter turns. Only the two low bits count. */
    Pair rest;    /* Within about an eighth of a turn of 0. */
} Angle;

static Angle reduce_modest(double x) {
    double quarters = round(x / half_pi.high);
    Pair rest = pair_add(pair_of(x), exact_product(-quarters, half_pi.high));
    rest = pair_add(rest, exact_product(-quarters, half_pi.low));
    return (Angle){(int)quarters, pair_plus(rest, -quarters * rest_of_half_pi)};
}

/* `rest` counts quarter turns here. */
static void add_quarters(Angle *angle, double quarters) {
    angle->rest = pair_plus(angle->rest, fmod(quarters, 4));
    double whole = round(angle->rest.high);
    angle->quarters += (int)whole;
    angle->rest = pair_plus(angle->rest, -whole);
}

/* Payne and Hanek's method: multiplies by those digits of 2 / pi that give more than whole turns.
 */
static Angle reduce_large(double x) {
    enum { DIGIT_BITS = 24, DIGITS_USED = 9 };
    static const int32_t digits[] = {
        0xA2F983, 0x6E4E44, 0x1529FC, 0x2757D1, 0xF534DD, 0xC0DB62, 0x95993C, 0x439041, 0xFE5163,
        0xABDEBB, 0xC561B7, 0x246E3A, 0x424DD2, 0xE00649, 0x2EEA09, 0xD1921C, 0xFE1DEB, 0x1CB129,
        0xA73EE8, 0x8235F5, 0x2EBB44, 0x84E99C, 0x7026B4, 0x5F7E41, 0x3991D6, 0x398353, 0x39F49C,
        0x845F8B, 0xBDF928, 0x3B1FF8, 0x97FFDE, 0x05980F, 0xEF2F11, 0x8B5A0A, 0x6D1F6D, 0x367ECF,
        0x27CB09, 0xB74F46, 0x3F669E, 0x5FEA2D, 0x7527BA, 0xC7EBE5, 0xF17B3D, 0x0739F7, 0x8A5292,
        0xEA6BFB, 0x5FB11F, 0x8D5D08, 0x560330};
    int power;
    Pair halves = halves_of(frexp(x, &power));
    int first = power > 55 ? (power - 55) / DIGIT_BITS : 0;
    Angle angle = {0};
    for (int i = first; i < first + DIGITS_USED; i++) {
        double digit = ldexp(digits[i], power - DIGIT_BITS * (i + 1));
        add_quarters(&angle, halves.high * digit);
        add_quarters(&angle, halves.low * digit);
    }
    return (Angle){angle.quarters, pair_multiply(angle.rest, half_pi)};
}

static Angle reduce(double x) {
    return fabs(x) < 0x1p30 ? reduce_modest(x) : reduce_large(x);
}

static Pair small_sin(Pair x) {
    static const double c[] = {
        -1. / 120,        1. / 5040,          -1. / 362880,         1. / 39916800,
        -1. / 6227020800, 1. / 1307674368000, -1. / 355687428096000};
    Pair square = pair_multiply(x, x);
    Pair series = pair_plus((Pair){1. / 6, 0x1p-54 / 6},
                            square.high * polynomial(square.high, c, COUNT_OF(c)));
    return pair_add(x, pair_scale(pair_multiply(pair_multiply(x, square), series), -1));
}

/* As 1 - 2 sin(x / 2)^2. */
static Pair small_cos(Pair x) {
    Pair sine = small_sin(pair_scale(x, 0.5));
    return pair_plus(pair_scale(pair_multiply(sine, sine), -2), 1);
}

/* The sine, after turning further by some quarters. */
static Pair turned_sin(Angle angle, int further) {
    unsigned quarters = (unsigned)(angle.quarters + further);
    return pair_scale(quarters & 1 ? small_cos(angle.rest) : small_sin(angle.rest),
                      quarters & 2 ? -1 : 1);
}

double math_sin(double x) {
    return fabs(x) < NEGLIGIBLE ? x : isfinite(x) ? turned_sin(reduce(x), 0).high : NAN;
}

double math_cos(double x) {
    return isfinite(x) ? turned_sin(reduce(x), 1).high : NAN;
}

double math_tan(double x) {
    if (fabs(x) < NEGLIGIBLE || !isfinite(x))
        return isfinite(x) ? x : NAN;
    Angle angle = reduce(x);
    return pair_divide(turned_sin(angle, 0), turned_sin(angle, 1)).high;
}

/* The angle of a point that is not the origin, and not below or left of it. Adding the point's
 * distance to x halves that angle. */
static Pair angle_of(Pair x, Pair y) {
    enum { HALVINGS = 4 };
    Pair y_squared = pair_multiply(y, y);
    for (int i = 0; i < HALVINGS; i++)
        x = pair_add(x, pair_sqrt(pair_add(pair_multiply(x, x), y_squared)));
    Pair t = pair_divide(y, x);
    double square = t.high * t.high;
    double tail = t.high * square * (square * atanh_tail(-square) - 1. / 3);
    return pair_scale(pair_plus(t, tail), 1 << HALVINGS);
}

/* The other side of a right triangle whose longest is 1. */
static Pair other_side(double side) {
    return pair_sqrt(pair_plus(exact_product(side, -side), 1));
}

double math_asin(double x) {
    if (fabs(x) < NEGLIGIBLE)
        return x;
    return fabs(x) <= 1 ? copysign(angle_of(other_side(x), pair_of(fabs(x))).high, x) : NAN;
}

double math_acos(double x) {
    if (!(fabs(x) <= 1))
        return NAN;
    Pair acute = angle_of(pair_of(fabs(x)), other_side(x));
    return x >= 0 ? acute.high : pair_add(pair_scale(half_pi, 2), pair_scale(acute, -1)).high;
}

double math_atan(double x) {
    if (!(fabs(x) >= NEGLIGIBLE))
        return x;
    return copysign(angle_of(pair_of(1), pair_of(fmin(fabs(x), 0x1p64))).high, x);
}
