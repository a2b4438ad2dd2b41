/* A window's padding and output size, on an input of known size. */
#include "ops/eval/window.h"

static AutoPad read_window(EvalCall *call, Window *window, const Tensor *x, const Tensor *weights) {
    int rank = x->rank - 2;
    AutoPad mode = window_auto_pad(call->node);
    need(call, rank >= 1 && 2 * rank <= EVAL_MAX_RANK && (!weights || weights->rank == x->rank));
    need(call, mode != AUTO_PAD_UNKNOWN && window_read(call->node, (size_t)rank, window->axes));
    const Attr *given = node_attr(call->node, "auto_pad");
    need(call, !window_has_empty_list(call->node, "") && (!given || given->s.size > 0));
    for (int i = 0; i < rank; i++) {
        WindowAxis *axis = &window->axes[i];
        need(call, !weights || axis->taps == 0 || axis->taps == weights->dims[i + 2]);
        axis->taps = weights ? weights->dims[i + 2] : axis->taps;
        need(call, window_is_small(axis) && x->dims[i + 2] > 0 && x->dims[i + 2] < WINDOW_LIMIT);
        need(call, mode == AUTO_PAD_NOTSET || axis->before + axis->after == 0);
        shape_add(call, &window->kernel, axis->taps);
    }
    return mode;
}

Window window_sliding(EvalCall *call, const Tensor *x, const Tensor *weights, bool ceil_mode) {
    Window window = {0};
    AutoPad mode = read_window(call, &window, x, weights);
    need(call, !ceil_mode || mode != AUTO_PAD_VALID);
    for (int i = 0; i < window.kernel.rank; i++) {
        WindowAxis *axis = &window.axes[i];
        int64_t size = x->dims[i + 2];
        if (mode >= AUTO_PAD_SAME_UPPER) {
            /* ONNX Runtime refuses a dilation here, or leaves it out of the padding. */
            need(call, axis->dilation == 1 && window_same_padding(axis, size) >= 0);
            window_pad(axis, mode, window_same_padding(axis, size));
        }
        int64_t room = size + axis->before + axis->after - window_reach(axis);
        need(call, room >= 0);
        int64_t last = (room + (ceil_mode ? axis->stride - 1 : 0)) / axis->stride;
        /* Rounding up never adds a window that starts beyond the input. */
        if (ceil_mode && last * axis->stride >= size + axis->before)
            last--;
        shape_add(call, &window.output, last + 1);
    }
    return window;
}

Window window_transposed(EvalCall *call, const Tensor *x, const Tensor *weights) {
    Window window = {0};
    AutoPad mode = read_window(call, &window, x, weights);
    Shape asked = eval_ints(call, "output_shape");
    need(call, asked.rank == 0 || asked.rank == window.kernel.rank);
    for (int i = 0; i < window.kernel.rank; i++) {
        WindowAxis *axis = &window.axes[i];
        int64_t size = x->dims[i + 2];
        need(call, axis->output_padding < axis->stride && asked.dims[i] < WINDOW_LIMIT);
        int64_t full = (size - 1) * axis->stride + window_reach(axis) + axis->output_padding;
        if (asked.rank > 0 || mode >= AUTO_PAD_SAME_UPPER) {
            int64_t wanted = asked.rank > 0 ? asked.dims[i] : size * axis->stride;
            /* Runtimes differ on what a negative padding means. */
            need(call, wanted > 0 && wanted <= full);
            window_pad(axis, mode, full - wanted);
        }
        need(call, full > axis->before + axis->after);
        shape_add(call, &window.output, full - axis->before - axis->after);
    }
    return window;
}

Shape window_result(EvalCall *call, const Window *window, int64_t batch, int64_t channels) {
    Shape shape = {2, {batch, channels}};
    for (int axis = 0; axis < window->output.rank; axis++)
        shape_add(call, &shape, window->output.dims[axis]);
    return shape;
}
