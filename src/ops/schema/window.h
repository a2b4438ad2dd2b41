/* The attributes of the operators that slide a window: convolutions, pools and Col2Im. Inference,
 * the evaluator and the defaults that rules see all read them here. */
#ifndef RWC_OPS_SCHEMA_WINDOW_H
#define RWC_OPS_SCHEMA_WINDOW_H

#include "ops/ops.h"

/* With every size below this, the arithmetic on a window can't overflow. */
#define WINDOW_LIMIT (INT64_C(1) << 30)

typedef enum AutoPad {
    AUTO_PAD_UNKNOWN, /* A reference, or a word that ONNX does not define. */
    AUTO_PAD_NOTSET,
    AUTO_PAD_VALID,
    AUTO_PAD_SAME_UPPER, /* These two ask for one output for each stride. */
    AUTO_PAD_SAME_LOWER,
} AutoPad;

/* Tap `k` of the window at position `p` lies at `p * stride + k * dilation - before`. */
typedef struct WindowAxis {
    int64_t taps; /* 0 when there is no `kernel_shape`. */
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
    int64_t output_padding;
} WindowAxis;

/* To both of these, an attribute that is empty is absent. */
AutoPad window_auto_pad(const Node *node);
/* Reads each of `rank` spatial axes. False if a list is a reference or is invalid. */
bool window_read(const Node *node, size_t rank, WindowAxis *axes);
/* ONNX does not say that an empty list is an absent one, so what changes a model declines it. */
bool window_has_empty_list(const Node *node, const char *except);

/* Whether it has taps, and is within WINDOW_LIMIT. The next three need that. */
bool window_is_small(const WindowAxis *axis);
/* From its first tap to its last. */
static inline int64_t window_reach(const WindowAxis *axis) {
    return (axis->taps - 1) * axis->dilation + 1;
}
/* The padding that SAME_* adds to an input of this extent. Runtimes differ on a negative one. */
int64_t window_same_padding(const WindowAxis *axis, int64_t extent);
/* Shares the padding between the two ends. */
void window_pad(WindowAxis *axis, AutoPad mode, int64_t total);

/* Reads `pads`, given or not, as ops_read_attr does. */
Truth window_read_pads(const Node *view, Arena *arena, Attr *result);
/* The default of any other attribute that has none in the signature; NO if there is none. */
Truth window_default(const Node *view, const char *name, Arena *arena, Attr *result);
/* As ops_attr_is_default, for an attribute that is no reference. */
Truth window_attr_is_default(const Node *view, const Attr *attr, Arena *arena);

#endif
