/* Operators that add or blank out borders: Pad, CenterCropPad and Trilu. */
#include "ops/eval/kernels.h"
#include "ops/eval/walk.h"

typedef enum PadMode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } PadMode;

/* A negative amount crops. */
typedef struct Borders {
    int64_t before[EVAL_MAX_RANK];
    int64_t after[EVAL_MAX_RANK];
} Borders;

static Shape padded_shape(EvalCall *call, const Tensor *x, const Borders *borders) {
    Shape shape = shape_of(x);
    for (int axis = 0; axis < x->rank; axis++)
        shape.dims[axis] = eval_plus(call, eval_plus(call, x->dims[axis], borders->before[axis]),
                                     borders->after[axis]);
    return shape;
}

static void pad_with_constant(EvalCall *call, const Borders *borders, const Tensor *constant) {
    const Tensor *x = call->inputs[0];
    Shape shape = padded_shape(call, x, borders);
    Tensor *result = eval_result(call, 0, x->dtype, &shape);
    Shape kept = shape_of(x);
    Layout source = layout_of(x);
    Layout target = layout_dense(&shape);
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t before = borders->before[axis];
        int64_t after = borders->after[axis];
        need(call, before >= -x->dims[axis] && after >= -x->dims[axis]);
        kept.dims[axis] += (before < 0 ? before : 0) + (after < 0 ? after : 0);
        need(call, kept.dims[axis] >= 0);
        if (before < 0)
            source.start -= before * source.strides[axis];
        else
            target.start += before * target.strides[axis];
    }
    copy_fill(call, result, constant, 0);
    copy_strided(result, &target, x, &source, &kept);
}

static int64_t source_index(PadMode mode, int64_t index, int64_t size) {
    if (index >= 0 && index < size)
        return index;
    if (mode == PAD_EDGE)
        return index < 0 ? 0 : size - 1;
    if (mode == PAD_REFLECT)
        return index < 0 ? -index : 2 * (size - 1) - index;
    return (index % size + size) % size;
}

static void pad_with_contents(EvalCall *call, const Borders *borders, PadMode mode) {
    const Tensor *x = call->inputs[0];
    need(call, x->count > 0);
    /* Runtimes differ on cropping with these modes, and on reflecting more than once. */
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t most = mode == PAD_REFLECT ? x->dims[axis] - 1 : INT64_MAX;
        need(call, borders->before[axis] >= 0 && borders->before[axis] <= most);
        need(call, borders->after[axis] >= 0 && borders->after[axis] <= most);
    }
    Shape shape = padded_shape(call, x, borders);
    Tensor *result = eval_result(call, 0, x->dtype, &shape);
    int64_t point[EVAL_MAX_RANK] = {0};
    int64_t at = 0;
    do {
        int64_t from = 0;
        for (int axis = 0; axis < x->rank; axis++)
            from = from * x->dims[axis] +
                   source_index(mode, point[axis] - borders->before[axis], x->dims[axis]);
        copy_run(result, at++, x, from, 1);
    } while (point_next(&shape, point));
}

void eval_pad(EvalCall *call) {
    const Tensor *pads = call->inputs[1];
    const Tensor *constant = eval_optional(call, 2);
    const Tensor *listed = eval_optional(call, 3);
    PadMode mode = (PadMode)EVAL_CHOICE(call, "mode", "constant", "edge", "reflect", "wrap");
    Shape axes = eval_axes_or_all(call, eval_list(call, listed), listed);
    need(call, axes.rank > 0 && pads->rank == 1 && pads->count == 2 * (size_t)axes.rank);
    need(call, !constant || constant->count == 1);
    Borders borders = {0};
    for (int i = 0; i < axes.rank; i++) {
        borders.before[axes.dims[i]] = eval_int_at(call, pads, (size_t)i);
        borders.after[axes.dims[i]] = eval_int_at(call, pads, (size_t)axes.rank + (size_t)i);
    }
    if (mode == PAD_CONSTANT)
        pad_with_constant(call, &borders, constant);
    else
        pad_with_contents(call, &borders, mode);
}

void eval_center_crop_pad(EvalCall *call) {
    Shape sizes = eval_list(call, call->inputs[1]);
    Shape axes = eval_axes_or_all(call, eval_ints(call, "axes"), node_attr(call->node, "axes"));
    need(call, axes.rank > 0 && sizes.rank == axes.rank);
    Borders borders = {0};
    for (int i = 0; i < axes.rank; i++) {
        need(call, sizes.dims[i] >= 0);
        int64_t change = sizes.dims[i] - call->inputs[0]->dims[axes.dims[i]];
        borders.before[axes.dims[i]] = change / 2;
        borders.after[axes.dims[i]] = change - change / 2;
    }
    pad_with_constant(call, &borders, NULL);
}

void eval_trilu(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    int64_t diagonal = eval_optional(call, 1) ? eval_scalar(call, call->inputs[1]) : 0;
    bool upper = eval_flag(call, "upper");
    /* ONNX Runtime adds the diagonal to a row's number, which must not overflow. */
    need(call, x->rank >= 2 && diagonal > -EVAL_EXACT_LIMIT && diagonal < EVAL_EXACT_LIMIT);
    Tensor *result = eval_result_like(call, x);
    copy_fill(call, result, NULL, 0);
    int64_t rows = x->dims[x->rank - 2];
    int64_t columns = x->dims[x->rank - 1];
    for (int64_t start = 0; start < (int64_t)x->count; start += columns) {
        int64_t edge = start / columns % rows + diagonal + !upper;
        edge = edge < 0 ? 0 : edge;
        edge = edge > columns ? columns : edge;
        int64_t first = upper ? start + edge : start;
        copy_run(result, first, x, first, upper ? columns - edge : edge);
    }
}
