/* The passes from parsed files to the core form. check.c runs them in order. */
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
    Map declarations;  /* By Signature: its `op`. */
    size_t parts_made; /* Counts each Expr. */
    size_t parts_inlined;
    bool inlined_too_much; /* Then no more is, so that the file is refused quickly. */
    Map variables;         /* By name: the innermost, if VariableState.visible. */
    Map operator_ids;      /* By "domain::name": the first declaration. */
    size_t expansion;      /* Counts towards MAX_EXPANSION. */
    uint32_t stamp;
} Checker;

/* A mention of a declaration in another. */
typedef struct Reference {
    const Decl *decl;
    Span span;
} Reference;

/* What the checker notes about a declaration. The instances of a rule share theirs. */
typedef struct DeclState {
    const AstDecl *ast;
    bool faulty;           /* It is incomplete or recursive: nothing may look inside it. */
    bool has_errors;       /* Of any kind, which makes warnings about it worthless. */
    int64_t version;       /* Of a `domain`. */
    Unit *unit;            /* What `use` or `include` loaded, or NULL. */
    UnitList with;         /* The pack of each name in a test's `with`, or NULL. */
    UnitList implied;      /* The shipped packs that a test's target brings with it. */
    ExprList defaults;     /* For each parameter of an `op`; NULL where it has none. */
    DeclList included;     /* The rules that an `include` with `except` leaves. */
    Decl *next_definition; /* A pattern's next alternative. */
    Decl *last_definition;
    VECTOR(Reference) references;
    uint32_t depth; /* Of its deepest tree; once visited, with all that it refers to. */
    Visit visit;
    uint32_t stamp;
    bool runs; /* It is among Program.rules. */
    bool typed;
    Span interface_call; /* Its first call of `input` or `output`, if any. See interface.c. */
    bool has_interface_verdict;
    bool changes_interface;
    struct CallTypes *calls; /* See types.c. */
} DeclState;

typedef struct VariableState {
    bool visible;
    bool bound;
    bool exempt;         /* From the warning about unused variables. */
    bool holds_operator; /* `any` binds it. */
    bool outlives_model; /* An input or constant of a test, which `expect` sees. */
    uint32_t stamp;
    uint32_t mentions;
    size_t trail_index; /* Its place in Resolver.trail, while it is bound. */
    Variable *hidden;   /* The one of the same name that this hides. */
    const Term *entry;  /* The value of a name of a rule's `for`. */
} VariableState;

/* The declarations that others may refer to. */
enum {
    NAMEABLE = 1 << DECL_DEFINE | 1 << DECL_PARAM | 1 << DECL_FN | 1 << DECL_PATTERN | 1 << DECL_OP
};

static inline bool is_nameable(const Decl *decl) {
    return NAMEABLE >> decl->kind & 1;
}

/* modifiers.c */

/* Gives a parsed file its declarations, with no bodies or clauses yet. */
void declare_all(Diagnostics *diagnostics, File *file);

/* scope.c: the declarations that a file sees. */

typedef enum Space {
    SPACE_VALUE, /* `define` and `param` */
    SPACE_FN,
    SPACE_PATTERN,
    SPACE_DOMAIN,
    SPACE_OP, /* Qualified by the domain's string. */
    SPACE_TARGET,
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
const Decl *scope_domain(Checker *checker, const File *file, const Ast *name);
/* Reports names that are declared twice, and links the definitions of each pattern. */
void scope_declare(Checker *checker, File *file);

/* privacy.c */

bool sees_private(Checker *checker, const File *viewer, const File *owner);

/* operators.c */

/* Builds an `op`'s signature. Its defaults wait for operator_set_defaults. */
void operator_declare(Checker *checker, Decl *decl);
/* That of the first declaration with its domain and name. */
OpId operator_id(Checker *checker, Decl *decl, const char *domain);
void operator_set_defaults(Checker *checker, Decl *decl);
/* An EXPR_OPERATOR, or NULL. */
Expr *operator_find(Checker *checker, const File *file, const Ast *name);
void operator_report_unknown(Checker *checker, const File *file, const Ast *name,
                             Suggestion suggestion);

/* calls.c: the number and names of arguments. */

/* Also sets the `attr` of each attribute. */
void check_call(Checker *checker, const Expr *call, const Ast *callee, bool in_pattern);
/* Whether it calls a function such as `max`, which takes one list or several items, splats too. */
static inline bool takes_list_or_items(const Expr *call) {
    return call->kind == EXPR_FUNCTION && builtins[call->function].fewest == 1 &&
           builtins[call->function].most == ANY_COUNT;
}
/* That a call of an operator has an output for each target. */
void check_output_count(Checker *checker, const Expr *call, const ExprList *targets);

/* declarations.c, with resolve.h */

/* Builds the body and clauses of a declaration, or the instances of a rule. */
void resolve_decl(Checker *checker, Decl *decl);
/* Builds only a body, or for NULL only the clauses. */
void resolve_part(Checker *checker, Decl *decl, const Ast *body);
Expr *expr_new(Checker *checker, ExprKind kind, Span span);
ExprList expr_list_new(Checker *checker, size_t count);

/* targets.c */

/* Builds a target's opset and instances. */
void resolve_target(Checker *checker, Decl *target);
/* The target that a pack declares, or failing that, includes. NULL unless there is just one. */
Decl *only_target(const Unit *unit);
/* The same for the pack of `--target`. Fails with STATUS_USAGE, unless the pack has errors. */
Decl *require_one_target(Checker *checker, const Unit *unit, const char *label);

/* inline.c */

/* Fills in each use of a named pattern in a rule, a target or a test. */
void inline_patterns(Checker *checker, Decl *decl);

/* outline.c */

/* Checks that a declaration has the clauses that it needs, in a valid order. */
void check_outline(Checker *checker, const Decl *decl);
void check_query_outline(Checker *checker, const Decl *query);

/* interface.c */

void check_interface_calls(Checker *checker, Decl *decl);

/* recursion.c */

/* Reports a declaration that refers to itself or nests too deeply, and marks it faulty. */
void check_recursion(Checker *checker, Decl *decl);

/* constants.c */

typedef struct Constant {
    Term value;           /* Unknown if it is no constant. A `param` in it stays a TERM_PARAM. */
    const Expr *obstacle; /* Then the part at fault, or NULL if that has been reported. */
    size_t steps;         /* How many it took, or SIZE_MAX for more than it was given. */
} Constant;

Constant constant_fold(Arena *arena, const Decl *owner, const Expr *expr, size_t steps);
/* The same, with the steps counted towards MAX_EXPANSION. */
Constant constant_value(Checker *checker, const Decl *owner, const Expr *expr);
/* A constant as an expression, with every part at `span`. Unknown gives an EXPR_ERROR. */
Expr *constant_expr(Checker *checker, const Decl *owner, Term value, Span span);
/* Counts work towards MAX_EXPANSION. Past it, reports that against `owner` and returns false. */
bool spend_expansion(Checker *checker, const Decl *owner, size_t steps);

/* settings.c */

/* Finds the params that a test's `set` clauses name, and checks their values. */
void resolve_settings(Checker *checker, Decl *test);

/* types.c */

/* Reports a tensor where a fact belongs, and facts of the wrong type. */
void check_types(Checker *checker, Decl *decl);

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
