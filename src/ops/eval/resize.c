/* Resize, one axis at a time. Coordinates are worked out in floats, as ONNX Runtime does. */
#include "ops/eval/kernels.h"
#include "ops/eval/walk.h"

#include <math.h>

#define MAX_TAPS 4
/* Floats count exactly up to here. */
#define MAX_SIZE 0x1p24

typedef enum ResizeMode { MODE_NEAREST, MODE_LINEAR, MODE_CUBIC } ResizeMode;
typedef enum ResizeTransform {
    HALF_PIXEL,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC
} ResizeTransform;
typedef enum ResizeRounding { HALF_DOWN, HALF_UP, FLOOR, CEIL } ResizeRounding;

typedef struct Resize {
    ResizeMode mode;
    ResizeTransform transform;
    ResizeRounding rounding;
    double cubic;
    bool exclude_outside;
    Shape output;
    float scales[EVAL_MAX_RANK];
} Resize;

/* The elements of a line that one resized element is a weighted sum of. */
typedef struct Taps {
    int count;
    int64_t indices[MAX_TAPS];
    double weights[MAX_TAPS];
} Taps;

static const Tensor *given(const EvalCall *call, size_t index) {
    const Tensor *tensor = eval_optional(call, index);
    return tensor && tensor->count ? tensor : NULL;
}

static void read_sizes(EvalCall *call, Resize *resize) {
    const Tensor *x = call->inputs[0];
    const Tensor *scales = given(call, 2);
    const Tensor *sizes = given(call, 3);
    Shape axes = eval_axes_or_all(call, eval_ints(call, "axes"), node_attr(call->node, "axes"));
    for (int axis = 0; axis < x->rank; axis++)
        resize->scales[axis] = 1;
    need(call, !scales != !sizes && shape_is(&(Shape){1, {axes.rank}}, scales ? scales : sizes));
    for (int i = 0; i < axes.rank; i++) {
        int64_t axis = axes.dims[i];
        double before = (double)x->dims[axis];
        double after =
            scales ? before * tensor_float(scales, (size_t)i) : tensor_float(sizes, (size_t)i);
        need(call, before < MAX_SIZE && after >= 1 && after < MAX_SIZE);
        /* Runtimes differ on whether a fractional size is rounded before it is used. */
        need(call, floorf((float)after) == floor(after));
        need(call, after == floor(after) ||
                       (resize->transform != ALIGN_CORNERS && floor(after) != before));
        resize->output.dims[axis] = (int64_t)after;
        resize->scales[axis] =
            scales ? (float)tensor_float(scales, (size_t)i) : (float)(after / before);
    }
}

static Resize read_resize(EvalCall *call) {
    Resize resize = {
        .mode = (ResizeMode)EVAL_CHOICE(call, "mode", "nearest", "linear", "cubic"),
        .transform =
            (ResizeTransform)EVAL_CHOICE(call, "coordinate_transformation_mode", "half_pixel",
                                         "pytorch_half_pixel", "align_corners", "asymmetric"),
        .rounding = (ResizeRounding)EVAL_CHOICE(call, "nearest_mode", "round_prefer_floor",
                                                "round_prefer_ceil", "floor", "ceil"),
        .cubic = eval_float(call, "cubic_coeff_a"),
        .exclude_outside = eval_flag(call, "exclude_outside"),
        .output = shape_of(call->inputs[0]),
    };
    EVAL_CHOICE(call, "keep_aspect_ratio_policy", "stretch");
    need(call, !eval_flag(call, "antialias") && call->inputs[0]->count > 0);
    need(call, resize.mode == MODE_CUBIC || !resize.exclude_outside);
    read_sizes(call, &resize);
    return resize;
}

