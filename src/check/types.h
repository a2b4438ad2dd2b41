/* Type checking, with the types of value/types.h. The VM is dynamically typed, so this pass
 * complains only where no possibility would fit. It notes each variable's type in the core form. */
#ifndef RWC_CHECK_TYPES_H
#define RWC_CHECK_TYPES_H

#include "check/checker.h"

/* The first fault in a `fn` or `pattern` for some types of arguments. */
typedef struct Complaint {
    Span span;
    const char *message; /* NULL for none. */
} Complaint;

/* One walk through a declaration. */
typedef struct Typer {
    Checker *checker;
    TypeSet *slots;           /* 0 for an unbound variable. */
    VECTOR(Variable *) trail; /* The bound variables, in that order. */
    Complaint *complaint;     /* Where a fault is kept for the caller to report, or NULL. */
    bool incomplete;          /* A syntax error cost the declaration a clause. */
} Typer;

/* types.c */

bool type_fits(TypeSet type, TypeSet wanted);
/* "a tensor", "a list of numbers". */
const char *type_name(const Typer *t, TypeSet type);
void complain(Typer *t, Span span, const char *help, const char *format, ...) PRINTF_LIKE(4);
/* Complains that `who` needs the wanted type, unless `expr`'s type fits. */
bool require(Typer *t, const Expr *expr, TypeSet type, TypeSet wanted, const char *who);
/* How to get from one type to the other, or NULL. */
const char *conversion_help(const Typer *t, const Expr *expr, TypeSet type, TypeSet wanted);
void set_type(Typer *t, Variable *variable, TypeSet type);
void bind_type(Typer *t, Variable *variable, TypeSet type);
/* Checks a `define`, `fn` or pattern for any arguments, once. False if it has errors. */
bool is_well_typed(Checker *checker, const Decl *decl);
/* Reports a fault in a declaration that its use at `span` brings about, if there is one. */
void complain_of_use(Typer *t, const Decl *decl, Span span, Complaint complaint);
/* The result of a `define`, or of a `fn` for these arguments. */
TypeSet call_type(Typer *t, const Expr *call, const TypeSet *arguments);

/* types_expr.c */

TypeSet type_expr(Typer *t, const Expr *expr);
/* Types the expression, and requires the type of it. */
TypeSet type_as(Typer *t, const Expr *expr, TypeSet wanted, const char *who);
/* An item of a list or an input of a call: for a splat, the type of its items. */
TypeSet type_item(Typer *t, const Expr *item);

/* types_call.c */

TypeSet type_call(Typer *t, const Expr *call);
/* What reading the attribute gives, and what it may be given or compared with. */
TypeSet attr_type(const AttrSpec *spec);
TypeSet attr_types_taken(const AttrSpec *spec);
/* Complains of a literal with a fraction in an attribute of integers. */
void check_integers(Typer *t, const AttrSpec *spec, const Expr *value);

/* types_clause.c */

void type_pattern(Typer *t, const Expr *pattern, TypeSet subject);
void type_clauses(Typer *t, const Clause *clauses, size_t count);

#endif
