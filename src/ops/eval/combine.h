/* Arithmetic on a pair of elements, and storing one in a narrower type. */
#ifndef RWC_OPS_EVAL_COMBINE_H
#define RWC_OPS_EVAL_COMBINE_H

#include "ops/eval/call.h"

typedef enum Operation {
    COMBINE_ADD,
    COMBINE_SUBTRACT,
    COMBINE_MULTIPLY,
    COMBINE_DIVIDE,
    COMBINE_MAX,
    COMBINE_MIN,
    COMBINE_MODULO,    /* With the sign of the divisor. */
    COMBINE_REMAINDER, /* With the sign of the dividend. */
    COMBINE_POWER,
    COMBINE_PRELU,
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_XOR,
    COMBINE_SHIFT_LEFT,
    COMBINE_SHIFT_RIGHT,
} Operation;

typedef struct ElementRef {
    const Tensor *tensor;
    size_t index;
} ElementRef;

typedef enum Ordering {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
    ORDER_NONE = 8
} Ordering;

/* Stores `a` combined with `b` at `index` of `result`, which `a` may be part of. */
void combine(EvalCall *call, Operation operation, Tensor *result, size_t index, ElementRef a,
             ElementRef b);
/* Of two numbers of one type. ORDER_NONE when either is NaN. */
Ordering order_of(ElementRef a, ElementRef b);
/* Stores a number in an integer tensor, rounded towards zero. It must be in range. */
void store_truncated(EvalCall *call, Tensor *result, size_t index, double number);
/* Rounds into a float type of 8 bits or fewer, as casts and quantization do. */
void store_small_float(EvalCall *call, Tensor *result, size_t index, double number, bool saturate);
/* Needs an integer to be in the type's range, and small enough for a runtime that passes it
 * through a double. */
int64_t need_exact(EvalCall *call, DType dtype, int64_t number);

#endif
