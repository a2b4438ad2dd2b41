/* The instruction set. Expressions work on a stack. Patterns work on slots, which hold the
 * variables and the parts of the graph being looked at, and are restored on backtracking. */
#ifndef RWC_VM_BYTECODE_H
#define RWC_VM_BYTECODE_H

#include "vm/ruleset.h"
#include "vm/sieve.h"

/* X(ID, name, operands). The operands are a, b and c in turn: `s` a slot, `n` a number, `j` a
 * place to jump to. Literals, operators and callees are read from the instruction's Expr. */
/* clang-format off */
#define INSTRUCTIONS(X) \
    /* Control. */ \
    X(JUMP, jump, "j") \
    X(CHOICE, choice, "j")          /* On failure, go on from a. */ \
    X(TAKEN, taken, "")             /* Marks the end of an alternative, for coverage. */ \
    X(GUARD, guard, "js")           /* A CHOICE that CUT b can take back. */ \
    X(CUT, cut, "s")                /* Drops the choices made since, and including, a GUARD. */ \
    X(NOT_BEGIN, not_begin, "js")   /* A GUARD around a pattern that must fail. */ \
    X(NOT_MATCHED, not_matched, "ss") /* It matched, so fail. */ \
    X(NOT_FAILED, not_failed, "ss")  /* It failed: go on, if that was certain. */ \
    X(WHERE, where, "")             /* Pops a condition, and fails unless it is true. */ \
    X(REPLACE, replace, "nn")       /* Offers a pairs of old and new values; b for `each`. */ \
    X(RETURN, return, "") \
    /* Patterns. */ \
    X(COPY, copy, "ss")             /* b = a */ \
    X(CLEAR, clear, "s")            /* a = none */ \
    X(PRESENT, present, "s")        /* Fails when a is none. */ \
    X(IF_NONE, if_none, "js") \
    X(CONSTANT, constant, "s") \
    X(EQUALS, equals, "sn")         /* Pops what a must be; b is a Likeness. */ \
    X(NODE, node, "ssn")            /* b = the producer of a; c is a set of NodeFlag. */ \
    X(ORDER, order, "s")            /* Chooses an order for a's two inputs. */ \
    X(INPUT, input, "ssn")          /* b = input c of a */ \
    X(INPUTS, inputs, "ss")         /* b = all the inputs of a */ \
    X(OUTPUTS, outputs, "ss") \
    X(NO_MORE_INPUTS, no_more_inputs, "sn") /* a's inputs from b on are at their defaults. */ \
    X(ATTR, attr, "ssn")            /* b = attribute c of a */ \
    X(NO_MORE_ATTRS, no_more_attrs, "snn") /* Those not in the mask b, c are at their defaults. */ \
    X(OTHER_ATTRS, other_attrs, "snn")     /* Pushes those not in the mask. */ \
    X(ITEMS, items, "ss")           /* b = a as a list */ \
    X(TAKE, take, "ss")             /* Moves the head of the list a to b, or sets b to none. */ \
    X(RUN, run, "ssn")              /* Moves all but the last c items of a to b. */ \
    X(ANY_RUN, any_run, "ss")       /* Chooses how many to move. */ \
    X(END, end, "ss")               /* Fails unless the list a, what is left of b, is empty. */ \
    X(NEXT, next, "jss")            /* TAKE b, c; or jumps to a when b is empty. */ \
    X(COLLECT, collect, "ss")       /* Adds b to the chain a. */ \
    X(COLLECTED, collected, "ssn")  /* b = the chain a as a list; with c, fails when empty. */ \
    X(USERS, users, "sn")           /* Pops b tensors and depths; a = the users of one. */ \
    X(RECALL, recall, "sn")         /* Pops b terms. Fails if what follows has, with the same. */ \
    X(PICK, pick, "ss")             /* Chooses for b an item of a whose node is not matched yet. */ \
    /* Expressions. */ \
    X(LITERAL, literal, "") \
    X(NONE, none, "") \
    X(NUMBER, number, "n") \
    X(LOAD, load, "s") \
    X(STORE, store, "s") \
    X(DEFINE, define, "") \
    X(CALL, call, "n")              /* A `fn` of a arguments. */ \
    X(FUNCTION, function, "n")      /* A built-in one. */ \
    X(MARK, mark, "s")              /* a = the height of the stack */ \
    X(SPREAD, spread, "")           /* Pops a list, and pushes its items. */ \
    X(LIST, list, "s")              /* Pops down to the mark a. */ \
    X(UNPACK, unpack, "nn")         /* Pops a list, and pushes a terms; term b - 1 is a splat. */ \
    X(ITERATE, iterate, "js")       /* Moves the head of the list b to the stack, or jumps. */ \
    X(FILTER, filter, "j")          /* Pops a condition, and jumps unless it is true. */ \
    X(BRANCH, branch, "jj")         /* Pops a condition: false goes to a, unknown to b. */ \
    X(SHORT_CIRCUIT, short_circuit, "jn") /* Jumps when the top is the boolean b. */ \
    X(IF_SOME, if_some, "j")        /* Jumps unless the top is none, which is popped. */ \
    X(AND, and, "") \
    X(OR, or, "") \
    X(NOT, not, "") \
    X(NEGATE, negate, "") \
    X(ARITHMETIC, arithmetic, "") \
    X(COMPARE, compare, "") \
    X(INDEX, index, "") \
    X(SLICE, slice, "") \
    X(BUILD, build, "snn")          /* Pops b attributes, and inputs down to the mark a. With c, \
                                       pushes a list of the outputs that its `let` names. */
/* clang-format on */

typedef enum Opcode {
#define X(id, name, operands) DO_##id,
    INSTRUCTIONS(X)
#undef X
} Opcode;

typedef enum Likeness {
    LIKE_EXACTLY,
    LIKE_NEARLY, /* As `~`. */
    LIKE_RUN,    /* A run: equal to a list, or else each of its items equal to the term. */
} Likeness;

typedef enum NodeFlag { NODE_SHARED = 1, NODE_ANY_OUTPUT = 2 } NodeFlag;

typedef struct Instr {
    Opcode opcode;
    uint32_t a;
    uint32_t b;
    uint32_t c;
    const Expr *expr;     /* What it was compiled from. Never NULL. */
    const Clause *clause; /* The declaration's own clause, or NULL in a body. */
} Instr;

struct Code {
    const Decl *decl; /* Its variables have the slots that the checker gave them. */
    const Instr *instrs;
    uint32_t count;
    uint32_t slot_count;
    /* Of a rule: the slot of the value that it is tried at, and the operators that may produce
     * that value. With none listed, any value may match. */
    uint32_t root_slot;
    const OpId *root_ops;
    uint32_t root_op_count;
    Sieve sieve; /* For that producer. */
};

/* The operator that a pattern calls or names, or NULL when it does something else. */
const Signature *pattern_operator(const Expr *pattern);

/* The bytecode of one declaration. */
typedef struct Compiled {
    const Code *body;         /* Of a `fn`, `define` or `param`. */
    const Code *precondition; /* These three are an `op`'s, and may be NULL. */
    const Code *means;
    const Code *returns;
    const Code **instances; /* Of a rule, one for each of RuleHead.instances. */
} Compiled;

#endif
