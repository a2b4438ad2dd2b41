/* From source text to unchecked trees, and the parts of a declaration that only this folder needs.
 */
#ifndef RWC_SYNTAX_SYNTAX_H
#define RWC_SYNTAX_SYNTAX_H

#include "syntax/ast.h"

/* An input of an `op`, or with a `type`, an attribute. `name` and `type` are written as targets. */
typedef struct OpParam {
    Expr *name;
    Expr *type;
    Expr *fallback;
} OpParam;

/* A test's `set name = value`. */
typedef struct WrittenSetting {
    Expr *name;
    Expr *value;
} WrittenSetting;

typedef enum Visit { VISIT_NEW, VISIT_OPEN, VISIT_DONE } Visit;

typedef struct DeclSyntax {
    /* What `use` or `include` names, an `op`'s name, or a test's `model`. */
    Expr *subject;
    int64_t version; /* Of a `domain`. */
    ExprList params;
    VECTOR(OpParam) op_params;
    ExprList outputs;
    VECTOR(WrittenSetting) settings;
    uint64_t options;           /* A bit for each modifier or option that it has given. */
    uint32_t depth;             /* Of its deepest tree; once visited, with all that it refers to. */
    VECTOR(struct Unit *) with; /* The pack of each name in a test's `with`, or NULL. */
    /* The text that a syntax error cost it, if any. Names there may be bound for all we know. */
    Span lost;
    bool faulty;     /* It is incomplete or recursive: nothing may look inside it. */
    bool has_errors; /* Of any kind, which makes warnings about it worthless. */

    struct Unit *unit;   /* What `use` or `include` loaded, or NULL. */
    ExprList references; /* Its mentions of other declarations. */
    Visit visit;
    uint32_t stamp;
    Decl *last_definition;
    bool typed;
    struct Summary *summaries; /* See kinds.c. */
} DeclSyntax;

typedef enum ParseMode {
    PARSE_FILE,
    PARSE_FILE_WITHOUT_TESTS, /* See `lex`. */
    PARSE_QUERY,              /* One rule, from the pattern of its first `match` on. */
} ParseMode;

/* Fills in the declarations of a file whose text is terminated. Returns the file's own doc: `##`
 * lines at its top with a blank line after them. */
const char *parse_file(File *file, ParseMode mode, Diagnostics *diagnostics);
/* One expression. NULL after an error. */
Expr *parse_value(File *file, Diagnostics *diagnostics);

/* The keyword: "rule", "match". */
const char *decl_keyword(DeclKind kind);
const char *clause_keyword(ClauseKind kind);
/* The name within `name?` or `*name`. */
Expr *target_name(Expr *target);
/* Whether the targets take several outputs or items, rather than one value. */
bool targets_unpack(const ExprList *targets);
bool is_operator_call(const Expr *expr);
bool is_capitalised(Bytes name);
bool expr_is_number(const Expr *expr);
/* Puts a minus sign into a number. */
void number_negate(Expr *number);

#endif
