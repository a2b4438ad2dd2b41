/* Whether a target runs a node. Each clause of a `target` is compiled as a rule that only matches,
 * and these functions may be called during an attempt, on staged nodes too. */
#ifndef RWC_VM_LEGALITY_H
#define RWC_VM_LEGALITY_H

#include "check/core.h"
#include "graph/graph.h"

typedef struct Vm Vm;

/* What a model has to run on. All zeroes for nothing in particular. */
typedef struct Target {
    const Decl *decl; /* NULL for one that accepts any node. */
    int64_t opset;    /* The newest that it loads, or 0 for any. */
    /* For the test of a `lower` rule that names no target: the model's own nodes are illegal, and
     * those that rules build are legal. */
    bool is_stand_in;
    uint32_t depth; /* How many nodes deep its patterns reach. vm_set_target sets it. */
} Target;

/* Whether there are nodes that no rule may build. */
static inline bool target_is_real(const Target *target) {
    return target->decl || target->opset;
}

typedef enum Flaw {
    FLAW_NONE,
    FLAW_OPERATOR, /* No `accept` could match a node of its operator. */
    FLAW_FORM,     /* Some could, and none is known to. */
    FLAW_REJECTED, /* A `reject` is not known to be false. */
    FLAW_TENSOR,   /* A `tensors` is not known to be true of an input or an output. */
    FLAW_OPSET,    /* It has no spelling at the target's opset. */
} Flaw;

typedef struct Legality {
    Flaw flaw;
    bool unsure;        /* The clause is unknown, rather than decided against the node. */
    const Decl *clause; /* An instance of the target, or NULL. */
    Value *tensor;      /* Of FLAW_TENSOR. */
} Legality;

/* The target's own opset counts too, if it is lower. Fails with STATUS_RULES if that is unknown. */
void vm_set_target(Vm *vm, Target target);
const Target *vm_target(const Vm *vm);
/* The standard opset that a graph will have in the result, or 0 if it imports none. */
int64_t vm_final_opset(const Vm *vm, const Graph *graph);

/* The first flaw that it finds, in the order of Flaw. */
Legality vm_judge_node(Vm *vm, const Node *node);
/* By the `tensors` clauses alone. `value` may be NULL. */
Legality vm_judge_tensor(Vm *vm, Value *value);
/* The same for all of a node's inputs and outputs. */
Legality vm_judge_tensors_of(Vm *vm, const Node *node);

static inline bool vm_is_legal(Vm *vm, const Node *node) {
    return vm_judge_node(vm, node).flaw == FLAW_NONE;
}

#endif
