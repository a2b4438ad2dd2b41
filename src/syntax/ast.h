/* The syntax tree. Patterns and expressions share one node type. The parser fills in the shape,
 * and the checker resolves names: fields marked "checked" are its work. */
#ifndef RWC_SYNTAX_AST_H
#define RWC_SYNTAX_AST_H

#include "ops/schema/schema.h"
#include "syntax/diagnostics.h"
#include "value/functions.h"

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
    uint32_t slot;               /* Below Decl.slot_count. */
    struct VariableFacts *facts; /* The checker's own. */
} Variable;

/* The comment gives each kind's operands, which are a, b, c and `items`. */
typedef enum ExprKind {
    EXPR_INT,    /* integer. The checker folds a minus sign into a number. */
    EXPR_FLOAT,  /* real; also `inf` */
    EXPR_STRING, /* text, with escapes decoded */
    EXPR_BOOL,   /* integer */
    EXPR_NONE,
    EXPR_NAME,     /* text, domain. The checker turns it into one of the next six, or a number. */
    EXPR_VARIABLE, /* variable */
    EXPR_DEFINE,   /* decl: a `define` or a `param` */
    EXPR_DTYPE,    /* dtype */
    EXPR_OPERATOR, /* signature; decl too if it is declared */
    EXPR_BUILTIN,  /* function; only as a callee */
    EXPR_DECL,     /* decl: a `fn`, or the first definition of a `pattern`; only as a callee */
    EXPR_CALL,     /* a(items). In a pattern, the checker spells `+ - * /` and `-x` as calls. */
    EXPR_ATTR,     /* text=a, as an argument */
    EXPR_SPLAT,    /* *a */
    EXPR_REST,     /* **a */
    EXPR_LIST,     /* [items] */

    /* Only in expressions. */
    EXPR_FOR,     /* [a for items in b if c]: several items unpack each entry; c may be NULL */
    EXPR_INDEX,   /* a[b] */
    EXPR_SLICE,   /* a[b:c]; b and c may be NULL */
    EXPR_NEGATE,  /* -a */
    EXPR_BINARY,  /* a op b, for arithmetic */
    EXPR_COMPARE, /* a, then items: each an EXPR_LINK */
    EXPR_LINK,    /* op a: one step of a chain of comparisons */
    EXPR_AND,     /* a and b */
    EXPR_OR,      /* a or b */
    EXPR_ELSE,    /* a ?? b */
    EXPR_IF,      /* if a then b else c */
    EXPR_NOT,     /* not a; in patterns too */

    /* Only in patterns. */
    EXPR_WILDCARD, /* _ */
    EXPR_CONST,    /* const a. `const b?` is an EXPR_OPTIONAL around this. */
    EXPR_OPTIONAL, /* a? */
    EXPR_AS,       /* a @ b */
    EXPR_EITHER,   /* items, two or more */
    EXPR_SHARED,   /* shared a */
    EXPR_NEAR,     /* ~a, where a is a number or a `define` */

    /* Only in `returns`, `input` and `const`. */
    EXPR_TYPE,        /* a[items], with `has_dims`; or just a */
    EXPR_UNKNOWN_DIM, /* ? */
    EXPR_SYMBOL,      /* text: a dimension of a test, wherever the test names it */
} ExprKind;

typedef enum BinaryOp {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_MUL,
    BINARY_DIV,
    BINARY_FLOOR_DIV,
    BINARY_MOD,
    BINARY_EQUAL,
    BINARY_NOT_EQUAL,
    BINARY_LESS,
    BINARY_LESS_EQUAL,
    BINARY_GREATER,
    BINARY_GREATER_EQUAL,
    BINARY_IN,
    BINARY_NOT_IN,
} BinaryOp;

struct Expr {
    ExprKind kind;
    uint16_t depth; /* The levels below it; at most MAX_NESTING. */
    bool grouped;   /* Written between brackets of its own. */
    Span span;
    Expr *a;
    Expr *b;
    Expr *c;
    ExprList items;
    Bytes text;   /* Terminated too. */
    Bytes domain; /* The word before `::`, or empty. */
    union {
        int64_t integer;
        double real;
        BinaryOp op;
        bool has_dims;
        DType dtype;                /* checked */
        FunctionId function;        /* checked */
        Variable *variable;         /* checked */
        const Signature *signature; /* checked */
    };
    Decl *decl; /* checked */
};

