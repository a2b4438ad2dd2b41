/* Operators that read or write elements at positions that an input gives. */
#include "ops/eval/combine.h"
#include "ops/eval/kernels.h"
#include "ops/eval/walk.h"

static int64_t index_at(EvalCall *call, int64_t position, int64_t size) {
    return eval_position(call, tensor_int(call->inputs[1], (size_t)position), size);
}

/* Fills the result with the slices of the first input along `axis` at those indices. */
static void take_slices(Tensor *result, const Tensor *x, int axis, const int64_t *indices,
                        size_t count) {
    int64_t inner = eval_span(x, axis + 1, x->rank);
    int64_t at = 0;
    for (int64_t start = 0; at < (int64_t)result->count; start += x->dims[axis])
        for (size_t i = 0; i < count; i++, at += inner)
            copy_run(result, at, x, (start + indices[i]) * inner, inner);
}

void eval_gather(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *given = call->inputs[1];
    int axis = eval_axis(call, eval_int(call, "axis"), x->rank);
    Shape shape = {0};
    shape_add_dims(call, &shape, x, 0, axis);
    shape_add_dims(call, &shape, given, 0, given->rank);
    shape_add_dims(call, &shape, x, axis + 1, x->rank);
    Tensor *result = eval_result(call, 0, x->dtype, &shape);
    int64_t *indices = eval_scratch(call, given->count, sizeof *indices);
    for (size_t i = 0; i < given->count; i++)
        indices[i] = index_at(call, (int64_t)i, x->dims[axis]);
    take_slices(result, x, axis, indices, given->count);
}

void eval_compress(EvalCall *call) {
    Tensor x = *call->inputs[0];
    const Tensor *condition = call->inputs[1];
    const Attr *given = eval_attr(call, "axis", ATTR_INT);
    int64_t flat = (int64_t)x.count;
    need(call, x.rank > 0);
    if (!given) {
        x.rank = 1;
        x.dims = &flat;
    }
    int axis = given ? eval_axis(call, given->i, x.rank) : 0;
    need(call, condition->rank == 1 && condition->dims[0] <= x.dims[axis]);
    int64_t *indices = eval_scratch(call, condition->count, sizeof *indices);
    size_t count = 0;
    for (size_t i = 0; i < condition->count; i++)
        if (tensor_int(condition, i))
            indices[count++] = (int64_t)i;
    Shape shape = shape_of(&x);
    shape.dims[axis] = (int64_t)count;
    take_slices(eval_result(call, 0, x.dtype, &shape), &x, axis, indices, count);
}

/* The positions in the first input that GatherElements and ScatterElements address. */
static int64_t *element_positions(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Shape shape = shape_of(call->inputs[1]);
    int axis = eval_axis(call, eval_int(call, "axis"), x->rank);
    need(call, shape.rank == x->rank);
    for (int other = 0; other < x->rank; other++)
        need(call, other == axis || shape.dims[other] <= x->dims[other]);
    Layout layout = layout_of(x);
    int64_t stride = layout.strides[axis];
    layout.strides[axis] = 0;
    int64_t *positions = eval_scratch(call, call->inputs[1]->count, sizeof *positions);
    int64_t i = 0;
    LayoutWalk walk;
    for (walk_elements(&walk, &shape, &layout, 1); walk.more; walk_next(&walk), i++)
        positions[i] = walk.at[0] + index_at(call, i, x->dims[axis]) * stride;
    return positions;
}

/* Runs of `length` elements of the first input, which together have the shape `shape`. */
typedef struct Runs {
    int64_t *starts;
    int64_t count;
    int64_t length;
    Shape shape;
} Runs;

static Runs element_runs(EvalCall *call) {
    const Tensor *indices = call->inputs[1];
    return (Runs){element_positions(call), (int64_t)indices->count, 1, shape_of(indices)};
}

/* What GatherND and ScatterND address. */
static Runs tuple_runs(EvalCall *call, int64_t batch_rank) {
    const Tensor *x = call->inputs[0];
    const Tensor *indices = call->inputs[1];
    need(call, batch_rank >= 0 && batch_rank < indices->rank);
    int batch = (int)batch_rank;
    int64_t width = indices->dims[indices->rank - 1];
    need(call, width >= 1 && width <= x->rank - batch);
    for (int axis = 0; axis < batch; axis++)
        need(call, indices->dims[axis] == x->dims[axis]);
    Runs runs = {.count = eval_span(indices, 0, indices->rank - 1),
                 .length = eval_span(x, batch + (int)width, x->rank)};
    shape_add_dims(call, &runs.shape, indices, 0, indices->rank - 1);
    shape_add_dims(call, &runs.shape, x, batch + (int)width, x->rank);
    runs.starts = eval_scratch(call, (size_t)runs.count, sizeof *runs.starts);
    int64_t in_batch = eval_span(indices, batch, indices->rank - 1);
    for (int64_t i = 0; i < runs.count; i++) {
        int64_t start = i / in_batch;
        for (int k = 0; k < width; k++)
            start = start * x->dims[batch + k] + index_at(call, i * width + k, x->dims[batch + k]);
        runs.starts[i] = start * runs.length;
    }
    return runs;
}

