/* Inference for operators that rearrange, join, split or repeat elements. */
#include "ops/infer/rules.h"

void infer_flatten(InferStep *step) {
    int rank = step_rank(step, 0);
    int64_t position = step_int(step, "axis", 1);
    Dim *dims = step_set_rank(step, 0, 2);
    int axis = position == rank ? rank : step_axis(step, position, rank);
    if (axis < 0)
        return;
    dims[0] = step_product(step, 0, 0, axis);
    dims[1] = step_product(step, 0, axis, rank);
    step_keep_contents(step);
}

void infer_squeeze(InferStep *step) {
    int rank = step_rank(step, 0);
    DimList axes = step_ints_or_input(step, "axes", 1);
    uint64_t dropped = 0;
    if (!step_axis_set(step, axes, rank, &dropped)) {
        if (axes.count == 1 && step_require_rank(step, 0, 1, INFER_MAX_RANK) && rank > 0)
            step_set_rank(step, 0, rank - 1);
        return;
    }
    Dim dims[INFER_MAX_RANK];
    int kept = 0;
    for (int i = 0; i < rank; i++) {
        Truth is_one = dim_equal(step->pool, step_dim(step, 0, i), dim_of(1));
        /* Given no axes at all, ONNX Runtime drops every 1 and the specification none. */
        if (axes.count == 0 && (is_one == MAYBE || (is_one == YES && axes.given)))
            return;
        if (dropped >> i & 1)
            step_require(step, is_one != NO);
        else if (axes.count > 0 || is_one == NO)
            dims[kept++] = step_dim(step, 0, i);
    }
    step_set_dims(step, 0, kept, dims);
    step_keep_contents(step);
}

void infer_unsqueeze(InferStep *step) {
    DimList axes = step_ints_or_input(step, "axes", 1);
    if (step_rank(step, 0) < 0 || axes.count < 0 || !axes.given)
        return;
    int rank = step_rank(step, 0) + axes.count;
    Dim *dims = step_set_rank(step, 0, rank);
    uint64_t added = 0;
    if (!step_axis_set(step, axes, rank, &added))
        return;
    for (int i = 0, next = 0; i < rank; i++)
        dims[i] = added >> i & 1 ? dim_of(1) : step_dim(step, 0, next++);
    step_keep_contents(step);
}

void infer_transpose(InferStep *step) {
    DimList perm = step_ints(step, "perm");
    int rank = perm.given ? perm.count : step_rank(step, 0);
    int axes[INFER_MAX_RANK];
    if (rank < 0 || rank > INFER_MAX_RANK || !step_require_rank(step, 0, rank, rank) ||
        !step_require(step, step_axes(step, perm, rank, axes)))
        return;
    Dim *dims = step_set_rank(step, 0, rank);
    for (int i = 0; i < rank; i++) {
        axes[i] = perm.given ? axes[i] : rank - 1 - i;
        step_require(step, list_item(perm, i, 0).number >= 0);
        dims[i] = step_dim(step, 0, axes[i]);
    }
    const Dim *source = step_contents(step, 0);
    if (!source)
        return;
    int64_t strides[INFER_MAX_RANK];
    int64_t permuted[INFER_MAX_RANK];
    step_strides(step, 0, strides);
    for (int i = 0; i < rank; i++)
        permuted[i] = strides[axes[i]];
    step_walk_contents(step, 0, source, 0, permuted);
}

