/* Inference for operators that select elements by position or by value. */
#include "ops/infer/rules.h"

/* A position counted from the front, no lower than `lowest`. Unknown if its sign is. */
static Dim from_front(DimPool *pool, Dim position, Dim extent, Dim lowest) {
    if (dim_at_least(pool, position, 0))
        return position;
    if (dim_less(pool, position, dim_of(0)) != YES)
        return dim_unknown();
    /* No extent reaches back from here, and the sum could overflow. */
    if (dim_is_number(position) && position.number <= -INT64_MAX)
        return dim_is_known(lowest) ? lowest : dim_of(0);
    Dim counted = dim_add(pool, position, extent);
    return dim_is_known(lowest) ? dim_max(pool, counted, lowest) : counted;
}

/* How many elements a slice takes. `start` becomes the first one's index, if there is one. */
static Dim slice_length(DimPool *pool, Dim extent, Dim *start, Dim end, Dim stride) {
    if (!dim_is_number(stride) || stride.number == 0)
        return dim_unknown();
    /* ONNX Runtime takes these to mean "as far as it goes". Going backward, that is against the
     * specification. */
    bool to_the_end = dim_is(end, INT64_MAX) || dim_is(end, INT32_MAX);
    Dim low;
    Dim high;
    *start = from_front(pool, *start, extent, dim_of(0));
    if (stride.number > 0) {
        low = *start;
        high = to_the_end ? extent : from_front(pool, end, extent, dim_unknown());
        high = dim_at_least(pool, end, 0) ? dim_min(pool, high, extent) : high;
    } else {
        if (to_the_end)
            return dim_unknown();
        low = from_front(pool, end, extent, dim_of(-1));
        high = *start = dim_min(pool, *start, dim_sub(pool, extent, dim_of(1)));
    }
    if (dim_less(pool, low, high) == NO)
        return dim_of(0);
    Dim span = dim_max(pool, dim_sub(pool, high, low), dim_of(0));
    if (stride.number >= INT64_MAX / 2 || stride.number <= -(INT64_MAX / 2))
        return dim_range(span).high < INT64_MAX / 2 ? dim_min(pool, span, dim_of(1))
                                                    : dim_unknown();
    return dim_ceil_div(pool, span, dim_of(stride.number < 0 ? -stride.number : stride.number));
}

void infer_slice(InferStep *step) {
    int rank = step_rank(step, 0);
    if (rank < 0)
        return;
    DimList starts = step_ints_or_input(step, "starts", 1);
    DimList ends = step_ints_or_input(step, "ends", 2);
    DimList listed = step_ints_or_input(step, "axes", 3);
    DimList steps = step_elements(step, 4);
    int axes[INFER_MAX_RANK];
    int count = step_axes_or_all(step, listed, axes);
    if (!listed.given && starts.count >= 0 && step_require(step, starts.count <= rank))
        count = starts.count;
    if (count < 0 || !step_require(step, starts.count < 0 || starts.count == count)) {
        step_set_rank(step, 0, rank);
        return;
    }
    Dim *dims = step_copy_shape(step, 0, 0);
    const Dim *source = step_contents(step, 0);
    int64_t strides[INFER_MAX_RANK];
    int64_t offset = 0;
    if (source)
        step_strides(step, 0, strides);
    for (int i = 0; i < count; i++) {
        Dim start = list_item(starts, i, 0);
        Dim stride = list_item(steps, i, 1);
        step_require(step, !dim_is(stride, 0));
        Dim length = slice_length(step->pool, dims[axes[i]], &start, list_item(ends, i, 0), stride);
        dims[axes[i]] = length;
        if (!source || !dim_is_number(start) || !dim_is_number(length) || length.number == 0) {
            source = NULL;
            continue;
        }
        offset += start.number * strides[axes[i]];
        strides[axes[i]] *= length.number > 1 ? stride.number : 0;
    }
    if (source)
        step_walk_contents(step, 0, source, offset, strides);
}

static void gather_contents(InferStep *step, int axis) {
    const Dim *source = step_contents(step, 0);
    const Dim *indices = source ? step_contents(step, 1) : NULL;
    int count = 0;
    Dim *items = indices ? step_new_contents(step, 0, &count) : NULL;
    if (count <= 0)
        return;
    int64_t extent = step_dim(step, 0, axis).number;
    int64_t width = step_product(step, 0, axis + 1, step_rank(step, 0)).number;
    int64_t picks = type_small_count(step_in(step, 1));
    for (int i = 0; i < count; i++) {
        Dim index = indices[i / width % picks];
        if (!dim_is_number(index) ||
            !step_require(step, index.number >= -extent && index.number < extent))
            continue;
        int64_t at = index.number < 0 ? index.number + extent : index.number;
        items[i] = source[(i / width / picks * extent + at) * width + i % width];
    }
}

