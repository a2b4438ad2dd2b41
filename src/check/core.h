/* The core form: what the checker makes of a syntax tree, and all that later stages read.
 *
 * Every name is resolved, a rule with `for` has a copy for each entry, and named patterns are
 * inlined where rules and tests use them. Each part keeps the span that it was written at. A file
 * with errors gives a core form too, with EXPR_ERROR where they are. */
#ifndef RWC_CHECK_CORE_H
#define RWC_CHECK_CORE_H

#include "syntax/ast.h"
#include "value/functions.h"

typedef struct Clause Clause;
typedef struct Decl Decl;
typedef struct Expr Expr;
typedef struct File File;
typedef struct Pack Pack;

typedef VECTOR(Expr *) ExprList;
typedef VECTOR(Decl *) DeclList;

/* One variable of a declaration. In a pattern, every mention of a name is the same Variable,
 * across alternatives, runs and `not`. A comprehension's variables are their own. */
typedef struct Variable {
    const char *name;
    Span span;
    uint32_t slot;        /* Below Decl.slot_count. */
    TypeSet type;         /* 0 in a shipped pack that is only loaded to run. */
    const Expr *argument; /* Of a parameter of an inlined pattern: what it must match in the end. */
    struct VariableState *state; /* The checker's own. */
} Variable;

/* The comment gives each kind's fields. Those without one are as in AstKind. */
typedef enum ExprKind {
    /* The leaves come first, up to EXPR_VARIABLE. */
    EXPR_LITERAL,  /* value: a number, string, boolean, element type, none or unknown */
    EXPR_OPERATOR, /* signature; decl too if it is declared. As a pattern, any node of it. */
    EXPR_DEFINE,   /* decl: a `define` or a `param` */
    EXPR_SYMBOL,   /* name: a dimension of a test, wherever the test names it */
    EXPR_WILDCARD,
    EXPR_VARIABLE, /* variable */

    EXPR_ERROR, /* It has been reported. If it was a call, items are the arguments. */
    /* A call of an operator: signature, decl, items. It builds a node, or as a pattern matches one.
     * The `+ - * /` of a pattern have become these. */
    EXPR_NODE,
    EXPR_ANY_NODE, /* The same, of the operator that the variable a holds or is bound to. */
    EXPR_ATTR,     /* name=a. `attr` is its place in the signature, or -1. */
    EXPR_SPLAT,
    EXPR_REST,
    EXPR_LIST,
    EXPR_NOT,

    /* Only in expressions. */
    EXPR_FUNCTION, /* function(items), which is built in */
    EXPR_CALL,     /* decl(items), which is a `fn` */
    EXPR_FOR,
    EXPR_INDEX,
    EXPR_SLICE,
    EXPR_NEGATE,
    EXPR_BINARY,
    EXPR_COMPARE,
    EXPR_LINK,
    EXPR_AND,
    EXPR_OR,
    EXPR_COALESCE,
    EXPR_IF,
    EXPR_TYPE,

    /* Only in patterns. */
    EXPR_CONST,
    EXPR_OPTIONAL,
    EXPR_AS,
    EXPR_EITHER,
    EXPR_SHARED,
    EXPR_NEAR,  /* ~a, where a is a number or a `define` */
    EXPR_TYPED, /* a, and then b matches its `function`, which is `dtype` or `shape`. */
    /* A use of the named pattern `decl`. `body` is its definition, or an EXPR_EITHER of several,
     * and binds the slots from `first_param` on. Those are then matched against items. `body` is
     * NULL after an error, and in a pattern's own declaration. */
    EXPR_INLINED,
    EXPR_DEFINITION, /* One definition: the pattern a, then the `clauses` of `decl`. Also
                        first_param. */
} ExprKind;

/* An expression or a pattern. */
struct Expr {
    ExprKind kind;
    union {
        BinaryOp op;
        FunctionId function;
        int attr;
        uint32_t first_param;
        bool has_dims;
    };
    Span span;
    Expr *a;
    Expr *b;
    Expr *c;
    ExprList items;
    const Decl *decl;
    union {
        Term value;
        const char *name;
        Variable *variable;
        const Signature *signature;
        const Expr *body;
        const Clause *clauses;
    };
};

