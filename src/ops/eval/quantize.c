/* Quantization, and products of quantized tensors. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/eval/product.h"

#include <math.h>

/* The relative error of a few operations on floats. */
#define REQUANTIZE_ERROR 0x1p-21

/* Which scale and zero point an element of the first input takes. */
typedef struct Granularity {
    size_t size;   /* Of the quantized axis. 0 when there is one scale for all. */
    size_t inner;  /* Elements from one index of that axis to the next. */
    size_t block;  /* 0 for a scale at each index. */
    size_t blocks; /* Along the axis. */
} Granularity;

static bool is_single(const Tensor *tensor) {
    return tensor->count == 1 && tensor->rank <= 1;
}

static Granularity read_granularity(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *scale = call->inputs[1];
    const Tensor *zero = eval_optional(call, 2);
    int64_t block = eval_int(call, "block_size");
    if (is_single(scale)) {
        need(call, block == 0 && (!zero || is_single(zero)));
        return (Granularity){0};
    }
    int axis = eval_axis(call, eval_int(call, "axis"), x->rank);
    int64_t size = x->dims[axis];
    need(call, block >= 0 && size > 0);
    Shape shape = block ? shape_of(x) : (Shape){1, {size}};
    if (block)
        shape.dims[axis] = (size - 1) / block + 1;
    need(call, shape_is(&shape, scale) && (!zero || shape_is(&shape, zero)));
    return (Granularity){(size_t)size, (size_t)eval_span(x, axis + 1, x->rank), (size_t)block,
                         block ? (size_t)shape.dims[axis] : 0};
}

static size_t parameter_of(Granularity by, size_t element) {
    if (by.size == 0)
        return 0;
    size_t index = element / by.inner % by.size;
    if (by.block == 0)
        return index;
    size_t outer = element / by.inner / by.size;
    return (outer * by.blocks + index / by.block) * by.inner + element % by.inner;
}

static DType output_dtype(EvalCall *call, DType fallback) {
    return eval_int(call, "output_dtype") ? eval_dtype(call, "output_dtype") : fallback;
}

/* The integer that a quotient becomes. */
static int64_t saturate(EvalCall *call, DType dtype, double quotient, double zero) {
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    need(call, !isnan(quotient));
    return (int64_t)fmin(fmax(rint(quotient) + zero, (double)low), (double)high);
}

void eval_quantize_linear(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *scale = call->inputs[1];
    const Tensor *zero = eval_optional(call, 2);
    DType dtype = output_dtype(call, zero ? zero->dtype : DTYPE_UINT8);
    DType precision = eval_int(call, "precision") ? eval_dtype(call, "precision") : scale->dtype;
    bool saturating = eval_flag(call, "saturate");
    Granularity by = read_granularity(call);
    need(call, dtype_is_float(x->dtype) && dtype_is_float(precision));
    need(call, dtype_is_integer(dtype) || (dtype_is_float(dtype) && dtype_bits(dtype) <= 8));
    Shape shape = shape_of(x);
    Tensor *result = eval_result(call, 0, dtype, &shape);
    for (size_t i = 0; i < x->count; i++) {
        size_t parameter = parameter_of(by, i);
        double offset = zero ? tensor_float(zero, parameter) : 0;
        double exact = tensor_float(x, i) / tensor_float(scale, parameter);
        /* ONNX Runtime divides in float, whatever precision the node asks for. */
        double quotient = (float)exact;
        double asked = dtype_round(precision, exact);
        if (dtype_is_integer(dtype)) {
            int64_t number = saturate(call, dtype, quotient, offset);
            need(call, asked == quotient || number == saturate(call, dtype, asked, offset));
            tensor_set_int(result, i, number);
        } else {
            need(call, offset == 0 && dtype_round(dtype, asked) == dtype_round(dtype, quotient));
            store_small_float(call, result, i, quotient, saturating);
        }
    }
}

void eval_dequantize_linear(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *scale = call->inputs[1];
    const Tensor *zero = eval_optional(call, 2);
    Granularity by = read_granularity(call);
    Shape shape = shape_of(x);
    DType dtype = output_dtype(call, scale->dtype);
    need(call, dtype_is_float(dtype));
    Tensor *result = eval_result(call, 0, dtype, &shape);
    bool takes_offset = dtype_is_integer(x->dtype) && x->dtype != DTYPE_INT32;
    for (size_t i = 0; i < x->count; i++) {
        size_t parameter = parameter_of(by, i);
        double offset = zero ? tensor_float(zero, parameter) : 0;
        need(call, takes_offset || offset == 0);
        float distance = (float)(tensor_float(x, i) - (takes_offset ? offset : 0));
        tensor_set_float(result, i, distance * (float)tensor_float(scale, parameter));
    }
}

