/* Conversions for raising an opset, where a step's two forms don't agree. Unlike adapters, they
 * may add nodes to the graph and change the operator. */
#ifndef RWC_OPS_OPSET_CONVERT_H
#define RWC_OPS_OPSET_CONVERT_H

#include "ops/opset/node_edit.h"

typedef struct Raising {
    Ops *ops;
    int64_t opset;
    Node *node; /* The listed node that is being raised. */
    Text why;
    bool failed; /* A node that a conversion needed could not be made. */
} Raising;

/* convert.c */

/* Takes the node past the step where it stopped, or on to the operator that took the place
 * of a deprecated one. False when there is no exact way. */
bool convert_step(Raising *raising, NodeEdit *edit);
/* Takes away a Dropout's mask if nothing reads it, since opset 12 changed it. */
void convert_drop_unread_mask(Node *node);

/* convert_resize.c: convert_step for Upsample and Resize. */
bool convert_resize(Raising *raising, NodeEdit *edit);

/* convert_runtime.c has the operators that ONNX Runtime adds to the default domain. */

/* Whether it is one that may stay as it is at the new opset. */
bool runtime_node_stays(const Raising *raising);
/* Spells one as a standard operator, of any version. False when there is no exact way. */
bool convert_runtime_node(Raising *raising, NodeEdit *edit);

/* convert_nodes.c makes new nodes. Where one can't be made, these set `failed` and give NULL, which
 * they also accept as an operand. So a conversion needs no checks on the way. */

/* A new node in the newest form, not listed yet. `second` may be NULL. */
NodeEdit convert_new(Raising *raising, OpId op, Value *first, Value *second);
/* Spells it for the new opset, and lists it. Returns its output: `output`, or a new one. */
Value *convert_list_after(Raising *raising, NodeEdit *edit, Node *after, Value *output);
/* The same, just before the node that is being raised. */
Value *convert_list(Raising *raising, NodeEdit *edit);
/* convert_new and convert_list in one. */
Value *convert_add(Raising *raising, OpId op, Value *first, Value *second);
/* Makes a new node the form of the one that is being raised. */
bool convert_into(Raising *raising, NodeEdit *edit, NodeEdit form);
/* Gives the node another operator, and keeps its inputs and attributes. It is always true. */
bool convert_rename(NodeEdit *edit, OpId op, int64_t opset);
/* A staged float constant in the element type of `like`. */
Value *convert_cast_like(Raising *raising, Value *floats, Value *like);
/* The same for a float attribute, or its default. */
Value *convert_attr_like(Raising *raising, NodeEdit *edit, const char *name, Value *like);
/* A value of known rank, with `count` axes of length 1 at its end. */
Value *convert_append_axes(Raising *raising, NodeEdit *edit, Value *value, size_t count);
/* Gives a listed node the operator, inputs and attributes of a staged one in the model's arena. */
void convert_copy_form(Node *node, const Node *form);

#endif
