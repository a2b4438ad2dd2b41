/* Inference for operators on images: convolution, pooling, resizing and sampling. */
#include "ops/infer/rules.h"

#include <math.h>

#include "ops/schema/window.h"

/* A symbolic extent is scaled only by a multiple of 1 / this, or by a power of two. Floats then
 * make no error on an axis of up to four million elements. */
#define SCALE_DENOMINATOR 4

/* A WindowAxis whose taps may be symbolic. */
typedef struct SymbolicAxis {
    WindowAxis given;
    Dim reach; /* From its first tap to its last. */
    Dim stride;
    Dim padding; /* At both ends together. */
} SymbolicAxis;

typedef struct SymbolicWindow {
    int count; /* Of spatial axes. */
    bool same; /* auto_pad asks for one output for each stride. */
    SymbolicAxis *windows;
} SymbolicWindow;

/* `weights` is the input whose shape gives the kernel, or one that the node does not have. False
 * if the number of axes is unknown, or the node is invalid. */
static bool read_sliding(InferStep *step, size_t weights, SymbolicWindow *sliding) {
    DimPool *pool = step->pool;
    DimList kernel = step_ints(step, "kernel_shape");
    int rank = kernel.count > 0 ? kernel.count + 2 : step_rank(step, weights);
    rank = rank < 0 ? step_rank(step, 0) : rank;
    if (rank < 0 || rank > INFER_MAX_RANK || !step_require(step, rank >= 3))
        return false;
    step_require_rank(step, 0, rank, rank);
    step_require_rank(step, weights, rank, rank);
    step_attr(step, "auto_pad", ATTR_STRING);
    size_t count = (size_t)rank - 2;
    WindowAxis axes[INFER_MAX_RANK];
    step_require(step, window_read(step->node, count, axes));
    AutoPad mode = window_auto_pad(step->node);
    *sliding = (SymbolicWindow){rank - 2, mode >= AUTO_PAD_SAME_UPPER,
                                NEW_ARRAY(step->arena, SymbolicAxis, count)};
    for (int i = 0; i < sliding->count; i++) {
        Dim taps = step_dim(step, weights, i + 2);
        taps = axes[i].taps ? step_agree(step, dim_of(axes[i].taps), taps) : taps;
        step_require(step, dim_range(taps).high >= 1);
        Dim gaps = dim_mul(pool, dim_sub(pool, taps, dim_of(1)), dim_of(axes[i].dilation));
        Dim padding = dim_add(pool, dim_of(axes[i].before), dim_of(axes[i].after));
        /* Giving both is forbidden, and runtimes differ in which they obey. */
        bool pads_twice = !dim_is(padding, 0) && mode >= AUTO_PAD_VALID;
        sliding->windows[i] =
            (SymbolicAxis){axes[i], dim_add(pool, gaps, dim_of(1)),
                           pads_twice ? dim_unknown() : dim_of(axes[i].stride), padding};
    }
    return !step->invalid;
}

/* How far the window can move. */
static Dim slack_of(DimPool *pool, Dim extent, const SymbolicAxis *window) {
    return dim_sub(pool, dim_add(pool, extent, window->padding), window->reach);
}

static Dim count_positions(DimPool *pool, Dim extent, const SymbolicAxis *window) {
    return dim_add(pool, dim_floor_div(pool, slack_of(pool, extent, window), window->stride),
                   dim_of(1));
}

/* Starts an output of the form [batch, channels, ...], and returns its spatial dimensions. */
static Dim *start_image(InferStep *step, Dim batch, Dim channels, int count) {
    Dim *dims = step_set_rank(step, 0, count + 2);
    dims[0] = batch;
    dims[1] = channels;
    return dims + 2;
}

void infer_conv(InferStep *step) {
    DimPool *pool = step->pool;
    size_t weights = step->node->op == OP_QLinearConv ? 3 : 1;
    SymbolicWindow sliding;
    if (!read_sliding(step, weights, &sliding))
        return;
    Dim group = dim_of(step_int(step, "group", 1));
    step_agree(step, step_dim(step, 0, 1), dim_mul(pool, step_dim(step, weights, 1), group));
    if (step->node->op == OP_Conv && step_require_rank(step, 2, 1, 1))
        step_agree(step, step_dim(step, 2, 0), step_dim(step, weights, 0));
    Dim *dims = start_image(step, step_dim(step, 0, 0), step_dim(step, weights, 0), sliding.count);
    for (int i = 0; i < sliding.count; i++) {
        Dim extent = step_dim(step, 0, i + 2);
        const SymbolicAxis *window = &sliding.windows[i];
        dims[i] = sliding.same ? dim_ceil_div(pool, extent, window->stride)
                               : count_positions(pool, extent, window);
        /* ONNX Runtime refuses an image that leaves no position. */
        if (step->node->op == OP_Conv)
            step_require_nonzero(step, dims[i]);
    }
}

