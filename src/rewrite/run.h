/* The state of a run, and what the files of src/rewrite share. */
#ifndef RWC_REWRITE_RUN_H
#define RWC_REWRITE_RUN_H

#include "base/sparse.h"
#include "rewrite/dirty.h"
#include "rewrite/rewrite.h"

/* A match that only the opset kept from firing. */
typedef struct OpsetMiss {
    const Decl *rule;
    const Value *root;
    int64_t opset;
} OpsetMiss;

/* A value at which a rule matched, and was declined. */
typedef struct DeclinedMatch {
    const Decl *rule;
    const Code *code;
    Value *root;
} DeclinedMatch;

/* What lossy rewrites have left to be inferred again. */
typedef struct PendingInference {
    NodeList nodes; /* Of the main graph. */
    bool everywhere;
} PendingInference;

typedef struct TypeErrors TypeErrors;                   /* See type_errors.c. */
typedef struct SensitivityAnalysis SensitivityAnalysis; /* See rounding/rounding.h. */

struct Run {
    Context *context;
    Model *model;
    const RuleSet *rules;
    RewriteOptions options;
    Ops *ops;
    Vm *vm;
    Arena scratch;       /* Rewound after each visit of a node. */
    SparseArray tallies; /* See tally_of. */
    size_t firing_count;
    bool changed;
    DirtyTracker dirty;
    PendingInference to_reinfer;
    TypeErrors *type_errors;          /* NULL until a lossy rule fires. */
    SensitivityAnalysis *sensitivity; /* NULL until a rule that rounds asks. */
    VECTOR(OpsetMiss) opset_misses;
    VECTOR(DeclinedMatch) declines; /* See declines.c. */
    struct Worklist *worklist;      /* The worklists of the current phase, or NULL. */
    struct Lowering *lowering;      /* See target/. NULL until it is needed. */
    NodeList *added;                /* If set, a heap vector to which run_added adds each node. */
    struct CseState *cse;           /* NULL until merge_duplicates runs. */
    /* One more than the firing count when each pass last began a sweep. If nothing has fired since,
     * another would find nothing. */
    size_t swept_at[PASS_COUNT];
    NodeList oversized; /* Constant nodes that are too large to fold alone; see fold_chains.c. */
    NodeList unfolded;  /* Those of the latest round. */
    NodeList held_by_rounding; /* Where a rule or a fold was declined for a last bit's sake. */
    Map costly_loops;          /* See evaluate_loop.c. */
    Map loop_findings;         /* See unroll_loops.c. */
    bool has_broken_vm;        /* An error ended a speculative attempt, so no other may start. */
    bool is_trial;             /* See trial.h. */
    bool limits_growth;        /* See growth.c. */
    bool lacked_room;          /* The latest attempt may succeed once nodes are saved, anywhere. */
    size_t lacked_room_at;     /* One more than the firing count when an attempt last did. */
    ValueList maybe_dead;      /* Values that lost a use. run_end_edit removes the unused. */
    Map interface; /* The main graph's values whose names must stay, once a parameter is made. */
};

/* A pass runs once at most, and need not be in the rule set. */
static inline size_t tally_index(const Decl *rule) {
    return rule->kind == DECL_BUILTIN ? rule->rule.pass : PASS_COUNT + rule->index;
}

static inline RuleTally *tally_of(Run *run, const Decl *rule) {
    return sparse_at(&run->tallies, tally_index(rule));
}

/* The graph that an attribute holds, or NULL. */
static inline const Graph *node_subgraph(const Node *node, const char *name) {
    const Attr *attr = node_attr(node, name);
    return attr && attr->kind == ATTR_GRAPH && !attr->reference ? attr->graph : NULL;
}
static inline bool output_is_used(const Node *node, size_t index) {
    return node->outputs[index] && value_is_used(node->outputs[index]);
}
static inline bool node_is_used(const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i))
            return true;
    return false;
}

/* run.c: does work that the user did not ask for, so an error in a rule only ends that work. */
void run_speculate(Run *run, void (*work)(void *data), void *data);

/* edits.c. An edit is any number of these calls, and then run_end_edit or run_fired. */

/* Whether giving `from`'s place to `to` takes an Identity, since `from`'s name must stay and `to`
 * can't take it. */
