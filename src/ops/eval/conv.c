/* Conv and ConvTranspose. Each tap of the kernel adds one strided block of products. */
#include "ops/eval/kernels.h"
#include "ops/eval/product.h"
#include "ops/eval/window.h"

/* The walked space is batch, group, filter, channel, and then the spatial axes. */
enum { BATCH, GROUP, FILTER, CHANNEL, SPATIAL };
enum { SUMS, WEIGHTS, INPUT };

typedef struct Convolution {
    Window window;
    bool transposed;
    Tensor *sums;
    const Tensor *operands[2];
    Shape space;
    Layout layouts[3]; /* With the tensors' own spatial strides. */
} Convolution;

/* Narrows one spatial axis to the positions at which a tap lies within the tensor that the window
 * slides over: the input, or for ConvTranspose the output. */
static void place_tap(const Convolution *conv, int axis, int64_t tap, Shape *space,
                      Layout *layouts) {
    const Window *window = &conv->window;
    const Tensor *slid = conv->transposed ? conv->sums : conv->operands[1];
    Layout *strided = &layouts[conv->transposed ? SUMS : INPUT];
    Layout *plain = &layouts[conv->transposed ? INPUT : SUMS];
    int walked = SPATIAL + axis;
    int64_t stride = window->axes[axis].stride;
    int64_t offset = tap * window->axes[axis].dilation - window->axes[axis].before;
    int64_t first = offset < 0 ? (stride - 1 - offset) / stride : 0;
    int64_t end = (slid->dims[axis + 2] - offset + stride - 1) / stride;
    end = end < space->dims[walked] ? end : space->dims[walked];
    space->dims[walked] = end > first ? end - first : 0;
    if (end <= first)
        return;
    plain->start += first * plain->strides[walked];
    strided->start += (first * stride + offset) * strided->strides[walked];
    strided->strides[walked] *= end - first > 1 ? stride : 0;
}

static void add_taps(const Convolution *conv) {
    int64_t tap[EVAL_MAX_RANK] = {0};
    int64_t position = 0;
    do {
        Shape space = conv->space;
        Layout layouts[] = {conv->layouts[0], conv->layouts[1], conv->layouts[2]};
        layouts[WEIGHTS].start = position++;
        for (int axis = 0; axis < conv->window.kernel.rank; axis++)
            place_tap(conv, axis, tap[axis], &space, layouts);
        product_add(conv->sums, conv->operands, 2, &space, layouts);
    } while (point_next(&conv->window.kernel, tap));
}

/* The layout of the input or the sums, whose channels are split into groups and `inner`. */
static Layout image_layout(const Tensor *image, const Shape *space, int inner) {
    Layout dense = layout_of(image);
    Layout layout = {0};
    layout.strides[BATCH] = dense.strides[0];
    layout.strides[GROUP] = dense.strides[1] * space->dims[inner];
    layout.strides[inner] = dense.strides[1];
    for (int axis = 2; axis < image->rank; axis++)
        layout.strides[SPATIAL + axis - 2] = dense.strides[axis];
    return layout;
}

static Layout weight_layout(const Tensor *w, const Shape *space, bool transposed) {
    Layout dense = layout_of(w);
    Layout layout = {0};
    int outer = transposed ? CHANNEL : FILTER;
    layout.strides[GROUP] = dense.strides[0] * space->dims[outer];
    layout.strides[outer] = dense.strides[0];
    layout.strides[transposed ? FILTER : CHANNEL] = dense.strides[1];
    return layout;
}

static Shape walked_space(EvalCall *call, const Convolution *conv, const Tensor *x,
                          const Tensor *w) {
    int64_t groups = eval_int(call, "group");
    need(call, groups > 0 && w->count > 0 && w->dims[0] % groups == 0 && x->dims[1] % groups == 0);
    int64_t channels = x->dims[1] / groups;
    need(call, conv->transposed ? w->dims[0] == x->dims[1] : w->dims[1] == channels);
    int64_t filters = conv->transposed ? w->dims[1] : w->dims[0] / groups;
    Shape space = {SPATIAL, {x->dims[0], groups, filters, channels}};
    for (int axis = 2; axis < x->rank; axis++)
        shape_add(call, &space,
                  conv->transposed ? x->dims[axis] : conv->window.output.dims[axis - 2]);
    return space;
}

Tensor *product_convolve(EvalCall *call, DType dtype, const Tensor *x, const Tensor *w,
                         const Tensor *bias) {
    Convolution conv = {.transposed = call->op == OP_ConvTranspose, .operands = {w, x}};
    conv.window =
        conv.transposed ? window_transposed(call, x, w) : window_sliding(call, x, w, false);
    conv.space = walked_space(call, &conv, x, w);
    int64_t filters = conv.space.dims[GROUP] * conv.space.dims[FILTER];
    int64_t taps = eval_span(w, 2, w->rank);
    Shape shape = window_result(call, &conv.window, x->dims[0], filters);
    eval_plan_result(call, dtype, &shape);
    eval_spend(call, (uint64_t)shape_extent(call, &conv.space), (uint64_t)taps);
    product_need_in_range(call, dtype, conv.operands, 2, (double)(taps * conv.space.dims[CHANNEL]));

    conv.sums = eval_temporary(call, x->dtype, &shape);
    if (bias) {
        need(call, shape_is(&(Shape){1, {filters}}, bias));
        copy_gathered(conv.sums, eval_widen(call, bias), &(Layout){.strides = {0, 1}}, &shape);
    }
    conv.layouts[SUMS] = image_layout(conv.sums, &conv.space, FILTER);
    conv.layouts[INPUT] = image_layout(x, &conv.space, CHANNEL);
    conv.layouts[WEIGHTS] = weight_layout(w, &conv.space, conv.transposed);
    add_taps(&conv);
    return conv.sums;
}

/* Conv and ConvTranspose. */
void eval_conv(EvalCall *call) {
    DType dtype = call->inputs[0]->dtype;
    const Tensor *x = eval_widen(call, call->inputs[0]);
    const Tensor *w = eval_widen(call, call->inputs[1]);
    eval_narrow(call, product_convolve(call, dtype, x, w, eval_optional(call, 2)), dtype);
}
