/* Operators that rearrange, repeat, cut or join elements by strides alone. */
#include "ops/eval/kernels.h"
#include "ops/eval/lazy.h"

/* Makes the first result, of shape `shape`, from the points of `visit` in the first input. */
static void gather_result(EvalCall *call, const Shape *shape, const Shape *visit,
                          const Layout *source) {
    Tensor *x = call->inputs[0];
    shape_extent(call, shape);
    LayoutWalk walk;
    walk_rows(&walk, visit, source, 1);
    bool in_order = walk.rank == 0 && (walk.length == 1 || walk.step[0] == 1);
    if (walk.more && in_order && walk.length == (int64_t)x->count)
        eval_share(call, 0, x, shape);
    else
        lazy_gather(call, 0, shape, visit, source);
}

/* Reads the first input as `from`, with its axes in the order of `perm`. A NULL `shape` leaves
 * the result in that form. */
static void permute(EvalCall *call, const Shape *from, const int64_t *perm, const Shape *shape) {
    shape_extent(call, from);
    Layout dense = layout_dense(from);
    Layout source = {0};
    Shape visit = {.rank = from->rank};
    for (int axis = 0; axis < from->rank; axis++) {
        visit.dims[axis] = from->dims[perm[axis]];
        source.strides[axis] = dense.strides[perm[axis]];
    }
    gather_result(call, shape ? shape : &visit, &visit, &source);
}

void eval_transpose(EvalCall *call) {
    Shape from = shape_of(call->inputs[0]);
    Shape perm = eval_ints(call, "perm");
    for (int axis = from.rank - 1; axis >= 0 && !node_attr(call->node, "perm"); axis--)
        shape_add(call, &perm, axis);
    need(call, perm.rank == from.rank);
    for (int axis = 0; axis < perm.rank; axis++)
        need(call, perm.dims[axis] >= 0);
    eval_axes(call, &perm, from.rank);
    permute(call, &from, perm.dims, NULL);
}

/* DepthToSpace and SpaceToDepth. */
void eval_move_blocks(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    int64_t block = eval_int(call, "blocksize");
    bool depth_first = EVAL_CHOICE(call, "mode", "DCR", "CRD");
    need(call, x->rank == 4 && block > 0);
    int64_t area = eval_times(call, block, block);
    int64_t n = x->dims[0];
    int64_t c = x->dims[1];
    int64_t h = x->dims[2];
    int64_t w = x->dims[3];
    if (call->op == OP_SpaceToDepth) {
        static const int64_t perms[2][6] = {{0, 3, 5, 1, 2, 4}, {0, 1, 3, 5, 2, 4}};
        need(call, h % block == 0 && w % block == 0);
        permute(call, &(Shape){6, {n, c, h / block, block, w / block, block}}, perms[depth_first],
                &(Shape){4, {n, eval_times(call, c, area), h / block, w / block}});
    } else {
        static const int64_t perms[2][6] = {{0, 3, 4, 1, 5, 2}, {0, 1, 4, 2, 5, 3}};
        Shape from[2] = {{6, {n, block, block, c / area, h, w}},
                         {6, {n, c / area, block, block, h, w}}};
        need(call, c % area == 0);
        permute(call, &from[depth_first], perms[depth_first],
                &(Shape){4, {n, c / area, eval_times(call, h, block), eval_times(call, w, block)}});
    }
}

void eval_expand(EvalCall *call) {
    Shape shape = eval_list(call, call->inputs[1]);
    Shape from = shape_of(call->inputs[0]);
    shape_broadcast(call, &shape, &from);
    Layout source = layout_broadcast(call, &from, &shape);
    gather_result(call, &shape, &shape, &source);
}

void eval_tile(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape repeats = eval_list(call, call->inputs[1]);
    Shape shape = shape_of(x);
    Layout dense = layout_of(x);
    Shape visit = {0};
    Layout source = {0};
    need(call, repeats.rank == x->rank);
    for (int axis = 0; axis < x->rank; axis++) {
        need(call, repeats.dims[axis] >= 0);
        shape.dims[axis] = eval_times(call, x->dims[axis], repeats.dims[axis]);
        if (repeats.dims[axis] != 1)
            shape_add(call, &visit, x->dims[axis] ? repeats.dims[axis] : 0);
        shape_add(call, &visit, shape.dims[axis] ? x->dims[axis] : 0);
        source.strides[visit.rank - 1] = dense.strides[axis];
    }
    gather_result(call, &shape, &visit, &source);
}

