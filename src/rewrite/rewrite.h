/* Applying compiled rules to a model: a worklist driver that runs rules and passes to a fixed
 * point.
 *
 * Start at driver.c. It takes a node from the worklist (worklist.c), skips the rules for which
 * nothing has changed (dirty.c), and has the VM try the rest. commit.c checks that a match's
 * replacement is legal, and materialize.c puts it in the graph through edits.c.
 *
 * passes/ has constant folding, CSE, dead code elimination and inlining. rounding/ guards the rules
 * that change last bits. target/ lowers what a target can't run. hints/ finds the options that
 * would let more fire. decompose.c builds the `means` of a declared operator, for `--expand` and
 * for add_functions.c. prepare.c edits the model before any rule runs. */
#ifndef RWC_REWRITE_REWRITE_H
#define RWC_REWRITE_REWRITE_H

#include "vm/vm.h"

#define DEFAULT_FOLD_LIMIT ((size_t)64 * 1024)

/* A name and what became of it. Both are as they were at the time, and may be NULL. */
typedef struct Renaming {
    const char *from;
    const Value *to;
} Renaming;

/* One rewrite. Everything here is valid only during the callback, apart from what it points to in
 * the model. */
typedef struct Firing {
    const Decl *rule; /* A rule, never an instance; or a builtin. */
    Node *const *matched;
    size_t matched_count;
    Node *const *built;
    size_t built_count;
    const Renaming *replaced;
    size_t replaced_count;
} Firing;

typedef struct Run Run;

/* Follows a run closely, for a tool that explains it. */
typedef struct Tracker {
    void *data;
    /* These two come when the model is whole and no rule is running, so they may call run_probe:
     * before each round of a phase, and after a rule or pass has changed something. */
    void (*round)(void *data, Run *run, Phase phase);
    void (*edited)(void *data, Run *run, const Decl *rule);
    void (*removing)(void *data, const Node *node);
    /* Before the first phase and after the last. They too may call run_probe. */
    void (*started)(void *data, Run *run);
    void (*finished)(void *data, Run *run);
} Tracker;

typedef struct RewriteOptions {
    const DeclList *rules; /* Of the rule set's program: what to run, in order. */
    const Setting *settings;
    size_t setting_count;
    Target target;
    bool allow_rounding; /* Even where a last bit could become a large error. */
    size_t fold_limit;
    size_t unroll_limit; /* How many nodes unrolling one loop may add. */
    size_t max_rewrites; /* For each phase. 0 is a multiple of its node count. */
    size_t stop_after;   /* SIZE_MAX for no limit. */
    void (*on_firing)(void *data, const Firing *firing); /* May be NULL. */
    void *data;
    const Observer *observer; /* May be NULL. */
    const Tracker *tracker;   /* May be NULL. */
} RewriteOptions;

/* What one rule or builtin did. */
typedef struct RuleTally {
    size_t fired;
    int64_t needed_opset; /* The lowest opset that would have let it fire somewhere more, or 0. */
    size_t declined;      /* At how many values it still matches, and is declined. See
                             run_count_declines. */
} RuleTally;

/* An option that would let a rule fire where it did not. */
typedef struct Hint {
    const char *option;    /* As the flag, without its dashes. */
    const char *condition; /* What must be true for the user to give it. */
    const Decl *rule;
    size_t value;    /* For an option that takes a number, or else 0. */
    StringList keys; /* For one that takes NAME=VALUE, the names. */
} Hint;

typedef VECTOR(Hint) HintList;

/* The nodes of one operator that a target can't run for one cause, or such graph inputs. */
typedef struct Illegality {
    const char *domain;
    const char *op_type; /* Empty for inputs. */
    Flaw flaw;
    size_t count;
    StringList names; /* The first few. A node without one goes by its first output. */
    Span span;        /* The part of the target that it concerns, if there is one. */
    const char *message;
    const char *help;
} Illegality;

typedef VECTOR(Illegality) IllegalityList;

/* What a user may ask to have done to a model before run_new. Call prepare_opset last, since it
 * infers the model. */

/* Fixes a symbolic dimension of the graph inputs. Fails with STATUS_USAGE when no input has it, or
 * the size is negative. */
void prepare_dim(Model *model, const char *name, int64_t size);
/* Makes constants of the overridable initializers, apart from trained or sparse ones. */
void prepare_freeze_initializers(Model *model);
bool prepare_would_freeze(const Value *input);
/* Keeps rules away from the nodes and values whose names match. Fails with STATUS_USAGE when none
 * does. */
void prepare_keep(Model *model, const char *glob);
/* Raises the opset of the default domain. Fails as ops_raise_opset does. */
void prepare_opset(Model *model, int64_t opset);
/* The same, unless some node needs more than another spelling. Such a node may be dead, or may need
 * a constant or a shape that folding would give it. Returns whether it raised the opset. */
bool prepare_opset_by_respelling(Model *model, int64_t opset);

/* `builtin inline_functions`, for a user who asks for it by an option. It is in no rule set. */
extern const Decl builtin_inline_functions;

/* Links the model to the rule set, and infers it. The options are copied, not what they point
 * to. Errors in rules fail with STATUS_RULES, and leave the model unfit to write. */
Run *run_new(const RuleSet *rules, Model *model, const RewriteOptions *options);
void run_phases(Run *run);
/* Gives the model its target's opset and IR version, unless some node has no spelling there. */
void run_downgrade(Run *run);
/* What the target can't run. It changes nothing. The list is in the model's arena. */
IllegalityList run_audit(Run *run);

/* After those, and before run_finish. It changes nothing. The list is in the model's arena. */
HintList run_find_hints(Run *run);
/* After that, fills in RuleTally.declined. No rule may be tried afterwards. */
void run_count_declines(Run *run);
/* Whether an instance of a rule would fire at a value. It changes nothing. */
bool run_probe(Run *run, const Decl *rule, const Code *instance, Value *value);
/* A time that grows with each edit, and when a node or the producer of one of its inputs last
 * changed. So an attempt of REACH_NEAR would fail again until that is later than the attempt. */
uint32_t run_clock(const Run *run);
uint32_t run_changed_at(const Run *run, const Node *node);
/* Replaces the operators of a domain, given by its name or by a rule file's word for it, by
 * their `means`; or adds each `means` as a model-local function. */
void run_expand(Run *run, const char *domain);
void run_add_functions(Run *run, const char *domain);
/* Drops the functions that nothing calls any more, and their imports. It counts as no firing. */
void run_drop_uncalled_functions(Run *run);
/* Settles the model's names, if anything changed, and frees what the run no longer needs. */
void run_finish(Run *run);

/* `simplify` rules also run in the fuse phase. */
bool runs_in_phase(const Decl *rule, Phase phase);
/* The `builtin` that turns a pass on for this run, or NULL. */
const Decl *run_enabled_pass(const Run *run, PassId pass);
Ops *run_ops(const Run *run);
Vm *run_vm(const Run *run);
size_t run_firing_count(const Run *run);
RuleTally run_tally(const Run *run, const Decl *rule);

#endif
