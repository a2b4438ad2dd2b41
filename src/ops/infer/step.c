/* Reading a node's inputs and attributes, and shaping its outputs, for the rules of inference. */
#include "ops/infer/rules.h"

/* Long enough for a Split into thousands of parts. */
#define MAX_LIST 65536

bool step_require(InferStep *step, bool condition) {
    step->invalid |= !condition;
    return condition;
}

Dim step_agree(InferStep *step, Dim a, Dim b) {
    Truth equal = dim_equal(step->pool, a, b);
    step_require(step, equal != NO);
    if (equal == MAYBE && step->learns && !step->invalid) {
        dim_learn_equal(step->pool, a, b);
        step->may_learn_more = true;
    }
    return dim_is_simpler(b, a) ? b : a;
}

void step_require_nonzero(InferStep *step, Dim extent) {
    if (step->learns && !step->invalid)
        dim_learn_nonzero(step->pool, extent);
}

int step_axis(InferStep *step, int64_t axis, int rank) {
    if (rank < 0 || !step_require(step, axis >= -rank && axis < rank))
        return -1;
    return (int)(axis < 0 ? axis + rank : axis);
}

bool step_axes(InferStep *step, DimList list, int rank, int axes[INFER_MAX_RANK]) {
    if (list.count < 0 || rank < 0 || rank > INFER_MAX_RANK || list.count > rank)
        return false;
    uint64_t seen = 0;
    for (int i = 0; i < list.count; i++) {
        axes[i] = dim_is_number(list.items[i]) ? step_axis(step, list.items[i].number, rank) : -1;
        /* ONNX Runtime lets some operators repeat an axis, so that alone is not invalid. */
        if (axes[i] < 0 || seen >> axes[i] & 1)
            return false;
        seen |= UINT64_C(1) << axes[i];
    }
    return true;
}

bool step_axis_set(InferStep *step, DimList list, int rank, uint64_t *set) {
    int axes[INFER_MAX_RANK];
    if (!step_axes(step, list, rank, axes))
        return false;
    for (int i = 0; i < list.count; i++)
        *set |= UINT64_C(1) << axes[i];
    return true;
}

int step_axes_or_all(InferStep *step, DimList list, int axes[INFER_MAX_RANK]) {
    int rank = step_rank(step, 0);
    if (list.given)
        return step_axes(step, list, rank, axes) ? list.count : -1;
    for (int i = 0; i < rank; i++)
        axes[i] = i;
    return rank;
}

const Type *step_in(const InferStep *step, size_t input) {
    static const Type nothing = {0};
    const Value *value = node_input(step->node, input);
    return value ? &value->type : &nothing;
}

int step_rank(const InferStep *step, size_t input) {
    const Type *type = step_in(step, input);
    return type->has_rank && type->rank <= INFER_MAX_RANK ? type->rank : -1;
}

Dim step_dim(const InferStep *step, size_t input, int axis) {
    int rank = step_rank(step, input);
    if (axis < 0)
        axis += rank;
    return axis >= 0 && axis < rank ? step_in(step, input)->dims[axis] : dim_unknown();
}

Dim step_product(const InferStep *step, size_t input, int from, int to) {
    Dim product = dim_of(1);
    for (int i = from; i < to; i++)
        product = dim_mul(step->pool, product, step_dim(step, input, i));
    return product;
}

bool step_require_rank(InferStep *step, size_t input, int lowest, int highest) {
    int rank = step_rank(step, input);
    return step_require(step, rank < 0 || (rank >= lowest && rank <= highest));
}

Dim *unknown_dims(Arena *arena, int count) {
    Dim *dims = NEW_ARRAY(arena, Dim, (size_t)count);
    for (int i = 0; i < count; i++)
        dims[i] = dim_unknown();
    return dims;
}

const Tensor *step_constant(const InferStep *step, size_t input) {
    const Value *value = node_input(step->node, input);
    return value ? value->constant : NULL;
}

DimList step_elements(InferStep *step, size_t input) {
    const Value *value = node_input(step->node, input);
    if (!value)
        return (DimList){0};
    const Dim *items =
        value->constant ? contents_of_tensor(step->arena, value->constant, MAX_LIST) : NULL;
    if (items)
        return (DimList){true, (int)value->constant->count, items};
    int count = type_small_count(&value->type);
    if (count < 0)
        return (DimList){true, -1, NULL};
    items = value->type.contents;
    return (DimList){true, count, items ? items : unknown_dims(step->arena, count)};
}

Dim step_scalar(InferStep *step, size_t input) {
    DimList list = step_elements(step, input);
    return list.count == 1 ? list.items[0] : dim_unknown();
}

