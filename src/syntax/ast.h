/* The syntax tree: a file as it is written, comments included. No name in it has a meaning yet, and
 * nothing changes it after the parser. The checker builds the core form (check/core.h) from it. */
#ifndef RWC_SYNTAX_AST_H
#define RWC_SYNTAX_AST_H

#include "syntax/diagnostics.h"
#include "value/value.h"

/* An expression, a pattern or a type. */
typedef struct Ast Ast;
typedef VECTOR(const Ast *) AstList;

/* The comment gives each kind's operands, which are a, b, c and `items`. */
typedef enum AstKind {
    AST_LITERAL,  /* value, and for a string also text. A number takes in its minus sign. */
    AST_NAME,     /* domain::text */
    AST_WILDCARD, /* _ */
    AST_CALL,     /* a(items) */
    AST_ATTR,     /* text=a, as an argument */
    AST_SPLAT,    /* *a */
    AST_REST,     /* **a */
    AST_LIST,     /* [items] */
    AST_NEGATE,   /* -a */
    AST_BINARY,   /* a op b, for arithmetic */
    AST_NOT,      /* not a */

    /* Only in expressions. */
    AST_FOR,      /* [a for items in b if c]; c may be NULL */
    AST_INDEX,    /* a[b] */
    AST_SLICE,    /* a[b:c]; b and c may be NULL */
    AST_COMPARE,  /* a, then items: each an AST_LINK */
    AST_LINK,     /* op a: one step of a chain of comparisons */
    AST_AND,      /* a and b */
    AST_OR,       /* a or b */
    AST_COALESCE, /* a ?? b */
    AST_IF,       /* if a then b else c */
    AST_TYPE,     /* a[items], or just a. A dimension `?` is the literal unknown. */

    /* Only in patterns. */
    AST_CONST,    /* const a. `const b?` is an AST_OPTIONAL around this. */
    AST_OPTIONAL, /* a? */
    AST_AS,       /* a @ b */
    AST_EITHER,   /* items, two or more */
    AST_SHARED,   /* shared a */
    AST_NEAR,     /* ~a */
    AST_TYPED, /* a: b c, where b is an element type and c a list for the shape. One may be NULL. */
    AST_ANY,   /* any a: by itself, or as what is called */
} AstKind;

struct Ast {
    AstKind kind;
    uint16_t depth; /* The levels below it; at most MAX_NESTING. */
    bool grouped;   /* Written between brackets of its own. */
    bool has_dims;  /* Of a type. */
    Span span;
    const Ast *a;
    const Ast *b;
    const Ast *c;
    AstList items;
    Bytes text;   /* Terminated too. */
    Bytes domain; /* The word before `::`, or empty. */
    union {
        Term value;
        BinaryOp op;
    };
};

/* A target is a name, `_`, `name?` (AST_OPTIONAL) or `*name` (AST_SPLAT). */
typedef enum ClauseKind {
    CLAUSE_MATCH,     /* match targets = value; there may be no targets */
    CLAUSE_MATCH_ALL, /* match all targets [in values[0]] = value if extra [carry values[1]] */
    CLAUSE_WHERE,     /* where value */
    /* let targets = value named extra. Several targets, or a splat, take the outputs of a call of
     * an operator, or else the items of a list. */
    CLAUSE_LET,
    CLAUSE_REPLACE,      /* replace targets[i] with values[i]; or no targets, and one value */
    CLAUSE_REPLACE_EACH, /* replace each values[0] */
    CLAUSE_REQUIRES,     /* requires value */
    CLAUSE_MEANS,        /* means values */
    CLAUSE_RETURNS,      /* returns values, each an AST_TYPE */
    /* One clause for each name: targets[0]: type = value within extra. The last two may be NULL. */
    CLAUSE_INPUT,
    CLAUSE_CONST,
    CLAUSE_OUTPUT, /* output values */
    CLAUSE_EXPECT, /* expect values; none for `unchanged` */
    /* In a target, each of these three starts a condition, which runs up to the next. */
    CLAUSE_ACCEPT,  /* accept value */
    CLAUSE_REJECT,  /* reject value */
    CLAUSE_TENSORS, /* tensors value, which is a name */
    CLAUSE_BECAUSE, /* because value, which is a string */
} ClauseKind;

