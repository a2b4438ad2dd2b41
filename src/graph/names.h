/* Names of values and nodes. Edits are free to leave a value with no name, or with one that
 * another has: all of that is settled once, after the last edit. */
#ifndef RWC_GRAPH_NAMES_H
#define RWC_GRAPH_NAMES_H

#include "graph/graph.h"

/* Keeps new names clear of one that the file uses somewhere that is not modelled. */
void model_reserve_name(Model *model, const char *name);

/* Makes names resolve, by ONNX's scoping, to the edges that the pointers give. It names the
 * values that have no name, and renames those that clash or would hide an outer one, and nodes
 * whose names clash. A new name is unique in the whole model. The main graph's inputs and
 * outputs, and pinned values, keep theirs. Linear in the model. Not for a model that is unchanged.
 */
void model_settle_names(Model *model);

#endif