static Dim pooled_extent(InferStep *step, Dim extent, const SymbolicAxis *window, bool same) {
    DimPool *pool = step->pool;
    /* ONNX Runtime leaves dilation out when it works out the padding. */
    if (same)
        return window->given.dilation != 1 ? dim_unknown()
                                           : dim_ceil_div(pool, extent, window->stride);
    /* Where the window does not fit, ONNX Runtime rounds toward 0 and the specification down. */
    Dim slack = slack_of(pool, extent, window);
    if (step_int(step, "ceil_mode", 0) == 0)
        return dim_is(window->stride, 1) || dim_at_least(pool, slack, 0)
                   ? count_positions(pool, extent, window)
                   : dim_unknown();
    /* A last window that starts beyond the input is dropped, by the specification since opset 22.
     */
    Dim moves = dim_ceil_div(pool, slack, window->stride);
    Truth inside = dim_less(pool, dim_mul(pool, moves, window->stride),
                            dim_add(pool, extent, dim_of(window->given.before)));
    if (inside == YES)
        return dim_add(pool, moves, dim_of(1));
    return inside == NO && step->version >= 22 ? moves : dim_unknown();
}

void infer_pool(InferStep *step) {
    SymbolicWindow sliding;
    if (!read_sliding(step, SIZE_MAX, &sliding))
        return;
    Dim *dims = start_image(step, step_dim(step, 0, 0), step_dim(step, 0, 1), sliding.count);
    for (int i = 0; i < sliding.count; i++)
        dims[i] = pooled_extent(step, step_dim(step, 0, i + 2), &sliding.windows[i], sliding.same);
    step_set_dims(step, 1, sliding.count + 2, dims - 2);
}

void infer_global_pool(InferStep *step) {
    if (!step_require_rank(step, 0, 2, INFER_MAX_RANK) || step_rank(step, 0) < 0)
        return;
    Dim *dims = step_copy_shape(step, 0, 0);
    for (int i = 2; i < step_rank(step, 0); i++)
        dims[i] = dim_of(1);
}

/* The extent that a window sweeps when it takes this many positions. */
static Dim swept_extent(DimPool *pool, Dim positions, const SymbolicAxis *window) {
    Dim moved = dim_mul(pool, dim_sub(pool, positions, dim_of(1)), window->stride);
    return dim_sub(pool, dim_add(pool, moved, window->reach), window->padding);
}

void infer_conv_transpose(InferStep *step) {
    DimPool *pool = step->pool;
    SymbolicWindow sliding;
    if (!read_sliding(step, 1, &sliding))
        return;
    step_agree(step, step_dim(step, 0, 1), step_dim(step, 1, 0));
    Dim channels = dim_mul(pool, step_dim(step, 1, 1), dim_of(step_int(step, "group", 1)));
    Dim *dims = start_image(step, step_dim(step, 0, 0), channels, sliding.count);
    DimList shape = step_ints(step, "output_shape");
    for (int i = 0; i < sliding.count; i++) {
        Dim extent = step_dim(step, 0, i + 2);
        const SymbolicAxis *window = &sliding.windows[i];
        Dim full =
            dim_add(pool, swept_extent(pool, extent, window), dim_of(window->given.output_padding));
        Dim scaled = dim_mul(pool, extent, window->stride);
        if (shape.count != 0)
            dims[i] = shape.count == sliding.count ? shape.items[i] : dim_unknown();
        else if (!sliding.same)
            dims[i] = full;
        else if (dim_less(pool, full, scaled) == NO) /* ONNX Runtime never pads by less than 0. */
            dims[i] = scaled;
    }
}

void infer_max_unpool(InferStep *step) {
    DimList shape = step_elements(step, 2);
    SymbolicWindow sliding;
    if (!read_sliding(step, SIZE_MAX, &sliding))
        return;
    Dim *dims = start_image(step, step_dim(step, 0, 0), step_dim(step, 0, 1), sliding.count);
    for (int i = 0; i < sliding.count; i++)
        dims[i] = swept_extent(step->pool, step_dim(step, 0, i + 2), &sliding.windows[i]);
    for (int i = 0; shape.given && i < sliding.count + 2; i++)
        dims[i - 2] = list_item(shape, i, 0);
}

void infer_col2im(InferStep *step) {
    DimList image = step_elements(step, 1);
    DimList block = step_elements(step, 2);
    int count = image.count < 0 ? block.count : image.count;
    if (count < 0)
        return;
    Dim taps = dim_of(1);
    for (int i = 0; i < count; i++)
        taps = dim_mul(step->pool, taps, list_item(block, i, 0));
    Dim *dims = start_image(step, step_dim(step, 0, 0),
                            dim_floor_div(step->pool, step_dim(step, 0, 1), taps), count);
    for (int i = 0; i < count; i++)
        dims[i] = list_item(image, i, 0);
}

/* Unknown where ONNX Runtime's single precision and exact arithmetic differ. */
static Dim scale_extent(DimPool *pool, Dim extent, double scale) {
    if (!(scale > 0 && scale < 0x1p20))
        return dim_unknown();
    if (scale == 1)
        return extent;
    if (dim_is_number(extent)) {
        double exact = floor((double)extent.number * scale);
        bool agreed = exact < 0x1p53 && exact == floorf((float)extent.number * (float)scale);
        return agreed ? dim_of((int64_t)exact) : dim_unknown();
    }
    int exponent;
    if (frexp(scale, &exponent) == 0.5 && scale < 1 && scale > 0x1p-20)
        return dim_floor_div(pool, extent, dim_of((int64_t)(1 / scale)));
    double numerator = scale * SCALE_DENOMINATOR;
    if (numerator != floor(numerator))
        return dim_unknown();
    return dim_floor_div(pool, dim_mul(pool, extent, dim_of((int64_t)numerator)),
                         dim_of(SCALE_DENOMINATOR));
}

