/* The state of a parse, and the actions that grammar/parser.y calls. */
#ifndef RWC_SYNTAX_PARSER_H
#define RWC_SYNTAX_PARSER_H

#include "syntax/syntax.h"
#include "syntax/token.h"

typedef enum Stop { STOP_NONE, STOP_SYNTAX, STOP_DEPTH } Stop;

typedef struct Parser {
    const Source *source;
    AstFile *file;
    Arena *arena;
    Diagnostics *diagnostics;
    Token *first;
    Token *next;     /* The lookahead. */
    Token *piece;    /* The first token that is not part of a finished piece. */
    Token *previous; /* The start of the piece just before `piece`, or NULL. */
    Stop stop;
    AstDecl *decl; /* The one that takes the clauses; NULL before the first. */
    Ast *setting;
    size_t comments_read;
    TokenList *kept; /* Where to leave the tokens, or NULL. */
} Parser;

/* Parses from `next`, which starts a piece, to the end or until `stop` is set. */
void parse_pieces(Parser *p);
/* Reports why the parse stopped, and moves `next` to where it can go on. */
void parse_recover(Parser *p);

static inline Span token_span(const Parser *p, const Token *token) {
    return (Span){p->source, token->start, token->end};
}

typedef struct TypePattern {
    Ast *element;
    Ast *shape;
} TypePattern;

/* Expressions and patterns: expressions.c */
Ast *syntax_literal(Parser *p, const Token *token);
Ast *syntax_name(Parser *p, const Token *word);
Ast *syntax_qualified(Parser *p, const Token *domain, const Token *name);
Ast *syntax_node(Parser *p, AstKind kind, Ast *a, Ast *b, Ast *c);
Ast *syntax_prefix(Parser *p, AstKind kind, const Token *sign, Ast *a);
Ast *syntax_optional(Parser *p, Ast *a, const Token *mark);
Ast *syntax_attr(Parser *p, const Token *name, Ast *value);
Ast *syntax_arithmetic(Parser *p, Ast *a, const Token *sign, Ast *b);
Ast *syntax_compare(Parser *p, Ast *a, const Token *sign, Ast *b);
Ast *syntax_either(Parser *p, Ast *a, Ast *b);
Ast *syntax_call(Parser *p, Ast *callee, AstList arguments, const Token *close);
Ast *syntax_list(Parser *p, const Token *open, AstList items, const Token *close);
Ast *syntax_comprehension(Parser *p, Ast *item, AstList names, Ast *list, Ast *filter);
/* `close` is NULL for a type with no dimensions. */
Ast *syntax_type(Parser *p, Ast *element, AstList dims, const Token *close);
Ast *syntax_typed(Parser *p, Ast *pattern, TypePattern type);
/* These three widen a span. */
Ast *syntax_from(const Token *first, Ast *ast);
Ast *syntax_until(Ast *ast, const Token *last);
Ast *syntax_group(const Token *open, Ast *ast, const Token *close);
AstList syntax_one(Parser *p, const Ast *item);
AstList syntax_add(Parser *p, AstList list, const Ast *item);
/* A word as it is, or a string with its escapes decoded. Terminated. */
Bytes syntax_text(Parser *p, const Token *token);

/* Declarations and clauses: declarations.c. `name` is NULL where a syntax error took it. */
void syntax_begin(Parser *p, DeclKind kind, const Token *keyword, const Token *name);
void syntax_import(Parser *p, DeclKind kind, const Token *keyword, Ast *subject);
void syntax_body(Parser *p, Ast *body);
void syntax_op_param(Parser *p, Ast *name, Ast *type, Ast *fallback);
void syntax_op_output(Parser *p, Ast *name, Ast *needed_by);
void syntax_modifier(Parser *p, ModifierKind kind, const Token *keyword, AstList items,
                     const Ast *value);
/* `match all name in list = pattern if filter carry carry`. The last two may be NULL. */
void syntax_match_in(Parser *p, const Token *keyword, Ast *name, Ast *list, Ast *pattern,
                     Ast *filter, Ast *carry);
void syntax_clause(Parser *p, ClauseKind kind, const Token *keyword, AstList targets, Ast *value,
                   Ast *extra);
void syntax_values(Parser *p, ClauseKind kind, const Token *keyword, AstList values);
/* `pairs` holds each target and then its value. */
void syntax_replace(Parser *p, const Token *keyword, AstList pairs);
void syntax_tensor(Parser *p, const Token *keyword, Ast *name, Ast *type, Ast *contents,
                   Ast *bounds);
/* Takes the comments before the keyword, and returns their last run of `##` lines. A blank line
 * ends a run, and at the top of the file makes the first one the file's own. */
const char *syntax_doc(Parser *p, const Token *keyword);
/* Records text of the current declaration that error recovery skipped. */
void syntax_lose(Parser *p, Span span);

#endif
