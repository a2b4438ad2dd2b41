/* Decomposition: building the standard nodes that a declared operator's `means` describes. */
#ifndef RWC_REWRITE_DECOMPOSE_H
#define RWC_REWRITE_DECOMPOSE_H

#include "rewrite/builder.h"
#include "rewrite/run.h"

typedef struct Decomposer {
    Run *run;
    const Node *subject; /* The node of the model that is being described. */
    Builder builder;     /* Into the subject's graph, or a function's body. */
    NodeList built;      /* In the run's scratch. */
    int depth;
} Decomposer;

/* Builds what `node` means. It is the subject, or a stand-in whose inputs the builder knows.
 * Returns, in the run's scratch, a value for each of the subject's outputs; NULL for one that is
 * unused. Fails with STATUS_RULES when that can't be done. Call vm_release_staged afterwards. */
Value **decompose_node(Decomposer *decomposer, const Node *node);
/* Lists an Identity of a value that was built. */
Value *decomposer_add_identity(Decomposer *decomposer, Value *value);

/* The nodes of a domain that are neither standard, nor calls of functions,
 * nor kept. Fails with STATUS_RULES on one that fits no declaration. */
NodeList list_nodes_to_decompose(Run *run, const char *domain);

#endif
