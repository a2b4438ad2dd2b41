/* Arithmetic on a pair of elements. Floats are combined as doubles, which rounds the basic
 * operations just as the narrower type would. Integers are combined in 64 bits, and wrap when
 * they are stored. */
#include "ops/eval/combine.h"
#include "ops/math/elementary.h"

#include <math.h>

int64_t need_exact(EvalCall *call, DType dtype, int64_t number) {
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    need(call, number >= low && number <= high);
    need(call, number >= -EVAL_EXACT_LIMIT && number <= EVAL_EXACT_LIMIT);
    return number;
}

void store_truncated(EvalCall *call, Tensor *result, size_t index, double number) {
    bool is_signed = dtype_is_signed(result->dtype);
    double end = ldexp(1, dtype_bits(result->dtype) - is_signed);
    number = trunc(number);
    need(call, number >= (is_signed ? -end : 0) && number < end);
    tensor_set_float(result, index, number);
}

void store_small_float(EvalCall *call, Tensor *result, size_t index, double number, bool saturate) {
    DType dtype = result->dtype;
    bool has_nan = dtype_bits(dtype) == 8;
    bool lacks_sign_of_zero = dtype == DTYPE_FLOAT8E4M3FNUZ || dtype == DTYPE_FLOAT8E5M2FNUZ;
    need(call, has_nan || !isnan(number));
    /* Opsets differ on whether an infinity saturates in these. */
    need(call, !(isinf(number) && saturate && lacks_sign_of_zero));
    double rounded = dtype_round(dtype, number);
    if (isinf(rounded) && (saturate || !has_nan))
        rounded = copysign(dtype_highest(dtype), number);
    tensor_set_float(result, index, rounded);
}

/* Which of two zeroes of opposite signs is the greater depends on the processor's instruction. */
static double float_extreme(EvalCall *call, bool greatest, double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    need(call, a != b || !signbit(a) == !signbit(b));
    return (a > b) == greatest ? a : b;
}

static double float_modulo(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double combine_floats(EvalCall *call, Operation operation, double a, double b) {
    switch (operation) {
    case COMBINE_ADD:
        return a + b;
    case COMBINE_SUBTRACT:
        return a - b;
    case COMBINE_MULTIPLY:
        return a * b;
    case COMBINE_DIVIDE:
        return a / b;
    case COMBINE_MAX:
    case COMBINE_MIN:
        return float_extreme(call, operation == COMBINE_MAX, a, b);
    case COMBINE_MODULO:
        return float_modulo(a, b);
    case COMBINE_REMAINDER:
        return fmod(a, b);
    case COMBINE_POWER:
        return b == 2 ? a * a : math_pow(a, b); /* Only the product is correctly rounded. */
    case COMBINE_PRELU:
        need(call, isfinite(b));
        return a < 0 ? a * b : a;
    default:
        eval_leave(call);
    }
}

static int64_t divide(EvalCall *call, Operation operation, DType dtype, int64_t a, int64_t b) {
    need(call, b != 0);

    if (!dtype_is_signed(dtype))
        return (int64_t)(operation == COMBINE_DIVIDE ? (uint64_t)a / (uint64_t)b
                                                     : (uint64_t)a % (uint64_t)b);
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    need(call, a != low || b != -1);
    if (operation == COMBINE_DIVIDE)
        return a / b;
    int64_t rest = a % b;
    return operation == COMBINE_MODULO && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* ONNX Runtime raises integers to powers as doubles, so only exact results are certain. */
static int64_t integer_power(EvalCall *call, DType dtype, int64_t base, int64_t exponent) {
    need_exact(call, DTYPE_INT64, exponent);
    if (base == 1 || base == -1)
        return exponent % 2 ? base : 1;
    need(call, exponent >= 0);
    int64_t power = 1;
    for (int64_t i = 0; i < exponent && power != 0; i++)
        power = need_exact(call, dtype, eval_times(call, power, base));
    return power;
}

static int64_t shift(Operation operation, DType dtype, int64_t number, int64_t count) {
    uint64_t fill =
        operation == COMBINE_SHIFT_RIGHT && dtype_is_signed(dtype) && number < 0 ? ~0ULL : 0;
    if (count < 0 || count >= dtype_bits(dtype))
        return (int64_t)fill;
    if (operation == COMBINE_SHIFT_LEFT)
        return (int64_t)((uint64_t)number << count);
    return (int64_t)((((uint64_t)number ^ fill) >> count) ^ fill);
}

static int64_t combine_ints(EvalCall *call, Operation operation, DType dtype, int64_t a,
                            int64_t b) {
    bool less = dtype == DTYPE_UINT64 ? (uint64_t)a < (uint64_t)b : a < b;
    switch (operation) {
    case COMBINE_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case COMBINE_SUBTRACT:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case COMBINE_MULTIPLY:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case COMBINE_MAX:
        return less ? b : a;
    case COMBINE_MIN:
        return less ? a : b;
    case COMBINE_POWER:
        return integer_power(call, dtype, a, b);
    case COMBINE_PRELU:
        return a < 0 && dtype_is_signed(dtype) ? (int64_t)((uint64_t)a * (uint64_t)b) : a;
    case COMBINE_AND:
        return a & b;
    case COMBINE_OR:
        return a | b;
    case COMBINE_XOR:
        return a ^ b;
    case COMBINE_SHIFT_LEFT:
    case COMBINE_SHIFT_RIGHT:
        return shift(operation, dtype, a, b);
    default:
        return divide(call, operation, dtype, a, b);
    }
}

void combine(EvalCall *call, Operation operation, Tensor *result, size_t index, ElementRef a,
             ElementRef b) {
    DType dtype = result->dtype;
    if (dtype_is_float(dtype) || dtype_is_float(b.tensor->dtype)) {
        double number = combine_floats(call, operation, tensor_float(a.tensor, a.index),
                                       tensor_float(b.tensor, b.index));
        if (dtype_is_float(dtype)) {
            tensor_set_float(result, index, number);
            return;
        }
        /* Only Pow mixes the kinds. */
        need(call, fabs(number) < (double)EVAL_EXACT_LIMIT);
        store_truncated(call, result, index, number);
        return;
    }
    need(call, dtype_is_integer(dtype) || dtype == DTYPE_BOOL);
    int64_t right = operation == COMBINE_POWER ? eval_int_at(call, b.tensor, b.index)
                                               : tensor_int(b.tensor, b.index);
    tensor_set_int(result, index,
                   combine_ints(call, operation, dtype, tensor_int(a.tensor, a.index), right));
}

Ordering order_of(ElementRef a, ElementRef b) {
    if (dtype_is_float(a.tensor->dtype)) {
        double x = tensor_float(a.tensor, a.index);
        double y = tensor_float(b.tensor, b.index);
        if (isnan(x) || isnan(y))
            return ORDER_NONE;
        if (x == y)
            return ORDER_EQUAL;
        return x < y ? ORDER_LESS : ORDER_GREATER;
    }
    int64_t x = tensor_int(a.tensor, a.index);
    int64_t y = tensor_int(b.tensor, b.index);
    if (x == y)
        return ORDER_EQUAL;
    bool less = a.tensor->dtype == DTYPE_UINT64 ? (uint64_t)x < (uint64_t)y : x < y;
    return less ? ORDER_LESS : ORDER_GREATER;
}
