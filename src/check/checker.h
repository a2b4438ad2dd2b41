/* The passes from parsed files to checked trees. program.c runs them in order. */
#ifndef RWC_CHECK_CHECKER_H
#define RWC_CHECK_CHECKER_H

#include "base/suggest.h"
#include "check/packs.h"

typedef struct Checker {
    Program *program;
    Arena *arena;
    Diagnostics *diagnostics;
    LoadOptions options;
    Loader loader;
    UnitList requested;
    Map variables;    /* By name: the innermost, if VariableFacts.visible. */
    Map operator_ids; /* By "domain::name": the first declaration. */
    size_t expansion; /* Counts towards MAX_EXPANSION. */
    uint32_t stamp;
} Checker;

typedef struct VariableFacts {
    bool visible;
    bool bound;
    bool exempt;         /* From the warning about unused variables. */
    bool outlives_model; /* An input or constant of a test, which `expect` sees. */
    uint32_t stamp;
    uint32_t mentions;
    size_t trail_index; /* Its place in Resolver.trail, while it is bound. */
    Variable *hidden;   /* The one of the same name that this hides. */
    Expr *entry;        /* The value of a name of a rule's `for`. */
} VariableFacts;

/* scope.c: the declarations that a file sees. */

typedef enum Space {
    SPACE_VALUE, /* `define` and `param` */
    SPACE_FN,
    SPACE_PATTERN,
    SPACE_DOMAIN,
    SPACE_OP,          /* Qualified by the domain's string. */
    SPACE_RULE,        /* Builtins too. */
    SPACE_FOLDER_RULE, /* Qualified by the folder. */
} Space;

typedef struct Name {
    Space space;
    const char *word;
    const char *qualifier; /* NULL in a space that has none. */
} Name;

/* The first declaration of the name in the unit, or NULL. */
Decl *unit_find(Checker *checker, Unit *unit, Name name);
/* In the file, and then in its imports. Reports a name that two imports declare. */
Decl *scope_find_declared(Checker *checker, const File *file, Name name, Span use);
/* The same, and then in the prelude. */
Decl *scope_find(Checker *checker, const File *file, Name name, Span use);
/* Reports a name that is not in scope, as an unknown `noun`, with the best help there is:
 * where it is declared, a close name in scope or in `suggestion`, or else `help`. */
void scope_report_unknown(Checker *checker, const File *file, Name name, Span use, const char *noun,
                          Suggestion suggestion, const char *help);
/* The `domain` that the word before `::` names. NULL after an error. */
const Decl *scope_domain(Checker *checker, const File *file, const Expr *name);
/* Reports names that are declared twice, and links the definitions of each pattern. */
void scope_declare(Checker *checker, File *file);

/* operators.c */

/* Builds an `op`'s signature. Its defaults wait for operator_set_defaults. */
void operator_declare(Checker *checker, Decl *decl);
void operator_set_defaults(Checker *checker, Decl *decl);
/* Turns an EXPR_NAME into an EXPR_OPERATOR. */
bool operator_find(Checker *checker, const File *file, Expr *name);
void operator_report_unknown(Checker *checker, const File *file, const Expr *name,
                             Suggestion suggestion);

/* calls.c: the number and names of arguments. */

void check_call(Checker *checker, const Expr *call, bool in_pattern);
/* That a call of an operator has an output for each target. */
void check_output_count(Checker *checker, const Expr *call, const ExprList *targets);
const char *function_name(FunctionId function);
size_t function_most(FunctionId function);

/* clauses.c, with resolve.h */

/* Resolves the names of a declaration. For a rule, makes and resolves its instances. */
void resolve_decl(Checker *checker, Decl *decl);

/* outline.c */

/* Checks that a declaration has the clauses that it needs, in a valid order. */
void check_outline(Checker *checker, const Decl *decl);
void check_query_outline(Checker *checker, const Decl *query);

/* recursion.c */

/* Reports a declaration that refers to itself or nests too deeply, and marks it faulty. */
void check_recursion(Checker *checker, Decl *decl);

/* constant.c */

/* The value of a resolved expression with no free variable: a literal, element type, operator or
 * `param`, or a list of them. It may share nodes with declarations. NULL when it is none of
 * these; then `*obstacle` is the part at fault, or NULL if that has been reported. */
const Expr *constant_value(Checker *checker, const Decl *owner, const Expr *expr,
                           const Expr **obstacle);
/* Counts work towards MAX_EXPANSION. Past it, reports that against `owner` and returns false. */
bool spend_expansion(Checker *checker, const Decl *owner, size_t steps);

/* expand.c */

/* Gives a rule whose `for` list is resolved one unresolved copy for each entry, and returns the
 * entries: for several names, each a list. */
ExprList expand_rule(Checker *checker, Decl *rule);
/* A copy of a constant, every part of it placed at `span`. NULL past MAX_EXPANSION. */
Expr *copy_constant(Checker *checker, const Decl *owner, const Expr *value, Span span);

/* setting.c */

/* Finds the params that a test's `set` clauses name, and checks their values. */
void resolve_settings(Checker *checker, Decl *test);

/* kinds.c */

/* Reports a tensor where a fact belongs, and facts of the wrong kind. */
void check_kinds(Checker *checker, Decl *decl);

/* lint.c */

/* Warns of a rule that never fires, or fires for ever. */
void lint_rule(Checker *checker, const Decl *rule);

/* order.c */

/* Fills in the rules of a program whose packs are loaded. */
void order_rules(Checker *checker);
/* Loads the packs that a test runs `with`. */
void load_test_packs(Checker *checker, Decl *test);
/* Fills in what a test runs. `above` is the nearest rule or builtin before it, or NULL. */
void order_test_rules(Checker *checker, Decl *test, Decl *above);

#endif