bool run_needs_identity(const Value *from, const Value *to);
/* Makes every use of `from` read `to`, which holds the same contents and is computed before
 * `from`'s users. Names are kept, by an Identity just after `from`'s producer if need be. A `to`
 * with no name takes `from`'s. `from` must not be `kept`. */
void run_replace(Run *run, Value *from, Value *to);
/* Announces a node that was just listed: links, infers and queues it, with its subgraphs. */
void run_added(Run *run, Node *node);
/* Removes a node whose outputs are unused. What only it read goes too, at run_end_edit. */
void run_remove(Run *run, Node *node);
/* Points one use at another value, with no regard for names. */
void run_redirect(Run *run, Use *use, Value *to);
/* Has the users of a value inferred and visited again. */
void run_touch_users(Run *run, const Value *value);
/* For a node whose results have gained a better type. */
void run_note_refined(Run *run, Node *node);
/* For a node that was just inferred: the types in its subgraphs may have changed, and nobody says
 * which. Returns how many nodes they hold. */
size_t run_touch_subgraphs(Run *run, const Node *node);
/* Queues a node to be visited again. */
void run_queue(Run *run, Node *node);

/* Removes what the edit left unused. Types downstream are refined when their nodes are visited. */
void run_end_edit(Run *run);
/* The same, for an edit that counts as a firing. */
void run_fired(Run *run, const Firing *firing);
/* Whether `stop_after` is reached. Check it before each edit. */
bool run_is_stopped(const Run *run);

/* commit.c: putting a rule's replacement into the graph, or declining it. */

typedef struct CommitRequest {
    Run *run;
    const Decl *rule; /* What to count the firing under. */
    bool dry_run;     /* Only check the match. */
} CommitRequest;

/* An OnMatch, whose data is a CommitRequest. It changes nothing unless it accepts. */
Verdict commit_match(void *commit, const Match *match);

/* driver.c */

/* Runs one phase to its fixed point. It is not the `lower` phase. */
void run_phase(Run *run, Phase which);
/* Tries an instance of a rule at a value, and returns whether it fired, or in a dry run would. */
bool run_attempt(CommitRequest commit, const Code *code, Value *value);

/* growth.c */

/* Whether `limit_growth` is among the rules, and its pack runs alone. */
bool growth_is_limited(const DeclList *rules);
/* At a fixed point of the phase, lifts the limit if a trial shows that the rules which it holds
 * back would end within it all the same. Returns whether it did. */
bool growth_try_lifting(Run *run, Phase phase);

/* once.c: a mark on a value keeps a `once` rule away from it. */

bool once_is_marked(const Run *run, const Value *value, const Decl *rule);
void once_mark(Run *run, Value *value, const Decl *rule);
void once_inherit(Run *run, Value *successor, const Value *from);

/* parameters.c: the value of the main graph that has the name and must keep it, or NULL. */
Value *run_name_holder(Run *run, const char *name);

/* load_errors.c */

/* Looking into a wider user once for each of its inputs would take quadratic time. */
#define MAX_CHECKED_INPUTS 16
/* Whether a runtime would refuse to load the model if the value were that constant. */
bool constant_causes_load_error(Run *run, const Value *value, Tensor *contents);

/* reinfer.c: after a lossy rewrite, what is declared and inferred downstream may be false. */

/* Before the edit, for a value that is to be replaced. */
void reinfer_drop_declarations(Run *run, Value *value);
/* After it, for a value that took such a place. */
void reinfer_queue_users(Run *run, const Value *value);
/* Whether some nodes' types can't be trusted until reinfer_pending. */
bool reinfer_is_pending(const Run *run);
/* Infers again, downstream as far as types that are fully known and have not changed. The work
 * counts as steps of the rule. Not during an attempt, whose steps any `means` would share. */
void reinfer_pending(Run *run, const Decl *rule);

/* type_errors.c */

/* Before each edit by a lossy rule. The first notes the nodes that were invalid to begin with. */
void type_errors_prepare(Run *run);
/* Notes the rule whose change of type reached a node of the main graph, or with NULL any node. */
void type_errors_blame(Run *run, const Node *node, const Decl *rule);
/* Notes the two types of a value that a lossy rule replaces. */
void type_errors_note_change(Run *run, const Decl *rule, const Type *before, const Type *after);
/* Fails with an error in the rule if a node has become invalid, or an output can't be declared. */
void type_errors_check(Run *run);

#endif
