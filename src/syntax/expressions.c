/* The parser's actions for expressions and patterns. */
#include "syntax/limits.h"
#include "syntax/parser.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Ast *syntax_leaf(Parser *p, AstKind kind, const Token *token) {
    Ast *ast = NEW(p->arena, Ast);
    ast->kind = kind;
    ast->span = token_span(p, token);
    return ast;
}

/* Reads the escape whose backslash is at `*at`, and moves to its last character. */
static char read_escape(Parser *p, uint32_t *at) {
    static const char letters[] = "\\\"nrt";
    static const char meanings[] = "\\\"\n\r\t";
    const char *escape = p->source->text.data + *at;
    const char *known = strchr(letters, escape[1]);
    *at += 1;
    if (known)
        return meanings[known - letters];
    if (escape[1] == 'x' && hex_digit(escape[2]) >= 0 && hex_digit(escape[3]) >= 0) {
        *at += 2;
        return (char)(hex_digit(escape[2]) * 16 + hex_digit(escape[3]));
    }
    report_error(p->diagnostics, (Span){p->source, *at - 1, *at + 1},
                 "the escapes are \\\\, \\\", \\n, \\r, \\t and \\xNN", "unknown escape '\\%c'",
                 escape[1]);
    return escape[1];
}

/* The lexer lets curly quotes through, after reporting them. They take three bytes. */
static uint32_t quote_size(char outermost) {
    return (unsigned char)outermost < 0x80 ? 1 : 3;
}

Bytes syntax_text(Parser *p, const Token *token) {
    const char *source = p->source->text.data;
    size_t size = token->end - token->start;
    if (token->kind != TOKEN_STRING)
        return (Bytes){arena_string(p->arena, source + token->start, size), size};
    char *text = arena_alloc(p->arena, size, 1);
    size = 0;
    uint32_t end = token->end - quote_size(source[token->end - 1]);
    for (uint32_t at = token->start + quote_size(source[token->start]); at < end; at++) {
        if (source[at] == '\\')
            text[size++] = read_escape(p, &at);
        else
            text[size++] = source[at];
    }
    return (Bytes){text, size};
}

/* Whether a minus sign that is not a subtraction comes just before the token. */
static bool is_negated(const Parser *p, const Token *token) {
    if (token - p->first < 2 || token[-1].kind != TOKEN_MINUS)
        return false;
    const Token *before = token - 2;
    return !token_is_name(before) && before->kind != TOKEN_INTEGER && before->kind != TOKEN_REAL &&
           before->kind != TOKEN_RPAREN && before->kind != TOKEN_RBRACKET;
}

static int64_t read_integer(Parser *p, const Token *token) {
    Span span = token_span(p, token);
    Bytes digits = span_text(span);
    uint64_t highest = (uint64_t)INT64_MAX + is_negated(p, token);
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        uint64_t digit = (uint64_t)(digits.data[i] - '0');
        if (value > (highest - digit) / 10) {
            report_error(p->diagnostics, span, "a float may be larger: 1e20",
                         "this integer does not fit in 64 bits");
            return 1;
        }
        value = value * 10 + digit;
    }
    return (int64_t)value;
}

/* strtod's decimal point depends on the locale, so it is given 15e-1 for 1.5. */
static double read_real(Parser *p, const Token *token) {
    enum { EXPONENT_ROOM = 24, FAR = 100000000 };
    Span span = token_span(p, token);
    Bytes text = span_text(span);
    char *digits = arena_alloc(p->arena, text.size + EXPONENT_ROOM, 1);
    size_t count = 0;
    size_t at = 0;
    long scale = 0;
    for (bool fraction = false; at < text.size && (text.data[at] | ' ') != 'e'; at++) {
        if (text.data[at] == '.') {
            fraction = true;
        } else {
            digits[count++] = text.data[at];
            scale -= fraction;
        }
    }
    bool zero = strspn(digits, "0") == count;
    long exponent = at < text.size ? strtol(text.data + at + 1, NULL, 10) : 0;
    scale += exponent > FAR ? FAR : exponent < -FAR ? -FAR : exponent;
    (void)snprintf(digits + count, EXPONENT_ROOM, "e%ld", scale);
    double value = strtod(digits, NULL);
    if (isinf(value))
        report_error(p->diagnostics, span, "infinity is 'inf'", "this number is too large");
    else if (value == 0 && !zero)
        report_error(p->diagnostics, span, NULL, "this number is too small to tell from zero");
    return value;
}

