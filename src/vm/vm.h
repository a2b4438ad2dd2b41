/* src/vm: the backtracking interpreter, which runs a rule's bytecode at one value.
 *
 * It matches and builds, and changes nothing: new nodes are staged in a scratch arena, and the
 * driver decides whether they enter the graph. The loop is in execute.c, the instructions that look
 * at nodes in match.c, and those that stage them in build.c. */
#ifndef RWC_VM_VM_H
#define RWC_VM_VM_H

#include "compile/compile.h"
#include "ops/ops.h"
#include "value/term.h"
#include "vm/legality.h"

typedef struct Observer Observer; /* See observer.h. */

/* Links the model to the rule set's operators. It is not inferred yet. */
Vm *vm_new(const RuleSet *rules, Model *model, const Setting *settings, size_t setting_count);
/* Gives back its working memory, for a model that goes before its context does. */
void vm_discard(Vm *vm);
Ops *vm_ops(const Vm *vm);
void vm_observe(Vm *vm, const Observer *observer);
/* How much larger than its inputs a computed constant may be. */
void vm_set_fold_limit(Vm *vm, size_t bytes);
/* Says that the model has changed a good deal, so that what the VM has noted about it is worth
 * noting again. Nothing goes wrong without this call, but a rule may fail to fire. */
void vm_refresh(Vm *vm);

typedef struct MatchedNode {
    Node *node;
    bool shared;
    const Expr *pattern; /* Set only while observed. */
} MatchedNode;

typedef struct Replacement {
    Value *from;
    Value *to; /* May be staged. NULL for `none`. */
} Replacement;

/* A rule that has reached its end. Valid only during the call that receives it. */
typedef struct Match {
    const Decl *rule; /* The instance. */
    Value *root;
    const MatchedNode *nodes; /* In the order matched. One may come twice. */
    size_t node_count;
    const Replacement *replacements;
    size_t replacement_count;
    bool each;
    const Term *variables; /* By Variable.slot. Only those that the rule has bound are set. */
} Match;

typedef enum Verdict {
    VERDICT_ACCEPT,
    VERDICT_DECLINE, /* Backtrack, and try to match another way. */
    VERDICT_STOP,    /* End the attempt without a match. */
} Verdict;

/* May edit the model, if it then accepts. Before declining it tells the observer why. */
typedef Verdict (*OnMatch)(void *data, const Match *match);

/* Tries a rule at a value, and returns whether `on_match` accepted. An attempt that passes one of
 * the VM's limits fails with STATUS_RULES. */
bool vm_match(Vm *vm, const Code *rule, Value *root, OnMatch on_match, void *data);
/* For an OnMatch: tries another rule at a value, which may be staged, and leaves the running
 * attempt as it was. No observer sees it. What it stages lasts as long as the outermost attempt. */
bool vm_match_within(Vm *vm, const Code *rule, Value *root, OnMatch on_match, void *data);
/* Whether the innermost attempt staged the node that produces a value. */
bool vm_has_just_staged(const Vm *vm, const Value *value);
/* Gives a param a value, or with unknown its default. Returns what it had. */
Term vm_exchange_setting(Vm *vm, const Decl *param, Term value);

/* What a failed attempt looked at, and so what has to change before another can succeed. */
typedef enum Reach {
    /* Its root's node, the producers of that node's inputs, and the values that those read. It
     * would fail again for as long as none of those nodes has an input changed or refined. */
    REACH_NEAR,
    /* Also where dimensions can be read, or whether its replacement is there already. An edit
     * next to the root seldom changes either, so it can wait for vm_refresh. */
    REACH_AROUND,
    REACH_FAR,
} Reach;

/* Of the last attempt. */
Reach vm_reach(const Vm *vm);
/* Whether it matched, and its replacement could not be built or got VERDICT_DECLINE. */
bool vm_was_declined(const Vm *vm);

/* What may be known of a refusal besides its reason. */
typedef struct Obstacle {
    const Expr *expr; /* The part of the rule that it concerns, or NULL. */
    const char *help;
    int64_t needed_opset; /* If that is all that the rule lacks, or else 0. */
} Obstacle;

/* For an OnMatch that is about to decline or stop. `reason` is needed only while observed. */
void vm_note_declined(Vm *vm, const char *reason, Obstacle obstacle);
bool vm_is_observed(const Vm *vm);
/* Fails with STATUS_RULES and a diagnostic at what the VM is running, which names the rule. */
_Noreturn void vm_fail(Vm *vm, const char *format, ...) PRINTF_LIKE(2);
/* The same, and outside any attempt it names `decl`, which may be NULL. */
_Noreturn void vm_fail_in(Vm *vm, const Decl *decl, const char *format, ...) PRINTF_LIKE(3);

/* Staged values last until the attempt that made them ends. Outside an attempt they last until
 * vm_release_staged. */
void vm_release_staged(Vm *vm);

/* Computes a staged value whose inputs are all constant, and sets its Value.constant. NO: it
 * overflows, so the rule must not fire. MAYBE: it stays a node. Any constant gives YES. */
Truth vm_compute(Vm *vm, Value *value);
/* Whether rounding a computed constant to float16 cost a whole row or column of it its digits. */
bool vm_underflowed(const Value *value);
/* An output for a node that is staged outside the VM, and that the VM may come to read, as when it
 * infers a declared operator. It is never computed. */
Value *vm_new_output(Arena *arena, Graph *graph);
/* The real constant for a staged one that `is_copy`. Only the first call for a weight adds one. */
Value *vm_add_copy(const Value *staged);
/* If the replacement is `restored(made, from)`, the staged value `made`; or else NULL. */
Value *vm_stand_in(const Replacement *replacement);
/* The call that staged a node. Known only while observed. */
const Expr *vm_call_of(const Node *staged);
/* The `op` that a staged node of a declared operator was built by. */
const Decl *vm_declaration_of(const Node *staged);
/* Whether a staged node of a declared operator meets its `requires`. If not, `*unmet` is the
 * clause, or NULL in precompiled rules. True for a standard operator. */
bool vm_meets_requires(Vm *vm, const Node *staged, const Expr **unmet);
/* Stages what a node of a declared operator means, and sets a value, or NULL, for each of its
 * outputs. False when there is no `means`, or it can't be evaluated for this node. */
bool vm_stage_means(Vm *vm, const Node *node, Value **outputs);

#endif
