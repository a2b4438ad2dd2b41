/* What particular steps between versions need, beyond what steps.c does for every adapted one. */
#ifndef RWC_OPS_OPSET_ADAPTERS_H
#define RWC_OPS_OPSET_ADAPTERS_H

#include "ops/opset/node_edit.h"

/* How a step is taken. Each is named for what changed. */
typedef enum VersionChange {
    UNCLASSED,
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

/* The change that leads to this version; see step_table.c. */
VersionChange change_at(const Signature *newer);

/* Either direction may be NULL. One that refuses leaves the node's meaning as it was. */
typedef bool (*Adapt)(NodeEdit *edit);
typedef struct Adapter {
    Adapt raise;
    Adapt lower;
} Adapter;

/* For steps where the same thing is spelled another way, and for those where the meaning or the
 * choices changed. A change is in at most one of the two. */
extern const Adapter spelling_adapters[CHANGE_COUNT];
extern const Adapter meaning_adapters[CHANGE_COUNT];

#endif
