/* Reading a window's attributes, and working out its padding and output size. */
#include "ops/eval/window.h"

/* With every size below this, the arithmetic on them can't overflow. */
#define MAX_SIZE (INT64_C(1) << 30)

typedef enum AutoPad { PAD_GIVEN, PAD_VALID, PAD_SAME_UPPER, PAD_SAME_LOWER } AutoPad;

/* An attribute of `count` numbers, each at least `least`, which is also their default. */
static Shape read_sizes(EvalCall *call, const char *name, int count, int64_t least) {
    Shape sizes = eval_ints(call, name);
    for (int i = 0; i < count && !node_attr(call->node, name); i++)
        shape_add(call, &sizes, least);
    need(call, sizes.rank == count);
    for (int i = 0; i < count; i++)
        need(call, sizes.dims[i] >= least && sizes.dims[i] < MAX_SIZE);
    return sizes;
}

static AutoPad read_window(EvalCall *call, Window *window, const Tensor *x, const Tensor *weights) {
    int rank = x->rank - 2;
    need(call, rank >= 1 && (!weights || weights->rank == x->rank));
    bool has_kernel = node_attr(call->node, "kernel_shape");
    need(call, has_kernel || weights);
    window->kernel = read_sizes(call, "kernel_shape", rank, 1);
    window->strides = read_sizes(call, "strides", rank, 1);
    window->dilations = read_sizes(call, "dilations", rank, 1);
    Shape pads = read_sizes(call, "pads", 2 * rank, 0);
    AutoPad mode =
        (AutoPad)EVAL_CHOICE(call, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
    for (int axis = 0; axis < rank; axis++) {
        int64_t taps = weights ? weights->dims[axis + 2] : window->kernel.dims[axis];
        need(call, taps > 0 && taps < MAX_SIZE);
        need(call, !has_kernel || taps == window->kernel.dims[axis]);
        need(call, x->dims[axis + 2] > 0 && x->dims[axis + 2] < MAX_SIZE);
        need(call, mode == PAD_GIVEN || (pads.dims[axis] == 0 && pads.dims[axis + rank] == 0));
        window->kernel.dims[axis] = taps;
        shape_add(call, &window->before, pads.dims[axis]);
        shape_add(call, &window->after, pads.dims[axis + rank]);
    }
    return mode;
}

static int64_t reach(const Window *window, int axis) {
    return (window->kernel.dims[axis] - 1) * window->dilations.dims[axis] + 1;
}

/* Runtimes differ on what a negative total means. */
static void share_padding(EvalCall *call, Window *window, int axis, int64_t total, AutoPad mode) {
    need(call, total >= 0);
    window->before.dims[axis] = mode == PAD_SAME_UPPER ? total / 2 : total - total / 2;
    window->after.dims[axis] = total - window->before.dims[axis];
}

Window window_sliding(EvalCall *call, const Tensor *x, const Tensor *weights, bool ceil_mode) {
    Window window = {0};
    AutoPad mode = read_window(call, &window, x, weights);
    need(call, !ceil_mode || mode != PAD_VALID);
    for (int axis = 0; axis < window.kernel.rank; axis++) {
        int64_t size = x->dims[axis + 2];
        int64_t stride = window.strides.dims[axis];
        if (mode >= PAD_SAME_UPPER) {
            /* ONNX Runtime refuses a dilation here, or leaves it out of the padding. */
            need(call, window.dilations.dims[axis] == 1);
            int64_t total = (size - 1) / stride * stride + reach(&window, axis) - size;
            share_padding(call, &window, axis, total == -1 ? 0 : total, mode);
        }
        int64_t before = window.before.dims[axis];
        int64_t room = size + before + window.after.dims[axis] - reach(&window, axis);
        need(call, room >= 0);
        int64_t last = (room + (ceil_mode ? stride - 1 : 0)) / stride;
        /* Rounding up never adds a window that starts beyond the input. */
        if (ceil_mode && last * stride >= size + before)
            last--;
        shape_add(call, &window.output, last + 1);
    }
    return window;
}

Window window_transposed(EvalCall *call, const Tensor *x, const Tensor *weights) {
    Window window = {0};
    AutoPad mode = read_window(call, &window, x, weights);
    int rank = window.kernel.rank;
    Shape extra = read_sizes(call, "output_padding", rank, 0);
    bool is_sized = node_attr(call->node, "output_shape");
    window.output = read_sizes(call, "output_shape", rank, 1);
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = x->dims[axis + 2];
        int64_t stride = window.strides.dims[axis];
        int64_t full = (size - 1) * stride + reach(&window, axis) + extra.dims[axis];
        need(call, extra.dims[axis] < stride);
        if (is_sized || mode >= PAD_SAME_UPPER)
            share_padding(call, &window, axis,
                          full - (is_sized ? window.output.dims[axis] : size * stride), mode);
        window.output.dims[axis] = full - window.before.dims[axis] - window.after.dims[axis];
        need(call, window.output.dims[axis] > 0);
    }
    return window;
}

Shape window_result(EvalCall *call, const Window *window, int64_t batch, int64_t channels) {
    Shape shape = {2, {batch, channels}};
    for (int axis = 0; axis < window->output.rank; axis++)
        shape_add(call, &shape, window->output.dims[axis]);
    return shape;
}
