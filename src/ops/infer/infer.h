/* Inference of types, symbolic shapes and symbolic contents. Unknown is allowed; wrong never is.
 * Start at infer.c, which walks the graphs. rules.h lists the operators' rules, and step.h says
 * what a rule is given. */
#ifndef RWC_OPS_INFER_INFER_H
#define RWC_OPS_INFER_INFER_H

#include "ops/ops.h"

/* Sets Value.type throughout the model, function bodies too, from the inputs' declared types.
 * Whatever was known before is dropped. A tensor of known rank gets a symbol for each dimension
 * that can't be derived. */
void infer_model(Ops *ops);
/* Gives back its working memory. Nothing may be inferred with `ops` after that. */
void infer_discard(Ops *ops);

/* Infers one listed node again, with its subgraphs, after an edit that kept every value the same:
 * what was known stays, and is refined. Returns whether an output's type changed. */
bool infer_refine(Ops *ops, Node *node);
/* The same after an edit that changed values: what was known is dropped. */
bool infer_afresh(Ops *ops, Node *node);

/* Sets the types of a staged node's outputs, in `arena`. Returns false when the node provably
 * can't run: its shapes don't fit, an axis is out of range, or attributes contradict inputs. */
bool infer_staged(Ops *ops, Arena *arena, Node *node);

/* Infers a staged node, and returns whether the element types go together at every standard node
 * that it stands for: those of a function's body, or of a `means`. `why` may be NULL. */
bool infer_checking_types(Ops *ops, Arena *arena, Node *node, Text *why);

/* The elements of an integer or bool value, constant or symbolic, if they are at most
 * TYPE_MAX_CONTENTS. Some may be unknown. */
bool infer_contents(const Value *value, Dim items[TYPE_MAX_CONTENTS], size_t *count);
/* A new reference to the value's contents when inference found a number for each, or NULL. */
Tensor *infer_constant(Context *context, const Value *value);

bool infer_supports(Ops *ops, OpId op);

#endif
