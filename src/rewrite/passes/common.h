/* What several of the engine's passes need. */
#ifndef RWC_REWRITE_PASSES_COMMON_H
#define RWC_REWRITE_PASSES_COMMON_H

#include "rewrite/run.h"

typedef VECTOR(Function *) FunctionList;

/* Whether the file can give this graph initializers. Elsewhere constants are Constant nodes. */
bool graph_takes_initializers(const Graph *graph);
/* Whether the file can give this graph a constant of that type, in either way. */
bool graph_takes_constant(const Graph *graph, DType dtype);
/* Whether anything in the graph, at any depth, is pinned or kept. */
bool graph_holds_pinned(const Graph *graph);
/* Whether the Identity of the value's opset takes its kind of type. */
bool value_fits_identity(const Value *value);
bool node_is_used(const Node *node);

/* One firing: gives the place of each used output to the value at its index in `with`, and removes
 * the node. `built` may be NULL. */
void pass_replace_node(Run *run, const Decl *builtin, Node *node, Value *const *with,
                       const NodeList *built);

#endif
