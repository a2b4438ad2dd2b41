/* A kernel's view of its node: inputs, attributes, axes and shapes. */
#include "ops/eval/call.h"

#include <math.h>

/* Loops over an empty tensor's other dimensions take time, though there is nothing to show. */
#define MAX_EMPTY_EXTENT (INT64_C(1) << 24)

void eval_leave(EvalCall *call) {
    longjmp(*call->leave, 1);
}

int64_t eval_plus(EvalCall *call, int64_t a, int64_t b) {
    int64_t sum;
    need(call, !__builtin_add_overflow(a, b, &sum));
    return sum;
}

int64_t eval_times(EvalCall *call, int64_t a, int64_t b) {
    int64_t product;
    need(call, !__builtin_mul_overflow(a, b, &product));
    return product;
}

Tensor *eval_optional(const EvalCall *call, size_t index) {
    return index < call->node->input_count ? call->inputs[index] : NULL;
}

int64_t eval_int_at(EvalCall *call, const Tensor *tensor, size_t index) {
    need(call, dtype_is_integer(tensor->dtype));
    int64_t number = tensor_int(tensor, index);
    need(call, number >= 0 || tensor->dtype != DTYPE_UINT64);
    return number;
}

int64_t eval_scalar(EvalCall *call, const Tensor *tensor) {
    need(call, tensor->count == 1 && tensor->rank <= 1);
    return eval_int_at(call, tensor, 0);
}

Shape eval_list(EvalCall *call, const Tensor *tensor) {
    Shape list = {0};
    need(call, !tensor || tensor->rank == 1);
    for (size_t i = 0; tensor && i < tensor->count; i++)
        shape_add(call, &list, eval_int_at(call, tensor, i));
    return list;
}

const Attr *eval_attr(EvalCall *call, const char *name, AttrKind kind) {
    const Attr *attr = node_attr(call->node, name);
    need(call, !attr || attr->kind == kind);
    return attr;
}

static const Attr *attr_or_default(EvalCall *call, const char *name, AttrKind kind) {
    const Attr *attr = eval_attr(call, name, kind);
    if (attr)
        return attr;
    int position = signature_attr(call->signature, name);
    need(call, position >= 0 && call->signature->attrs[position].fallback);
    return call->signature->attrs[position].fallback;
}

int64_t eval_int(EvalCall *call, const char *name) {
    return attr_or_default(call, name, ATTR_INT)->i;
}

/* Runtimes differ on any other number: some test for 1, and some for not 0. */
bool eval_flag(EvalCall *call, const char *name) {
    int64_t number = eval_int(call, name);
    need(call, number == 0 || number == 1);
    return number == 1;
}

double eval_float(EvalCall *call, const char *name) {
    float number = attr_or_default(call, name, ATTR_FLOAT)->f;
    need(call, isfinite(number));
    return number;
}

DType eval_dtype(EvalCall *call, const char *name) {
    DType dtype = dtype_from_code(eval_int(call, name));
    need(call, dtype != DTYPE_UNKNOWN);
    return dtype;
}

int eval_choice(EvalCall *call, const char *name, const char *const *words) {
    Bytes value = attr_or_default(call, name, ATTR_STRING)->s;
    for (int i = 0; words[i]; i++)
        if (bytes_is(value, words[i]))
            return i;
    eval_leave(call);
}

Shape eval_ints(EvalCall *call, const char *name) {
    Shape list = {0};
    const Attr *attr = eval_attr(call, name, ATTR_INTS);
    for (size_t i = 0; attr && i < attr->count; i++)
        shape_add(call, &list, attr->ints[i]);
    return list;
}

int64_t eval_position(EvalCall *call, int64_t position, int64_t size) {
    need(call, position >= -size && position < size);
    return position < 0 ? position + size : position;
}

int eval_axis(EvalCall *call, int64_t axis, int rank) {
    return (int)eval_position(call, axis, rank);
}

Axes eval_axes(EvalCall *call, Shape *list, int rank) {
    Axes axes = 0;
    need(call, rank <= EVAL_MAX_RANK);
    for (int i = 0; i < list->rank; i++) {
        list->dims[i] = eval_axis(call, list->dims[i], rank);
        need(call, !(axes >> list->dims[i] & 1));
        axes |= 1U << list->dims[i];
    }
    return axes;
}

Shape eval_axes_or_all(EvalCall *call, Shape list, bool given) {
    for (int axis = 0; !given && axis < call->inputs[0]->rank; axis++)
        shape_add(call, &list, axis);
    eval_axes(call, &list, call->inputs[0]->rank);
    return list;
}

Shape shape_of(const Tensor *tensor) {
    Shape shape = {.rank = tensor->rank};
    for (int axis = 0; axis < tensor->rank; axis++)
        shape.dims[axis] = tensor->dims[axis];
    return shape;
}

void shape_add(EvalCall *call, Shape *shape, int64_t dim) {
    need(call, shape->rank < EVAL_MAX_RANK);
    shape->dims[shape->rank++] = dim;
}

void shape_add_dims(EvalCall *call, Shape *shape, const Tensor *tensor, int first, int end) {
    for (int axis = first; axis < end; axis++)
        shape_add(call, shape, tensor->dims[axis]);
}

bool shape_is(const Shape *shape, const Tensor *tensor) {
    if (shape->rank != tensor->rank)
        return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != tensor->dims[axis])
            return false;
    return true;
}

int64_t shape_extent(EvalCall *call, const Shape *shape) {
    int64_t extent = 1;
    bool empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        need(call, shape->dims[axis] >= 0);
        if (shape->dims[axis] == 0)
            empty = true;
        else
            extent = eval_times(call, extent, shape->dims[axis]);
    }
    need(call, extent <= (empty ? MAX_EMPTY_EXTENT : EVAL_EXACT_LIMIT));
    return extent;
}

void shape_broadcast(EvalCall *call, Shape *shape, const Shape *other) {
    int rank = shape->rank > other->rank ? shape->rank : other->rank;
    for (int back = 1; back <= rank; back++) {
        int64_t a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        int64_t b = back <= other->rank ? other->dims[other->rank - back] : 1;
        need(call, a == b || a == 1 || b == 1);
        shape->dims[rank - back] = a == 1 ? b : a;
    }
    shape->rank = rank;
}

int64_t eval_span(const Tensor *tensor, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= tensor->dims[axis];
    return product;
}
