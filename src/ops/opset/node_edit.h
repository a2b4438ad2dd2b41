/* A node on its way from one version of its operator to another. It is copied on the first
 * change, so a node that needs none costs no memory. */
#ifndef RWC_OPS_OPSET_NODE_EDIT_H
#define RWC_OPS_OPSET_NODE_EDIT_H

#include "ops/schema/fit.h"
#include "ops/schema/operands.h"

typedef struct NodeEdit {
    Arena *arena;
    const Node *origin;
    const Node *node;           /* `origin`, or a staged copy with the same outputs. */
    const Signature *signature; /* The version that `node` is spelled for. */
    Text *why;                  /* May be NULL. */
} NodeEdit;

/* Gives the reason that the node can go no further, and is false. */
#define EDIT_REFUSE(edit, ...) misfit((edit)->why, (edit)->signature, __VA_ARGS__)

static inline NodeEdit edit_of(Arena *arena, const Node *node, const Signature *signature,
                               Text *why) {
    return (NodeEdit){arena, node, node, signature, why};
}
static inline Value *edit_input(const NodeEdit *edit, size_t index) {
    return node_input(edit->node, index);
}
static inline const Attr *edit_attr(const NodeEdit *edit, const char *name) {
    return node_attr(edit->node, name);
}

/* The copy, to be changed. */
Node *edit_writable(NodeEdit *edit);
/* NULL omits the input. */
void edit_set_input(NodeEdit *edit, size_t index, Value *value);
/* Leaves out the omitted inputs and optional outputs at the end. */
void edit_trim(NodeEdit *edit);
void edit_set_attr(NodeEdit *edit, Attr attr);
void edit_drop_attr(NodeEdit *edit, const char *name);

/* A staged constant of zeroes: a scalar, or else a list of `count`. Its tensor, still to be filled,
 * lives as long as the model. */
Value *edit_constant(NodeEdit *edit, DType dtype, bool scalar, size_t count);
Value *edit_scalar(NodeEdit *edit, DType dtype, double number);
Value *edit_ints(NodeEdit *edit, const int64_t *items, size_t count);

/* These two do nothing when there is nothing to move. A single float becomes a scalar of
 * `dtype`. The way back needs a constant that the attribute's kind holds exactly. */
bool edit_attr_to_input(NodeEdit *edit, const char *name, size_t index, DType dtype);
bool edit_input_to_attr(NodeEdit *edit, size_t index, const char *name, AttrKind kind);

#endif
