/* Freeing the constants that hold the old size of an input's axis.
 *
 * Each resized axis gets a symbol, and resize.c infers the nodes again in order, knowing the types
 * that they had. So a dimension that mentions the symbol has changed, and a number beside it is a
 * constant that was made for the old size. resize_reshape.c and resize_broadcast.c free those that
 * are provably the same axis, and resize_positions.c refuses those that may be.
 *
 * An axis of size 1 leaves no trace in a Reshape's target when it is merged with another. Its place
 * there is then a guess, which resize_guesses.c accepts only if it can make no difference. */
#ifndef RWC_REWRITE_INTERFACE_RESIZE_H
#define RWC_REWRITE_INTERFACE_RESIZE_H

#include "ops/schema/operands.h"

typedef struct ResizedAxis {
    Value *input;
    int axis;
    int64_t old;
    Dim wanted;
    Dim symbol; /* resize_model sets it. Axes that change alike share one. */
} ResizedAxis;

typedef VECTOR(ResizedAxis) ResizedAxisList;

/* A changed extent within an axis. An axis that a Reshape has merged may hold several. */
typedef struct Factor {
    Value *source; /* It is the whole of this value's `axis`, and can be read there. */
    int axis;
    Dim old;
    Dim now;
    /* At the old sizes, the product of what lies outside it in the axis, and of what lies inside.
     */
    Dim outer;
    Dim inner;
    const Node *guess; /* The Reshape that put it here without proof, or NULL. */
} Factor;

typedef VECTOR(Factor) FactorList;

/* A bit for each symbol of a resized axis. Those past the 64th share the last. */
typedef uint64_t AxisSet;

typedef struct ValueTrace {
    Type old;
    FactorList *axes; /* One for each; or NULL if none has changed, or the rank is unknown. */
    AxisSet depends;  /* Those of the inputs that it is computed from. */
    bool is_fed;      /* It is computed from the elements of some input. */
    AxisSet follows;  /* Those whose sizes its elements are computed from, as a Shape's are. */
    uint64_t freed;   /* The axes along which it repeats, and which a user has made follow. */
} ValueTrace;

typedef struct Resizer {
    Ops *ops;
    Model *model;
    DimPool *pool;
    Arena arena;
    ResizedAxisList resized;
    Map traces;
    VECTOR(int64_t) old_sizes; /* Of every extent that has changed. */
    NodeList repeaters;        /* The nodes that repeat elements a constant number of times. */
    NodeList edited;           /* Those that were given another list of sizes. */
    ValueList unread;          /* On the heap. */
} Resizer;

/* resize.c */

/* The model must be inferred at its old sizes, and must be inferred again afterwards. */
Resizer *resize_model(Ops *ops, ResizedAxisList resized);
/* With the model inferred at its new sizes: makes constants of the sizes that are numbers again. */
void resize_finish(Resizer *resizer);
ValueTrace *resize_trace(const Resizer *resizer, const Value *value);
/* Fails with STATUS_RULES. `problem` goes on from the node's description. */
_Noreturn void resize_refuse(const Node *node, const char *problem);

/* The changed extents in an axis, which may count from the end; or NULL if there are none. */
const FactorList *resize_factors(const Resizer *resizer, const Value *value, int64_t axis);
/* Whether some axis has changed, or may have. */
bool resize_has_changed(const Resizer *resizer, const Value *value);
bool resize_dim_has_changed(const Resizer *resizer, Dim dim);
/* Whether it has the symbol of a resized axis, and not only one that inference made up. */
bool resize_dim_is_derived(const Resizer *resizer, Dim dim);
/* The resized axes that it may depend on. */
AxisSet resize_axes_of(const Resizer *resizer, Dim dim);
/* Whether one changed symbol occurs in both. */
bool resize_dims_are_related(const Resizer *resizer, Dim a, Dim b);
Dim resize_old_dim(const Resizer *resizer, const Value *value, int64_t axis);
bool resize_is_old_size(const Resizer *resizer, Dim dim);

/* resize_build.c: new nodes, which go just before `user` and are inferred. */

Value *resize_constant(const Node *user, const int64_t *items, size_t count);
/* `axis` is an attribute of Gather and Concat only. */
Value *resize_build(Resizer *resizer, Node *user, const char *op_type, Value *const *inputs,
                    size_t count, int64_t axis);
/* One item of a list, as a list. */
Value *resize_build_item(Resizer *resizer, Node *user, Value *list, int index);
Value *resize_build_extent(Resizer *resizer, Node *user, Value *value, int axis);

/* A list of sizes that a node reads, as it is being edited. */
typedef struct SizeList {
    size_t count;
    Dim items[TYPE_MAX_CONTENTS];       /* One that is not a number stays as it is computed, */
    Value *computed[TYPE_MAX_CONTENTS]; /* and one that is set here takes the item's place. */
} SizeList;

/* False if not even the length is known. */
bool resize_read_list(const Value *value, SizeList *list);
/* A list of numbers and computed items. `old` gives the others. */
Value *resize_build_list(Resizer *resizer, Node *user, const SizeList *list, Value *old);
void resize_set_input(Resizer *resizer, Node *node, size_t index, Value *value);
void resize_set_list(Resizer *resizer, Node *node, size_t index, const SizeList *list);

/* resize_reshape.c: edits and infers a Reshape or a Flatten, and gives its result's factors. */
FactorList *resize_reshape(Resizer *resizer, Node *node);

/* resize_broadcast.c */

/* Makes the node's other operands, and its list of sizes, follow an operand that has changed. */
void resize_conform(Resizer *resizer, Node *node);
/* Refuses a node, which has been inferred, that gives a batch of 1 a second axis. */
void resize_check_batch_is_single(const Resizer *resizer, const Node *node);
/* Refuses a node that still repeats something as often as a changed axis was long. */
void resize_check_repeaters(const Resizer *resizer);

/* resize_positions.c: refuses a constant that picks or counts along a changed axis. */
void resize_check_positions(const Resizer *resizer, const Node *node);

/* resize_guesses.c */

/* The Reshape whose guess an axis rests on, or NULL. `factors` may be NULL. */
const Node *factors_guess(const FactorList *factors);
/* Refuses a node, which has been inferred, if a guess could change what it computes. */
void resize_check_guesses(const Resizer *resizer, const Node *node);
_Noreturn void resize_refuse_guess(const Node *guess, const Node *user);

#endif
