/* src/value: the values that rules compute with (term.h), and the pure operations on them.
 *
 * This is the one evaluator of facts. The VM calls it while it runs a rule, and the checker when it
 * folds a constant, so an expression means the same in both. A result that can't be proved is
 * unknown, never wrong. The built-in functions are listed in functions.h. */
#ifndef RWC_VALUE_VALUE_H
#define RWC_VALUE_VALUE_H

#include "value/term.h"

#define MAX_LIST_ITEMS ((size_t)1 << 20)
/* Multiplications, or bytes compared, that count as a step. */
#define OPERATIONS_PER_STEP 64

typedef enum BinaryOp {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_MUL,
    BINARY_DIV,
    BINARY_FLOOR_DIV,
    BINARY_MOD,
    BINARY_EQUAL,
    BINARY_NOT_EQUAL,
    BINARY_LESS,
    BINARY_LESS_EQUAL,
    BINARY_GREATER,
    BINARY_GREATER_EQUAL,
    BINARY_IN,
    BINARY_NOT_IN,
} BinaryOp;

/* How two terms are compared. All zeroes is `==`. */
typedef struct Equality {
    bool nearly;   /* As `~`. */
    int axis_rank; /* As Term.axis_rank. */
    int depth;     /* Of the lists that hold them. */
} Equality;

/* What the operations need from their caller. */
typedef struct FactContext FactContext;
struct FactContext {
    Arena *arena; /* For new lists and strings. */
    DimPool *dims;
    size_t steps_left;
    /* Called when the steps run out, and does not return. */
    void (*fail_on_steps)(FactContext *facts);
    /* The rest deal with a graph, and are NULL where there is none. The first is called for a list
     * longer than MAX_LIST_ITEMS, and returns only if the model is large enough to justify it. */
    void (*check_length)(FactContext *facts, size_t count);
    Term (*tensor_arithmetic)(FactContext *facts, BinaryOp op, Term a, Term b);
    /* `a` is a tensor, or both are sets of attributes. */
    Truth (*graph_equal)(FactContext *facts, Term a, Term b, Equality how);
};

static inline void facts_spend(FactContext *facts, size_t steps) {
    if (steps > facts->steps_left)
        facts->fail_on_steps(facts);
    facts->steps_left -= steps;
}

/* Room for a list's items, which cost a step each. */
static inline Term *facts_new_items(FactContext *facts, size_t count) {
    if (count > MAX_LIST_ITEMS && facts->check_length)
        facts->check_length(facts, count);
    facts_spend(facts, count);
    return NEW_ARRAY(facts->arena, Term, count);
}

/* arithmetic.c */

/* The operator that `a op b` stands for on tensors, or OP_NONE. */
OpId binary_operator(BinaryOp op);
Term term_arithmetic(FactContext *facts, BinaryOp op, Term a, Term b);
/* Of a fact, not a tensor. */
Term term_negate(FactContext *facts, Term a);
Term term_index(Term list, Term index);
/* A bound that was left out is NULL. */
Term term_slice(Term list, const Term *start, const Term *end);

/* compare.c */

Truth term_compare(FactContext *facts, BinaryOp op, Term a, Term b);
Truth terms_equal(FactContext *facts, Term a, Term b, Equality how);
Truth term_less(FactContext *facts, Term a, Term b);

#endif