/* Visits those of a, b, c and items that are there. It does not enter an inlined pattern. */
#define FOR_EACH_PART(part, expr)                                                \
    for (size_t part##_at = 0; part##_at < 3 + (expr)->items.count; part##_at++) \
        for (Expr *part = expr_part(expr, part##_at); part; part = NULL)

static inline Expr *expr_part(const Expr *expr, size_t at) {
    return at == 0 ? expr->a : at == 1 ? expr->b : at == 2 ? expr->c : expr->items.items[at - 3];
}

static inline bool expr_is_number(const Expr *expr) {
    return expr->kind == EXPR_LITERAL &&
           (expr->value.kind == TERM_INT || expr->value.kind == TERM_FLOAT);
}

static inline bool expr_is_literal(const Expr *expr, TermKind kind) {
    return expr->kind == EXPR_LITERAL && expr->value.kind == kind;
}

static inline bool expr_is_leaf(const Expr *expr) {
    return expr->kind <= EXPR_VARIABLE;
}

/* Whether an argument is `name=...` or `**...`, and so no input. */
static inline bool is_attribute(const Expr *argument) {
    return argument->kind == EXPR_ATTR || argument->kind == EXPR_REST;
}

static inline bool expr_is_node(const Expr *expr) {
    return expr->kind == EXPR_NODE || expr->kind == EXPR_ANY_NODE;
}

/* The operator that it calls or names, or NULL. */
static inline const Signature *expr_operator(const Expr *expr) {
    return expr->kind == EXPR_NODE || expr->kind == EXPR_OPERATOR ? expr->signature : NULL;
}

/* The part of a pattern that must match the same value as the whole, if it has just one. */
static inline const Expr *pattern_within(const Expr *pattern) {
    if (pattern->kind == EXPR_SHARED || pattern->kind == EXPR_DEFINITION ||
        pattern->kind == EXPR_TYPED)
        return pattern->a;
    return pattern->kind == EXPR_AS        ? pattern->b
           : pattern->kind == EXPR_INLINED ? pattern->body
                                           : NULL;
}

/* The variable or `_` within `name?` or `*name`. */
static inline const Expr *target_name(const Expr *target) {
    return target->kind == EXPR_OPTIONAL || target->kind == EXPR_SPLAT ? target->a : target;
}

static inline bool has_splat(const ExprList *items) {
    for (size_t i = 0; i < items->count; i++)
        if (items->items[i]->kind == EXPR_SPLAT)
            return true;
    return false;
}

/* Whether the targets take several outputs or items, rather than one value. */
static inline bool targets_unpack(const ExprList *targets) {
    return targets->count > 1 || has_splat(targets);
}

/* ClauseKind says which fields each kind has. */
struct Clause {
    ClauseKind kind;
    Span span;
    ExprList targets;
    ExprList values;
    Expr *value;
    Expr *extra;
    Expr *type;
};

typedef enum Phase {
    PHASE_PREPARE,
    PHASE_SIMPLIFY,
    PHASE_FUSE,
    PHASE_LOWER,
    PHASE_FINISH,
    PHASE_COUNT,
} Phase;
extern const char *const phase_names[PHASE_COUNT];

/* The engine's passes, which `builtin` turns on. X(ID, name). */
#define BUILTIN_PASSES(X)                 \
    X(FOLD_CONSTANTS, fold_constants)     \
    X(MERGE_DUPLICATES, merge_duplicates) \
    X(REMOVE_UNUSED, remove_unused)       \
    X(INLINE_BRANCHES, inline_branches)   \
    X(INLINE_FUNCTIONS, inline_functions) \
    X(UNROLL_LOOPS, unroll_loops)         \
    X(LIMIT_GROWTH, limit_growth)         \
    X(SEQUENCE_MAP_AS_LOOP, sequence_map_as_loop)

typedef enum PassId {
#define X(id, name) PASS_##id,
    BUILTIN_PASSES(X)
#undef X
        PASS_COUNT
} PassId;

/* All that the engine needs of a rule or a `builtin`, besides its bytecode. */
typedef struct RuleHead {
    int64_t priority;
    Phase phase; /* PHASE_SIMPLIFY for a `builtin`. */
    PassId pass; /* Of a `builtin`. */
    bool once;
    /* What the rule promises of its results. At most one of these three is set. */
    bool exact;
    bool rounds;
    bool lossy;
    bool finite; /* The promise covers only finite operands. */
    bool nonempty;
} RuleHead;

/* The value that a `param` has in one run. */
typedef struct Setting {
    const Decl *param;
    Term value;
    Span span; /* Where a test sets it. */
} Setting;

typedef struct TestHead {
    AstList with;
    VECTOR(int64_t) opsets; /* Empty for the default. */
    const char *model;      /* The path, resolved against the file's folder; or NULL. */
    double tolerance;       /* 0 for the default. */
    DeclList rules;         /* The rules and builtins that it runs, in order. */
    const Decl *target;     /* The one that it runs under, or NULL. */
    bool expects_legal;     /* Its `expect` then has no patterns. */
    VECTOR(Setting) settings;
} TestHead;

/* One `accept`, `reject` or `tensors` of a target. Its clauses are those of a rule that only
 * matches. */
typedef struct TargetClause {
    ClauseKind kind;
    const char *because; /* May be NULL. */
} TargetClause;

struct Decl {
    DeclKind kind;
    uint32_t index;   /* Below Program.decl_count. Instances share their rule's. */
    const char *name; /* A test's title. */
    Span span;
    Span name_span;
    const char *doc; /* The `##` lines without their marks, or "". */
    File *file;
    Expr *body; /* Of a `define`, `param`, `fn` or `pattern`; a `domain`'s string; a `target`'s
                   opset. */
    VECTOR(Clause) clauses;
    TypeSet type; /* Of a `define` or `param`, or what a `fn` may give. */
    /* The first slots are the parameters: for an `op`, its inputs and then its attributes. Its
     * other variables follow, and then those of the patterns that are inlined in it. */
    uint32_t param_count;
    uint32_t variable_count;
    uint32_t slot_count;
    /* Of an `op`. Declarations of one domain and name share their Signature.op. */
    const Signature *signature;
    RuleHead rule;
    /* What to compile for a rule: itself, or one for each entry of its `for`. For a target, one
     * for each TargetClause. Only these have clauses. */
    DeclList instances;
    TargetClause target;
    bool is_excepted; /* An `except` left it out, and nothing else runs it. */
    TestHead test;
    struct DeclState *state; /* The checker's own. */
};

struct File {
    Source source;
    const AstFile *syntax;
    Pack *pack;
    DeclList decls;
    struct FileScope *scope; /* The checker's own. */
};

struct Pack {
    const char *name; /* The `ort` of `ort.fused_conv`. */
    const char *path; /* NULL for one that is embedded or given as text. */
    const char *doc;
    VECTOR(File *) files;
    uint64_t hash;  /* Of their text. */
    bool requested; /* Named by the user, not reached through `use`, `include` or `with`. */
    bool runs;      /* Requested or included. */
};

#endif
