/* Trying rewrites on a copy of some nodes, in a model of its own, to learn how many nodes they
 * would leave. No count of what one rewrite builds can foresee what the next ones merge or fold. */
#ifndef RWC_REWRITE_TRIAL_H
#define RWC_REWRITE_TRIAL_H

#include "rewrite/run.h"

typedef struct Trial {
    Run *outer;
    Model *model;
    Map copies; /* From the outer model's values. */
    Run *run;   /* Once trial_start has made it. */
} Trial;

/* Calls `work` with an empty model, and returns the nodes that it leaves there, as node_weight
 * counts them. UINT64_MAX if there can be no trial, or a rule fails in it. The nodes to be copied
 * must call no function. */
uint64_t trial_count_nodes(Run *outer, void (*work)(Trial *trial, void *data), void *data);

/* Makes a value from outside the copied nodes a constant or an input. Returns its copy. */
Value *trial_add_source(Trial *trial, const Value *value);
/* Lists a copy of a node last. */
Node *trial_add_node(Trial *trial, const Node *node);
/* Infers the copy, and sets `run`. It has the outer run's `simplify` and `fuse` rules, and lets
 * them add nodes. */
void trial_start(Trial *trial);

#endif
