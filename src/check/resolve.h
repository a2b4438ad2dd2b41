/* The state of resolving the names of one declaration. A name that can't be resolved is reported
 * and stays an EXPR_NAME, which later passes accept anywhere. */
#ifndef RWC_CHECK_RESOLVE_H
#define RWC_CHECK_RESOLVE_H

#include "check/checker.h"

typedef struct Resolver {
    Checker *checker;
    Diagnostics *diagnostics;
    Decl *decl;
    DeclSyntax *referrer;         /* Collects the declarations that are mentioned, or is NULL. */
    VECTOR(Variable *) variables; /* All that it has made, on the heap. */
    VECTOR(Variable *) trail;     /* Those that are bound, in that order, on the heap. */
    Map symbols;                  /* A test's dimensions. */
    bool in_dims;                 /* Of a test's input: a new capitalised name is a symbol. */
    size_t errors_before;         /* Diagnostics.errors_seen at the start. */
    bool in_expect;
    bool is_repeat;      /* An instance of a rule after the first, with the same variables. */
    bool anchored;       /* The pattern so far mentions a variable that an earlier clause bound. */
    size_t anchor_count; /* How much of the trail earlier clauses made. */
} Resolver;

/* variables.c */

/* The visible variable of that name, or NULL. */
Variable *variable_find(const Resolver *r, const char *name);
/* A new unbound one, which hides any other of its name. */
Variable *variable_new(Resolver *r, const Expr *name);
void variable_hide(Resolver *r, Variable *variable);
void variable_bind(Resolver *r, Variable *variable);
/* Turns a name into a mention of the variable. */
void variable_mention(Expr *name, Variable *variable);
/* Ends the declaration, and with `warn`, reports the variables that it never used. */
void variables_finish(Resolver *r, bool warn);

/* resolve.c */

void resolve_expr(Resolver *r, Expr *expr);
void resolve_pattern(Resolver *r, Expr *pattern);
/* A name that a pattern binds, or compares with when it is bound; or `_`. */
void resolve_binder(Resolver *r, Expr *name);

/* names.c */

/* The spelling of an element type that other libraries call `name`, or NULL. */
const char *dtype_alias(Bytes name);
void resolve_value_name(Resolver *r, Expr *name);
void resolve_pattern_name(Resolver *r, Expr *name);
void resolve_callee(Resolver *r, Expr *callee, bool in_pattern);

#endif
