/* A node on its way from one version of its operator to another. It is copied on the first
 * change, so a node that needs none costs no memory. */
#ifndef RWC_OPS_OPSET_NODE_EDIT_H
#define RWC_OPS_OPSET_NODE_EDIT_H

#include "ops/schema/fit.h"
#include "ops/schema/operands.h"

typedef struct Draft {
    Arena *arena;
    const Node *origin;
    const Node *node;           /* `origin`, or a staged copy with the same outputs. */
    const Signature *signature; /* The version that `node` is spelled for. */
    Text *why;                  /* May be NULL. */
} Draft;

/* Gives the reason that the draft can go no further, and is false. */
#define DRAFT_REFUSE(draft, ...) misfit((draft)->why, (draft)->signature, __VA_ARGS__)

static inline Draft draft_of(Arena *arena, const Node *node, const Signature *signature,
                             Text *why) {
    return (Draft){arena, node, node, signature, why};
}
static inline Value *draft_input(const Draft *draft, size_t index) {
    return node_input(draft->node, index);
}
static inline const Attr *draft_attr(const Draft *draft, const char *name) {
    return node_attr(draft->node, name);
}

/* The copy, to be changed. */
Node *draft_edit(Draft *draft);
/* NULL omits the input. */
void draft_set_input(Draft *draft, size_t index, Value *value);
/* Leaves out the omitted inputs and optional outputs at the end. */
void draft_trim(Draft *draft);
void draft_set_attr(Draft *draft, Attr attr);
void draft_drop_attr(Draft *draft, const char *name);

/* A staged constant of zeroes: a scalar, or else a list of `count`. Its tensor, still to be filled,
 * lives as long as the model. */
Value *draft_constant(Draft *draft, DType dtype, bool scalar, size_t count);
Value *draft_scalar(Draft *draft, DType dtype, double number);
Value *draft_ints(Draft *draft, const int64_t *items, size_t count);

/* These two do nothing when there is nothing to move. A float attribute becomes a scalar of
 * `dtype`. The way back needs a constant that the attribute's kind holds exactly. */
bool draft_attr_to_input(Draft *draft, const char *name, size_t index, DType dtype);
bool draft_input_to_attr(Draft *draft, size_t index, const char *name, AttrKind kind);

#endif