Ast *syntax_literal(Parser *p, const Token *token) {
    Ast *ast = syntax_leaf(p, AST_LITERAL, token);
    if (token->kind == TOKEN_INTEGER) {
        ast->value = term_int(read_integer(p, token));
    } else if (token->kind == TOKEN_REAL) {
        ast->value = term_float(read_real(p, token), DTYPE_UNKNOWN);
    } else if (token->kind == TOKEN_STRING) {
        ast->text = syntax_text(p, token);
        ast->value = term_string(ast->text);
    } else if (token->kind != TOKEN_QUESTION) {
        ast->value = token->kind == TOKEN_NONE ? term_none() : term_bool(token->kind == TOKEN_TRUE);
    }
    return ast;
}

Ast *syntax_name(Parser *p, const Token *word) {
    Ast *ast = syntax_leaf(p, AST_NAME, word);
    ast->text = syntax_text(p, word);
    if (ast->text.size == 1 && ast->text.data[0] == '_')
        ast->kind = AST_WILDCARD;
    return ast;
}

Ast *syntax_qualified(Parser *p, const Token *domain, const Token *name) {
    Ast *ast = syntax_leaf(p, AST_NAME, name);
    ast->text = syntax_text(p, name);
    ast->domain = syntax_text(p, domain);
    if (ast->text.size == 0 || strlen(ast->text.data) != ast->text.size)
        report_error(p->diagnostics, ast->span, NULL, "a name can't be empty or hold a zero byte");
    return syntax_from(domain, ast);
}

/* Counts a child into its parent's depth. Too deep a tree stops the parse. */
static void adopt(Parser *p, Ast *parent, const Ast *child) {
    if (!child)
        return;
    if (child->span.end > parent->span.end)
        parent->span.end = child->span.end;
    if (child->depth < parent->depth)
        return;
    parent->depth = (uint16_t)(child->depth + 1);
    if (parent->depth > MAX_NESTING)
        p->stop = STOP_DEPTH;
}

static Ast *with_items(Parser *p, Ast *parent, AstList items) {
    parent->items = items;
    for (size_t i = 0; i < items.count; i++)
        adopt(p, parent, items.items[i]);
    return parent;
}

Ast *syntax_node(Parser *p, AstKind kind, Ast *a, Ast *b, Ast *c) {
    Ast *ast = NEW(p->arena, Ast);
    ast->kind = kind;
    ast->span = a->span;
    ast->a = a;
    ast->b = b;
    ast->c = c;
    adopt(p, ast, a);
    adopt(p, ast, b);
    adopt(p, ast, c);
    return ast;
}

/* The digits of the lowest integer are read as that integer, since no positive one fits. */
static bool take_minus(Ast *number) {
    Term *value = &number->value;
    if (number->kind != AST_LITERAL)
        return false;
    if (value->kind == TERM_FLOAT)
        value->real = -value->real;
    else if (value->kind == TERM_INT &&
             (value->integer >= 0 || span_text(number->span).data[0] == '9'))
        value->integer = (int64_t)(0 - (uint64_t)value->integer);
    else
        return false;
    return true;
}

Ast *syntax_prefix(Parser *p, AstKind kind, const Token *sign, Ast *a) {
    bool is_number = kind == AST_NEGATE && take_minus(a);
    return syntax_from(sign, is_number ? a : syntax_node(p, kind, a, NULL, NULL));
}

Ast *syntax_optional(Parser *p, Ast *a, const Token *mark) {
    return syntax_until(syntax_node(p, AST_OPTIONAL, a, NULL, NULL), mark);
}

Ast *syntax_attr(Parser *p, const Token *name, Ast *value) {
    Ast *ast = syntax_prefix(p, AST_ATTR, name, value);
    ast->text = syntax_text(p, name);
    return ast;
}