const Attr *step_attr(InferStep *step, const char *name, AttrKind kind) {
    const Attr *attr = node_attr(step->node, name);
    return attr && step_require(step, attr->kind == kind) ? attr : NULL;
}

int64_t step_int(InferStep *step, const char *name, int64_t fallback) {
    const Attr *attr = step_attr(step, name, ATTR_INT);
    return attr ? attr->i : fallback;
}

Bytes step_string(InferStep *step, const char *name, const char *fallback) {
    const Attr *attr = step_attr(step, name, ATTR_STRING);
    return attr ? attr->s : bytes_of(fallback);
}

DimList step_ints(InferStep *step, const char *name) {
    const Attr *attr = step_attr(step, name, ATTR_INTS);
    if (!attr)
        return (DimList){0};
    if (attr->count > MAX_LIST)
        return (DimList){true, -1, NULL};
    Dim *items = NEW_ARRAY(step->arena, Dim, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        items[i] = dim_of(attr->ints[i]);
    return (DimList){true, (int)attr->count, items};
}

DimList step_ints_or_input(InferStep *step, const char *name, size_t input) {
    return node_input(step->node, input) ? step_elements(step, input) : step_ints(step, name);
}

Dim list_item(DimList list, int index, int64_t fallback) {
    if (!list.given)
        return dim_of(fallback);
    return index < list.count ? list.items[index] : dim_unknown();
}

Type *step_out(InferStep *step, size_t output) {
    return output < step->node->output_count ? &step->out[output] : NEW(step->arena, Type);
}

Dim *step_set_rank(InferStep *step, size_t output, int rank) {
    Dim *dims = unknown_dims(step->arena, rank);
    Type *type = step_out(step, output);
    if (rank <= INFER_MAX_RANK)
        *type = (Type){TYPE_TENSOR, type->dtype, true, .rank = rank, .dims = dims};
    return dims;
}

void step_set_dims(InferStep *step, size_t output, int rank, const Dim *dims) {
    Dim *copy = step_set_rank(step, output, rank);
    for (int i = 0; i < rank; i++)
        copy[i] = dims[i];
}

void step_share_shape(InferStep *step, size_t output, size_t input) {
    const Type *from = step_in(step, input);
    Type *type = step_out(step, output);
    *type =
        (Type){TYPE_TENSOR, type->dtype, from->has_rank, .rank = from->rank, .dims = from->dims};
}

Dim *step_copy_shape(InferStep *step, size_t output, size_t input) {
    const Type *from = step_in(step, input);
    Dim *dims = step_set_rank(step, output, from->rank);
    for (int i = 0; i < from->rank; i++)
        dims[i] = from->dims[i];
    return dims;
}

void step_resize_axis(InferStep *step, size_t output, int axis, Dim extent) {
    if (axis >= 0)
        step_copy_shape(step, output, 0)[axis] = extent;
}

void step_insert_axis(InferStep *step, size_t output, const Type *shape, int axis, Dim extent) {
    Dim *dims = step_set_rank(step, output, shape->rank + 1);
    for (int i = 0; i < shape->rank; i++)
        dims[i + (i >= axis)] = shape->dims[i];
    dims[axis] = extent;
}

void step_set_dtype(InferStep *step, const char *name, DType fallback) {
    int64_t code = step_int(step, name, DTYPE_UNKNOWN);
    step_out(step, 0)->dtype = code == DTYPE_UNKNOWN ? fallback : dtype_from_code(code);
}

static void learn_from_broadcast(InferStep *step, Dim extent, Dim other) {
    if (step->learns && dim_range(extent).low == 0 && dim_broadcast_rules_out_zero(extent, other))
        step_require_nonzero(step, extent);
}

void step_broadcast_into(InferStep *step, Dim *end, const Dim *dims, int rank) {
    Dim *result = end - rank;
    Dim one = dim_of(1);
    for (int i = 0; i < rank; i++) {
        Dim a = result[i];
        Dim b = dims[i];
        if (!dim_same(a, b) && !dim_is(a, 1) && !dim_is(b, 1)) {
            /* A broadcast forces an equality only where neither extent can be 1. */
            if (dim_equal(step->pool, a, one) == NO && dim_equal(step->pool, b, one) == NO)
                step_agree(step, a, b);
            learn_from_broadcast(step, a, b);
            learn_from_broadcast(step, b, a);
        }
        result[i] = dim_broadcast(step->pool, a, b);
    }
}

/* For every operator whose first output has the shape of its first input. */
void infer_same_shape(InferStep *step) {
    step_share_shape(step, 0, 0);
}
