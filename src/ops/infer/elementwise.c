/* Inference for operators that work element by element, with the arithmetic of shapes. */
#include "ops/infer/rules.h"

#include <math.h>

static Dim dim_of_truth(Truth truth) {
    return truth == MAYBE ? dim_unknown() : dim_of(truth == YES);
}

static Truth is_nonzero(DimPool *pool, Dim dim) {
    return truth_not(dim_equal(pool, dim, dim_of(0)));
}

/* 1 or -1, the factor that makes it at least 0; or unknown. */
static Dim sign_of(DimPool *pool, Dim dim) {
    if (dim_at_least(pool, dim, 0))
        return dim_of(1);
    return dim_less(pool, dim_of(0), dim) == NO ? dim_of(-1) : dim_unknown();
}

/* Integer Div rounds toward zero. */
static Dim truncating_div(DimPool *pool, Dim a, Dim b) {
    Dim exact = dim_exact_div(pool, a, b);
    if (dim_is_known(exact))
        return exact;
    Dim sign_a = sign_of(pool, a);
    Dim sign_b = sign_of(pool, b);
    Dim magnitude = dim_floor_div(pool, dim_mul(pool, a, sign_a), dim_mul(pool, b, sign_b));
    return dim_mul(pool, magnitude, dim_mul(pool, sign_a, sign_b));
}

static Dim remainder_of(InferStep *step, Dim a, Dim b) {
    DimPool *pool = step->pool;
    if (dim_is(b, 0))
        return dim_unknown();
    if (step_int(step, "fmod", 0) == 0)
        return dim_mod(pool, a, b);
    /* ONNX Runtime takes this remainder in doubles, which hold 53 bits. */
    if (!dim_is_known(fit_to_dtype(a, DTYPE_INT32)) || !dim_is_known(fit_to_dtype(b, DTYPE_INT32)))
        return dim_unknown();
    return dim_sub(pool, a, dim_mul(pool, b, truncating_div(pool, a, b)));
}

static Truth decide(DimPool *pool, OpId op, Dim a, Dim b) {
    switch (op) {
    case OP_Equal:
        return dim_equal(pool, a, b);
    case OP_Less:
        return dim_less(pool, a, b);
    case OP_Greater:
        return dim_less(pool, b, a);
    case OP_LessOrEqual:
        return truth_not(dim_less(pool, b, a));
    case OP_GreaterOrEqual:
        return truth_not(dim_less(pool, a, b));
    case OP_And:
        return truth_and(is_nonzero(pool, a), is_nonzero(pool, b));
    case OP_Or:
        return truth_or(is_nonzero(pool, a), is_nonzero(pool, b));
    case OP_Xor:
        return truth_not(dim_equal(pool, a, b));
    default:
        return MAYBE;
    }
}

static Dim combine(InferStep *step, Dim a, Dim b) {
    DimPool *pool = step->pool;
    if (step->node->op == OP_Div && dim_range(b).low >= 0)
        step_require_nonzero(step, b);
    switch (step->node->op) {
    case OP_Add:
        return dim_add(pool, a, b);
    case OP_Sub:
        return dim_sub(pool, a, b);
    case OP_Mul:
        return dim_mul(pool, a, b);
    case OP_Div:
        return truncating_div(pool, a, b);
    case OP_Mod:
        return remainder_of(step, a, b);
    case OP_Min:
        return dim_min(pool, a, b);
    case OP_Max:
        return dim_max(pool, a, b);
    default:
        return dim_of_truth(decide(pool, step->node->op, a, b));
    }
}

static Dim element_at(const Dim *items, int index) {
    return items ? items[index] : dim_unknown();
}

/* For a broadcast whose expression has grown too large. */
static Dim one_of_inputs(InferStep *step, int axis, int rank) {
    Dim *choices = NEW_ARRAY(step->arena, Dim, step->node->input_count);
    size_t count = 0;
    for (size_t i = 0; i < step->node->input_count; i++) {
        Dim extent = step_rank(step, i) < rank - axis ? dim_of(1) : step_dim(step, i, axis - rank);
        if (!dim_is_known(extent))
            return extent;
        if (!dim_is(extent, 1))
            choices[count++] = extent;
    }
    return count > 0 ? step_one_of(step, axis, choices, count) : dim_unknown();
}

