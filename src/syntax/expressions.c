/* The parser's actions for expressions and patterns. */
#include "syntax/limits.h"
#include "syntax/parser.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Expr *target_name(Expr *target) {
    return target->kind == EXPR_OPTIONAL || target->kind == EXPR_SPLAT ? target->a : target;
}

bool targets_unpack(const ExprList *targets) {
    return targets->count > 1 || (targets->count == 1 && targets->items[0]->kind == EXPR_SPLAT);
}

bool is_operator_call(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->a->kind == EXPR_OPERATOR;
}

bool is_capitalised(Bytes name) {
    return name.size > 0 && name.data[0] >= 'A' && name.data[0] <= 'Z';
}

bool expr_is_number(const Expr *expr) {
    return expr->kind == EXPR_INT || expr->kind == EXPR_FLOAT;
}

void number_negate(Expr *number) {
    if (number->kind == EXPR_INT)
        number->integer = (int64_t)(0 - (uint64_t)number->integer);
    else
        number->real = -number->real;
}

Expr *syntax_leaf(Parser *p, ExprKind kind, const Token *token) {
    Expr *expr = NEW(p->arena, Expr);
    expr->kind = kind;
    expr->span = token_span(p, token);
    return expr;
}

static int hex_digit(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    int lower = c | ' ';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Reads the escape whose backslash is at `*at`, and moves to its last character. */
static char read_escape(Parser *p, uint32_t *at) {
    static const char letters[] = "\\\"nrt";
    static const char meanings[] = "\\\"\n\r\t";
    const char *escape = p->file->source.text.data + *at;
    const char *known = strchr(letters, escape[1]);
    *at += 1;
    if (known)
        return meanings[known - letters];
    if (escape[1] == 'x' && hex_digit(escape[2]) >= 0 && hex_digit(escape[3]) >= 0) {
        *at += 2;
        return (char)(hex_digit(escape[2]) * 16 + hex_digit(escape[3]));
    }
    report_error(p->diagnostics, (Span){&p->file->source, *at - 1, *at + 1},
                 "the escapes are \\\\, \\\", \\n, \\r, \\t and \\xNN", "unknown escape '\\%c'",
                 escape[1]);
    return escape[1];
}

/* The lexer lets curly quotes through, after reporting them. They take three bytes. */
static uint32_t quote_size(char outermost) {
    return (unsigned char)outermost < 0x80 ? 1 : 3;
}

Bytes syntax_text(Parser *p, const Token *token) {
    const char *source = p->file->source.text.data;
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

Expr *syntax_literal(Parser *p, const Token *token) {
    Expr *expr = syntax_leaf(p, EXPR_NONE, token);
    if (token->kind == TOKEN_INTEGER) {
        expr->kind = EXPR_INT;
        expr->integer = read_integer(p, token);
    } else if (token->kind == TOKEN_REAL) {
        expr->kind = EXPR_FLOAT;
        expr->real = read_real(p, token);
    } else if (token->kind == TOKEN_STRING) {
        expr->kind = EXPR_STRING;
        expr->text = syntax_text(p, token);
    } else if (token->kind != TOKEN_NONE) {
        expr->kind = EXPR_BOOL;
        expr->integer = token->kind == TOKEN_TRUE;
    }
    return expr;
}

Expr *syntax_name(Parser *p, const Token *word) {
    Expr *expr = syntax_leaf(p, EXPR_NAME, word);
    expr->text = syntax_text(p, word);
    if (expr->text.size == 1 && expr->text.data[0] == '_')
        expr->kind = EXPR_WILDCARD;
    return expr;
}

Expr *syntax_qualified(Parser *p, const Token *domain, const Token *name) {
    Expr *expr = syntax_leaf(p, EXPR_NAME, name);
    expr->text = syntax_text(p, name);
    expr->domain = syntax_text(p, domain);
    if (expr->text.size == 0 || strlen(expr->text.data) != expr->text.size)
        report_error(p->diagnostics, expr->span, NULL, "a name can't be empty or hold a zero byte");
    return syntax_from(domain, expr);
}

/* Counts a child into its parent's depth. Too deep a tree stops the parse. */
static void adopt(Parser *p, Expr *parent, const Expr *child) {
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

static Expr *with_items(Parser *p, Expr *parent, ExprList items) {
    parent->items = items;
    for (size_t i = 0; i < items.count; i++)
        adopt(p, parent, items.items[i]);
    return parent;
}

Expr *syntax_node(Parser *p, ExprKind kind, Expr *a, Expr *b, Expr *c) {
    Expr *expr = NEW(p->arena, Expr);
    expr->kind = kind;
    expr->span = a->span;
    expr->a = a;
    expr->b = b;
    expr->c = c;
    adopt(p, expr, a);
    adopt(p, expr, b);
    adopt(p, expr, c);
    return expr;
}

Expr *syntax_prefix(Parser *p, ExprKind kind, const Token *sign, Expr *a) {
    if (kind != EXPR_NEGATE || !expr_is_number(a) ||
        (a->kind == EXPR_INT && a->integer < 0 && span_text(a->span).data[0] != '9'))
        return syntax_from(sign, syntax_node(p, kind, a, NULL, NULL));
    number_negate(a);
    return syntax_from(sign, a);
}

Expr *syntax_optional(Parser *p, Expr *a, const Token *mark) {
    return syntax_until(syntax_node(p, EXPR_OPTIONAL, a, NULL, NULL), mark);
}

Expr *syntax_attr(Parser *p, const Token *name, Expr *value) {
    Expr *expr = syntax_prefix(p, EXPR_ATTR, name, value);
    expr->text = syntax_text(p, name);
    return expr;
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

Expr *syntax_arithmetic(Parser *p, Expr *a, const Token *sign, Expr *b) {
    Expr *expr = syntax_node(p, EXPR_BINARY, a, b, NULL);
    expr->op = binary_op(sign);
    return expr;
}

static Expr *append(Parser *p, Expr *parent, Expr *item) {
    parent->items = syntax_add(p, parent->items, item);
    adopt(p, parent, item);
    return parent;
}

Expr *syntax_compare(Parser *p, Expr *a, const Token *sign, Expr *b) {
    Expr *link = syntax_prefix(p, EXPR_LINK, sign, b);
    link->op = binary_op(sign);
    bool chained = a->kind == EXPR_COMPARE && !a->grouped;
    return append(p, chained ? a : syntax_node(p, EXPR_COMPARE, a, NULL, NULL), link);
}

Expr *syntax_either(Parser *p, Expr *a, Expr *b) {
    if (a->kind == EXPR_EITHER && !a->grouped)
        return append(p, a, b);
    Expr *expr = syntax_node(p, EXPR_EITHER, a, NULL, NULL);
    expr->a = NULL;
    return append(p, append(p, expr, a), b);
}

Expr *syntax_call(Parser *p, Expr *callee, ExprList arguments, const Token *close) {
    Expr *call = syntax_node(p, EXPR_CALL, callee, NULL, NULL);
    return syntax_until(with_items(p, call, arguments), close);
}

Expr *syntax_list(Parser *p, const Token *open, ExprList items, const Token *close) {
    return syntax_until(with_items(p, syntax_leaf(p, EXPR_LIST, open), items), close);
}

Expr *syntax_comprehension(Parser *p, Expr *item, ExprList names, Expr *list, Expr *filter) {
    return with_items(p, syntax_node(p, EXPR_FOR, item, list, filter), names);
}

Expr *syntax_type(Parser *p, Expr *element, ExprList dims, const Token *close) {
    Expr *type = with_items(p, syntax_node(p, EXPR_TYPE, element, NULL, NULL), dims);
    type->has_dims = close != NULL;
    return close ? syntax_until(type, close) : type;
}

Expr *syntax_from(const Token *first, Expr *expr) {
    expr->span.start = first->start;
    return expr;
}

Expr *syntax_until(Expr *expr, const Token *last) {
    expr->span.end = last->end;
    return expr;
}

Expr *syntax_group(const Token *open, Expr *expr, const Token *close) {
    expr->grouped = true;
    return syntax_from(open, syntax_until(expr, close));
}

/* Most lists are short, and a vector's usual first size would waste memory. */
ExprList syntax_one(Parser *p, Expr *item) {
    ExprList list = {NEW_ARRAY(p->arena, Expr *, 2), 1, 2};
    list.items[0] = item;
    return list;
}

ExprList syntax_add(Parser *p, ExprList list, Expr *item) {
    if (list.count == 0)
        return syntax_one(p, item);
    ARENA_PUSH(p->arena, &list, item);
    return list;
}
