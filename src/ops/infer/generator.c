/* Inference for operators that make a tensor from attributes, shapes or chance. */
#include "ops/infer/rules.h"

#include <math.h>

static void set_shape(InferStep *step, DimList shape) {
    if (shape.count >= 0)
        step_set_dims(step, 0, shape.count, shape.items);
}

/* Usually Value.constant says it all. This serves where a caller supplies the attribute. */
void infer_constant_node(InferStep *step) {
    const Value *output = node_output(step->node, 0);
    if (step->node->attr_count != 1 || !output || output->constant)
        return;
    const Attr *attr = step->node->attrs;
    int64_t length;
    Tensor tensor = attr->kind == ATTR_TENSOR ? *attr->tensor : attr_as_tensor(attr, &length);
    if (attr->kind != ATTR_TENSOR && !tensor.dtype)
        return;
    *step_out(step, 0) = type_of_tensor(step->arena, &tensor);
    step_set_contents(step, contents_of_tensor(step->arena, &tensor, TYPE_MAX_CONTENTS));
}

void infer_constant_of_shape(InferStep *step) {
    const Attr *fill = step_attr(step, "value", ATTR_TENSOR);
    step_out(step, 0)->dtype = fill ? fill->tensor->dtype : DTYPE_FLOAT;
    set_shape(step, step_extents(step, 0));
    if (!fill || !step_require(step, fill->tensor->count == 1))
        return;
    const Dim *element = contents_of_tensor(step->arena, fill->tensor, 1);
    if (element)
        step_walk_contents(step, 0, element, 0, (const int64_t[INFER_MAX_RANK]){0});
}

void infer_shape(InferStep *step) {
    int rank = step_rank(step, 0);
    Dim *length = step_set_rank(step, 0, 1);
    if (rank < 0)
        return;
    int64_t start = position_clamped(step_int(step, "start", 0), rank, 0, rank);
    int64_t end = position_clamped(step_int(step, "end", rank), rank, 0, rank);
    *length = dim_of(end > start ? end - start : 0);
    if (end > start)
        step_set_contents(step, step_in(step, 0)->dims + start);
}

void infer_size(InferStep *step) {
    step_set_scalar(step, type_size(step->pool, step_in(step, 0)));
}

/* Unknown where single and double precision count differently. */
static Dim float_range_length(const InferStep *step) {
    double operands[3];
    for (size_t i = 0; i < 3; i++) {
        const Tensor *tensor = step_constant(step, i);
        if (!tensor || tensor->count != 1 || !dtype_is_float(tensor->dtype))
            return dim_unknown();
        operands[i] = tensor_float(tensor, 0);
    }
    if (operands[2] == 0)
        return dim_unknown();
    DType dtype = step_constant(step, 0)->dtype;
    double span = operands[1] - operands[0];
    double length = ceil(span / operands[2]);
    double rough = dtype_round(dtype, span) / operands[2];
    if (!(fabs(length) < 0x1p53) || length != ceil(rough) ||
        length != ceil(dtype_round(dtype, rough)))
        return dim_unknown();
    return dim_of(length > 0 ? (int64_t)length : 0);
}

void infer_range(InferStep *step) {
    DimPool *pool = step->pool;
    if (dtype_is_float(step_out(step, 0)->dtype)) {
        STEP_SET_SHAPE(step, 0, float_range_length(step));
        return;
    }
    Dim start = step_scalar(step, 0);
    Dim delta = step_scalar(step, 2);
    Dim span = dim_sub(pool, step_scalar(step, 1), start);
    step_require(step, !dim_is(delta, 0));
    Dim sign = dim_at_least(pool, delta, 0) ? dim_of(1)
               : dim_range(delta).high < 0  ? dim_of(-1)
                                            : dim_unknown();
    /* A span that overflows its type wraps in ONNX Runtime. */
    span = dim_mul(
        pool, fit_to_dtype(span, step_out(step, 0)->dtype ? step_out(step, 0)->dtype : DTYPE_INT64),
        sign);
    Dim length = dim_ceil_div(pool, dim_max(pool, span, dim_of(0)), dim_mul(pool, delta, sign));
    STEP_SET_SHAPE(step, 0, length);
    int count;
    Dim *items = step_new_contents(step, 0, &count);
    for (int i = 0; i < count; i++)
        items[i] = dim_add(pool, start, dim_mul(pool, delta, dim_of(i)));
}

void infer_like(InferStep *step) {
    step_set_dtype(step, "dtype", step_in(step, 0)->dtype);
    infer_same_shape(step);
}

static void set_shape_from_attr(InferStep *step, const char *dtype_attr) {
    DimList shape = step_ints(step, "shape");
    step_set_dtype(step, dtype_attr, DTYPE_FLOAT);
    if (shape.given)
        set_shape(step, shape);
}

void infer_random(InferStep *step) {
    set_shape_from_attr(step, "dtype");
}

void infer_dequantize_packed(InferStep *step) {
    set_shape_from_attr(step, "output_dtype");
}

void infer_multinomial(InferStep *step) {
    step_set_dtype(step, "dtype", DTYPE_INT32);
    STEP_SET_SHAPE(step, 0, step_dim(step, 0, 0), dim_of(step_int(step, "sample_size", 1)));
}
