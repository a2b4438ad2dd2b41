/* The geometry of a window that slides over the spatial axes, which follow batch and channel. */
#ifndef RWC_OPS_EVAL_WINDOW_H
#define RWC_OPS_EVAL_WINDOW_H

#include "ops/eval/call.h"
#include "ops/schema/window.h"

/* Each has one entry for each spatial axis. */
typedef struct Window {
    WindowAxis axes[EVAL_MAX_RANK]; /* With the padding that `auto_pad` asks for. */
    Shape kernel;
    Shape output;
} Window;

/* For Conv and the pools. `weights` gives the kernel's shape, or is NULL. */
Window window_sliding(EvalCall *call, const Tensor *x, const Tensor *weights, bool ceil_mode);
/* For ConvTranspose, where the window slides over the output. */
Window window_transposed(EvalCall *call, const Tensor *x, const Tensor *weights);
/* The shape of the result. */
Shape window_result(EvalCall *call, const Window *window, int64_t batch, int64_t channels);

#endif
