/* One step of inference: what an operator's rule is given, and the helpers that rules share.
 *
 * A rule reads a node as its own opset spells it, since few old forms differ in shape and a view
 * would be cached with the types of one call. It starts with the element types that the signature
 * implies, and adds what it can. Every helper accepts an input or output that is not there. */
#ifndef RWC_OPS_INFER_STEP_H
#define RWC_OPS_INFER_STEP_H

#include "ops/infer/infer.h"
#include "ops/schema/operands.h"

/* A higher rank counts as unknown, so a set of axes fits in a uint64_t. */
#define INFER_MAX_RANK 64

typedef struct InferStep {
    Ops *ops;
    DimPool *pool;
    Arena *arena;        /* Scratch that lasts for this step. */
    const Node *node;    /* No attribute of it is a reference. */
    int64_t version;     /* The opset in which this form of the operator appeared. */
    Type *out;           /* One for each output. */
    bool invalid;        /* The node provably can't run. */
    bool learns;         /* The node runs whenever its graph does, so what it needs is a fact. */
    bool may_learn_more; /* It needs an equality that further facts may make useful. */
} InferStep;

/* Integers from an attribute or an input. Some may be unknown. */
typedef struct DimList {
    bool given;
    int count; /* -1 when unknown, and 0 when not given. */
    const Dim *items;
} DimList;

/* Marks the node invalid unless the condition holds, which it returns. */
bool step_require(InferStep *step, bool condition);
/* The simpler of two extents that must be equal. */
Dim step_agree(InferStep *step, Dim a, Dim b);
/* For an extent that must be at least 1. */
void step_require_nonzero(InferStep *step, Dim extent);
/* An axis counted from the front, or -1 if the rank is unknown or the axis is out of range. */
int step_axis(InferStep *step, int64_t axis, int rank);
/* Resolves a list of distinct axes into `axes`. False if any is unknown or invalid. */
bool step_axes(InferStep *step, DimList list, int rank, int axes[INFER_MAX_RANK]);
/* The same, adding them to `set` as bits. */
bool step_axis_set(InferStep *step, DimList list, int rank, uint64_t *set);
/* The first input's axes that a list names, or all if it is not given. Returns the count, or -1. */
int step_axes_or_all(InferStep *step, DimList list, int axes[INFER_MAX_RANK]);

const Type *step_in(const InferStep *step, size_t input);
/* -1 when unknown. */
int step_rank(const InferStep *step, size_t input);
/* A negative axis counts from the back. Unknown when there is no such axis. */
Dim step_dim(const InferStep *step, size_t input, int axis);
/* The product of the dimensions from `from` up to `to`. */
Dim step_product(const InferStep *step, size_t input, int from, int to);
/* Marks the node invalid if the input's rank is known and out of this range. */
bool step_require_rank(InferStep *step, size_t input, int lowest, int highest);
/* NULL unless the input is a constant. */
const Tensor *step_constant(const InferStep *step, size_t input);
DimList step_elements(InferStep *step, size_t input);
/* The only element of an input, or unknown. */
Dim step_scalar(InferStep *step, size_t input);

/* NULL when absent. One of another kind makes the node invalid. */
const Attr *step_attr(InferStep *step, const char *name, AttrKind kind);
int64_t step_int(InferStep *step, const char *name, int64_t fallback);
Bytes step_string(InferStep *step, const char *name, const char *fallback);
DimList step_ints(InferStep *step, const char *name);
/* For an attribute that later became an input. */
DimList step_ints_or_input(InferStep *step, const char *name, size_t input);
/* An item of a list, or `fallback` when the list is not given. */
Dim list_item(DimList list, int index, int64_t fallback);

Type *step_out(InferStep *step, size_t output);
/* Gives an output a rank, and returns its dimensions to fill, all unknown. */
Dim *step_set_rank(InferStep *step, size_t output, int rank);
void step_set_dims(InferStep *step, size_t output, int rank, const Dim *dims);
#define STEP_SET_SHAPE(step, output, ...) \
    step_set_dims(step, output, COUNT_OF(((Dim[]){__VA_ARGS__})), (Dim[]){__VA_ARGS__})
/* Gives an output the shape of an input. */
void step_share_shape(InferStep *step, size_t output, size_t input);
/* The same, for an input of known rank, returning the dimensions to change. */
Dim *step_copy_shape(InferStep *step, size_t output, size_t input);
/* The first input's shape with one dimension replaced. Does nothing for the axis -1. */
void step_resize_axis(InferStep *step, size_t output, int axis, Dim extent);
/* A shape of known rank, with one more dimension at `axis`. */
void step_insert_axis(InferStep *step, size_t output, const Type *shape, int axis, Dim extent);
/* Sets the first output's element type from an attribute, or else to `fallback`. */
void step_set_dtype(InferStep *step, const char *name, DType fallback);
/* Broadcasts `dims` into the last `rank` of `result`, which ends at `end`. */
void step_broadcast_into(InferStep *step, Dim *end, const Dim *dims, int rank);

Dim *unknown_dims(Arena *arena, int count);

/* contents.c: the elements of small integer and bool tensors. */

bool dtype_has_contents(DType dtype);
/* NULL unless it has a followed type and at most `limit` elements. */
const Dim *contents_of_tensor(Arena *arena, const Tensor *tensor, size_t limit);
/* An input's elements, or NULL when none is known or they are not followed. */
const Dim *step_contents(InferStep *step, size_t input);
/* Gives an output whose type and shape are set contents to fill, all unknown; or returns NULL if
 * it can't have any. */
Dim *step_new_contents(InferStep *step, size_t output, int *count);
/* These two fill the first output, if it can have contents. `source` may be NULL. */
void step_set_contents(InferStep *step, const Dim *source);
void step_set_scalar(InferStep *step, Dim element);
/* For an output that holds the first input's elements in the same order. */
void step_keep_contents(InferStep *step);
/* The distance between neighbours along each axis of an input that has contents. */
void step_strides(const InferStep *step, size_t input, int64_t strides[INFER_MAX_RANK]);
/* Fills an output's contents by walking `source` from `start` with one stride for each axis. */
void step_walk_contents(InferStep *step, size_t output, const Dim *source, int64_t start,
                        const int64_t *strides);
/* An input's elements broadcast to the first output's shape; or NULL as for step_contents. */
const Dim *step_broadcast_contents(InferStep *step, size_t input);
/* The element, or unknown if it might not fit the type. */
Dim fit_to_dtype(Dim element, DType dtype);

/* fresh.c: symbols for what can't be derived. */

/* The elements of an input that the node uses as extents, with a symbol for each unknown one. */
DimList step_extents(InferStep *step, size_t input);
/* A symbol for a dimension of the first output that is one of `choices` unless an input is empty;
 * or unknown. */
Dim step_one_of(InferStep *step, int axis, const Dim *choices, size_t count);

/* sequence.c */

/* What holds of a value that has either type. */
Type type_join(Arena *arena, const Type *a, const Type *b);
Type type_of_sequence(Arena *arena, Type element, Dim length, const Type *items);
/* A part of an input, with this extent along the axis, or without the axis. For the axis -1, its
 * shape is unknown. */
Type step_part(InferStep *step, size_t input, int axis, Dim extent, bool keep_axis);
const Type *type_element(const Type *type);
Dim type_length(const Type *type);

#endif
