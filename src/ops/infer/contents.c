/* The elements of small integer and bool tensors, which is how computed shapes are followed. */
#include "ops/infer/step.h"

/* Real extents are far below 2^63, so a 64-bit expression with smaller coefficients than this
 * does not wrap. */
#define MAX_COEFFICIENT (INT64_C(1) << 32)

bool dtype_has_contents(DType dtype) {
    return dtype == DTYPE_BOOL || dtype_is_integer(dtype);
}

static void read_elements(const Tensor *tensor, Dim *items) {
    for (size_t i = 0; i < tensor->count; i++) {
        int64_t number = tensor_int(tensor, i);
        items[i] = number < 0 && tensor->dtype == DTYPE_UINT64 ? dim_unknown() : dim_of(number);
    }
}

const Dim *contents_of_tensor(Arena *arena, const Tensor *tensor, size_t limit) {
    if (!dtype_has_contents(tensor->dtype) || tensor->count > limit)
        return NULL;
    Dim *items = NEW_ARRAY(arena, Dim, tensor->count);
    read_elements(tensor, items);
    return items;
}

bool infer_contents(const Value *value, Dim items[TYPE_MAX_CONTENTS], size_t *count) {
    const Tensor *tensor = value->constant;
    if (tensor) {
        if (!dtype_has_contents(tensor->dtype) || tensor->count > TYPE_MAX_CONTENTS)
            return false;
        *count = tensor->count;
        read_elements(tensor, items);
        return true;
    }
    int small = value->type.contents ? type_small_count(&value->type) : -1;
    if (small < 0)
        return false;
    *count = (size_t)small;
    for (int i = 0; i < small; i++)
        items[i] = value->type.contents[i];
    return true;
}

Tensor *infer_constant(Context *context, const Value *value) {
    if (value->constant)
        return tensor_retain(value->constant);
    const Type *type = &value->type;
    int count = type->contents ? type_small_count(type) : -1;
    if (count < 0 || type->rank > INFER_MAX_RANK || !dtype_has_contents(type->dtype))
        return NULL;
    for (int i = 0; i < count; i++)
        if (!dim_is_number(type->contents[i]))
            return NULL;
    int64_t dims[INFER_MAX_RANK];
    for (int i = 0; i < type->rank; i++)
        dims[i] = type->dims[i].number;
    Tensor *tensor = tensor_new(context, type->dtype, type->rank, dims);
    for (int i = 0; i < count; i++)
        tensor_set_int(tensor, (size_t)i, type->contents[i].number);
    return tensor;
}

const Dim *step_contents(InferStep *step, size_t input) {
    const Value *value = node_input(step->node, input);
    if (step_rank(step, input) < 0 || type_small_count(&value->type) < 0)
        return NULL;
    return value->constant ? contents_of_tensor(step->arena, value->constant, TYPE_MAX_CONTENTS)
                           : value->type.contents;
}

static int content_count(const InferStep *step, const Type *type) {
    return !step->invalid && dtype_has_contents(type->dtype) ? type_small_count(type) : -1;
}

Dim *step_new_contents(InferStep *step, size_t output, int *count) {
    Type *type = step_out(step, output);
    *count = content_count(step, type);
    if (*count < 0)
        return NULL;
    Dim *items = unknown_dims(step->arena, *count);
    type->contents = items;
    return items;
}

void step_set_contents(InferStep *step, const Dim *source) {
    int count = 0;
    Dim *items = source ? step_new_contents(step, 0, &count) : NULL;
    for (int i = 0; i < count; i++)
        items[i] = source[i];
}

void step_set_scalar(InferStep *step, Dim element) {
    step_set_rank(step, 0, 0);
    step_set_contents(step, &element);
}

void step_keep_contents(InferStep *step) {
    Type *type = step_out(step, 0);
    int count = content_count(step, type);
    if (count >= 0 && count == type_small_count(step_in(step, 0)))
        type->contents = step_contents(step, 0);
}

void step_strides(const InferStep *step, size_t input, int64_t strides[INFER_MAX_RANK]) {
    int64_t stride = 1;
    for (int i = step_rank(step, input) - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= step_dim(step, input, i).number;
    }
}

static void walk(Dim *items, int count, const Type *shape, const Dim *source, int64_t start,
                 const int64_t *strides) {
    for (int i = 0; i < count; i++) {
        int64_t at = start;
        int64_t rest = i;
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            at += rest % shape->dims[axis].number * strides[axis];
            rest /= shape->dims[axis].number;
        }
        items[i] = source[at];
    }
}

void step_walk_contents(InferStep *step, size_t output, const Dim *source, int64_t start,
                        const int64_t *strides) {
    int count;
    Dim *items = step_new_contents(step, output, &count);
    walk(items, count, step_out(step, output), source, start, strides);
}

const Dim *step_broadcast_contents(InferStep *step, size_t input) {
    const Type *shape = step_out(step, 0);
    int count = content_count(step, shape);
    const Dim *source = count >= 0 ? step_contents(step, input) : NULL;
    if (!source)
        return NULL;
    int rank = step_rank(step, input);
    int64_t strides[INFER_MAX_RANK] = {0};
    int64_t *own = strides + (shape->rank - rank);
    step_strides(step, input, own);
    for (int i = 0; i < rank; i++)
        if (dim_is(step_dim(step, input, i), 1))
            own[i] = 0;
    Dim *items = NEW_ARRAY(step->arena, Dim, (size_t)count);
    walk(items, count, shape, source, 0, strides);
    return items;
}

Dim fit_to_dtype(Dim element, DType dtype) {
    for (size_t i = 0; element.expr && i < element.expr->term_count; i++) {
        int64_t coefficient = element.expr->terms[i].coefficient;
        if (coefficient > MAX_COEFFICIENT || coefficient < -MAX_COEFFICIENT)
            return dim_unknown();
    }
    /* TensorFlow's exports hold every shape in int32, and can't run with a longer axis. */
    if (dtype == DTYPE_INT32 && dim_symbol(element))
        return element;
    int64_t low;
    int64_t high;
    dtype_integer_range(dtype, &low, &high);
    DimRange range = dim_range(element);
    return range.low >= low && range.high <= high ? element : dim_unknown();
}
