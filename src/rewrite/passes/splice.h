/* Putting a copy of a graph in the place of a node: what both kinds of inlining do. */
#ifndef RWC_REWRITE_PASSES_SPLICE_H
#define RWC_REWRITE_PASSES_SPLICE_H

#include "rewrite/run.h"

typedef struct Splice {
    Run *run;
    Node *node;
    const Graph *body;
    Map replacements; /* From the body's values to their copies, or to what its inputs stand for. */
    NodeList copies;
} Splice;

/* Whether the body's results can take the place of the node's outputs, and its constants can move
 * to the node's graph. */
bool splice_is_possible(const Node *node, const Graph *body);
/* Lists copies of the body's nodes just before the node. The caller may then adjust them. */
void splice_copy(Splice *splice);
/* Replaces the node by the copies, as one firing, and frees the splice. */
void splice_finish(Splice *splice, const Decl *builtin);

#endif