/* Returns how many elements a slice takes from an axis, and moves `start` to the first. */
static int64_t slice_axis(EvalCall *call, int64_t size, int64_t *start, int64_t end, int64_t step) {
    need(call, step != 0);
    if (size == 0)
        return 0;
    if (step > 0) {
        *start = position_clamped(*start, size, 0, size);
        end = position_clamped(end, size, 0, size);
        return end > *start ? (end - *start - 1) / step + 1 : 0;
    }
    /* Going backwards, ONNX Runtime takes these ends to mean "all the way". */
    need(call, end != INT32_MAX && end != INT64_MAX);
    *start = position_clamped(*start, size, 0, size - 1);
    end = position_clamped(end, size, -1, size - 1);
    return end < *start ? (end - *start + 1) / step + 1 : 0;
}

void eval_slice(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape starts = eval_list(call, call->inputs[1]);
    Shape ends = eval_list(call, call->inputs[2]);
    Shape axes = eval_list(call, eval_optional(call, 3));
    Shape steps = eval_list(call, eval_optional(call, 4));
    for (int i = 0; i < starts.rank; i++) {
        if (!eval_optional(call, 3))
            shape_add(call, &axes, i);
        if (!eval_optional(call, 4))
            shape_add(call, &steps, 1);
    }
    need(call, ends.rank == starts.rank && axes.rank == starts.rank && steps.rank == starts.rank);
    eval_axes(call, &axes, x->rank);
    Shape shape = shape_of(x);
    Layout source = layout_of(x);
    for (int i = 0; i < starts.rank; i++) {
        int64_t axis = axes.dims[i];
        int64_t size =
            slice_axis(call, x->dims[axis], &starts.dims[i], ends.dims[i], steps.dims[i]);
        shape.dims[axis] = size;
        source.start += size > 0 ? starts.dims[i] * source.strides[axis] : 0;
        source.strides[axis] *= size > 1 ? steps.dims[i] : 0;
    }
    gather_result(call, &shape, &shape, &source);
}

static int64_t part_size(EvalCall *call, int64_t total, size_t index) {
    const Tensor *sizes = eval_optional(call, 1);
    const Attr *parts = eval_attr(call, "num_outputs", ATTR_INT);
    int64_t count = call->node->output_count;
    if (sizes) {
        need(call, !parts && sizes->rank == 1 && sizes->dims[0] == count);
        return eval_int_at(call, sizes, index);
    }
    need(call, parts ? parts->i == count : total % count == 0);
    int64_t each = (total + count - 1) / count;
    int64_t last = total - each * (count - 1);
    need(call, last > 0);
    return (int64_t)index == count - 1 ? last : each;
}

void eval_split(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    int axis = eval_axis(call, eval_int(call, "axis"), x->rank);
    Shape shape = shape_of(x);
    Layout source = layout_of(x);
    int64_t left = x->dims[axis];
    for (size_t i = 0; i < call->node->output_count; i++) {
        int64_t size = part_size(call, x->dims[axis], i);
        need(call, size >= 0 && size <= left);
        shape.dims[axis] = size;
        if (node_output(call->node, i))
            lazy_gather(call, i, &shape, &shape, &source);
        source.start += size * source.strides[axis];
        left -= size;
    }
    need(call, left == 0);
}

void eval_concat(EvalCall *call) {
    Shape shape = shape_of(call->inputs[0]);
    int axis = eval_axis(call, eval_int(call, "axis"), shape.rank);
    int64_t total = 0;
    for (size_t i = 0; i < call->node->input_count; i++) {
        const Tensor *part = call->inputs[i];
        need(call, part->rank == shape.rank);
        shape.dims[axis] = part->dims[axis];
        need(call, shape_is(&shape, part));
        total = eval_plus(call, total, part->dims[axis]);
    }
    shape.dims[axis] = total;
    lazy_concat(call, &shape, axis);
}
