/* The compiler's state, shared by its parts. One Compiler makes one Code. */
#ifndef RWC_COMPILE_COMPILER_H
#define RWC_COMPILE_COMPILER_H

#include "compile/bytecode.h"

/* Of one declaration. Alternatives that bind many variables could otherwise ask for any amount. */
#define MAX_INSTRUCTIONS 200000
#define NO_SLOT UINT32_MAX

typedef VECTOR(uint32_t) SlotList;

typedef struct Compiler {
    Context *context;
    const Decl *decl;
    const Clause *clause;
    VECTOR(Instr) instrs;
    VECTOR(Origin) origins;
    VECTOR(char) data;
    VECTOR(Bytes) strings;
    size_t listed; /* Items of LITERALS, each of which counts as an instruction. */
    bool too_large;
    uint32_t slot_count;
    bool shared; /* Inside `shared`. */
    /* Which variables are bound here, by slot and in order of binding. That is the same on every
     * path, since an alternative sets what it lacks to none. */
    VECTOR(bool) is_bound;
    SlotList bound;
    Arena scratch;
} Compiler;

Compiler compiler_start(Context *context, const Decl *decl);
/* Frees the compiler. Returns NULL when the code is too large. */
Code *compiler_finish(Compiler *compiler, Arena *arena);

/* Returns the instruction's place. */
uint32_t emit(Compiler *compiler, Opcode opcode, const Expr *expr, uint32_t a, uint32_t b,
              uint32_t c);
/* The same, with the `o` operand for a call of an operator, or a mention of one, as d. */
void emit_for_operator(Compiler *compiler, Opcode opcode, const Expr *expr, uint32_t a, uint32_t b,
                       uint32_t c);
/* An instruction whose operand is a string, which must outlive the code. */
void emit_string(Compiler *compiler, Opcode opcode, const Expr *expr, Bytes string);
/* Adds zeroed room to the code's data, and sets where it starts. Valid until the next call. */
void *add_data(Compiler *compiler, size_t size, uint32_t *offset);
static inline uint32_t here(const Compiler *compiler) {
    return (uint32_t)compiler->instrs.count;
}
/* Points the jump at `place` to the next instruction. */
void patch_jump(Compiler *compiler, uint32_t place);

uint32_t new_slots(Compiler *compiler, uint32_t count);
static inline uint32_t new_slot(Compiler *compiler) {
    return new_slots(compiler, 1);
}
static inline bool is_bound(const Compiler *compiler, uint32_t slot) {
    return compiler->is_bound.items[slot];
}
static inline bool is_bound_variable(const Compiler *compiler, const Expr *expr) {
    return expr->kind == EXPR_VARIABLE && is_bound(compiler, expr->variable->slot);
}
void mark_bound(Compiler *compiler, uint32_t slot);
/* Forgets the bindings past the first `count`, and returns their slots. */
SlotList unbind_since(Compiler *compiler, size_t count);

/* Leaves the expression's value on the stack. */
void compile_expr(Compiler *compiler, const Expr *expr);
void compile_let(Compiler *compiler, const Clause *clause);

/* Matches the term in `subject`. */
void compile_pattern(Compiler *compiler, const Expr *pattern, uint32_t subject);
/* The same for an input or attribute, which only `P?` and `none` match when it is omitted. */
void compile_present(Compiler *compiler, const Expr *pattern, uint32_t subject);
/* Matches a node that has `subject` among its outputs, and them against `targets`. */
void compile_outputs(Compiler *compiler, const ExprList *targets, const Expr *pattern,
                     uint32_t subject);

/* Among outputs, `_` also skips an omitted one. */
typedef enum SequenceKind { SEQUENCE_OF_ITEMS, SEQUENCE_OF_OUTPUTS } SequenceKind;

/* Matches the list in `list`, which is used up, against patterns that may include runs. */
void compile_sequence(Compiler *compiler, Expr *const *patterns, size_t count, uint32_t list,
                      SequenceKind kind);
/* Matches a call of an operator, and returns the slot of the node. */
uint32_t compile_node(Compiler *compiler, const Expr *pattern, uint32_t subject, NodeFlag flags);

/* A loop over a list, whose body's new variables become lists. */
typedef struct ListLoop {
    const Expr *expr;
    uint32_t entry; /* A jump to the code that empties the chains, which comes last. */
    uint32_t next;
    uint32_t item; /* The slot of the current item. */
    size_t bound_before;
} ListLoop;

ListLoop loop_begin(Compiler *compiler, const Expr *expr, uint32_t list);
/* With a `guard` slot, each turn's choices are cut, and at least one turn must succeed. */
void loop_end(Compiler *compiler, const ListLoop *loop, uint32_t guard);

/* A `match` that is not a rule's first, a `where` or a `let`. */
void compile_clause(Compiler *compiler, const Clause *clause);
/* A rule or a query. NULL when it is too large. */
Code *compile_rule(Arena *arena, const Decl *rule);

#endif