void eval_dynamic_quantize_linear(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape shape = shape_of(x);
    Tensor *result = eval_result(call, 0, DTYPE_UINT8, &shape);
    float low = 0;
    float high = 0;
    for (size_t i = 0; i < x->count; i++) {
        low = fminf(low, (float)tensor_float(x, i));
        high = fmaxf(high, (float)tensor_float(x, i));
    }
    float scale = (high - low) / UINT8_MAX;
    need(call, isnormal(scale));
    double zero = (double)saturate(call, DTYPE_UINT8, -low / scale, 0);
    for (size_t i = 0; i < x->count; i++)
        tensor_set_int(result, i,
                       saturate(call, DTYPE_UINT8, (float)tensor_float(x, i) / scale, zero));
    tensor_set_float(eval_result(call, 1, DTYPE_FLOAT, &(Shape){0}), 0, scale);
    tensor_set_float(eval_result(call, 2, DTYPE_UINT8, &(Shape){0}), 0, zero);
}

/* There is one parameter, or one for each index of `axis`. An axis of -1 allows only the former. */
static Granularity single_or_along(EvalCall *call, const Tensor *parameters, const Tensor *x,
                                   int axis) {
    if (is_single(parameters))
        return (Granularity){0};
    need(call, axis >= 0 && axis < x->rank && shape_is(&(Shape){1, {x->dims[axis]}}, parameters));
    return (Granularity){.size = parameters->count,
                         .inner = (size_t)eval_span(x, axis + 1, x->rank)};
}

/* A wide copy of an integer input, less its zero point. */
static Tensor *centered(EvalCall *call, size_t input, size_t zero_input, int axis) {
    const Tensor *zero = eval_optional(call, zero_input);
    need(call, dtype_is_integer(call->inputs[input]->dtype));
    Tensor *wide = eval_widen(call, call->inputs[input]);
    if (!zero)
        return wide;
    Granularity by = single_or_along(call, zero, wide, axis);
    int64_t *numbers = tensor_payload(wide);
    for (size_t i = 0; i < wide->count; i++)
        numbers[i] -= tensor_int(zero, parameter_of(by, i));
    return wide;
}

void eval_mat_mul_integer(EvalCall *call) {
    const Tensor *a = centered(call, 0, 2, -1);
    const Tensor *b = centered(call, 1, 3, call->inputs[1]->rank == 2 ? 1 : -1);
    eval_narrow(call, product_of_matrices(call, DTYPE_INT32, a, b), DTYPE_INT32);
}

void eval_conv_integer(EvalCall *call) {
    const Tensor *x = centered(call, 0, 2, -1);
    const Tensor *w = centered(call, 1, 3, 0);
    eval_narrow(call, product_convolve(call, DTYPE_INT32, x, w, NULL), DTYPE_INT32);
}

/* Scales the sums of QLinearMatMul or QLinearConv into the result. The second operand has one
 * scale, or one for each index of the sums' `axis`. */
static void requantize(EvalCall *call, const Tensor *sums, int axis) {
    const Tensor *scales = call->inputs[4];
    const Tensor *zero = call->inputs[7];
    need(call, is_single(call->inputs[1]) && is_single(call->inputs[6]) && is_single(zero));
    need(call, dtype_is_integer(zero->dtype));
    Granularity by = single_or_along(call, scales, sums, axis);
    double first = tensor_float(call->inputs[1], 0);
    double last = tensor_float(call->inputs[6], 0);
    double offset = tensor_float(zero, 0);
    Shape shape = shape_of(sums);
    Tensor *result = eval_result(call, 0, zero->dtype, &shape);
    for (size_t i = 0; i < sums->count; i++) {
        double sum = (double)need_exact(call, DTYPE_INT32, tensor_int(sums, i));
        double quotient = sum * first * tensor_float(scales, parameter_of(by, i)) / last;
        /* A runtime's own rounding must not be able to tip the result. */
        int64_t number = saturate(call, zero->dtype, quotient * (1 - REQUANTIZE_ERROR), offset);
        need(call,
             number == saturate(call, zero->dtype, quotient * (1 + REQUANTIZE_ERROR), offset));
        tensor_set_int(result, i, number);
    }
}

void eval_q_linear_mat_mul(EvalCall *call) {
    bool is_matrix = call->inputs[3]->rank == 2;
    const Tensor *a = centered(call, 0, 2, -1);
    const Tensor *b = centered(call, 3, 5, is_matrix ? 1 : -1);
    const Tensor *sums = product_of_matrices(call, call->inputs[7]->dtype, a, b);
    requantize(call, sums, is_matrix ? sums->rank - 1 : -1);
}

void eval_q_linear_conv(EvalCall *call) {
    const Tensor *x = centered(call, 0, 2, -1);
    const Tensor *w = centered(call, 3, 5, 0);
    const Tensor *bias = eval_optional(call, 8);
    requantize(call, product_convolve(call, call->inputs[7]->dtype, x, w, bias), 1);
}