static void broadcast_inputs(InferStep *step) {
    int rank = 0;
    for (size_t i = 0; i < step->node->input_count; i++) {
        if (step_rank(step, i) < 0)
            return;
        rank = step_rank(step, i) > rank ? step_rank(step, i) : rank;
    }
    Dim *dims = step_set_rank(step, 0, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = dim_of(1);
    for (size_t i = 0; i < step->node->input_count; i++)
        step_broadcast_into(step, dims + rank, step_in(step, i)->dims, step_rank(step, i));
    for (int i = 0; i < rank; i++)
        if (!dim_is_known(dims[i]))
            dims[i] = one_of_inputs(step, i, rank);
}

void infer_broadcast(InferStep *step) {
    /* Before opset 7, only the second input was stretched, and along any axis. */
    if (step->version < 7) {
        infer_same_shape(step);
        return;
    }
    broadcast_inputs(step);
    int count;
    Dim *items = step_new_contents(step, 0, &count);
    for (size_t input = 0; items && input < step->node->input_count; input++) {
        const Dim *operand = step_broadcast_contents(step, input);
        for (int i = 0; i < count; i++) {
            Dim element = element_at(operand, i);
            items[i] = input == 0 ? element
                                  : fit_to_dtype(combine(step, items[i], element),
                                                 step_out(step, 0)->dtype);
        }
    }
}

void infer_where(InferStep *step) {
    broadcast_inputs(step);
    int count;
    Dim *items = step_new_contents(step, 0, &count);
    const Dim *conditions = step_broadcast_contents(step, 0);
    const Dim *if_true = step_broadcast_contents(step, 1);
    const Dim *if_false = step_broadcast_contents(step, 2);
    for (int i = 0; i < count; i++) {
        Dim condition = element_at(conditions, i);
        Dim yes = element_at(if_true, i);
        Dim no = element_at(if_false, i);
        if (dim_is_number(condition) || dim_same(yes, no))
            items[i] = dim_is(condition, 0) ? no : yes;
    }
}

static Dim bound(InferStep *step, size_t input, int64_t fallback) {
    return node_input(step->node, input) ? step_scalar(step, input) : dim_of(fallback);
}

static Dim transform(InferStep *step, Dim element) {
    DimPool *pool = step->pool;
    switch (step->node->op) {
    case OP_Neg:
        return dim_sub(pool, dim_of(0), element);
    case OP_Abs:
        return dim_max(pool, element, dim_sub(pool, dim_of(0), element));
    case OP_Relu:
        return dim_max(pool, element, dim_of(0));
    case OP_Clip:
        return dim_min(pool, dim_max(pool, element, bound(step, 1, INT64_MIN)),
                       bound(step, 2, INT64_MAX));
    case OP_Not:
        return dim_of_truth(truth_not(is_nonzero(pool, element)));
    default:
        return step_out(step, 0)->dtype == DTYPE_BOOL ? dim_of_truth(is_nonzero(pool, element))
                                                      : element;
    }
}

/* For the operators of one input that `transform` knows. */
void infer_transform(InferStep *step) {
    infer_same_shape(step);
    const Dim *source = step_contents(step, 0);
    int count = 0;
    Dim *items = source ? step_new_contents(step, 0, &count) : NULL;
    for (int i = 0; i < count; i++)
        items[i] = fit_to_dtype(transform(step, source[i]), step_out(step, 0)->dtype);
}

void infer_clip(InferStep *step) {
    if (step->version < 11)
        infer_same_shape(step);
    else
        infer_transform(step);
}

/* Exporters spell some integers as float constants that they then cast. */
static void cast_whole_floats(InferStep *step) {
    const Tensor *tensor = step_constant(step, 0);
    DType dtype = step_out(step, 0)->dtype;
    if (!tensor || !dtype_is_float(tensor->dtype) || !dtype_is_integer(dtype))
        return;
    int count;
    Dim *items = step_new_contents(step, 0, &count);
    for (int i = 0; i < count; i++) {
        double number = tensor_float(tensor, (size_t)i);
        if (fabs(number) < 0x1p53 && number == floor(number))
            items[i] = fit_to_dtype(dim_of((int64_t)number), dtype);
    }
}

/* CastLike too. The first version of Cast named the type in a string. */
void infer_cast(InferStep *step) {
    if (step->node->op == OP_Cast && step->version >= 6)
        step_set_dtype(step, "to", DTYPE_UNKNOWN);
    infer_transform(step);
    cast_whole_floats(step);
}

void infer_bit_cast(InferStep *step) {
    step_set_dtype(step, "to", DTYPE_UNKNOWN);
    infer_same_shape(step);
}

void infer_identity(InferStep *step) {
    *step_out(step, 0) = *step_in(step, 0);
    step_keep_contents(step);
}

void infer_dropout(InferStep *step) {
    step_share_shape(step, 0, 0);
    step_share_shape(step, 1, 0);
    /* The mask once had the data's type by the specification, but is bool in ONNX Runtime. */
    if (step->version < 10)
        *step_out(step, 1) = (Type){0};
}

void infer_quantize(InferStep *step) {
    bool has_zero_point = node_input(step->node, 2) != NULL;
    step_set_dtype(step, "output_dtype", has_zero_point ? step_in(step, 2)->dtype : DTYPE_UINT8);
    infer_same_shape(step);
}

void infer_dequantize(InferStep *step) {
    step_set_dtype(step, "output_dtype",
                   step->version < 19 ? DTYPE_FLOAT : step_in(step, 1)->dtype);
    infer_same_shape(step);
}

void infer_dynamic_quantize(InferStep *step) {
    infer_same_shape(step);
    step_set_rank(step, 1, 0);
    step_set_rank(step, 2, 0);
}
