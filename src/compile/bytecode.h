/* The instruction set. Expressions work on a stack. Patterns work on slots, which hold the
 * variables and the parts of the graph being looked at, and are restored on backtracking.
 * Instructions and their data hold no pointers, so precompiled ones run where they lie. */
#ifndef RWC_COMPILE_BYTECODE_H
#define RWC_COMPILE_BYTECODE_H

#include "compile/compile.h"
#include "compile/prefilter.h"

/* X(ID, name, operands). The operands are a, b, c and d in turn: `s` a slot, `n` a number, `j` a
 * place to jump to, and `-` one that listings leave out, as the source beside it says the same.
 * An `o` is left out too: a standard operator's OpId, or OP_STANDARD_COUNT plus a Decl.index. */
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
    X(REPLACE, replace, "nn")       /* Pops pairs of old and new values, a of them; b for `each`. */ \
    X(RETURN, return, "") \
    /* Patterns. */ \
    X(COPY, copy, "ss")             /* b = a */ \
    X(CLEAR, clear, "s")            /* a = none */ \
    X(PRESENT, present, "s")        /* Fails when a is none. */ \
    X(IF_NONE, if_none, "js") \
    X(CONSTANT, constant, "s") \
    X(EQUALS, equals, "sn")         /* Pops what a must be; b is a Likeness. */ \
    X(DTYPE, dtype, "ss")           /* b = the element type of a, if it is known. */ \
    X(SHAPE, shape, "ssn-")         /* b = the shape of a, if its rank is from c to d. */ \
    X(NODE, node, "ssn-")           /* b = the producer of a, if its OpId is d; c has NodeFlags. */ \
    X(ORDER, order, "s")            /* Chooses an order for a's two inputs, if they commute. */ \
    X(INPUT, input, "ssn")          /* b = input c of a */ \
    X(INPUTS, inputs, "ss")         /* b = all the inputs of a */ \
    X(OUTPUTS, outputs, "ss") \
    X(NO_MORE_INPUTS, no_more_inputs, "sn") /* a's inputs from b on are at their defaults. */ \
    X(ATTR, attr, "ssno")           /* b = attribute c of a */ \
    X(NO_MORE_ATTRS, no_more_attrs, "snno") /* Those not in the mask b, c are at their defaults. */ \
    X(OTHER_ATTRS, other_attrs, "snno")    /* Pushes those not in the mask. */ \
    X(OPEN_NODE, open_node, "sss")  /* b = the operator of a, c = the set of its attributes */ \
    X(TAKE_ATTR, take_attr, "ss")   /* Pops a name, and moves that attribute of the set a to b. */ \
    X(NO_ATTRS_LEFT, no_attrs_left, "s") /* Those of the set a are at their defaults. */ \
    X(ITEMS, items, "ss")           /* b = a as a list */ \
    X(TAKE, take, "ss")             /* Moves the head of the list a to b, or sets b to none. */ \
    X(RUN, run, "ssn")              /* Moves all but the last c items of a to b. */ \
    X(ANY_RUN, any_run, "ss")       /* Chooses how many to move. */ \
    X(END, end, "ss")               /* Fails unless the list a, what is left of b, is empty. */ \
    X(NEXT, next, "jss")            /* TAKE b, c; or jumps to a when b is empty. */ \
    X(COLLECT, collect, "ss")       /* Adds b to the chain a. */ \
    X(COLLECTED, collected, "ssn")  /* b = the chain a as a list; with c, fails when empty. */ \
    X(USERS, users, "sn-")          /* Pops the expected tensor, or none, then b tensors \
                                       and depths; a = the users of one, of the OpId c if that \
                                       is not OP_NONE. */ \
    X(MEMO, memo, "sn")         /* Pops b terms. Fails if the rest has failed for them before. */ \
    X(PICK, pick, "ss")             /* Chooses for b an item of a whose node is not matched yet. */ \
    X(SUBJECTS, subjects, "s")      /* Pops a list into a. Fails if it is unknown. */ \
    X(BEGIN_CARRYING, begin_carrying, "") /* Opens a scope for CARRY, until it ends or fails. */ \
    X(CARRY, carry, "s")            /* Pops what `carried` is to give for the tensor a. */ \
    X(END_CARRYING, end_carrying, "") \
    /* Expressions. */ \
    X(LITERAL, literal, "---")      /* a has its kind and dtype, b and c its bits. */ \
    X(LITERALS, literals, "--")     /* The list of the b Terms at a in the data. */ \
    X(STRING, string, "-")          /* String a of the code's. */ \
    X(SYMBOL, symbol, "-")          /* The dimension that string a names. */ \
    X(OPERATOR, operator, "o") \
    X(NONE, none, "") \
    X(NUMBER, number, "n") \
    X(LOAD, load, "s") \
    X(STORE, store, "s") \
    X(DEFINE, define, "-")          /* By Decl.index. */ \
    X(CALL, call, "n-")             /* The `fn` whose Decl.index is b, with a arguments. */ \
    X(FUNCTION, function, "n-")     /* The same for a FunctionId. */ \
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
    X(ARITHMETIC, arithmetic, "-")  /* Both by a BinaryOp. */ \
    X(COMPARE, compare, "-") \
    X(INDEX, index, "") \
    X(SLICE, slice, "--")           /* a and b say whether a start and an end were written. */ \
    X(BUILD, build, "s-o")          /* Pops the attributes of the Recipe at b in the data, and \
                                       inputs down to the mark a. */ \
    X(BUILD_ANY, build_any, "s-")   /* The same, after popping the operator, and for each \
                                       attribute its name, or none for a `**`. */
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

