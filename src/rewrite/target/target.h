/* Getting a model onto a target, after MLIR's dialect conversion. vm/legality.h says which nodes
 * the target runs.
 *
 * guard.c keeps rules from making legal nodes illegal. lowering.c is the `lower` phase, in which a
 * rule fires only if routes.c finds a way from what it builds to legal nodes. obstacles.c reports
 * what is left, with the help of advice.c. */
#ifndef RWC_REWRITE_TARGET_TARGET_H
#define RWC_REWRITE_TARGET_TARGET_H

#include "rewrite/plan.h"

/* One instance of a `lower` rule. */
typedef struct Lowerer {
    const Decl *rule;
    const Code *code;
    bool is_shipped;
    uint32_t sequence; /* In the order loaded. */
} Lowerer;

typedef VECTOR(Lowerer) LowererList;

/* A rule that matched, and the first node that it built for which there is no route. */
typedef struct DeadEnd {
    const Decl *rule;
    const char *domain;
    const char *op_type;
    Flaw flaw;
} DeadEnd;

/* Which illegal nodes a route may lead through. */
typedef enum Detours { DETOURS_NONE, DETOURS_BY_OTHER_OPERATORS, DETOURS_ANY } Detours;

/* The search for routes from one node of the graph. See routes.c. */
typedef struct RouteSearch {
    const Node *node;
    size_t firing_count; /* The search is out of date once something fires. */
    Arena arena;
    Table goals;
    VECTOR(struct Goal *) failures;
    size_t goal_count;
    size_t failure_count;
    size_t effort;       /* The goals of all the searches from this node. */
    size_t all_failures; /* Of those. */
    uint64_t deadline;   /* By vm_work. Past it, a search that has met many dead ends gives up. */
    bool allows_bridges;
    Detours detours;
    bool refused_detour; /* Allowing more of them might find a route. */
    VECTOR(DeadEnd) dead_ends;
} RouteSearch;

typedef struct Lowering {
    LowererList *by_op;                      /* In the order to try them. */
    VECTOR(const struct Lineage *) lineages; /* By Node.id: what `lower` rules made a node from. */
    VECTOR(bool) stuck;                      /* By Value.id. See bridges.c. */
    RouteSearch search;
    Table hopeless;        /* The keys for which a long search found no route. */
    uint64_t work_in_vain; /* Of the searches that found no route. */
    NodeList pending;      /* The nodes that the round has yet to visit, the next one last. */
    bool is_first_round;
    size_t firings;
    size_t limit;         /* Of those. */
    size_t held_at_merge; /* The bytes in use when equal constants were last merged. */
} Lowering;

/* guard.c: whether the rewrite is allowed under the run's target. */
bool plan_suits_target(RewritePlan *plan);
/* Whether the target runs the Identity that would pass a value on under another name. */
bool target_takes_identity(Run *run, Value *value);

/* lowering.c */

/* Made on first use. */
Lowering *lowering_of(Run *run);
void lowering_free(Run *run);
/* Runs the `lower` phase, and returns whether anything fired. */
bool run_lowering(Run *run);
/* The rule that would lower the node, or NULL. It changes nothing but Lowering.search. */
const Decl *lowering_probe(Run *run, Node *node);

/* The same, but it gives up at once on a node like one for which a long search has failed. */
const Decl *lowering_probe_once(Run *run, Node *node);
/* After each firing in the phase. `nodes_before` is what Model.node_count was. */
void lowering_count(Run *run, const Decl *rule, uint32_t nodes_before);

/* constants.c */

/* Whether fold_operands and fold_regardless would compute the node, which may be staged. */
bool node_is_foldable(const Node *node);
/* Whether inference has found its result, as for the Shape of a tensor of fixed size. */
bool node_has_known_results(const Node *node);
bool fold_regardless(Run *run, Node *node);
/* Computes the operands that folding has left as nodes, such as a Cast of float16 weights. */
bool fold_operands(Run *run, const Node *node);

/* routes.c */

/* Starts a search afresh. */
void routes_begin(Run *run, const Node *node);
/* Whether each node that a `lower` rule builds is legal, or can be made so by further ones. */
bool routes_exist(RewritePlan *plan);
/* Notes that a rule has replaced the node whose key that is, by the nodes `built`. */
void routes_note_firing(Run *run, const Decl *rule, const Node *node, uint64_t key,
                        Node *const *built, size_t count);
/* Whether the node comes from a `lower` rule that rounds. */
bool routes_have_rounded(const Run *run, const Node *node);
/* Equal for nodes that pose the same problem to `lower` rules. */
uint64_t routes_key(Run *run, const Node *node);

/* bridges.c */

/* Whether it converts between a tensor that the target takes and one that it doesn't. */
bool node_is_bridge(Run *run, const Node *node);
/* Finds the illegal tensors that no rule can remove, since they lead to an input or an output. */
void bridges_find_stuck(Run *run);
bool node_is_stuck(Run *run, const Node *node);

/* calls.c */

/* Inlines the illegal calls of the model's functions, and with `for_bodies`, the calls of functions
 * that hold an illegal node. Returns whether there were any. */
bool inline_illegal_calls(Run *run, bool for_bodies);

/* advice.c */

/* In words, how applying the target would be rid of an illegal node; or NULL. */
const char *known_remedy(Run *run, Node *node);
/* What would help with a node that has none, or for NULL with an illegal input. It is in the
 * model's arena. */
const char *advise(Run *run, Node *node, Legality legality);

#endif
