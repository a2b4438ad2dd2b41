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
} Raising;

/* Takes the node past the step where it stopped, or on to the operator that took the place
 * of a deprecated one. False when there is no exact way. */
bool convert_step(Raising *raising, NodeEdit *edit);
/* Links a node to a standard operator that runtimes had, with the same meaning, before the model's
 * opset did. Returns the version that it is spelled for, or NULL for any other node. */
const Signature *convert_adopt(const Raising *raising, Node *node);
/* Takes away a Dropout's mask if nothing reads it, since opset 12 changed it. */
void convert_drop_unread_mask(Node *node);
/* Gives a listed node the operator, inputs and attributes of a staged one in the model's arena. */
void convert_copy_form(Node *node, const Node *form);

#endif
