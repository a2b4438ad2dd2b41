/* Operators that make a tensor from a few numbers. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/eval/walk.h"
#include "ops/math/elementary.h"

#include <math.h>

/* How far, as a share of its extent, a float Range may drift from its exact values. */
#define RANGE_TOLERANCE 1e-5

void eval_constant(EvalCall *call) {
    need(call, call->node->attr_count == 1);
    const Attr *value = &call->node->attrs[0];
    need(call,
         value->kind == call->signature->attrs[signature_attr(call->signature, value->name)].kind);
    if (value->kind == ATTR_TENSOR) {
        need(call, value->tensor && value->tensor->rank <= EVAL_MAX_RANK);
        Shape shape = shape_of(value->tensor);
        eval_share(call, 0, value->tensor, &shape);
        return;
    }
    int64_t length;
    Tensor items = attr_as_tensor(value, &length);
    need(call, items.dtype != DTYPE_UNKNOWN);
    copy_run(eval_result_like(call, &items), 0, &items, 0, (int64_t)items.count);
}

void eval_constant_of_shape(EvalCall *call) {
    const Attr *value = eval_attr(call, "value", ATTR_TENSOR);
    Shape shape = eval_list(call, call->inputs[0]);
    need(call, !value || (value->tensor && value->tensor->count == 1 &&
                          dtype_bits(value->tensor->dtype) > 0));
    Tensor *result = eval_result(call, 0, value ? value->tensor->dtype : DTYPE_FLOAT, &shape);
    copy_fill(call, result, value ? value->tensor : NULL, 0);
}

void eval_eye_like(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    DType dtype = node_attr(call->node, "dtype") ? eval_dtype(call, "dtype") : x->dtype;
    int64_t diagonal = eval_int(call, "k");
    Shape shape = shape_of(x);
    need(call, x->rank == 2 && dtype_bits(dtype) <= 64);
    Tensor *result = eval_result(call, 0, dtype, &shape);
    copy_fill(call, result, NULL, 0);
    for (int64_t row = 0; row < x->dims[0]; row++)
        if (diagonal >= -row && diagonal < x->dims[1] - row)
            tensor_set_int(result, (size_t)(row * x->dims[1] + row + diagonal), 1);
}

static int64_t range_length(EvalCall *call, double distance, double delta) {
    double length = ceil(distance / delta);
    need(call, isfinite(length) && length < (double)EVAL_EXACT_LIMIT);
    return length > 0 ? (int64_t)length : 0;
}

static void integer_range(EvalCall *call, DType dtype) {
    int64_t start = need_exact(call, dtype, tensor_int(call->inputs[0], 0));
    int64_t limit = need_exact(call, dtype, tensor_int(call->inputs[1], 0));
    int64_t delta = need_exact(call, dtype, tensor_int(call->inputs[2], 0));
    int64_t distance = need_exact(call, dtype, limit - start);
    Shape shape = {1, {range_length(call, (double)distance, (double)delta)}};
    Tensor *result = eval_result(call, 0, dtype, &shape);
    for (int64_t i = 0; i < shape.dims[0]; i++)
        tensor_set_int(result, (size_t)i, start + i * delta);
}

/* ONNX Runtime adds the step again and again, and the specification multiplies it. The result is
 * the former's, as long as the two stay close and agree on the length. */
static void float_range(EvalCall *call, DType dtype) {
    DType working = dtype == DTYPE_DOUBLE ? DTYPE_DOUBLE : DTYPE_FLOAT;
    need(call, dtype == working || eval_dtype(call, "stash_type") == DTYPE_FLOAT);
    double start = tensor_float(call->inputs[0], 0);
    double distance = tensor_float(call->inputs[1], 0) - start;
    double delta = tensor_float(call->inputs[2], 0);
    Shape shape = {1, {range_length(call, distance, delta)}};
    need(call, shape.dims[0] == range_length(call, dtype_round(working, distance), delta));
    Tensor *result = eval_result(call, 0, dtype, &shape);
    double number = start;
    for (size_t i = 0; i < result->count; i++) {
        need(call, fabs(number - (start + (double)i * delta)) <= RANGE_TOLERANCE * fabs(distance));
        tensor_set_float(result, i, number);
        number = dtype_round(working, number + delta);
    }
}

void eval_range(EvalCall *call) {
    for (size_t i = 0; i < 3; i++)
        need(call, call->inputs[i]->count == 1 && call->inputs[i]->rank <= 1);
    DType dtype = call->inputs[0]->dtype;
    if (dtype_is_float(dtype))
        float_range(call, dtype);
    else
        integer_range(call, dtype);
}

/* OneHot takes its integers in any type. */
static int64_t whole_number(EvalCall *call, const Tensor *tensor, size_t index) {
    if (!dtype_is_float(tensor->dtype))
        return eval_int_at(call, tensor, index);
    double number = tensor_float(tensor, index);
    need(call, number == trunc(number) && fabs(number) < (double)EVAL_EXACT_LIMIT);
    return (int64_t)number;
}

void eval_one_hot(EvalCall *call) {
    const Tensor *indices = call->inputs[0];
    const Tensor *values = call->inputs[2];
    need(call, call->inputs[1]->count == 1 && values->rank == 1 && values->count == 2);
    int64_t depth = whole_number(call, call->inputs[1], 0);
    int axis = eval_axis(call, eval_int(call, "axis"), indices->rank + 1);
    need(call, depth > 0 && indices->rank > 0);
    Shape shape = {0};
    shape_add_dims(call, &shape, indices, 0, axis);
    shape_add(call, &shape, depth);
    shape_add_dims(call, &shape, indices, axis, indices->rank);
    Tensor *result = eval_result(call, 0, values->dtype, &shape);
    copy_fill(call, result, values, 0);
    int64_t inner = eval_span(indices, axis, indices->rank);
    for (int64_t i = 0; i < (int64_t)indices->count; i++) {
        int64_t hot = whole_number(call, indices, (size_t)i);
        /* Negative indices came with opset 11. */
        need(call, hot >= 0 || (call->node->graph && graph_opset(call->node->graph, "") >= 11));
        hot = hot < 0 ? hot + depth : hot;
        if (hot >= 0 && hot < depth)
            copy_run(result, (i / inner * depth + hot) * inner + i % inner, values, 1, 1);
    }
}

/* Hann, Hamming and Blackman windows are sums of cosines. */
void eval_window(EvalCall *call) {
    double weights[3] = {0.5, 0.5, 0};
    if (call->op == OP_HammingWindow) {
        weights[0] = eval_float(call, "alpha");
        weights[1] = eval_float(call, "beta");
    } else if (call->op == OP_BlackmanWindow) {
        weights[0] = 0.42;
        weights[2] = 0.08;
    }
    int64_t size = eval_scalar(call, call->inputs[0]);
    DType dtype = eval_dtype(call, "output_datatype");
    need(call, size > 1 && dtype_is_float(dtype));
    double period = (double)(size - !eval_flag(call, "periodic"));
    Tensor *result = eval_result(call, 0, dtype, &(Shape){1, {size}});
    for (size_t i = 0; i < result->count; i++) {
        double angle = 2 * PI * (double)i / period;
        tensor_set_float(result, i,
                         weights[0] - weights[1] * math_cos(angle) +
                             weights[2] * math_cos(2 * angle));
    }
}