void infer_expand(InferStep *step) {
    DimList shape = step_extents(step, 1);
    int own = step_rank(step, 0);
    if (own < 0 || shape.count < 0)
        return;
    int rank = own > shape.count ? own : shape.count;
    Dim *dims = step_set_rank(step, 0, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = i < rank - own ? dim_of(1) : step_dim(step, 0, i - rank);
    step_broadcast_into(step, dims + rank, shape.items, shape.count);
    step_out(step, 0)->contents = step_broadcast_contents(step, 0);
}

void infer_tile(InferStep *step) {
    int rank = step_rank(step, 0);
    if (rank < 0)
        return;
    Dim *dims = step_set_rank(step, 0, rank);
    if (step->version < 6)
        return;
    DimList repeats = step_extents(step, 1);
    step_require(step, repeats.count < 0 || repeats.count == rank);
    for (int i = 0; i < rank; i++)
        dims[i] = dim_mul(step->pool, step_dim(step, 0, i), list_item(repeats, i, 1));
    const Dim *source = rank == 1 ? step_contents(step, 0) : NULL;
    int count = 0;
    Dim *items = source ? step_new_contents(step, 0, &count) : NULL;
    for (int i = 0; i < count; i++)
        items[i] = source[i % step_dim(step, 0, 0).number];
}

void infer_split(InferStep *step) {
    DimPool *pool = step->pool;
    int axis = step_axis(step, step_int(step, "axis", 0), step_rank(step, 0));
    int64_t parts = step->node->output_count;
    DimList split = step_ints_or_input(step, "split", 1);
    bool listed = split.count != 0;
    if (axis < 0 ||
        !step_require(step, parts > 0 && step_int(step, "num_outputs", parts) == parts &&
                                (split.count <= 0 || split.count == parts)))
        return;
    Dim whole = step_dim(step, 0, axis);
    /* Before opset 18 the parts had to be equal. Since then the last may be smaller. */
    Dim each = (step->version < 18 ? dim_floor_div : dim_ceil_div)(pool, whole, dim_of(parts));
    Dim *starts = NEW_ARRAY(step->arena, Dim, (size_t)parts + 1);
    for (int i = 0; i < parts; i++) {
        Dim extent = listed ? list_item(split, i, 0) : each;
        if (!listed && i == parts - 1 && step->version >= 18)
            extent = dim_sub(pool, whole, starts[i]);
        step_require(step, dim_range(extent).high >= 0);
        step_resize_axis(step, (size_t)i, axis, extent);
        starts[i + 1] = dim_add(pool, starts[i], extent);
    }
    step_agree(step, starts[parts], whole);
    const Dim *source = dim_is_number(starts[parts]) ? step_contents(step, 0) : NULL;
    if (!source || step->invalid)
        return;
    int64_t strides[INFER_MAX_RANK];
    step_strides(step, 0, strides);
    for (size_t i = 0; i < (size_t)parts && dim_is_number(starts[i + 1]); i++)
        if (starts[i].number >= 0 && starts[i + 1].number <= whole.number &&
            starts[i].number <= whole.number)
            step_walk_contents(step, i, source, starts[i].number * strides[axis], strides);
}

void infer_pad(InferStep *step) {
    if (step_rank(step, 0) < 0)
        return;
    int axes[INFER_MAX_RANK];
    int count = step_axes_or_all(step, step_elements(step, 3), axes);
    DimList pads = step_ints_or_input(step, step->version < 2 ? "paddings" : "pads", 1);
    if (count < 0) {
        step_set_rank(step, 0, step_rank(step, 0));
        return;
    }
    step_require(step, pads.count < 0 || pads.count == 2 * count);
    Dim *dims = step_copy_shape(step, 0, 0);
    for (int i = 0; i < count; i++) {
        Dim added = dim_add(step->pool, list_item(pads, i, 0), list_item(pads, count + i, 0));
        dims[axes[i]] = dim_add(step->pool, dims[axes[i]], added);
    }
}

void infer_center_crop_pad(InferStep *step) {
    if (step_rank(step, 0) < 0)
        return;
    int axes[INFER_MAX_RANK];
    int count = step_axes_or_all(step, step_ints(step, "axes"), axes);
    DimList shape = step_elements(step, 1);
    Dim *dims = count < 0 ? NULL : step_copy_shape(step, 0, 0);
    for (int i = 0; i < count; i++)
        dims[axes[i]] = list_item(shape, i, 0);
}

/* DepthToSpace and SpaceToDepth. */
void infer_blocks(InferStep *step) {
    DimPool *pool = step->pool;
    Dim block = dim_of(step_int(step, "blocksize", 0));
    if (!step_require_rank(step, 0, 4, 4) || !step_require(step, block.number > 0))
        return;
    bool to_space = step->node->op == OP_DepthToSpace;
    Dim *dims = step_set_rank(step, 0, 4);
    dims[0] = step_dim(step, 0, 0);
    for (int i = 1; i < 4; i++) {
        Dim extent = step_dim(step, 0, i);
        Dim factor = i == 1 ? dim_mul(pool, block, block) : block;
        if (to_space == (i == 1)) {
            step_agree(step, dim_mod(pool, extent, factor), dim_of(0));
            dims[i] = dim_floor_div(pool, extent, factor);
        } else {
            dims[i] = dim_mul(pool, extent, factor);
        }
    }
}

/* The bits that one group of codes takes, or unknown. */
static Dim group_width(InferStep *step, int64_t group_size) {
    int64_t radix = step_int(step, "radix", 0);
    if (radix == 0)
        return dim_of(step_int(step, "bits", 0));
    Dim codes = radix >= 2 ? dim_of(1) : dim_unknown();
    for (int64_t i = 0; i < group_size && dim_is_number(codes); i++)
        codes = dim_mul(step->pool, codes, dim_of(radix));
    return dim_is_number(codes) ? dim_of(64 - __builtin_clzll((uint64_t)codes.number - 1)) : codes;
}

void infer_pack(InferStep *step) {
    DimPool *pool = step->pool;
    step_set_dtype(step, "output_type", DTYPE_UINT8);
    int axis = step_axis(step, step_int(step, "axis", -1), step_rank(step, 0));
    int64_t group_size = step_int(step, "group_size", 1);
    if (axis < 0 || !step_require(step, group_size > 0))
        return;
    Dim groups = dim_ceil_div(pool, step_dim(step, 0, axis), dim_of(group_size));
    Dim bits = dim_mul(pool, groups, group_width(step, group_size));
    step_resize_axis(step, 0, axis,
                     dim_ceil_div(pool, bits, dim_of(dtype_bits(step_out(step, 0)->dtype))));
}

void infer_unpack(InferStep *step) {
    int axis = step_axis(step, step_int(step, "axis", -1), step_rank(step, 0));
    step_resize_axis(step, 0, axis, step_scalar(step, 1));
}
