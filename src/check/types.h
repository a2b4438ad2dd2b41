/* What an expression may turn out to be: a tensor, or some kind of fact. The VM is dynamically
 * typed, so this pass changes no tree, and complains only where no possibility would fit. */
#ifndef RWC_CHECK_TYPES_H
#define RWC_CHECK_TYPES_H

#include "check/checker.h"

/* The low 16 bits are the set of possibilities. The rest is the Kind of a list's items, which
 * past four levels is anything. `none` fits everywhere. */
typedef uint64_t Kind;

enum {
    KIND_TENSOR = 1,
    KIND_NUMBER = 2, /* Dimensions too. */
    KIND_STRING = 4,
    KIND_BOOL = 8,
    KIND_DTYPE = 16,
    KIND_OPERATOR = 32,
    KIND_LIST = 64,
    KIND_ATTRS = 128, /* What `**rest` binds. */
    KIND_NONE = 256,
    KIND_BITS = 16,
};

#define KIND_ANY UINT64_MAX
#define LIST_OF(item) ((Kind)(item) << KIND_BITS | KIND_LIST)
#define KIND_NUMBERS LIST_OF(KIND_NUMBER | KIND_BOOL)
#define KIND_ANY_LIST LIST_OF(KIND_ANY)
/* The facts that can become a constant tensor. */
#define KIND_ELEMENT (KIND_NUMBER | KIND_BOOL | KIND_STRING)
#define KIND_CONTENTS (KIND_ELEMENT | LIST_OF(KIND_ELEMENT | KIND_ANY_LIST))

static inline Kind item_kind(Kind list) {
    return list >> KIND_BITS | KIND_ANY << 3 * KIND_BITS;
}
/* The possibilities, `none` aside. */
static inline unsigned kind_set(Kind kind) {
    return (unsigned)kind & (KIND_NONE - 1);
}

/* The first fault in a `fn` or `pattern` for some kinds of arguments. */
typedef struct Complaint {
    Span span;
    const char *message; /* NULL for none. */
} Complaint;

/* One walk through a declaration. */
typedef struct Typer {
    Checker *checker;
    Kind *slots;            /* 0 for an unbound variable. */
    VECTOR(uint32_t) trail; /* The bound slots, in that order. */
    Complaint *complaint;   /* Where a fault is kept for the caller to report, or NULL. */
    bool incomplete;        /* A syntax error cost the declaration a clause. */
} Typer;

/* kinds.c */

bool kind_fits(Kind kind, Kind wanted);
/* "a tensor", "a list of numbers". */
const char *kind_name(const Typer *t, Kind kind);
void complain(Typer *t, Span span, const char *help, const char *format, ...) PRINTF_LIKE(4);
/* Complains that `who` needs the wanted kind, unless `expr`'s kind fits. */
bool require(Typer *t, const Expr *expr, Kind kind, Kind wanted, const char *who);
/* How to get from one kind to the other, or NULL. */
const char *conversion_help(const Typer *t, const Expr *expr, Kind kind, Kind wanted);
void bind_kind(Typer *t, uint32_t slot, Kind kind);
/* Types a `define` for no arguments, a `fn` for its arguments, or a `pattern` for the one thing
 * that it is matched against. Returns the result, or the kind of each of a pattern's parameters;
 * NULL if nothing is known. */
const Kind *call_kinds(Typer *t, const Expr *mention, Span call, const Kind *arguments);

/* kinds_expr.c */

Kind type_expr(Typer *t, const Expr *expr);
/* Types the expression, and requires the kind of it. */
Kind type_as(Typer *t, const Expr *expr, Kind wanted, const char *who);
/* An item of a list or an input of a call: for a splat, the kind of its items. */
Kind type_item(Typer *t, const Expr *item);

/* kinds_call.c */

Kind type_call(Typer *t, const Expr *call);
/* What reading the attribute gives, and what it may be given or compared with. */
Kind attr_kind(const AttrSpec *spec);
Kind attr_kinds_taken(const AttrSpec *spec);
/* Complains of a literal with a fraction in an attribute of integers. */
void check_integers(Typer *t, const AttrSpec *spec, const Expr *value);

/* kinds_clause.c */

void type_pattern(Typer *t, const Expr *pattern, Kind subject);
void type_clauses(Typer *t, const Decl *decl);

#endif
