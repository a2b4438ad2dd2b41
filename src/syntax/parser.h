/* The state of a parse, and the actions that grammar/parser.y calls. */
#ifndef RWC_SYNTAX_PARSER_H
#define RWC_SYNTAX_PARSER_H

#include "syntax/syntax.h"
#include "syntax/token.h"

typedef enum Stop { STOP_NONE, STOP_SYNTAX, STOP_DEPTH } Stop;

typedef struct Parser {
    File *file;
    Arena *arena;
    Diagnostics *diagnostics;
    Token *first;
    Token *next;     /* The lookahead. */
    Token *piece;    /* The first token that is not part of a finished piece. */
    Token *previous; /* The start of the piece just before `piece`, or NULL. */
    Stop stop;
    Decl *decl; /* The one that takes the clauses; NULL before the first. */
    Expr *setting;
    const char *doc; /* The file's own. */
} Parser;

/* Parses from `next`, which starts a piece, to the end or until `stop` is set. */
void parse_pieces(Parser *p);
/* Reports why the parse stopped, and moves `next` to where it can go on. */
void parse_recover(Parser *p);

static inline Span token_span(const Parser *p, const Token *token) {
    return (Span){&p->file->source, token->start, token->end};
}

/* Expressions and patterns: expressions.c */
Expr *syntax_leaf(Parser *p, ExprKind kind, const Token *token);
Expr *syntax_literal(Parser *p, const Token *token);
Expr *syntax_name(Parser *p, const Token *word);
Expr *syntax_qualified(Parser *p, const Token *domain, const Token *name);
Expr *syntax_node(Parser *p, ExprKind kind, Expr *a, Expr *b, Expr *c);
Expr *syntax_prefix(Parser *p, ExprKind kind, const Token *sign, Expr *a);
Expr *syntax_optional(Parser *p, Expr *a, const Token *mark);
Expr *syntax_attr(Parser *p, const Token *name, Expr *value);
Expr *syntax_arithmetic(Parser *p, Expr *a, const Token *sign, Expr *b);
Expr *syntax_compare(Parser *p, Expr *a, const Token *sign, Expr *b);
Expr *syntax_either(Parser *p, Expr *a, Expr *b);
Expr *syntax_call(Parser *p, Expr *callee, ExprList arguments, const Token *close);
Expr *syntax_list(Parser *p, const Token *open, ExprList items, const Token *close);
Expr *syntax_comprehension(Parser *p, Expr *item, ExprList names, Expr *list, Expr *filter);
/* `close` is NULL for a type with no dimensions. */
Expr *syntax_type(Parser *p, Expr *element, ExprList dims, const Token *close);
/* These three widen a span. */
Expr *syntax_from(const Token *first, Expr *expr);
Expr *syntax_until(Expr *expr, const Token *last);
Expr *syntax_group(const Token *open, Expr *expr, const Token *close);
ExprList syntax_one(Parser *p, Expr *item);
ExprList syntax_add(Parser *p, ExprList list, Expr *item);
/* A word as it is, or a string with its escapes decoded. Terminated. */
Bytes syntax_text(Parser *p, const Token *token);

/* Declarations and clauses: declarations.c. `name` is NULL where a syntax error took it. */
void syntax_begin(Parser *p, DeclKind kind, const Token *keyword, const Token *name);
void syntax_import(Parser *p, DeclKind kind, const Token *keyword, Expr *subject);
void syntax_domain(Parser *p, Expr *name, const Expr *version);
void syntax_body(Parser *p, Expr *body);
void syntax_op_param(Parser *p, Expr *name, Expr *type, Expr *fallback);
void syntax_modifier(Parser *p, const Token *keyword, const Expr *value);
void syntax_rule_for(Parser *p, const Token *keyword, ExprList names, Expr *list);
void syntax_clause(Parser *p, ClauseKind kind, const Token *keyword, ExprList targets, Expr *value,
                   Expr *extra);
void syntax_values(Parser *p, ClauseKind kind, const Token *keyword, ExprList values);
/* `pairs` holds each target and then its value. */
void syntax_replace(Parser *p, const Token *keyword, ExprList pairs);
void syntax_tensor(Parser *p, const Token *keyword, Expr *name, Expr *type, Expr *contents,
                   Expr *bounds);
void syntax_test_option(Parser *p, const Token *keyword, ExprList values);
void syntax_test_setting(Parser *p, const Token *keyword, Expr *name, Expr *value);
/* Notes that the current declaration lacks the meaning of this text. */
void syntax_lose(Parser *p, Span span);

#endif
