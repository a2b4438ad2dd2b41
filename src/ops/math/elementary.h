/* The functions of <math.h> whose last bits differ from one C library or processor to the next.
 *
 * These use only operations that IEEE 754 defines exactly, so that a folded constant is the same
 * everywhere. Each takes infinities, zeroes and NaN as C's function does. The error is below one
 * unit in the last place, or a few for math_erf. */
#ifndef RWC_OPS_MATH_ELEMENTARY_H
#define RWC_OPS_MATH_ELEMENTARY_H

/* The processor's own instruction. MinGW's sqrt rounds twice. */
static inline double math_sqrt(double x) {
    return __builtin_sqrt(x);
}

/* exponential.c */
double math_exp(double x);
double math_expm1(double x);
double math_log(double x);
double math_log1p(double x);
double math_pow(double base, double exponent);
double math_sinh(double x);
double math_cosh(double x);
double math_tanh(double x);
double math_asinh(double x);
double math_acosh(double x);
double math_atanh(double x);
double math_erf(double x);

/* trigonometric.c */
double math_sin(double x);
double math_cos(double x);
double math_tan(double x);
double math_asin(double x);
double math_acos(double x);
double math_atan(double x);

#endif
