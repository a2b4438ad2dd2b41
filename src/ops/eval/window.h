/* The geometry of a window that slides over the spatial axes, which follow batch and channel. */
#ifndef RWC_OPS_EVAL_WINDOW_H
#define RWC_OPS_EVAL_WINDOW_H

#include "ops/eval/call.h"

/* Each has one entry for each spatial axis. Tap `k` of the window at `p` lies at
 * `p * stride + k * dilation - before`. */
typedef struct Window {
    Shape kernel;
    Shape strides;
    Shape dilations;
    Shape before;
    Shape after;
    Shape output;
} Window;

/* For Conv and the pools. `weights` gives the kernel's shape, or is NULL. */
Window window_sliding(EvalCall *call, const Tensor *x, const Tensor *weights, bool ceil_mode);
/* For ConvTranspose, where the window slides over the output. */
Window window_transposed(EvalCall *call, const Tensor *x, const Tensor *weights);
/* The shape of the result. */
Shape window_result(EvalCall *call, const Window *window, int64_t batch, int64_t channels);

#endif
