/* Functions of one element: mathematics, activations and tests. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/math/elementary.h"
#include "ops/table.h"

#include <math.h>

#define GELU_CUBIC 0.044715

double math_negate(double x) {
    return -x;
}

double math_reciprocal(double x) {
    return 1 / x;
}

double math_sign(double x) {
    return (x > 0) - (x < 0);
}

double math_relu(double x) {
    return x < 0 ? 0 : x;
}

double math_sigmoid(double x) {
    return 1 / (1 + math_exp(-x));
}

double math_softplus(double x) {
    return x > 0 ? x + math_log1p(math_exp(-x)) : math_log1p(math_exp(x));
}

double math_softsign(double x) {
    return x / (1 + fabs(x));
}

double math_mish(double x) {
    return x * math_tanh(math_softplus(x));
}

static double clamp_to_unit(double x) {
    return x > 1 ? 1 : math_relu(x);
}

double math_hard_swish(double x) {
    return x * clamp_to_unit(x / 6 + 0.5);
}

static int64_t apply_to_integer(EvalCall *call, DType dtype, int64_t x) {
    bool negative = x < 0 && dtype_is_signed(dtype);
    int64_t negated = (int64_t)(0 - (uint64_t)x);
    switch (call->op) {
    case OP_Abs:
        return negative ? negated : x;
    case OP_Neg:
        return negated;
    case OP_Relu:
        return negative ? 0 : x;
    case OP_Sign:
        return negative ? -1 : x != 0;
    case OP_Not:
        return !x;
    case OP_BitwiseNot:
        return ~x;
    default:
        eval_leave(call);
    }
}

void eval_unary(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Tensor *result = eval_result_like(call, x);
    if (dtype_is_float(x->dtype)) {
        MathFunction *math = op_info(call->op)->math;
        for (size_t i = 0; i < x->count; i++) {
            double number = tensor_float(x, i);
            /* In ONNX Runtime the sign of NaN is NaN or 0, depending on the type. */
            need(call, call->op != OP_Sign || !isnan(number));
            tensor_set_float(result, i, math(number));
        }
    } else {
        for (size_t i = 0; i < x->count; i++)
            tensor_set_int(result, i, apply_to_integer(call, x->dtype, tensor_int(x, i)));
    }
}

/* The attributes of an activation, whatever its operator calls them. */
typedef struct ActivationAttrs {
    double alpha;
    double beta;
    bool approximate;
} ActivationAttrs;

static ActivationAttrs read_parameters(EvalCall *call) {
    if (call->op == OP_Gelu || call->op == OP_GeGLU)
        return (ActivationAttrs){.approximate = EVAL_CHOICE(call, "approximate", "none", "tanh")};
    if (call->op == OP_Shrink)
        return (ActivationAttrs){.alpha = eval_float(call, "lambd"),
                                 .beta = eval_float(call, "bias")};
    ActivationAttrs parameters = {.alpha = eval_float(call, "alpha")};
    if (call->op == OP_HardSigmoid || call->op == OP_Selu)
        parameters.beta = eval_float(call, call->op == OP_Selu ? "gamma" : "beta");
    need(call, call->op != OP_Celu || parameters.alpha > 0);
    return parameters;
}

static double gelu(double x, bool approximate) {
    if (approximate)
        return 0.5 * x * (1 + math_tanh(math_sqrt(2 / PI) * (x + GELU_CUBIC * x * x * x)));
    return 0.5 * x * (1 + math_erf(x * math_sqrt(0.5)));
}

static double activate(OpId op, ActivationAttrs with, double x) {
    switch (op) {
    case OP_Celu:
        return x > 0 ? x : with.alpha * math_expm1(x / with.alpha);
    case OP_Elu:
        return x >= 0 ? x : with.alpha * math_expm1(x);
    case OP_HardSigmoid:
        return clamp_to_unit(with.alpha * x + with.beta);
    case OP_LeakyRelu:
        return x >= 0 ? x : with.alpha * x;
    case OP_Selu:
        return with.beta * (x > 0 ? x : with.alpha * math_expm1(x));
    case OP_Shrink:
        if (x < -with.alpha)
            return x + with.beta;
        return x > with.alpha ? x - with.beta : 0;
    case OP_Swish:
    case OP_SwiGLU:
        return x * math_sigmoid(with.alpha * x);
    case OP_ThresholdedRelu:
        return x > with.alpha ? x : 0;
    default:
        return gelu(x, with.approximate);
    }
}

/* Runtimes build these from differing pieces, which agree only on finite numbers. */
void eval_activation(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *gated = eval_optional(call, 1);
    Shape shape = shape_of(x);
    ActivationAttrs parameters = read_parameters(call);
    need(call, dtype_is_float(x->dtype) && (!gated || shape_is(&shape, gated)));
    /* ONNX Runtime shrinks a double as a float. */
    need(call, call->op != OP_Shrink || x->dtype != DTYPE_DOUBLE);
    Tensor *result = eval_result_like(call, x);
    need(call, tensor_is_finite(x));
    for (size_t i = 0; i < x->count; i++) {
        double y = activate(call->op, parameters, tensor_float(x, i));
        tensor_set_float(result, i, gated ? y * tensor_float(gated, i) : y);
    }
    need(call, tensor_is_finite(result));
}

/* IsNaN and IsInf. */
void eval_classify(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape shape = shape_of(x);
    bool nan = call->op == OP_IsNaN;
    bool positive = !nan && eval_flag(call, "detect_positive");
    bool negative = !nan && eval_flag(call, "detect_negative");
    uint8_t *out = tensor_payload(eval_result(call, 0, DTYPE_BOOL, &shape));
    for (size_t i = 0; i < x->count; i++) {
        double number = tensor_float(x, i);
        out[i] = isnan(number) ? nan : isinf(number) && (number > 0 ? positive : negative);
    }
}
