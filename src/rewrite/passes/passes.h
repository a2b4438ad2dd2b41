/* The engine's passes: the rewrites that need an evaluator or a view of the whole graph, and so
 * can't be rules. Constant folding, common subexpression elimination (CSE), dead code elimination
 * (DCE), inlining and unrolling each have a file, which ends in its Pass. Start at
 * constant_folding.c. */
#ifndef RWC_REWRITE_PASSES_PASSES_H
#define RWC_REWRITE_PASSES_PASSES_H

#include "rewrite/run.h"

/* Either callback may be NULL. */
typedef struct Pass {
    /* Tries one node that is not `kept`, and returns whether it fired, which it does at most once.
     * The driver has checked run_is_stopped. */
    bool (*visit)(Run *run, const Decl *builtin, Node *node);
    /* Works on the whole model, before and after each round over the nodes. */
    void (*sweep)(Run *run, const Decl *builtin);
} Pass;

#define X(id, name) extern const Pass pass_##name;
BUILTIN_PASSES(X)
#undef X

typedef VECTOR(Function *) FunctionList;

/* Whether the file can give this graph initializers. Elsewhere constants are Constant nodes. */
bool graph_takes_initializers(const Graph *graph);
/* Whether the file can give this graph a constant of that type, in either way. */
bool graph_takes_constant(const Graph *graph, DType dtype);
/* Whether anything in the graph, at any depth, is pinned or kept. */
bool graph_holds_pinned(const Graph *graph);
/* Whether the Identity of the value's opset takes its kind of type. */
bool value_fits_identity(const Value *value);

/* One firing: gives the place of each used output to the value at its index in `with`, and removes
 * the node. `built` may be NULL. */
void pass_replace_node(Run *run, const Decl *builtin, Node *node, Value *const *with,
                       const NodeList *built);

/* An attribute at its default equals an omitted one, unless `signature` is NULL. */
bool nodes_have_same_attrs(const Node *a, const Node *b, const Signature *signature,
                           Arena *scratch);
/* Makes the users of each constant read the first equal one in scope. `full_hashes` remembers the
 * hashes of large constants from one call to the next. */
void merge_constants(Run *run, const Decl *builtin, Map *full_hashes);
/* Drops the imports, of the domain `only` unless that is NULL, that no node or function uses, and
 * returns whether there were any. The default domain stays, and so does a model's last import. */
bool remove_unused_imports(Model *model, const char *only);

/* One firing of sequence_map_as_loop, if the node is a SequenceMap whose types are known. */
bool sequence_map_to_loop(Run *run, const Decl *builtin, Node *map);
/* Whether inline_functions would replace the node. */
bool call_can_be_inlined(const Node *call);

/* splice.c puts a copy of a graph in the place of a node, for inlining and unrolling. */

typedef struct Splice {
    Run *run;
    Node *node;
    const Graph *body;
    Map replacements; /* From the body's values to their copies, or to what its inputs stand for. */
    NodeList copies;  /* Both are in the run's scratch. */
    bool has_constants; /* The body's are copied once, however often its nodes are. */
} Splice;

/* Whether the body's results can take the place of the node's outputs, and its constants can move
 * to the node's graph. */
bool splice_is_possible(const Node *node, const Graph *body);
/* Lists copies of the body's nodes just before the node. The caller may then adjust them. */
void splice_copy(Splice *splice);
/* What a body declares of its own values may not hold for every call or iteration. */
void splice_forget_declared_types(const Splice *splice);
/* Replaces the node by the copies, as one firing. */
void splice_finish(Splice *splice, const Decl *builtin);

#endif
