/* The state of a run, and the edits that rules and the engine's passes share. */
#ifndef RWC_REWRITE_RUN_H
#define RWC_REWRITE_RUN_H

#include "rewrite/history.h"
#include "rewrite/rewrite.h"

/* A match that only the opset kept from firing. */
typedef struct HeldBack {
    const Decl *rule;
    const Value *root;
    int64_t opset;
} HeldBack;

/* What lossy rewrites have left to be inferred again. */
typedef struct Retyping {
    NodeList nodes; /* Of the main graph. */
    bool everywhere;
} Retyping;

typedef struct Mismatches Mismatches; /* See mismatches.h. */
typedef struct Threats Threats;       /* See rounding/rounding.h. */

struct Run {
    Context *context;
    Model *model;
    const RuleSet *rules;
    RewriteOptions options;
    Ops *ops;
    Vm *vm;
    Arena scratch;      /* Rewound after each visit of a node. */
    RuleTally *tallies; /* By Decl.index. */
    size_t firing_count;
    bool changed;
    History history;
    Retyping retyping;
    Mismatches *mismatches; /* NULL until a lossy rule fires. */
    Threats *threats;       /* NULL until a rule that rounds asks. */
    VECTOR(HeldBack) held_back;
    struct Agenda *agenda;        /* The worklists of the current phase, or NULL. */
    void *pass_state[PASS_COUNT]; /* Each pass's own, NULL at first. */
    /* One more than the firing count when each pass last began a sweep. If nothing has fired since,
     * another would find nothing. */
    size_t swept_at[PASS_COUNT];
    ValueList orphans; /* Values that lost a use. */
    Map interface; /* The main graph's values whose names must stay, once a parameter is made. */
};

/* An edit is any number of these calls, and then run_settle or run_fired. */

/* Whether giving `from`'s place to `to` takes an Identity, since `from`'s name must stay and `to`
 * can't take it. */
bool run_needs_identity(const Value *from, const Value *to);
/* Makes every use of `from` read `to`, which holds the same contents and is computed before
 * `from`'s users. Names are kept, by an Identity just after `from`'s producer if need be. A `to`
 * with no name takes `from`'s. `from` must not be `kept`. */
void run_replace(Run *run, Value *from, Value *to);
/* Announces a node that was just listed: links, infers and queues it, with its subgraphs. */
void run_added(Run *run, Node *node);
/* Removes a node whose outputs are unused. What only it read goes too, at run_settle. */
void run_remove(Run *run, Node *node);
/* Points one use at another value, with no regard for names. */
void run_redirect(Run *run, Use *use, Value *to);
/* Has the users of a value inferred and visited again. */
void run_touch_users(Run *run, const Value *value);
/* For a node that was just inferred: the types in its subgraphs may have changed, and nobody says
 * which. Returns how many nodes they hold. */
size_t run_touch_subgraphs(Run *run, const Node *node);
/* Queues a node to be visited again. */
void run_queue(Run *run, Node *node);

/* Removes what the edit left unused. Types downstream are refined when their nodes are visited. */
void run_settle(Run *run);
/* The same, for an edit that counts as a firing. */
void run_fired(Run *run, const Firing *firing);
/* Whether `stop_after` is reached. Check it before each edit. */
bool run_is_stopped(const Run *run);

/* One of the engine's passes. Either callback may be NULL. */
typedef struct Pass {
    /* Tries one node that is not `kept`, and returns whether it changed anything. */
    bool (*visit)(Run *run, const Decl *builtin, Node *node);
    /* Works on the whole model, before and after each round over the nodes. */
    void (*sweep)(Run *run, const Decl *builtin);
} Pass;

#define X(id, name) extern const Pass pass_##name;
BUILTIN_PASSES(X)
#undef X

#endif