static double source_of(EvalCall *call, const Resize *resize, int axis, int64_t size,
                        int64_t index) {
    int64_t resized = resize->output.dims[axis];
    float at = (float)index;
    if (resize->transform == ASYMMETRIC)
        return at / resize->scales[axis];
    if (resize->transform == ALIGN_CORNERS)
        return resized == 1 ? 0 : at * (float)(size - 1) / (float)(resized - 1);
    need(call, resize->transform == HALF_PIXEL || resized > 1);
    return (at + 0.5F) / resize->scales[axis] - 0.5F;
}

static double nearest(EvalCall *call, ResizeRounding rounding, double source) {
    /* So close to a boundary, yet not on it, the side depends on a runtime's rounding errors. */
    double boundary = rounding >= FLOOR ? round(source) : floor(source) + 0.5;
    need(call, source == boundary || fabs(source - boundary) > 1e-5 * (1 + fabs(source)));
    if (rounding >= FLOOR)
        return rounding == FLOOR ? floor(source) : ceil(source);
    return rounding == HALF_DOWN ? ceil(source - 0.5) : floor(source + 0.5);
}

/* Keys' cubic convolution kernel. */
static double cubic_weight(double a, double distance) {
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return a * (((distance - 5) * distance + 8) * distance - 4);
}

static Taps taps_at(EvalCall *call, const Resize *resize, double source, int64_t size) {
    if (resize->mode == MODE_NEAREST)
        source = nearest(call, resize->rounding, source);
    Taps taps = {.count = resize->mode == MODE_CUBIC ? MAX_TAPS : 2};
    double total = 0;
    for (int i = 0; i < taps.count; i++) {
        double at = floor(source) + i - (resize->mode == MODE_CUBIC);
        double inside = fmin(fmax(at, 0), (double)(size - 1));
        double distance = fabs(at - source);
        taps.indices[i] = (int64_t)inside;
        if (inside == at || !resize->exclude_outside)
            taps.weights[i] =
                resize->mode == MODE_CUBIC ? cubic_weight(resize->cubic, distance) : 1 - distance;
        total += taps.weights[i];
    }
    for (int i = 0; i < taps.count; i++)
        taps.weights[i] /= total;
    return taps;
}

static Tensor *resize_axis(EvalCall *call, const Resize *resize, const Tensor *from, int axis) {
    Shape shape = shape_of(from);
    shape.dims[axis] = resize->output.dims[axis];
    bool copies = resize->mode == MODE_NEAREST;
    Tensor *to = eval_temporary(call, copies ? from->dtype : DTYPE_DOUBLE, &shape);
    int64_t size = from->dims[axis];
    int64_t inner = eval_span(from, axis + 1, from->rank);
    for (int64_t index = 0; index < shape.dims[axis]; index++) {
        Taps taps = taps_at(call, resize, source_of(call, resize, axis, size, index), size);
        for (int64_t outer = 0; outer < eval_span(from, 0, axis); outer++) {
            int64_t at = (outer * shape.dims[axis] + index) * inner;
            if (copies)
                copy_run(to, at, from, (outer * size + taps.indices[0]) * inner, inner);
            for (int k = 0; k < taps.count && !copies; k++) {
                double *out = (double *)tensor_payload(to) + at;
                int64_t start = (outer * size + taps.indices[k]) * inner;
                for (int64_t i = 0; i < inner; i++)
                    out[i] += taps.weights[k] * tensor_float(from, (size_t)(start + i));
            }
        }
    }
    return to;
}

void eval_resize(EvalCall *call) {
    Resize resize = read_resize(call);
    Tensor *tensor = call->inputs[0];
    DType dtype = tensor->dtype;
    eval_plan_result(call, dtype, &resize.output);
    if (resize.mode != MODE_NEAREST) {
        need(call, dtype_is_float(dtype) && fabs(resize.cubic) <= 1);
        need(call, eval_magnitude(call, tensor) <= eval_working_limit(dtype) / 16);
    }
    for (int axis = 0; axis < tensor->rank; axis++)
        if (resize.output.dims[axis] != tensor->dims[axis])
            tensor = resize_axis(call, &resize, tensor, axis);
    eval_narrow(call, tensor, dtype);
}
