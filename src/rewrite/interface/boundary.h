/* What the files that change a model's inputs and outputs share. */
#ifndef RWC_REWRITE_INTERFACE_BOUNDARY_H
#define RWC_REWRITE_INTERFACE_BOUNDARY_H

#include "rewrite/interface/interface.h"

/* lookup.c. Lists are in the model's arena. */

typedef enum Among { AMONG_TENSORS, AMONG_INPUTS, AMONG_OUTPUTS, AMONG_ENDS } Among;

/* The main graph's value with that very name, or else those that it matches as a glob, in the
 * graph's order. A glob takes inputs and constants only if it matches nothing that is computed. */
ValueList lookup_values(Model *model, Among among, const char *glob);
/* The same, and fails if there are none. `flag` is for the message. */
ValueList lookup_or_fail(Model *model, Among among, const char *glob, const char *flag);

/* boundary.c */

/* What to declare for an input or output of that type, in the model's arena. Each axis that is not
 * a number has the name of an input's axis, or none. `input` is NULL for an output. */
const Type *boundary_type(Model *model, const Type *type, const Value *input);
/* Whether it has all that a file must declare of an input or an output. */
bool boundary_type_is_complete(const Type *type);
/* Appends an output to the main graph. */
void boundary_add_output(Model *model, Value *value);
/* Takes removed values off the main graph's list of inputs. */
void boundary_close_gaps(Model *model);
/* Removes those of the values that nothing reads, and in turn whatever only they needed, apart from
 * inputs. It empties the list, which is on the heap. */
void boundary_remove_unread(Model *model, ValueList *values);

/* cut.c: removes what `to` is going to, so that no node there can refuse a new shape. The tensors
 * that the edits name become the outputs. Returns those of the old ones that are left. */
ValueList cut_ahead(Model *model, const InterfaceEdits *edits);

/* shapes.c: the type that `--shape` asks for, given the one that the input has. */
const Type *shapes_read(Model *model, const Value *input, const Type *old, const char *text);

#endif
