/* Results and temporaries, each paid for from the budget before it is made. */
#include "ops/eval/lazy.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Enough for a few copies in doubles. */
#define SCRATCH_PER_ELEMENT 48

void eval_spend(EvalCall *call, uint64_t count, uint64_t each) {
    uint64_t steps;
    need(call, !__builtin_mul_overflow(count, each, &steps) && steps <= call->budget.steps);
    call->budget.steps -= steps;
}

void eval_allow_scratch(EvalCall *call, size_t elements) {
    size_t bytes;
    if (__builtin_mul_overflow(elements, SCRATCH_PER_ELEMENT, &bytes) ||
        __builtin_add_overflow(call->scratch, bytes, &call->scratch))
        call->scratch = SIZE_MAX;
}

static size_t measure(EvalCall *call, DType dtype, const Shape *shape, size_t *count) {
    size_t size;
    need(call, tensor_measure(dtype, shape->rank, shape->dims, count, &size));
    return size;
}

static Tensor *own(EvalCall *call, Tensor *tensor) {
    VECTOR_PUSH(call->context, &call->made, tensor);
    return tensor;
}

static void take(EvalCall *call, size_t *left, size_t size) {
    need(call, size <= *left);
    *left -= size;
}

void eval_plan_result(EvalCall *call, DType dtype, const Shape *shape) {
    size_t count;
    need(call, (uint64_t)shape_extent(call, shape) <= call->budget.steps);
    need(call, measure(call, dtype, shape, &count) <= call->budget.bytes);
    eval_allow_scratch(call, count);
}

/* A result that the node omits is a temporary. */
static void pay_for_result(EvalCall *call, size_t index, DType dtype, const Shape *shape) {
    size_t count;
    size_t size = measure(call, dtype, shape, &count);
    eval_spend(call, (uint64_t)shape_extent(call, shape), 1);
    if (node_output(call->node, index)) {
        take(call, &call->budget.bytes, size);
        eval_allow_scratch(call, count);
    } else {
        take(call, &call->scratch, size);
    }
}

static Tensor *set_result(EvalCall *call, size_t index, Tensor *tensor) {
    if (node_output(call->node, index))
        call->outputs[index] = tensor;
    return tensor;
}

Tensor *eval_result(EvalCall *call, size_t index, DType dtype, const Shape *shape) {
    pay_for_result(call, index, dtype, shape);
    return set_result(call, index,
                      own(call, tensor_new(call->context, dtype, shape->rank, shape->dims)));
}

void eval_recipe(EvalCall *call, size_t index, TensorRecipe *recipe, const Shape *shape) {
    pay_for_result(call, index, recipe->dtype, shape);
    Tensor *result = tensor_from_recipe(call->context, recipe, shape->rank, shape->dims);
    set_result(call, index, own(call, result));
}

Tensor *eval_result_like(EvalCall *call, const Tensor *tensor) {
    Shape shape = shape_of(tensor);
    return eval_result(call, 0, tensor->dtype, &shape);
}

Tensor *eval_share(EvalCall *call, size_t index, Tensor *tensor, const Shape *shape) {
    size_t count;
    shape_extent(call, shape);
    take(call, &call->budget.bytes, measure(call, tensor->dtype, shape, &count));
    need(call, count == tensor->count);
    Tensor *view = tensor_reshaped(call->context, tensor, shape->rank, shape->dims);
    return set_result(call, index, own(call, view));
}

void eval_narrow(EvalCall *call, Tensor *wide, DType dtype) {
    Shape shape = shape_of(wide);
    if (wide->dtype == dtype) {
        eval_share(call, 0, wide, &shape);
    } else if (dtype_is_float(dtype)) {
        pay_for_result(call, 0, dtype, &shape);
        set_result(call, 0, own(call, tensor_convert_floats(call->context, wide, dtype)));
    } else {
        Tensor *result = eval_result(call, 0, dtype, &shape);
        for (size_t i = 0; i < wide->count; i++)
            tensor_set_int(result, i, tensor_int(wide, i));
    }
}

Tensor *eval_temporary(EvalCall *call, DType dtype, const Shape *shape) {
    size_t count;
    take(call, &call->scratch, measure(call, dtype, shape, &count));
    eval_spend(call, (uint64_t)shape_extent(call, shape), 1);
    Tensor *tensor = own(call, tensor_new(call->context, dtype, shape->rank, shape->dims));
    memset(tensor_payload(tensor), 0, tensor->size);
    return tensor;
}

void *eval_scratch(EvalCall *call, size_t count, size_t size) {
    int64_t words = eval_times(call, (int64_t)count, (int64_t)size) / 8 + 1;
    return tensor_payload(eval_temporary(call, DTYPE_INT64, &(Shape){1, {words}}));
}

Tensor *eval_widen(EvalCall *call, const Tensor *tensor) {
    Shape shape = shape_of(tensor);
    bool is_float = dtype_is_float(tensor->dtype);
    Tensor *wide = eval_temporary(call, is_float ? DTYPE_DOUBLE : DTYPE_INT64, &shape);
    double *floats = tensor_payload(wide);
    int64_t *ints = tensor_payload(wide);
    for (size_t i = 0; i < tensor->count; i++) {
        if (is_float)
            floats[i] = tensor_float(tensor, i);
        else
            ints[i] = tensor_int(tensor, i);
    }
    return wide;
}

double eval_working_limit(DType dtype) {
    return dtype == DTYPE_DOUBLE ? DBL_MAX : FLT_MAX;
}

double eval_magnitude(EvalCall *call, const Tensor *tensor) {
    double largest = 0;
    eval_spend(call, tensor->count, 1);
    for (size_t i = 0; i < tensor->count; i++) {
        double size = fabs(tensor_float(tensor, i));
        need(call, isfinite(size));
        largest = size > largest ? size : largest;
    }
    return largest;
}
