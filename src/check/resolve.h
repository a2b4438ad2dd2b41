/* The state of resolving the names of one declaration. A name that can't be resolved is reported
 * and becomes an EXPR_ERROR, which later passes accept anywhere. */
#ifndef RWC_CHECK_RESOLVE_H
#define RWC_CHECK_RESOLVE_H

#include "check/checker.h"

typedef struct Resolver {
    Checker *checker;
    Diagnostics *diagnostics;
    Decl *decl;
    DeclState *referrer;          /* Collects the declarations that are mentioned. */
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
Variable *variable_new(Resolver *r, const Ast *name);
void variable_hide(Resolver *r, Variable *variable);
void variable_bind(Resolver *r, Variable *variable);
Expr *variable_mention(Resolver *r, const Ast *name, Variable *variable);
/* Ends the declaration, and with `warn`, reports the variables that it never used. */
void variables_finish(Resolver *r, bool warn);

/* resolve.c */

typedef Expr *Resolve(Resolver *r, const Ast *ast);

Expr *resolve_expr(Resolver *r, const Ast *ast); /* NULL for NULL. */
/* The node itself, without its operands. Not for a name or a call. */
Expr *resolve_shell(Resolver *r, const Ast *ast);
ExprList resolve_each(Resolver *r, const AstList *items, Resolve *resolve);
/* The node, with `resolve` for each of its operands. */
Expr *resolve_operands(Resolver *r, const Ast *ast, Resolve *resolve);
/* Completes and checks a call whose callee is resolved. */
Expr *resolve_arguments(Resolver *r, Expr *call, const Ast *ast, bool in_pattern);
/* Negates it if it is a number: for `-inf`, and a minus before a name of the rule's `for`. */
bool fold_sign(Expr *number, Span span);

static inline Expr *expr_error(Resolver *r, const Ast *ast) {
    return expr_new(r->checker, EXPR_ERROR, ast->span);
}

/* resolve_pattern.c */

Expr *resolve_pattern(Resolver *r, const Ast *ast);
/* A name that a pattern binds, or compares with when it is bound; or `_`. */
Expr *resolve_binder(Resolver *r, const Ast *name);
/* Adds the type that an AST_TYPED gives to a pattern that is resolved already. */
Expr *resolve_type_of(Resolver *r, Expr *pattern, const Ast *typed);

/* clauses.c */

/* A whole tree, or NULL, whose depth counts towards MAX_TOTAL_NESTING. */
Expr *resolve_root(Resolver *r, const Ast *root, Resolve *resolve);
Expr *resolve_value(Resolver *r, const Ast *root);
void resolve_clauses(Resolver *r);

/* names.c */

/* The spelling of an element type that other libraries call `name`, or NULL. */
const char *dtype_alias(Bytes name);
/* An element type or `inf`; or else unknown. */
Term built_in_value(Bytes name);
Expr *resolve_value_name(Resolver *r, const Ast *name);
Expr *resolve_pattern_name(Resolver *r, const Ast *name);
/* The call, without its arguments. */
Expr *resolve_callee(Resolver *r, const Ast *callee, bool in_pattern);

#endif
