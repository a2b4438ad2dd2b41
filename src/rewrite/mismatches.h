/* A lossy rule may change a value's type, and so leave a user of it with operands that don't go
 * together. Later firings may mend that, so the nodes are only judged when the phases are over. */
#ifndef RWC_REWRITE_MISMATCHES_H
#define RWC_REWRITE_MISMATCHES_H

#include "rewrite/run.h"

/* Before each edit by a lossy rule. The first notes the nodes that were invalid to begin with. */
void mismatches_prepare(Run *run);
/* Notes whose change of type a node of the main graph, or with NULL any node, was inferred after.
 */
void mismatches_blame(Run *run, const Node *node, const Decl *rule);
/* Fails with an error in the rule if a node has become invalid. */
void mismatches_check(Run *run);

#endif
