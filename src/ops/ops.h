/* What rwc knows of ONNX's operators. Start at table.c, which has one row for each.
 *
 *   schema/  their signatures, traits and defaults
 *   opset/   converting a node from one version of its operator to another
 *   infer/   type and shape inference
 *   eval/    computing a node from constants, for constant folding
 *   bounds/  range analysis
 *
 * This header gives operators as one model sees them: which one a node is, and the node in its
 * newest form. */
#ifndef RWC_OPS_OPS_H
#define RWC_OPS_OPS_H

#include "ops/schema/schema.h"

/* Operators that rule files declare. Their numbers start at OP_STANDARD_COUNT. */
typedef struct DeclaredOps {
    void *data;
    /* OP_NONE when it is not declared for that version of the domain, which may be 0. */
    OpId (*find)(void *data, const char *domain, const char *name, int64_t version);
    const Signature *(*signature)(void *data, OpId op);
    /* Fills what it can of `types`, one for each output, in `arena`. It may re-enter inference. */
    void (*infer)(void *data, const Node *node, Arena *arena, Type *types);
} DeclaredOps;

typedef struct Ops {
    Model *model;
    DeclaredOps declared;         /* All NULL when there are none. */
    OpId guesses[256];            /* See ops_link_node. */
    uint64_t possible_types;      /* See opset/unknown_types.c. 0 until it is needed. */
    struct TypeCheck *type_check; /* Set during infer_checking_types. */
    struct Inference *inference;  /* Made on first use; see infer.h. */
    struct Evaluator *evaluator;  /* Made on first use; see eval.h. */
    bool is_reference; /* The evaluator gives the true result where a runtime is less accurate. */
} Ops;

/* Sets Node.op throughout the model. `declared` may be NULL. A call of a model-local function is
 * never a standard operator. The result lives in the model's arena. */
Ops *ops_new(Model *model, const DeclaredOps *declared);
void ops_link_node(Ops *ops, Node *node);
/* The newest signature of a standard or declared operator. */
const Signature *ops_signature(const Ops *ops, OpId op);
/* The version of one of ONNX's own domains that new nodes of this graph are spelled for: the one
 * imported, or else the one to import with them. 0 when there is none. */
int64_t ops_target_opset(const Graph *graph, const char *domain);

/* The node as the newest version of its operator would spell it: itself if it is staged or needs
 * no change, or else a staged node with the same outputs. Attributes that became inputs are staged
 * constants. NULL when the node is opaque: its operator or opset is unknown, it does not fit its
 * signature, or the two versions don't provably agree for it. So a view has its required inputs and
 * attributes, and every attribute is known and of the right kind. Whoever drops what was known of
 * an input's type clears Node.view. */
const Node *ops_view(Ops *ops, const Node *node);

/* Whether a node of a declared operator lacks an output that one of its inputs calls for. */
bool ops_lacks_called_for_output(const Ops *ops, const Node *node);

/* The reverse: spells a staged node for its graph's opset, in `arena`. Returns the node itself,
 * another staged node with the same outputs, or NULL after adding the reason to `why`, which may
 * be NULL. An input that must become an attribute needs its Value.constant. The result has passed
 * every check that a signature allows: counts, attributes and element types. When a higher opset
 * is all that it lacks, that opset goes to `needed_opset`, which may be NULL, and otherwise 0.
 * The result may read new staged constants, and leaves out omitted inputs and outputs at its end.
 */
const Node *ops_lower(Ops *ops, Arena *arena, const Node *node, Text *why, int64_t *needed_opset);

/* Spells a node, staged or not, for an opset that may be lower than its graph's, in the same way.
 * A node that needs no change there is returned itself. */
const Node *ops_spell_at(Ops *ops, Arena *arena, const Node *node, int64_t opset, Text *why);
/* Respells every node, and lowers the imports of the default domain, unless some node has no
 * spelling there. Adds the values that lose a use to a heap vector. Returns whether it did. */
bool ops_downgrade(Ops *ops, int64_t opset, ValueList *released);

/* Converts every node and import of the default domain to a higher opset. The model must be
 * inferred. Fails with STATUS_RULES, naming a node that it can't convert, and with STATUS_USAGE
 * for an unknown opset. It is not below the model's. */
void ops_raise_opset(Ops *ops, int64_t opset);
/* Whether that would have to convert or refuse some node, and not only respell it. It changes
 * nothing, and checks the opset in the same way. */
bool ops_raising_converts(Ops *ops, int64_t opset);

/* The rest take a view. Those given a signature take the caller's, since two files may declare
 * one operator differently. */

/* Reads an attribute with its default filled in, also one that depends on the node; `pads`
 * resolves `auto_pad`. NO: absent, with no default. MAYBE: a reference, or a default that can't
 * be worked out. */
Truth ops_read_attr(const Node *view, const AttrSpec *spec, Arena *arena, Attr *result);
/* A copy, in `arena` and only to be read, that writes out each fixed default, a window's
 * attributes and a Transpose's `perm`. It has `pads` in place of `auto_pad`, if they are known. */
const Node *ops_with_defaults(const Node *view, Arena *arena);
/* Whether leaving out one of its attributes, or inputs, would mean the same. Either may use
 * `arena` for scratch. */
Truth ops_attr_is_default(const Node *view, const Signature *signature, const Attr *attr,
                          Arena *arena);
Truth ops_input_is_default(const Node *view, size_t index);
/* The attributes, as bits of their positions, that reading this one accounts for: itself, and
 * `auto_pad` too for `pads`. */
uint64_t ops_attrs_covered(const Signature *signature, int attr);

/* For an attribute or input that holds axes, the rank that negative ones count from. 0 when it
 * holds something else, and -1 when the rank is unknown. */
int ops_attr_axis_rank(const Node *view, const char *name);
int ops_input_axis_rank(const Node *view, size_t index);

/* How many outputs its inputs and attributes call for, or else 0: the parts of a Split, or the
 * state that a node must give back when it is given one. */
size_t ops_implied_output_count(const Node *view);
/* How many nodes any node counts as: itself and those in its subgraphs, apart from Constant. */
size_t node_weight(const Node *node);
size_t graph_weight(const Graph *graph);
/* Whether any node, its subgraphs and the function it calls provably give the same results for
 * the same inputs. Unknown operators don't. */
bool ops_is_deterministic(Ops *ops, const Node *node);

#endif
