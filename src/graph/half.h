/* Conversion between float and the two 16-bit floats, in a form that vectorizes. */
#ifndef RWC_GRAPH_HALF_H
#define RWC_GRAPH_HALF_H

#include "graph/unaligned.h"

#include <stdbool.h>

#define FLOAT_SIGN 0x80000000U
#define FLOAT_INFINITY 0x7F800000U
#define FLOAT_QUIET 0x00400000U /* The bit that a converted NaN always has. */
#define HALF_INFINITY 0x7C00U
#define HALF_NAN 0x7E00U
#define HALF_MIN_NORMAL 0x0400U
#define HALF_SHIFT 13               /* The mantissa bits that a float has and a half lacks. */
#define HALF_REBIAS (112U << 23)    /* The difference of their exponent biases. */
#define HALF_TINY (113U << 23)      /* 2^-14 as a float: halves below it are subnormal. */
#define HALF_OVERFLOWS (143U << 23) /* 2^16 as a float. */

static inline float float_of_bits(uint32_t bits) {
    return load_float(&bits, 0);
}

static inline uint32_t bits_of_float(float number) {
    return load_u32(&number, 0);
}

/* A choice with no branch, so that the loops around it vectorize. */
static inline uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    uint32_t mask = 0U - condition;
    return (yes & mask) | (no & ~mask);
}

static inline float float_of_half(uint32_t half) {
    uint32_t rest = half & 0x7FFF;
    uint32_t normal = (rest << HALF_SHIFT) + HALF_REBIAS;
    uint32_t bits = choose(rest >= HALF_INFINITY, normal | FLOAT_INFINITY, normal);
    bits |= choose(rest > HALF_INFINITY, FLOAT_QUIET, 0);
    bits = choose(rest < HALF_MIN_NORMAL, bits_of_float((float)(int32_t)rest * 0x1p-24F), bits);
    return float_of_bits(bits | (half & 0x8000) << 16);
}

static inline uint16_t half_of_float(uint32_t bits) {
    uint32_t rest = bits & ~FLOAT_SIGN;
    uint32_t half = (rest - HALF_REBIAS + 0xFFF + (rest >> HALF_SHIFT & 1)) >> HALF_SHIFT;
    /* Floats near 0.5 are spaced like subnormal halves, so the addition does the rounding. */
    uint32_t subnormal = bits_of_float(float_of_bits(rest) + 0.5F) - bits_of_float(0.5F);
    half = choose(rest < HALF_TINY, subnormal, half);
    half = choose(rest >= HALF_OVERFLOWS, HALF_INFINITY, half);
    half = choose(rest > FLOAT_INFINITY, HALF_NAN | (rest >> HALF_SHIFT & 0x3FF), half);
    return (uint16_t)(half | (bits & FLOAT_SIGN) >> 16);
}

static inline uint16_t bfloat_of_float(uint32_t bits) {
    uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    uint32_t quiet_nan = bits | FLOAT_QUIET;
    return (uint16_t)(choose((bits & ~FLOAT_SIGN) > FLOAT_INFINITY, quiet_nan, rounded) >> 16);
}

#endif