void infer_gather(InferStep *step) {
    int rank = step_rank(step, 0);
    int index_rank = step_rank(step, 1);
    int axis = step_axis(step, step_int(step, "axis", 0), rank);
    if (axis < 0 || index_rank < 0)
        return;
    Dim *dims = step_set_rank(step, 0, rank - 1 + index_rank);
    for (int i = 0; i < rank; i++)
        if (i != axis)
            dims[i < axis ? i : i - 1 + index_rank] = step_dim(step, 0, i);
    for (int i = 0; i < index_rank; i++)
        dims[axis + i] = step_dim(step, 1, i);
    gather_contents(step, axis);
}

void infer_gather_elements(InferStep *step) {
    step_axis(step, step_int(step, "axis", 0), step_rank(step, 0));
    step_share_shape(step, 0, 1);
}

void infer_gather_nd(InferStep *step) {
    int rank = step_rank(step, 0);
    int outer = step_rank(step, 1) - 1;
    int64_t batch = step_int(step, "batch_dims", 0);
    Dim depth = step_dim(step, 1, -1);
    if (rank < 0 || !dim_is_number(depth) ||
        !step_require(step, batch >= 0 && batch <= outer && depth.number <= rank - batch))
        return;
    int used = (int)(batch + depth.number);
    Dim *dims = step_set_rank(step, 0, outer + rank - used);
    for (int i = 0; i < outer + rank - used; i++)
        dims[i] = i < outer ? step_dim(step, 1, i) : step_dim(step, 0, used + i - outer);
}

void infer_one_hot(InferStep *step) {
    int rank = step_rank(step, 0);
    int axis = step_axis(step, step_int(step, "axis", -1), rank < 0 ? -1 : rank + 1);
    if (axis < 0)
        return;
    Dim extent = step_scalar(step, 1);
    const Tensor *depth = step_constant(step, 1);
    if (depth && depth->count == 1 && dtype_is_float(depth->dtype)) {
        double number = tensor_float(depth, 0);
        extent = number >= 0 && number < 0x1p53 ? dim_of((int64_t)number) : dim_unknown();
    }
    step_insert_axis(step, 0, step_in(step, 0), axis, extent);
}

void infer_top_k(InferStep *step) {
    int axis = step_axis(step, step_int(step, "axis", -1), step_rank(step, 0));
    Dim k = step->version < 10 ? dim_of(step_int(step, "k", -1))
                               : list_item(step_extents(step, 1), 0, -1);
    step_require(step, axis < 0 || dim_less(step->pool, step_dim(step, 0, axis), k) != YES);
    step_resize_axis(step, 0, axis, k);
    step_resize_axis(step, 1, axis, k);
}

/* Selects an unknown number of slices along `axis`, or of all the elements if there is none. */
static int select_some(InferStep *step) {
    const Attr *attr = step_attr(step, "axis", ATTR_INT);
    int axis = attr ? step_axis(step, attr->i, step_rank(step, 0)) : -1;
    if (!attr)
        step_set_rank(step, 0, 1);
    step_resize_axis(step, 0, axis, dim_unknown());
    return axis;
}

void infer_compress(InferStep *step) {
    select_some(step);
}

void infer_unique(InferStep *step) {
    int axis = select_some(step);
    for (size_t i = 1; i < 4; i++)
        step_set_rank(step, i, 1);
    if (axis >= 0)
        STEP_SET_SHAPE(step, 2, step_dim(step, 0, axis));
    else if (!node_attr(step->node, "axis"))
        STEP_SET_SHAPE(step, 2, type_size(step->pool, step_in(step, 0)));
}

/* Old exporters write arange(n) as the NonZero of n ones. */
static bool is_all_ones(const Value *value) {
    const Node *producer = value ? value->producer : NULL;
    const Attr *fill =
        producer && producer->op == OP_ConstantOfShape ? node_attr(producer, "value") : NULL;
    if (!fill || fill->reference || fill->kind != ATTR_TENSOR || fill->tensor->count != 1)
        return false;
    return dtype_is_real(fill->tensor->dtype) && tensor_float(fill->tensor, 0) == 1;
}

void infer_non_zero(InferStep *step) {
    Dim count = is_all_ones(node_input(step->node, 0)) ? type_size(step->pool, step_in(step, 0))
                                                       : dim_unknown();
    /* For a scalar, ONNX Runtime gives one row and the specification none. */
    int rank = step_rank(step, 0);
    STEP_SET_SHAPE(step, 0, rank > 0 ? dim_of(rank) : dim_unknown(), count);
}

void infer_non_max_suppression(InferStep *step) {
    STEP_SET_SHAPE(step, 0, dim_unknown(), dim_of(3));
}
