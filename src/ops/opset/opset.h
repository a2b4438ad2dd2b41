/* Opset conversion. Start at steps.c, which takes a node from one version of its operator to the
 * next, in either direction, with the help of adapters.h. ops_view, ops_lower (lower.c),
 * ops_raise_opset (raise.c) and ops_downgrade (downgrade.c) are built on that. */
#ifndef RWC_OPS_OPSET_OPSET_H
#define RWC_OPS_OPSET_OPSET_H

#include "ops/opset/node_edit.h"

/* What changed in the step from one version of an operator to the next.
 *
 * To class a new step, compare the two schemas, prose included: the meaning can change while the
 * signature stays. Where only the prose was corrected, and ONNX Runtime treats both versions alike
 * (the last window of a pool, SAME padding in ConvTranspose, negative indices), it is TYPES. */
typedef enum VersionChange {
    TYPES,  /* Only the element types that are allowed, or only the wording. */
    OPAQUE, /* The forms are never taken to agree. */
    /* The rest are adapted. */
    OPTIONS, /* Attributes, inputs or outputs came or went, and mean nothing at their defaults. */
    ATTENTION_MASK,
    AXES_INPUT,
    BATCH_NORM_OUTPUTS,
    BATCH_NORM_SPATIAL,
    BROADCASTING,
    CLIP_BOUNDS,
    CONSTANT_LISTS,
    CONSUMED_INPUTS,
    DEFAULT_AXES,
    DFT_AXIS,
    DROPOUT_RATIO_INPUT,
    FLOAT8_INFINITY,
    FLOORED_MOD,
    GEMM_BATCHES,
    GEMM_OPTIONAL_C,
    GRID_SAMPLE_MODES,
    HAMMING_COEFFICIENTS,
    IS_TEST,
    NEGATIVE_AXES,
    NEW_CHOICES,
    OUTPUT_DTYPE,
    PAD_AXES_INPUT,
    PAD_INPUTS,
    PER_AXIS_SCALE,
    RESHAPE_INPUT,
    RESIZE_COORDINATES,
    RESIZE_OPTIONAL_INPUTS,
    ROI_ALIGN_PIXELS,
    SCAN_NEGATIVE_AXES,
    SLICE_INPUTS,
    SLICE_NEGATIVE_AXES,
    SOFTMAX_AXIS,
    SPLIT_COUNT,
    SPLIT_INPUT,
    TOP_K_INPUT,
    UPSAMPLE_INPUT,
    CHANGE_COUNT,
} VersionChange;

/* The change that leads to a version other than the oldest, by its operator's row in ops/table.c.
 */
VersionChange change_at(const Signature *newer);

/* Both stop at the first step where the forms don't provably agree for the node, with the edit
 * still meaning the same at its `signature`. An edit that is lowered starts in the newest form. */
bool steps_raise(NodeEdit *edit, const Signature *target);
bool steps_lower(NodeEdit *edit, const Signature *target);

/* unknown_types.c: whether an older version takes each type that the node's operands of unknown
 * type may have. */
bool takes_unknown_types(Ops *ops, const Node *node, const Signature *newer, const Signature *older,
                         Text *why);

#endif
