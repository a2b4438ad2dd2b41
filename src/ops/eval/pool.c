/* AveragePool, MaxPool and LpPool. */
#include "ops/eval/kernels.h"
#include "ops/eval/reduce.h"
#include "ops/eval/window.h"

/* Lists in `taps` the input elements under the window at a point of the result, and returns whether
 * the window reaches beyond the padding. */
static bool find_taps(const Window *window, const Tensor *x, const int64_t *point, Groups *taps) {
    int64_t tap[EVAL_MAX_RANK] = {0};
    bool overhangs = false;
    taps->length = 0;
    do {
        int64_t position = point[0] * x->dims[1] + point[1];
        bool inside = true;

        for (int axis = 0; axis < window->kernel.rank; axis++) {
            int64_t size = x->dims[axis + 2];
            int64_t at = point[axis + 2] * window->axes[axis].stride +
                         tap[axis] * window->axes[axis].dilation - window->axes[axis].before;
            inside &= at >= 0 && at < size;
            overhangs |= at >= size + window->axes[axis].after;
            position = inside ? position * size + at : 0;
        }

        if (inside)
            taps->members[taps->length++] = (size_t)position;
    } while (point_next(&window->kernel, tap));
    return overhangs;
}

/* The same element's position, were the spatial axes stored in reverse order. */
static int64_t column_major(const Tensor *x, int64_t position) {
    int64_t reversed = 0;
    for (int axis = x->rank - 1; axis >= 2; axis--) {
        reversed = reversed * x->dims[axis] + position % x->dims[axis];
        position /= x->dims[axis];
    }
    return position * eval_span(x, 2, x->rank) + reversed;
}

static void store_maximum(EvalCall *call, Tensor *result, Tensor *indices, const Groups *taps) {
    const Tensor *x = call->inputs[0];
    int64_t best = (int64_t)taps->members[group_extreme(call, x, taps, true, false)];
    copy_run(result, (int64_t)taps->index, x, best, 1);
    if (indices)
        tensor_set_int(indices, taps->index,
                       eval_flag(call, "storage_order") ? column_major(x, best) : best);
}

void eval_pool(EvalCall *call) {
    const Tensor *x = call->inputs[0];
    Window window = window_sliding(call, x, NULL, eval_flag(call, "ceil_mode"));
    for (int axis = 0; axis < window.kernel.rank; axis++)
        need(call, window.axes[axis].before < window.kernel.dims[axis] &&
                       window.axes[axis].after < window.kernel.dims[axis]);
    Shape shape = window_result(call, &window, x->dims[0], x->dims[1]);
    int64_t tap_count = shape_extent(call, &window.kernel);
    eval_spend(call, (uint64_t)shape_extent(call, &shape), (uint64_t)tap_count);
    Tensor *result = eval_result(call, 0, x->dtype, &shape);
    Tensor *indices = node_output(call->node, 1) ? eval_result(call, 1, DTYPE_INT64, &shape) : NULL;
    bool count_padding = call->op == OP_AveragePool && eval_flag(call, "count_include_pad");
    eval_magnitude(call, x);
    Groups taps = {.members = eval_scratch(call, (size_t)tap_count, sizeof(size_t))};
    int64_t point[EVAL_MAX_RANK] = {0};
    for (; taps.index < result->count; taps.index++, point_next(&shape, point)) {
        bool overhangs = find_taps(&window, x, point, &taps);
        /* Runtimes differ on whether what lies beyond the padding counts as padding. */
        need(call, taps.length > 0 && !(overhangs && count_padding));
        if (call->op == OP_MaxPool)
            store_maximum(call, result, indices, &taps);
        else if (call->op == OP_LpPool)
            tensor_set_float(result, taps.index, group_p_norm(call, x, &taps));
        else
            tensor_set_float(result, taps.index,
                             group_sum(call, x, &taps, ADDEND_PLAIN) /
                                 (double)(count_padding ? (size_t)tap_count : taps.length));
    }
}
