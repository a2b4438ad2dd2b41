/* Changing a model's inputs and outputs, as the user's options ask before any rule runs.
 *
 * shapes.c gives inputs other shapes, and has resize.c free the constants that hold an old size.
 * cut.c chooses other inputs and outputs. Both find tensors by lookup.c, and boundary.c has what
 * they share with from_rules.c, which does the same for `input` and `output` in a rule.
 *
 * All of these fail with STATUS_USAGE on a request that does not fit the model. */
#ifndef RWC_REWRITE_INTERFACE_INTERFACE_H
#define RWC_REWRITE_INTERFACE_INTERFACE_H

#include "ops/ops.h"

/* As in `--rename NAME=TEXT`. */
typedef struct NamedText {
    const char *name;
    const char *text;
} NamedText;

typedef VECTOR(NamedText) NamedTextList;

/* Each tensor is given by its name or by a glob. */
typedef struct InterfaceEdits {
    NamedTextList shapes;
    StringList from;
    StringList to;
    StringList added_outputs;
    StringList dropped_outputs;
    NamedTextList renames;
} InterfaceEdits;

/* Gives inputs the `shapes`. Those that name no input, but may name a tensor of `from`, are left to
 * interface_cut. Fails with STATUS_RULES, naming a node, if the model can't take a new size. */
void interface_set_shapes(Ops *ops, const InterfaceEdits *edits);
/* Applies `from`, `to`, `added_outputs` and `dropped_outputs`, in that order. */
void interface_cut(Ops *ops, const InterfaceEdits *edits);
void interface_rename(Model *model, const NamedTextList *renames);
/* Has every inferred type written to value_info. */
void interface_store_types(Ops *ops);

/* Makes these the only outputs, and removes the nodes that they don't need. Inputs stay. */
void interface_keep_only(Model *model, const ValueList *outputs);

#endif
