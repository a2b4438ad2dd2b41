/* Making staged nodes and values real. */
#ifndef RWC_REWRITE_BUILDER_H
#define RWC_REWRITE_BUILDER_H

#include "ops/ops.h"

/* Ready to use with its first three fields set, and an arena for `values`. */
typedef struct Builder {
    Ops *ops;
    Graph *graph;
    Node *after; /* The next node goes after this one, or first when it is NULL. */
    Map values;  /* What each value stands for in `graph`. Other real ones stand for themselves. */
    /* builder_add may write a node that an old opset gives another meaning, as a test does. */
    bool allow_opaque;
} Builder;

/* What a value stands for. A staged constant is added when first asked for. */
Value *builder_value(Builder *builder, Value *value);
/* Lists a copy of a node that ops_lower gave, with new outputs, and no inputs yet. */
Node *builder_node(Builder *builder, const Node *lowered);
void builder_connect(Builder *builder, Node *node, const Node *lowered);

/* Spells a staged node for the opset where it lies. Like ops_lower, but a declared operator,
 * which has one form, is left to the rule's own declaration. */
const Node *builder_lower(Ops *ops, Arena *arena, const Node *staged, Text *why,
                          int64_t *needed_opset);

/* Adds a staged value and all that it is built from, exactly as staged, and links the nodes.
 * Returns NULL, with the reason in `why`, when a node has no spelling in the graph's opset. */
Value *builder_add(Builder *builder, Arena *arena, Value *value, Text *why);

#endif
