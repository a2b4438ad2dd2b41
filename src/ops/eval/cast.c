/* Conversions between element types. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"

#include <math.h>

/* Only within the range of normal floats, outside which the specification says little. */
static double round_to_power_of_two(EvalCall *call, double number) {
    enum { UP, DOWN, NEAREST };
    int mode = EVAL_CHOICE(call, "round_mode", "up", "down", "nearest");
    /* ONNX Runtime's CastLike ignores the mode. */
    need(call, mode == UP || call->op == OP_Cast);
    need(call, number >= 0x1p-126 && number <= 0x1p127);
    double below = ldexp(1, ilogb(number));
    bool up = mode == NEAREST ? number >= 1.5 * below : mode == UP && number > below;
    return up ? 2 * below : below;
}

/* Rounds once, where going by way of a double would round a large integer twice. */
static float element_as_float(const Tensor *x, size_t index) {
    if (x->dtype == DTYPE_UINT64)
        return (float)tensor_bits(x, index);
    return x->dtype == DTYPE_INT64 ? (float)tensor_int(x, index) : (float)tensor_float(x, index);
}

static void cast_to_float(EvalCall *call, const Tensor *x, Tensor *result) {
    DType dtype = result->dtype;
    bool saturate = eval_flag(call, "saturate");
    for (size_t i = 0; i < x->count; i++) {
        double exact = tensor_float(x, i);
        double number = dtype == DTYPE_DOUBLE ? exact : element_as_float(x, i);
        if (dtype == DTYPE_FLOAT8E8M0) {
            need(call, number == exact);
            tensor_set_float(result, i, round_to_power_of_two(call, number));
            continue;
        }
        /* ONNX Runtime reaches some narrow types by way of a float, and so rounds twice. */
        if (dtype_bits(dtype) < 32 && number != exact && !isnan(exact))
            need(call, isfinite(number) && dtype_round(dtype, number) == dtype_round(dtype, exact));
        if (dtype_bits(dtype) <= 8)
            store_small_float(call, result, i, number, saturate);
        else
            tensor_set_float(result, i, number);
    }
}

static void cast_float_to_integer(EvalCall *call, const Tensor *x, Tensor *result) {
    for (size_t i = 0; i < x->count; i++) {
        double number = tensor_float(x, i);
        /* ONNX Runtime rounds to the packed types, where the specification truncates. */
        need(call, dtype_bits(result->dtype) >= 8 || round(number) == trunc(number));
        if (result->dtype == DTYPE_BOOL)
            tensor_set_int(result, i, number != 0);
        else
            store_truncated(call, result, i, number);
    }
}

/* Whether tensor_convert_floats does just what Cast does. */
static bool is_plain_conversion(DType from, DType to) {
    return dtype_is_float(from) && dtype_is_float(to) &&
           dtype_bits(to) >= (from == DTYPE_DOUBLE ? 32 : 16);
}

/* Cast and CastLike. */
void eval_cast(EvalCall *call) {
    Tensor *x = call->inputs[0];
    DType dtype = call->op == OP_Cast ? eval_dtype(call, "to") : call->inputs[1]->dtype;
    Shape shape = shape_of(x);
    need(call, dtype == x->dtype || (dtype_is_real(x->dtype) && dtype_is_real(dtype)));
    if (dtype == x->dtype || is_plain_conversion(x->dtype, dtype) ||
        (!dtype_is_float(x->dtype) && !dtype_is_float(dtype)))
        eval_narrow(call, x, dtype);
    else if (dtype_is_float(dtype))
        cast_to_float(call, x, eval_result(call, 0, dtype, &shape));
    else
        cast_float_to_integer(call, x, eval_result(call, 0, dtype, &shape));
}

void eval_bit_cast(EvalCall *call) {
    Tensor *x = call->inputs[0];
    DType dtype = eval_dtype(call, "to");
    Shape shape = shape_of(x);
    need(call, dtype_bits(dtype) > 0 && dtype_bits(dtype) == dtype_bits(x->dtype));
    eval_share(call, 0, x, &shape)->dtype = dtype;
    if (dtype != DTYPE_BOOL)
        return;
    eval_spend(call, x->count, 1);
    for (size_t i = 0; i < x->count; i++)
        need(call, tensor_bits(x, i) <= 1);
}
