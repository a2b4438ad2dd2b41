/* Inference for Reshape. Unless `allowzero` is set, an extent of 0 copies the input's dimension in
 * its place, and so does a computed extent that turns out to be 0. */
#include "ops/infer/rules.h"

typedef struct ReshapeTarget {
    Dim *dims; /* Of the result. */
    int rank;
    bool zero_copies;
    uint64_t kept;     /* The axes that have the input's dimension, even if that is unknown. */
    uint64_t doubtful; /* Those whose computed extent may be 0, and copy a dimension that is not. */
    uint64_t open;     /* Those whose extent is -1 or unknown. */
    int minus_ones;
} ReshapeTarget;

static bool has_axis(uint64_t axes, int axis) {
    return axes >> axis & 1;
}

static void read_extent(InferStep *step, ReshapeTarget *target, int axis, Dim extent) {
    uint64_t bit = UINT64_C(1) << axis;
    bool has_no_source = step_rank(step, 0) >= 0 && axis >= step_rank(step, 0);
    if (dim_is(extent, 0) && target->zero_copies) {
        step_require(step, !has_no_source);
        target->kept |= bit;
        target->dims[axis] = step_dim(step, 0, axis);
    } else if (!dim_at_least(step->pool, extent, 0)) {
        step_require(step, dim_range(extent).high >= -1);
        target->minus_ones += dim_is(extent, -1);
        target->open |= bit;
    } else if (!target->zero_copies) {
        target->dims[axis] = extent;
    } else if (has_no_source) {
        step_require_nonzero(step, extent);
        target->dims[axis] = extent;
    } else {
        target->dims[axis] = dim_or(step->pool, extent, step_dim(step, 0, axis));
        target->doubtful |= dim_same(target->dims[axis], extent) ? 0 : bit;
    }
}

/* What the input's size leaves for one axis, or unknown. */
static Dim derive_extent(InferStep *step, const ReshapeTarget *target, int axis) {
    DimPool *pool = step->pool;
    bool is_minus_one = target->minus_ones == 1 && has_axis(target->open, axis);
    Dim size = step_rank(step, 0) < 0 ? dim_unknown() : dim_of(1);
    for (int i = 0; i < step_rank(step, 0); i++)
        if (!has_axis(target->kept, i))
            size = dim_mul(pool, size, step_dim(step, 0, i));
    Dim others = dim_of(1);
    for (int i = 0; i < target->rank; i++) {
        /* -1 fails beside a 0, but any other extent fits there. */
        if (i != axis && !is_minus_one && !dim_at_least(pool, target->dims[i], 1))
            return dim_unknown();
        if (i != axis && !has_axis(target->kept, i))
            others = dim_mul(pool, others, target->dims[i]);
    }
    step_require(step, !dim_is(others, 0));
    if (dim_is_number(others) && others.number > 0)
        step_require(step, dim_equal(pool, dim_mod(pool, size, others), dim_of(0)) != NO);
    return dim_floor_div(pool, size, others);
}

/* With `allowzero`, the specification forbids a 0 beside the -1, and recent releases of ONNX
 * Runtime leave every 0 out of both products. That gives the quotient only if the extents that may
 * be 0 are none, or just the input's own. */
static bool zeros_cancel(InferStep *step, const ReshapeTarget *target, int open) {
    int rank = step_rank(step, 0);
    uint64_t cancelled = 0;
    for (int i = 0; i < target->rank; i++) {
        if (i == open || dim_at_least(step->pool, target->dims[i], 1))
            continue;
        int j = 0;
        while (j < rank &&
               (has_axis(cancelled, j) || !dim_same(step_dim(step, 0, j), target->dims[i])))
            j++;
        if (j >= rank)
            return false;
        cancelled |= UINT64_C(1) << j;
    }
    for (int j = 0; cancelled && j < rank; j++)
        if (!has_axis(cancelled, j) && !dim_at_least(step->pool, step_dim(step, 0, j), 1))
            return false;
    return true;
}

static bool input_stays_nonempty(InferStep *step) {
    for (int i = 0; i < step_rank(step, 0); i++)
        if (!dim_stays_nonempty(step->pool, step_dim(step, 0, i)))
            return false;
    return step_rank(step, 0) >= 0;
}

/* For a -1 whose expression has grown too large: a fresh symbol that still has its names. */
static Dim named_extent(InferStep *step, const ReshapeTarget *target, int axis) {
    DimPool *pool = step->pool;
    Dim size = dim_of(1);
    for (int i = 0; i < step_rank(step, 0); i++)
        size = dim_mul(pool, size, dim_by_name(pool, step_dim(step, 0, i)));
    Dim others = dim_of(1);
    for (int i = 0; i < target->rank; i++)
        if (i != axis)
            others = dim_mul(pool, others, dim_by_name(pool, target->dims[i]));
    Dim extent = dim_exact_div(pool, size, others);
    return dim_is_known(extent) ? step_one_of(step, axis, &extent, 1) : extent;
}

/* The one axis of a set, or -1. */
static int only_axis(uint64_t axes) {
    return axes && !(axes & (axes - 1)) ? __builtin_ctzll(axes) : -1;
}

/* A -1 leaves nothing to compare, until a later node has fixed the number that it stands for. */
static void compare_sizes(InferStep *step, const ReshapeTarget *target) {
    int open = only_axis(target->open);
    bool is_fixed = open >= 0 && target->minus_ones == 1 && step->learns && !step->invalid &&
                    dim_is_number(target->dims[open]) && target->dims[open].number > 0;
    if (target->open && !is_fixed)
        return;
    Dim before = type_size(step->pool, step_in(step, 0));
    Dim after = type_size(step->pool, step_out(step, 0));
    step->may_learn_more = !dim_same(before, after);
    if (is_fixed)
        dim_learn_equal_nonzero(step->pool, before, after);
    else
        step_agree(step, before, after);
}

void infer_reshape(InferStep *step) {
    DimList shape = step_ints_or_input(step, "shape", 1);
    if (!shape.given || shape.count < 0 || shape.count > INFER_MAX_RANK)
        return;
    ReshapeTarget target = {.dims = step_set_rank(step, 0, shape.count),
                            .rank = shape.count,
                            .zero_copies = step_int(step, "allowzero", 0) == 0};
    for (int i = 0; i < shape.count; i++)
        read_extent(step, &target, i, shape.items[i]);
    step_require(step, target.minus_ones <= 1);
    for (int i = 0; target.minus_ones == 1 && target.zero_copies && i < shape.count; i++)
        step_require_nonzero(step, target.dims[i]);

    int axis = only_axis(target.open ? target.open : target.doubtful);
    Dim derived = axis < 0 ? dim_unknown() : derive_extent(step, &target, axis);
    if (dim_is_known(derived) && target.minus_ones == 1 && !target.zero_copies &&
        !zeros_cancel(step, &target, axis))
        derived = step_one_of(step, axis, &derived, 1);
    if (axis >= 0 && !dim_is_known(derived) && target.minus_ones == 1 && input_stays_nonempty(step))
        derived = named_extent(step, &target, axis);
    if (axis >= 0 && dim_is_simpler(derived, target.dims[axis]))
        target.dims[axis] = derived;
    if (axis >= 0 && !step->node->staged && input_stays_nonempty(step))
        dim_note_nonempty(target.dims[axis]);
    compare_sizes(step, &target);
    step_keep_contents(step);
}