/* One of `count` scales, or NaN if it is unknown. */
static double scale_at(InferStep *step, int index, int count) {
    const Attr *attr = step_attr(step, "scales", ATTR_FLOATS);
    if (attr)
        return step_require(step, attr->count == (size_t)count) ? attr->floats[index] : NAN;
    const Tensor *scales = step_constant(step, step->version < 11 ? 1 : 2);
    if (!scales || scales->dtype != DTYPE_FLOAT ||
        !step_require(step, scales->count == (size_t)count))
        return NAN;
    return tensor_float(scales, (size_t)index);
}

/* Scales the axes alike, by the least or the greatest ratio that `sizes` asks for. */
static void keep_aspect(Dim *dims, const int *axes, int count, DimList sizes, bool least) {
    double scale = NAN;
    bool known = true;
    for (int i = 0; i < count && known; i++) {
        Dim size = list_item(sizes, i, 0);
        known = dim_is_number(size) && dim_is_number(dims[axes[i]]) && dims[axes[i]].number > 0;
        double ratio = known ? (double)size.number / (double)dims[axes[i]].number : NAN;
        scale = least ? fmin(scale, ratio) : fmax(scale, ratio);
    }
    for (int i = 0; i < count; i++) {
        double extent = (double)dims[axes[i]].number;
        double exact = round(extent * scale);
        bool agreed =
            known && fabs(exact) < 0x1p23 && exact == roundf((float)extent * (float)scale);
        dims[axes[i]] = agreed ? dim_of((int64_t)exact) : dim_unknown();
    }
}

/* Upsample too. */
void infer_resize(InferStep *step) {
    DimList sizes = step_extents(step, 3);
    DimList listed = step_ints(step, "axes");
    int axes[INFER_MAX_RANK];
    listed.given &= listed.count != 0;
    int count = step_axes_or_all(step, listed, axes);
    if (count < 0)
        return;
    Dim *dims = step_copy_shape(step, 0, 0);
    Bytes policy = step_string(step, "keep_aspect_ratio_policy", "stretch");
    /* The specification scales the region of interest, and ONNX Runtime the whole input. */
    bool crops =
        bytes_is(step_string(step, "coordinate_transformation_mode", ""), "tf_crop_and_resize");
    step_require(step, sizes.count <= 0 || sizes.count == count);
    if (sizes.count != 0 && !bytes_is(policy, "stretch")) {
        keep_aspect(dims, axes, count, sizes, bytes_is(policy, "not_larger"));
        return;
    }
    for (int i = 0; i < count; i++) {
        Dim *extent = &dims[axes[i]];
        if (sizes.count != 0)
            *extent = list_item(sizes, i, 0);
        else
            *extent =
                crops ? dim_unknown() : scale_extent(step->pool, *extent, scale_at(step, i, count));
    }
}

void infer_grid_sample(InferStep *step) {
    int count = (step_rank(step, 0) < 0 ? step_rank(step, 1) : step_rank(step, 0)) - 2;
    if (count < 0)
        return;
    Dim batch = step_agree(step, step_dim(step, 0, 0), step_dim(step, 1, 0));
    Dim *dims = start_image(step, batch, step_dim(step, 0, 1), count);
    for (int i = 0; i < count; i++)
        dims[i] = step_dim(step, 1, i + 1);
}

void infer_affine_grid(InferStep *step) {
    DimList size = step_elements(step, 1);
    if (size.count < 0 || !step_require(step, size.count == 4 || size.count == 5))
        return;
    Dim *dims = step_set_rank(step, 0, size.count);
    dims[0] = size.items[0];
    for (int i = 2; i < size.count; i++)
        dims[i - 1] = size.items[i];
    dims[size.count - 1] = dim_of(size.count - 2);
}

void infer_roi_align(InferStep *step) {
    STEP_SET_SHAPE(step, 0, step_agree(step, step_dim(step, 1, 0), step_dim(step, 2, 0)),
                   step_dim(step, 0, 1), dim_of(step_int(step, "output_height", 1)),
                   dim_of(step_int(step, "output_width", 1)));
}

void infer_max_roi_pool(InferStep *step) {
    DimList shape = step_ints(step, "pooled_shape");
    if (step_require(step, shape.count == 2))
        STEP_SET_SHAPE(step, 0, step_dim(step, 1, 0), step_dim(step, 0, 1), shape.items[0],
                       shape.items[1]);
}

void infer_image_decoder(InferStep *step) {
    bool grey = bytes_is(step_string(step, "pixel_format", ""), "Grayscale");
    STEP_SET_SHAPE(step, 0, dim_unknown(), dim_unknown(), dim_of(grey ? 1 : 3));
}