static BinaryOp binary_op(const Token *sign) {
    static const uint16_t signs[] = {
        [BINARY_ADD] = TOKEN_PLUS,
        [BINARY_SUB] = TOKEN_MINUS,
        [BINARY_MUL] = TOKEN_STAR,
        [BINARY_DIV] = TOKEN_SLASH,
        [BINARY_FLOOR_DIV] = TOKEN_SLASHES,
        [BINARY_MOD] = TOKEN_PERCENT,
        [BINARY_EQUAL] = TOKEN_EQUAL,
        [BINARY_NOT_EQUAL] = TOKEN_NOT_EQUAL,
        [BINARY_LESS] = TOKEN_LESS,
        [BINARY_LESS_EQUAL] = TOKEN_LESS_EQUAL,
        [BINARY_GREATER] = TOKEN_GREATER,
        [BINARY_GREATER_EQUAL] = TOKEN_GREATER_EQUAL,
        [BINARY_IN] = TOKEN_IN,
    };
    BinaryOp op = BINARY_ADD;
    while (op < BINARY_NOT_IN && signs[op] != sign->kind)
        op++;
    return op;
}

Ast *syntax_arithmetic(Parser *p, Ast *a, const Token *sign, Ast *b) {
    Ast *ast = syntax_node(p, AST_BINARY, a, b, NULL);
    ast->op = binary_op(sign);
    return ast;
}

static Ast *append(Parser *p, Ast *parent, Ast *item) {
    parent->items = syntax_add(p, parent->items, item);
    adopt(p, parent, item);
    return parent;
}

Ast *syntax_compare(Parser *p, Ast *a, const Token *sign, Ast *b) {
    Ast *link = syntax_prefix(p, AST_LINK, sign, b);
    link->op = binary_op(sign);
    bool chained = a->kind == AST_COMPARE && !a->grouped;
    return append(p, chained ? a : syntax_node(p, AST_COMPARE, a, NULL, NULL), link);
}

Ast *syntax_either(Parser *p, Ast *a, Ast *b) {
    if (a->kind == AST_EITHER && !a->grouped)
        return append(p, a, b);
    Ast *ast = syntax_node(p, AST_EITHER, a, NULL, NULL);
    ast->a = NULL;
    return append(p, append(p, ast, a), b);
}

Ast *syntax_call(Parser *p, Ast *callee, AstList arguments, const Token *close) {
    Ast *call = syntax_node(p, AST_CALL, callee, NULL, NULL);
    return syntax_until(with_items(p, call, arguments), close);
}

Ast *syntax_list(Parser *p, const Token *open, AstList items, const Token *close) {
    return syntax_until(with_items(p, syntax_leaf(p, AST_LIST, open), items), close);
}

Ast *syntax_comprehension(Parser *p, Ast *item, AstList names, Ast *list, Ast *filter) {
    return with_items(p, syntax_node(p, AST_FOR, item, list, filter), names);
}

Ast *syntax_type(Parser *p, Ast *element, AstList dims, const Token *close) {
    Ast *type = with_items(p, syntax_node(p, AST_TYPE, element, NULL, NULL), dims);
    type->has_dims = close != NULL;
    return close ? syntax_until(type, close) : type;
}

Ast *syntax_typed(Parser *p, Ast *pattern, TypePattern type) {
    return syntax_node(p, AST_TYPED, pattern, type.element, type.shape);
}

Ast *syntax_from(const Token *first, Ast *ast) {
    ast->span.start = first->start;
    return ast;
}

Ast *syntax_until(Ast *ast, const Token *last) {
    ast->span.end = last->end;
    return ast;
}

Ast *syntax_group(const Token *open, Ast *ast, const Token *close) {
    ast->grouped = true;
    return syntax_from(open, syntax_until(ast, close));
}

/* Most lists are short, and a vector's usual first size would waste memory. */
AstList syntax_one(Parser *p, const Ast *item) {
    AstList list = {NEW_ARRAY(p->arena, const Ast *, 2), 1, 2};
    list.items[0] = item;
    return list;
}

AstList syntax_add(Parser *p, AstList list, const Ast *item) {
    if (list.count == 0)
        return syntax_one(p, item);
    ARENA_PUSH(p->arena, &list, item);
    return list;
}
