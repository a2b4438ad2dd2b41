/* Visiting the elements of several tensors in step, and copying them about. */
#ifndef RWC_OPS_EVAL_WALK_H
#define RWC_OPS_EVAL_WALK_H

#include "ops/eval/call.h"

#define WALK_MAX_LAYOUTS 6

/* Where each point of a shape lies in a tensor, counted in elements. */
typedef struct Layout {
    int64_t start;
    int64_t strides[EVAL_MAX_RANK];
} Layout;

Layout layout_dense(const Shape *shape);
Layout layout_of(const Tensor *tensor);
/* For reading a tensor of shape `from` as one of shape `to`, which it must broadcast to. */
Layout layout_broadcast(EvalCall *call, const Shape *from, const Shape *to);
Layout layout_reading(EvalCall *call, const Tensor *tensor, const Shape *to);

/* Goes over a shape in row-major order. Axes that are contiguous in every layout are merged. */
typedef struct LayoutWalk {
    bool more;
    int64_t at[WALK_MAX_LAYOUTS]; /* The current position in each layout. */
    /* When it goes by rows: their length, and each layout's stride along them. */
    int64_t length;
    int64_t step[WALK_MAX_LAYOUTS];
    int layout_count;
    int rank;
    struct WalkAxis {
        int64_t size;
        int64_t index;
        int64_t strides[WALK_MAX_LAYOUTS];
    } axes[EVAL_MAX_RANK];
} LayoutWalk;

void walk_elements(LayoutWalk *walk, const Shape *shape, const Layout *layouts, int layout_count);
void walk_rows(LayoutWalk *walk, const Shape *shape, const Layout *layouts, int layout_count);
void walk_next(LayoutWalk *walk);

/* A part of a shape whose points follow each other in row-major order. A range of points is made
 * of at most two such boxes for each axis. */
typedef struct Box {
    Shape shape;
    int64_t corner[EVAL_MAX_RANK];
    size_t count;
    size_t grain; /* The points at one index of the first axis along which it extends. */
} Box;

/* The largest that starts at the point `first`, and has at most `count` points. */
Box box_at(const Shape *shape, size_t first, size_t count);
/* For going over the box alone. */
Layout layout_in_box(const Layout *layout, const Box *box);

/* The part of a tensor in which the points of a shape lie. The shape is not empty. */
typedef struct LayoutSpan {
    int64_t first;
    int64_t count;
    int widest; /* The axis that adds most to it. */
} LayoutSpan;

LayoutSpan layout_span(const Layout *layout, const Shape *shape);

/* Steps through the points of a shape that is not empty. False, and all zeroes, after the last. */
bool point_next(const Shape *shape, int64_t *point);

/* The groups of elements that differ only along some axes, in the order of the other axes. */
typedef struct Groups {
    size_t count;
    size_t length;
    size_t index;    /* Of the current group. */
    size_t *members; /* Its elements' positions. */
    size_t *offsets; /* The first group's. */
    LayoutWalk walk;
} Groups;

/* Call groups_next before each group, the first included. */
void groups_start(EvalCall *call, Groups *groups, const Shape *shape, Axes axes);
bool groups_next(Groups *groups);

/* These copy between tensors of one type, whichever it is. */
void copy_run(Tensor *to, int64_t at, const Tensor *from, int64_t start, int64_t count);
void copy_strided(Tensor *to, const Layout *target, const Tensor *from, const Layout *source,
                  const Shape *shape);
/* Fills all of `to`, in order, from the points of `shape`. */
void copy_gathered(Tensor *to, const Tensor *from, const Layout *source, const Shape *shape);
/* Fills `to` with one element of `from`, or with zeroes when that is NULL. */
void copy_fill(EvalCall *call, Tensor *to, const Tensor *from, int64_t index);

#endif