/* A target is a variable, `_`, `name?` (EXPR_OPTIONAL) or `*name` (EXPR_SPLAT). */
typedef enum ClauseKind {
    CLAUSE_MATCH,     /* match targets = value; there may be no targets */
    CLAUSE_MATCH_ALL, /* match all targets = value if extra */
    CLAUSE_WHERE,     /* where value */
    /* let targets = value named extra. Several targets, or a splat, take the outputs of a call of
     * an operator, or else the items of a list. */
    CLAUSE_LET,
    CLAUSE_REPLACE,      /* replace targets[i] with values[i]; or no targets, and one value */
    CLAUSE_REPLACE_EACH, /* replace each values[0] */
    CLAUSE_REQUIRES,     /* requires value */
    CLAUSE_MEANS,        /* means values */
    CLAUSE_RETURNS,      /* returns values, each an EXPR_TYPE */
    /* One clause for each name: targets[0]: type = value within extra. The last two may be NULL. */
    CLAUSE_INPUT,
    CLAUSE_CONST,
    CLAUSE_OUTPUT, /* output values */
    CLAUSE_EXPECT, /* expect values; none for `unchanged` */
} ClauseKind;

typedef struct Clause {
    ClauseKind kind;
    Span span;
    ExprList targets;
    ExprList values;
    Expr *value;
    Expr *extra;
    Expr *type;
} Clause;

typedef enum Phase { PHASE_PREPARE, PHASE_SIMPLIFY, PHASE_FUSE, PHASE_FINISH, PHASE_COUNT } Phase;

typedef enum DeclKind {
    DECL_USE,
    DECL_INCLUDE,
    DECL_DOMAIN,
    DECL_DEFINE,
    DECL_PARAM,
    DECL_FN,
    DECL_PATTERN,
    DECL_OP,
    DECL_BUILTIN,
    DECL_RULE,
    DECL_TEST,
} DeclKind;

typedef struct RuleHead {
    Phase phase; /* PHASE_SIMPLIFY for a `builtin`. */
    int64_t priority;
    bool once;
    /* What the rule promises of its results. At most one of these three is set. */
    bool exact;
    bool rounds;
    bool lossy;
    bool finite; /* The promise covers only finite operands. */
    bool nonempty;
    ExprList for_names;
    Expr *for_list;
    PassId pass; /* checked; of a `builtin` */
    /* checked: what to compile. The rule itself, or for each entry of `for`, a checked copy with
     * the entry's parts put in place of the names. Copies keep the original's spans. */
    DeclList instances;
} RuleHead;

/* The value that a `param` has in one run. */
typedef struct Setting {
    const Decl *param;
    const Expr *value; /* A literal, or a list of them. */
} Setting;

typedef struct TestHead {
    ExprList with;
    VECTOR(int64_t) opsets;   /* Empty for the default. */
    const char *model;        /* checked: the path, resolved against the file's folder; or NULL. */
    double tolerance;         /* 0 for the default. */
    DeclList rules;           /* checked: the rules and builtins that it runs, in order. */
    VECTOR(Setting) settings; /* checked */
} TestHead;

struct Decl {
    DeclKind kind;
    const char *name; /* A test's title. */
    Span span;
    Span name_span;
    const char *doc; /* The `##` lines without their marks, or "". */
    File *file;
    /* checked: the parameters of a `fn` or `pattern`, or the inputs and then the attributes of an
     * `op` in its signature's order. They have the slots from 0 up. */
    VECTOR(Variable *) params;
    Expr *body; /* Of a `define`, `param`, `fn` or `pattern`; a `domain`'s string. */
    VECTOR(Clause) clauses;
    uint32_t slot_count;   /* checked */
    uint32_t index;        /* checked: below Program.decl_count. Instances share their rule's. */
    Decl *next_definition; /* checked: a pattern's next alternative. */
    /* checked: of an `op`. Declarations of one domain and name share their Signature.op. */
    const Signature *signature;
    RuleHead rule;
    TestHead test;
    struct DeclSyntax *syntax; /* What only the parser and checker need. */
};

struct File {
    Source source;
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