typedef struct AstClause {
    ClauseKind kind;
    Span span;
    AstList targets;
    AstList values;
    const Ast *value;
    const Ast *extra;
    const Ast *type;
} AstClause;

/* What a declaration says about itself: in the head of an `include`, a domain or a rule, or among
 * the clauses of a test or a target. */
typedef enum ModifierKind {
    MODIFIER_EXCEPT, /* except items */
    MODIFIER_VERSION,
    MODIFIER_PHASE,
    MODIFIER_PRIORITY,
    MODIFIER_ONCE,
    MODIFIER_EXACT,
    MODIFIER_ROUNDS,
    MODIFIER_LOSSY,
    MODIFIER_FINITE,
    MODIFIER_NONEMPTY,
    MODIFIER_FOR,   /* for items in value */
    MODIFIER_WITH,  /* with items */
    MODIFIER_OPSET, /* opset items */
    MODIFIER_MODEL,
    MODIFIER_TOLERANCE,
    MODIFIER_SET, /* set items[0] = value */
} ModifierKind;

typedef struct Modifier {
    ModifierKind kind;
    Span keyword;
    AstList items;
    const Ast *value;
} Modifier;

/* An input of an `op`, or with a `type`, an attribute. `name` and `type` are written as targets. */
typedef struct OpParam {
    const Ast *name;
    const Ast *type;
    const Ast *fallback;
} OpParam;

typedef struct OpOutput {
    const Ast *name;
    const Ast *needed_by; /* The input after `if`, or NULL. */
} OpOutput;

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
    DECL_TARGET,
    DECL_TEST,
} DeclKind;

typedef struct AstDecl {
    DeclKind kind;
    const char *name; /* A test's title. */
    Span span;
    Span name_span;
    const char *doc;    /* The `##` lines without their marks, or "". */
    const Ast *subject; /* What `use` or `include` names, or an `op`'s name. */
    bool is_private;
    AstList params;
    VECTOR(OpParam) op_params;
    VECTOR(OpOutput) outputs;
    const Ast *body; /* Of a `define`, `param`, `fn` or `pattern`; a `domain`'s string. */
    VECTOR(Modifier) modifiers;
    VECTOR(AstClause) clauses;
    Span lost; /* The text that a syntax error cost it, if any. Any part may then be missing. */
} AstDecl;

/* From the `#` to the end of its line. */
typedef struct Comment {
    Span span;
    bool starts_line;
} Comment;

typedef VECTOR(Comment) CommentList;

/* Without the spaces at its end. */
Bytes comment_text(const Comment *comment);

typedef struct AstFile {
    VECTOR(const AstDecl *) decls;
    CommentList comments; /* All of them, in order. */
    const char *doc;      /* The `##` lines at its top that have a blank line after them, or "". */
} AstFile;

/* The name within `name?` or `*name`. */
static inline const Ast *ast_target_name(const Ast *target) {
    return target->kind == AST_OPTIONAL || target->kind == AST_SPLAT ? target->a : target;
}

static inline bool clause_starts_condition(ClauseKind kind) {
    return kind == CLAUSE_ACCEPT || kind == CLAUSE_REJECT || kind == CLAUSE_TENSORS;
}

static inline bool is_capitalised(Bytes name) {
    return name.size > 0 && name.data[0] >= 'A' && name.data[0] <= 'Z';
}

/* The first of its kind, or NULL. */
const Modifier *ast_modifier(const AstDecl *decl, ModifierKind kind);
/* The keyword: "rule", "match". */
const char *decl_keyword(DeclKind kind);
const char *clause_keyword(ClauseKind kind);

#endif
