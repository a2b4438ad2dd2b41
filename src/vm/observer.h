/* Watching the VM, for tools that explain rules or measure their tests. */
#ifndef RWC_VM_OBSERVER_H
#define RWC_VM_OBSERVER_H

#include "compile/bytecode.h"
#include "vm/vm.h"

typedef enum MissKind {
    MISS_OPERATOR,     /* `seen` is not the output of such a node. */
    MISS_OPAQUE,       /* Its node has a form that rules can't see. */
    MISS_OTHER_GRAPH,  /* Its node lies in an enclosing graph. */
    MISS_KEPT,         /* Its node is to be left alone. */
    MISS_OMITTED,      /* An input, attribute or item is not there. */
    MISS_NOT_CONSTANT, /* `seen` is not a constant. */
    MISS_DIFFERENT,    /* `seen` is not `wanted`. */
    MISS_DTYPE,        /* `seen` has no known element type. */
    MISS_RANK,         /* `seen` has the rank `wanted`, which does not fit, or an unknown one. */
    MISS_EXTRA_INPUT,  /* The input `seen`, at index `wanted`, is not at its default. */
    MISS_EXTRA_ATTR,   /* The attribute `detail`, whose value is `seen`, is not at its default. */
    MISS_LENGTH,       /* `seen` is no list, or has too many or too few items. */
    MISS_NEGATED,      /* `seen` matches the pattern under `not`, or might. */
    MISS_NO_SIBLING,   /* No other user matches. */
    MISS_CONDITION,    /* A condition is `seen`. */
    MISS_DECLINED,     /* The engine declined the replacement, because of `detail`. */
} MissKind;

/* Why the VM is about to backtrack. Valid only during the callback. */
typedef struct Miss {
    MissKind kind;
    bool unsure;      /* It is for want of knowledge. */
    const Code *code; /* The rule's, or that of a `requires`. */
    const Instr *at;
    Origin origin; /* Of that instruction. */
    const MatchedNode *nodes;
    size_t matched; /* How many nodes are matched so far. */
    size_t passed;  /* How many other tests succeeded on the way here. */
    bool negated;   /* It lies under `not`, where a miss is wanted. */
    Term seen;
    Term wanted;
    const char *detail;
    Obstacle obstacle; /* Of MISS_DECLINED. */
} Miss;

/* Any callback may be NULL. None is called for what inference runs. */
struct Observer {
    void *data;
    void (*attempt)(void *data, const Code *rule, Value *root);
    /* After an instruction succeeds, in the rule or in what it calls. `top` is the top of the
     * stack, which for an expression's last instruction is its value; or NULL. */
    void (*step)(void *data, const Code *code, const Instr *instr, const Term *top);
    void (*miss)(void *data, const Miss *miss);
    /* When the rule reaches its end, with the alternatives that it took on the way there. */
    void (*match)(void *data, const Match *match, const Expr *const *taken, size_t taken_count);
};

#endif