typedef enum NodeFlag {
    NODE_SHARED = 1,
    NODE_ANY_OUTPUT = 2,
    NODE_ANY_OPERATOR = 4,
    NODE_BARE = 8, /* Only the name is written, which also matches the operator as a fact. */
} NodeFlag;

typedef struct Instr {
    Opcode opcode;
    uint32_t a;
    uint32_t b;
    uint32_t c;
    uint32_t d;
} Instr;

/* What an instruction was compiled from. */
typedef struct Origin {
    const Expr *expr;
    const Clause *clause; /* The declaration's own clause, or NULL in a body. */
} Origin;

#define DATA_ALIGNMENT 8
#define RECIPE_REST UINT8_MAX

/* What a BUILD needs besides terms. */
typedef struct Recipe {
    uint32_t attr_count;
    /* The outputs that its `let` names, of which it pushes a list. With 0 it pushes the first. */
    uint32_t target_count;
    bool is_open; /* There are no targets, or a splat is among them. */
    /* For each attribute its place in the signature, or RECIPE_REST for a `**`. Then for each
     * target, whether it is `_`. */
    uint8_t parts[];
} Recipe;

struct Code {
    const Decl *decl; /* Its variables have the slots that the checker gave them. */
    const Instr *instrs;
    const Origin *origins; /* One for each instruction. NULL in precompiled rules. */
    const char *data;      /* What is too large for an operand, each part aligned. */
    const Bytes *strings;  /* Terminated too. */
    uint32_t count;
    uint32_t data_size;
    uint32_t string_count;
    uint32_t weight; /* What it counts for toward MAX_INSTRUCTIONS. */
    uint32_t slot_count;
    /* Of a rule: the slot of the value that it is tried at, and the operators that may produce
     * that value. With none listed, any value may match. */
    uint32_t root_slot;
    const OpId *root_ops;
    uint32_t root_op_count;
    Prefilter prefilter; /* For that producer. */
};

static inline Origin code_origin(const Code *code, const Instr *instr) {
    return code->origins ? code->origins[instr - code->instrs] : (Origin){0};
}

/* The bytecode of one declaration. */
typedef struct Compiled {
    const Decl *decl;
    const Code *body;         /* Of a `fn`, `define` or `param`; a `target`'s opset. */
    const Code *precondition; /* These three are an `op`'s, and may be NULL. */
    const Code *means;
    const Code *returns;
    const Code **instances; /* Of a rule or a target, one for each of Decl.instances. */
    size_t instance_count;
} Compiled;

#endif
