/* Builds the core form of expressions. They are walked in the order in which they run, so that each
 * name finds the variables that are bound by then. */
#include "check/resolve.h"

/* The kinds that differ from the syntax only in their operands. */
static const ExprKind same_kinds[] = {
    [AST_LITERAL] = EXPR_LITERAL, [AST_WILDCARD] = EXPR_WILDCARD, [AST_ATTR] = EXPR_ATTR,
    [AST_SPLAT] = EXPR_SPLAT,     [AST_REST] = EXPR_REST,         [AST_LIST] = EXPR_LIST,
    [AST_NEGATE] = EXPR_NEGATE,   [AST_BINARY] = EXPR_BINARY,     [AST_NOT] = EXPR_NOT,
    [AST_FOR] = EXPR_FOR,         [AST_INDEX] = EXPR_INDEX,       [AST_SLICE] = EXPR_SLICE,
    [AST_COMPARE] = EXPR_COMPARE, [AST_LINK] = EXPR_LINK,         [AST_AND] = EXPR_AND,
    [AST_OR] = EXPR_OR,           [AST_COALESCE] = EXPR_COALESCE, [AST_IF] = EXPR_IF,
    [AST_TYPE] = EXPR_TYPE,       [AST_CONST] = EXPR_CONST,       [AST_OPTIONAL] = EXPR_OPTIONAL,
    [AST_AS] = EXPR_AS,           [AST_EITHER] = EXPR_EITHER,     [AST_SHARED] = EXPR_SHARED,
    [AST_NEAR] = EXPR_NEAR,
};

Expr *expr_new(Checker *checker, ExprKind kind, Span span) {
    Expr *expr = NEW(checker->arena, Expr);
    expr->kind = kind;
    expr->span = span;
    checker->parts_made++;
    return expr;
}

ExprList expr_list_new(Checker *checker, size_t count) {
    return (ExprList){NEW_ARRAY(checker->arena, Expr *, count), count, count};
}

Expr *resolve_shell(Resolver *r, const Ast *ast) {
    Expr *expr = expr_new(r->checker, same_kinds[ast->kind], ast->span);
    if (ast->kind == AST_LITERAL)
        expr->value = ast->value;
    else if (ast->kind == AST_ATTR)
        *expr = (Expr){.kind = EXPR_ATTR, .attr = -1, .span = ast->span, .name = ast->text.data};
    else if (ast->kind == AST_TYPE)
        expr->has_dims = ast->has_dims;
    else
        expr->op = ast->op;
    return expr;
}

ExprList resolve_each(Resolver *r, const AstList *items, Resolve *resolve) {
    ExprList list = expr_list_new(r->checker, items->count);
    for (size_t i = 0; i < items->count; i++)
        list.items[i] = resolve(r, items->items[i]);
    return list;
}

Expr *resolve_operands(Resolver *r, const Ast *ast, Resolve *resolve) {
    Expr *expr = resolve_shell(r, ast);
    expr->a = ast->a ? resolve(r, ast->a) : NULL;
    expr->b = ast->b ? resolve(r, ast->b) : NULL;
    expr->c = ast->c ? resolve(r, ast->c) : NULL;
    expr->items = resolve_each(r, &ast->items, resolve);
    return expr;
}

Expr *resolve_arguments(Resolver *r, Expr *call, const Ast *ast, bool in_pattern) {
    call->span = ast->span;
    call->items = resolve_each(r, &ast->items, in_pattern ? resolve_pattern : resolve_expr);
    check_call(r->checker, call, ast->a, in_pattern);
    return call;
}

bool fold_sign(Expr *number, Span span) {
    if (!expr_is_number(number) ||
        (number->value.kind == TERM_INT && number->value.integer == INT64_MIN))
        return false;
    number->span = span;
    number->value = term_negate(&(FactContext){0}, number->value);
    return true;
}

static Expr *resolve_loop_name(Resolver *r, const Ast *name, size_t place) {
    Variable *variable = variable_new(r, name);
    const Variable *hidden = variable->state->hidden;
    if (hidden && hidden->slot + place >= variable->slot && name->kind != AST_WILDCARD &&
        !hidden->state->entry)
        report_error(r->diagnostics, name->span, NULL, "'%s' is named twice", variable->name);
    variable->state->bound = variable->state->exempt = true;
    return variable_mention(r, name, variable);
}

static Expr *resolve_comprehension(Resolver *r, const Ast *ast) {
    Expr *expr = resolve_shell(r, ast);
    expr->b = resolve_expr(r, ast->b);
    expr->items = expr_list_new(r->checker, ast->items.count);
    for (size_t i = 0; i < ast->items.count; i++)
        expr->items.items[i] = resolve_loop_name(r, ast->items.items[i], i);
    expr->c = resolve_expr(r, ast->c);
    expr->a = resolve_expr(r, ast->a);
    for (size_t i = expr->items.count; i-- > 0;)
        variable_hide(r, expr->items.items[i]->variable);
    return expr;
}

Expr *resolve_expr(Resolver *r, const Ast *ast) {
    if (!ast)
        return NULL;
    switch (ast->kind) {
    case AST_NAME:
        return resolve_value_name(r, ast);
    case AST_WILDCARD:
        report_error(r->diagnostics, ast->span, "give it a name in the pattern, and use that",
                     "'_' has no value");
        return expr_error(r, ast);
    case AST_CALL:
        return resolve_arguments(r, resolve_callee(r, ast->a, false), ast, false);
    case AST_FOR:
        return resolve_comprehension(r, ast);
    default: {
        Expr *expr = resolve_operands(r, ast, resolve_expr);
        return expr->kind == EXPR_NEGATE && expr->a && fold_sign(expr->a, ast->span) ? expr->a
                                                                                     : expr;
    }
    }
}