/* GatherElements and GatherND. */
void eval_gather_runs(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Runs runs = call->op == OP_GatherND ? tuple_runs(call, eval_int(call, "batch_dims"))
                                        : element_runs(call);
    Tensor *result = eval_result(call, 0, x->dtype, &runs.shape);
    for (int64_t i = 0; i < runs.count; i++)
        copy_run(result, i * runs.length, x, runs.starts[i], runs.length);
}

/* Which of two writes to one place wins is not defined. */
static void overwrite_runs(EvalCall *call, Tensor *result, const Runs *runs) {
    bool *written = eval_scratch(call, result->count, sizeof *written);
    for (int64_t i = 0; i < runs->count && runs->length > 0; i++) {
        need(call, !written[runs->starts[i]]);
        written[runs->starts[i]] = true;
        copy_run(result, runs->starts[i], call->inputs[2], i * runs->length, runs->length);
    }
}

/* ScatterElements and ScatterND. */
void eval_scatter(EvalCall *call) {
    static const Operation operations[] = {COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_MAX, COMBINE_MIN};
    const Tensor *x = call->inputs[0];
    const Tensor *updates = call->inputs[2];
    size_t reduction = (size_t)EVAL_CHOICE(call, "reduction", "add", "mul", "max", "min", "none");
    Tensor *result = eval_result_like(call, x);
    Runs runs = call->op == OP_ScatterND ? tuple_runs(call, 0) : element_runs(call);
    need(call, shape_is(&runs.shape, updates));
    eval_spend(call, updates->count, 1);
    copy_run(result, 0, x, 0, (int64_t)x->count);
    if (reduction == COUNT_OF(operations)) {
        overwrite_runs(call, result, &runs);
        return;
    }
    need(call, tensor_is_finite(x) && tensor_is_finite(updates));
    for (size_t i = 0; i < updates->count; i++) {
        size_t at = (size_t)runs.starts[i / (size_t)runs.length] + i % (size_t)runs.length;
        combine(call, operations[reduction], result, at, (ElementRef){result, at},
                (ElementRef){updates, i});
    }
}

void eval_non_zero(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    /* For a scalar, ONNX Runtime gives one row and the specification none. */
    need(call, x->rank > 0 && x->dtype != DTYPE_STRING && x->dtype != DTYPE_COMPLEX64 &&
                   x->dtype != DTYPE_COMPLEX128);
    eval_spend(call, x->count, 2);
    int64_t count = 0;
    for (size_t i = 0; i < x->count; i++)
        count += tensor_float(x, i) != 0;
    int64_t *out = tensor_payload(eval_result(call, 0, DTYPE_INT64, &(Shape){2, {x->rank, count}}));
    Shape shape = shape_of(x);
    int64_t point[EVAL_MAX_RANK] = {0};
    for (size_t i = 0; i < x->count; i++, point_next(&shape, point)) {
        if (tensor_float(x, i) == 0)
            continue;
        for (int axis = 0; axis < x->rank; axis++)
            out[axis * count] = point[axis];
        out++;
    }
}

void eval_reverse_sequence(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *lengths = call->inputs[1];
    int batch_axis = eval_flag(call, "batch_axis");
    int time_axis = eval_flag(call, "time_axis");
    need(call, x->rank >= 2 && batch_axis != time_axis);
    need(call, lengths->rank == 1 && lengths->dims[0] == x->dims[batch_axis]);
    Tensor *result = eval_result_like(call, x);
    Layout layout = layout_of(x);
    int64_t stride = layout.strides[time_axis];
    for (int64_t batch = 0; batch < x->dims[batch_axis]; batch++) {
        int64_t length = tensor_int(lengths, (size_t)batch);
        int64_t start = batch * layout.strides[batch_axis];
        need(call, length >= 0 && length <= x->dims[time_axis]);
        for (int64_t time = 0; time < x->dims[time_axis]; time++)
            copy_run(result, start + time * stride, x,
                     start + (time < length ? length - 1 - time : time) * stride,
                     layout.strides[1]);
    }
}
