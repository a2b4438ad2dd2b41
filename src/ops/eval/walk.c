/* Layouts, and walks over them. */
#include "ops/eval/walk.h"

#include <stdlib.h>

Layout layout_dense(const Shape *shape) {
    Layout layout = {0};
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = stride;
        stride *= shape->dims[axis];
    }
    return layout;
}

Layout layout_of(const Tensor *tensor) {
    Shape shape = shape_of(tensor);
    return layout_dense(&shape);
}

Layout layout_broadcast(EvalCall *call, const Shape *from, const Shape *to) {
    Layout layout = {0};
    int64_t stride = 1;
    need(call, from->rank <= to->rank);
    for (int back = 1; back <= from->rank; back++) {
        int64_t dim = from->dims[from->rank - back];
        need(call, dim == 1 || dim == to->dims[to->rank - back]);
        layout.strides[to->rank - back] = dim == 1 ? 0 : stride;
        stride *= dim;
    }
    return layout;
}

Layout layout_reading(EvalCall *call, const Tensor *tensor, const Shape *to) {
    Shape from = shape_of(tensor);
    return layout_broadcast(call, &from, to);
}

static bool continues_last_axis(const LayoutWalk *walk, const Layout *layouts, int axis,
                                int64_t size) {
    if (walk->rank == 0)
        return false;
    for (int i = 0; i < walk->layout_count; i++)
        if (walk->axes[walk->rank - 1].strides[i] != layouts[i].strides[axis] * size)
            return false;
    return true;
}

void walk_elements(LayoutWalk *walk, const Shape *shape, const Layout *layouts, int layout_count) {
    walk->more = true;
    walk->length = 1;
    walk->layout_count = layout_count;
    walk->rank = 0;
    for (int i = 0; i < WALK_MAX_LAYOUTS; i++) {
        walk->at[i] = i < layout_count ? layouts[i].start : 0;
        walk->step[i] = 0;
    }
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        walk->more &= size > 0;
        if (size <= 1)
            continue;
        if (!continues_last_axis(walk, layouts, axis, size))
            walk->axes[walk->rank++] = (struct WalkAxis){.size = 1};
        struct WalkAxis *last = &walk->axes[walk->rank - 1];
        last->size *= size;
        for (int i = 0; i < layout_count; i++)
            last->strides[i] = layouts[i].strides[axis];
    }
}

void walk_rows(LayoutWalk *walk, const Shape *shape, const Layout *layouts, int layout_count) {
    walk_elements(walk, shape, layouts, layout_count);
    if (walk->rank == 0)
        return;
    const struct WalkAxis *last = &walk->axes[--walk->rank];
    walk->length = last->size;
    for (int i = 0; i < layout_count; i++)
        walk->step[i] = last->strides[i];
}

void walk_next(LayoutWalk *walk) {
    for (int position = walk->rank - 1; position >= 0; position--) {
        struct WalkAxis *axis = &walk->axes[position];
        int64_t move = axis->index + 1 < axis->size ? 1 : -axis->index;
        axis->index += move;
        for (int i = 0; i < walk->layout_count; i++)
            walk->at[i] += move * axis->strides[i];
        if (axis->index > 0)
            return;
    }
    walk->more = false;
}

Box box_at(const Shape *shape, size_t first, size_t count) {
    Box box = {.shape.rank = shape->rank, .count = 1, .grain = 1};
    bool can_grow = true;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        size_t dim = (size_t)shape->dims[axis];
        size_t index = first % dim;
        size_t extent = can_grow ? count / box.count : 1;
        extent = extent < dim - index ? extent : dim - index;
        box.corner[axis] = (int64_t)index;
        box.shape.dims[axis] = (int64_t)extent;
        box.grain = extent > 1 ? box.count : box.grain;
        box.count *= extent;
        can_grow &= extent == dim;
        first /= dim;
    }
    return box;
}

Layout layout_in_box(const Layout *layout, const Box *box) {
    Layout moved = *layout;
    for (int axis = 0; axis < box->shape.rank; axis++)
        moved.start += box->corner[axis] * layout->strides[axis];
    return moved;
}

LayoutSpan layout_span(const Layout *layout, const Shape *shape) {
    LayoutSpan span = {layout->start, 1, 0};
    int64_t most = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t reach = (shape->dims[axis] - 1) * layout->strides[axis];
        span.first += reach < 0 ? reach : 0;
        span.count += llabs(reach);
        if (llabs(reach) > most) {
            most = llabs(reach);
            span.widest = axis;
        }
    }
    return span;
}

bool point_next(const Shape *shape, int64_t *point) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (++point[axis] < shape->dims[axis])
            return true;
        point[axis] = 0;
    }
    return false;
}

void groups_start(EvalCall *call, Groups *groups, const Shape *shape, Axes axes) {
    Shape within = *shape;
    Shape across = *shape;
    groups->count = groups->length = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        (axes >> axis & 1 ? &across : &within)->dims[axis] = 1;
        groups->length *= (size_t)within.dims[axis];
        groups->count *= (size_t)across.dims[axis];
    }
    eval_spend(call, (uint64_t)shape_extent(call, shape), 1);
    groups->index = SIZE_MAX;
    groups->members = eval_scratch(call, 2 * groups->length, sizeof(size_t));
    groups->offsets = groups->members + groups->length;
    Layout layout = layout_dense(shape);
    LayoutWalk *walk = &groups->walk;
    size_t *offset = groups->offsets;
    for (walk_elements(walk, &within, &layout, 1); walk->more; walk_next(walk))
        *offset++ = (size_t)walk->at[0];
    walk_elements(walk, &across, &layout, 1);
}

bool groups_next(Groups *groups) {
    if (!groups->walk.more)
        return false;
    for (size_t i = 0; i < groups->length; i++)
        groups->members[i] = (size_t)groups->walk.at[0] + groups->offsets[i];
    groups->index++;
    walk_next(&groups->walk);
    return true;
}
