/* Building the standard nodes that a declared operator's `means` describes. */
#ifndef RWC_REWRITE_MEANING_H
#define RWC_REWRITE_MEANING_H

#include "rewrite/builder.h"
#include "rewrite/run.h"

typedef struct Meaning {
    Run *run;
    const Node *subject; /* The node of the model that is being described. */
    Builder builder;     /* Into the subject's graph, or a function's body. */
    NodeList built;
    int depth;
} Meaning;

/* Builds what `node` means. It is the subject, or a stand-in whose inputs the builder knows.
 * Returns, in the run's scratch, a value for each of the subject's outputs; NULL for one that is
 * unused. Fails with STATUS_RULES when that can't be done. */
Value **meaning_build(Meaning *meaning, const Node *node);
/* Lists an Identity of a value that was built. */
Value *meaning_copy(Meaning *meaning, Value *value);
void meaning_free(Meaning *meaning);

/* Adds, to a heap vector, the nodes of a domain that are neither standard, nor calls of functions,
 * nor kept. Fails with STATUS_RULES on one that fits no declaration. */
void meaning_list_subjects(Run *run, const char *domain, NodeList *subjects);

#endif
