/* Builds the core form of expressions and patterns. They are walked in the order in which they run,
 * so that each name finds the variables that are bound by then. */
#include "check/resolve.h"

/* The kinds that differ from the syntax only in their operands. */
static const ExprKind same_kinds[] = {
    [AST_LITERAL] = EXPR_LITERAL, [AST_WILDCARD] = EXPR_WILDCARD, [AST_ATTR] = EXPR_ATTR,
    [AST_SPLAT] = EXPR_SPLAT,     [AST_REST] = EXPR_REST,         [AST_LIST] = EXPR_LIST,
    [AST_NEGATE] = EXPR_NEGATE,   [AST_BINARY] = EXPR_BINARY,     [AST_NOT] = EXPR_NOT,
    [AST_FOR] = EXPR_FOR,         [AST_INDEX] = EXPR_INDEX,       [AST_SLICE] = EXPR_SLICE,
    [AST_COMPARE] = EXPR_COMPARE, [AST_LINK] = EXPR_LINK,         [AST_AND] = EXPR_AND,
    [AST_OR] = EXPR_OR,           [AST_ELSE] = EXPR_ELSE,         [AST_IF] = EXPR_IF,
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

static Expr *resolve_operands(Resolver *r, const Ast *ast, Resolve *resolve) {
    Expr *expr = resolve_shell(r, ast);
    expr->a = ast->a ? resolve(r, ast->a) : NULL;
    expr->b = ast->b ? resolve(r, ast->b) : NULL;
    expr->c = ast->c ? resolve(r, ast->c) : NULL;
    expr->items = resolve_each(r, &ast->items, resolve);
    return expr;
}

/* The node, without its arguments. */
static Expr *resolve_any(Resolver *r, const Ast *any) {
    const Ast *name = any->a;
    Variable *variable = variable_find(r, name->text.data);
    Expr *node = expr_new(r->checker, EXPR_ANY_NODE, any->span);
    if (name->kind == AST_WILDCARD) {
        node->a = resolve_shell(r, name);
        return node;
    }
    if (!is_capitalised(name->text) || (variable && variable->state->entry)) {
        report_error(r->diagnostics, name->span, "as in: any Op(*inputs, **attrs)",
                     "'any' needs a new capitalised name for the operator");
        if (variable)
            return expr_error(r, any);
    }
    if (!variable && op_find("", name->text) != OP_NONE)
        report_warning(r->diagnostics, name->span, "to match only that one, remove 'any'",
                       "this matches every operator, and hides the one named %s", name->text.data);
    variable = variable ? variable : variable_new(r, name);
    variable->state->holds_operator = true;
    variable_bind(r, variable);
    node->a = variable_mention(r, name, variable);
    return node;
}

/* `any Op` is `any Op(*_, **_)`. */
static Expr *resolve_bare_any(Resolver *r, const Ast *any) {
    Expr *node = resolve_any(r, any);
    node->items = expr_list_new(r->checker, 2);
    for (size_t i = 0; i < 2; i++) {
        node->items.items[i] = expr_new(r->checker, i ? EXPR_REST : EXPR_SPLAT, any->span);
        node->items.items[i]->a = expr_new(r->checker, EXPR_WILDCARD, any->span);
    }
    return node;
}

static Expr *resolve_call(Resolver *r, const Ast *ast, bool in_pattern) {
    Expr *call =
        ast->a->kind == AST_ANY ? resolve_any(r, ast->a) : resolve_callee(r, ast->a, in_pattern);
    call->span = ast->span;
    call->items = resolve_each(r, &ast->items, in_pattern ? resolve_pattern : resolve_expr);
    check_call(r->checker, call, ast->a, in_pattern);
    return call;
}

/* For `-inf`, and a minus before a name of the rule's `for`. */
static bool fold_sign(Expr *number, Span span) {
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
        return resolve_call(r, ast, false);
    case AST_FOR:
        return resolve_comprehension(r, ast);
    default: {
        Expr *expr = resolve_operands(r, ast, resolve_expr);
        return expr->kind == EXPR_NEGATE && fold_sign(expr->a, ast->span) ? expr->a : expr;
    }
    }
}

Expr *resolve_binder(Resolver *r, const Ast *name) {
    if (name->kind == AST_WILDCARD)
        return resolve_shell(r, name);
    Variable *variable = name->kind == AST_NAME ? variable_find(r, name->text.data) : NULL;
    if (name->kind != AST_NAME || name->domain.size || (variable && variable->state->entry)) {
        report_error(r->diagnostics, name->span,
                     name->kind == AST_TYPED
                         ? "give its type in a clause of its own: match y = _: float"
                         : NULL,
                     "expected the name of a variable");
        return expr_error(r, name);
    }
    if (!variable) {
        variable = variable_new(r, name);
        if (is_capitalised(name->text))
            report_error(r->diagnostics, name->span, "a capitalised name is an operator",
                         "a variable starts in lower case");
    }
    r->anchored |= variable->state->bound && variable->state->trail_index < r->anchor_count;
    variable_bind(r, variable);
    return variable_mention(r, name, variable);
}

/* `-a` or `a op b` matches a node, unless it is a negative number, with or without `~`. */
static Expr *resolve_arithmetic(Resolver *r, const Ast *ast) {
    Expr *a = resolve_pattern(r, ast->a);
    if (!ast->b && fold_sign(a->kind == EXPR_NEAR ? a->a : a, ast->span)) {
        a->span = ast->span;
        return a;
    }
    Expr *node = expr_new(r->checker, EXPR_NODE, ast->span);
    node->signature = op_newest(ast->b ? binary_operator(ast->op) : OP_Neg);
    node->items = expr_list_new(r->checker, ast->b ? 2 : 1);
    node->items.items[0] = a;
    if (ast->b)
        node->items.items[1] = resolve_pattern(r, ast->b);
    return node;
}

static Expr *resolve_near(Resolver *r, const Ast *ast) {
    const Ast *number = ast->a->kind == AST_NEGATE ? ast->a->a : ast->a;
    if (number->kind == AST_NAME || number->kind == AST_LITERAL) {
        Expr *near = resolve_operands(r, ast, resolve_expr);
        if (expr_is_number(near->a) || near->a->kind == EXPR_DEFINE)
            return near;
        if ((near->a->kind == EXPR_NEGATE ? near->a->a : near->a)->kind == EXPR_ERROR)
            return expr_error(r, ast);
    }
    report_error(r->diagnostics, ast->a->span, "to rule a pattern out, write 'not'",
                 "'~' goes before a number, or a 'define' that holds one");
    return expr_error(r, ast);
}

static Expr *add_type(Resolver *r, Expr *pattern, const Ast *typed, FunctionId function,
                      const Ast *type) {
    if (!type)
        return pattern;
    Expr *whole = expr_new(r->checker, EXPR_TYPED, typed->span);
    whole->function = function;
    whole->a = pattern;
    whole->b = resolve_pattern(r, type);
    /* As a new variable, `half` or `int` would match every type. */
    if (whole->b->kind == EXPR_VARIABLE && whole->b->variable->state->mentions == 1 &&
        dtype_alias(type->text))
        report_error(r->diagnostics, type->span,
                     arena_printf(r->checker->arena, "did you mean '%s'?", dtype_alias(type->text)),
                     "unknown element type '%s'", type->text.data);
    return whole;
}

Expr *resolve_type_of(Resolver *r, Expr *pattern, const Ast *typed) {
    bool anchored = r->anchored; /* No search can start from a dimension. */
    pattern = add_type(r, pattern, typed, FUNCTION_dtype, typed->b);
    pattern = add_type(r, pattern, typed, FUNCTION_shape, typed->c);
    r->anchored = anchored;
    return pattern;
}

static Expr *resolve_not(Resolver *r, const Ast *ast) {
    size_t mark = r->trail.count;
    bool anchored = r->anchored;
    Expr *pattern = resolve_operands(r, ast, resolve_pattern);
    while (r->trail.count > mark)
        r->trail.items[--r->trail.count]->state->bound = false;
    r->anchored = anchored;
    return pattern;
}

/* Whether a resolved pattern is `x` or `const x`, at the first mention of `x`. */
static bool is_new_variable(const Expr *pattern) {
    const Expr *name = pattern->kind == EXPR_CONST ? pattern->a : pattern;
    return name->kind == EXPR_VARIABLE && name->variable->state->mentions == 1;
}

static Expr *resolve_as(Resolver *r, const Ast *ast) {
    const char *help = "a matrix product is MatMul(a, b)";
    const Ast *name = ast->a->kind == AST_TYPED ? ast->a->a : ast->a;
    if (name->kind == AST_CALL)
        report_error(r->diagnostics, ast->a->span, help,
                     "'@' goes after a name, as in 'y @ Relu(x)'");
    Expr *pattern = resolve_shell(r, ast);
    pattern->a = name->kind == AST_CALL ? resolve_pattern(r, name) : resolve_binder(r, name);
    pattern->b = resolve_pattern(r, ast->b);
    bool warns = r->decl->kind == DECL_RULE && r->decl->file->scope->authored && !r->is_repeat;
    if (warns && is_new_variable(pattern->a) && is_new_variable(pattern->b))
        report_warning(r->diagnostics, ast->span, help, "'@' here gives one value two names");
    return name == ast->a ? pattern : resolve_type_of(r, pattern, ast->a);
}

Expr *resolve_pattern(Resolver *r, const Ast *ast) {
    switch (ast->kind) {
    case AST_NAME:
        return resolve_pattern_name(r, ast);
    case AST_CALL:
        return resolve_call(r, ast, true);
    case AST_BINARY:
    case AST_NEGATE:
        return resolve_arithmetic(r, ast);
    case AST_NEAR:
        return resolve_near(r, ast);
    case AST_NOT:
        return resolve_not(r, ast);
    case AST_AS:
        return resolve_as(r, ast);
    case AST_TYPED:
        return resolve_type_of(r, resolve_pattern(r, ast->a), ast);
    case AST_ANY:
        return resolve_bare_any(r, ast);
    default:
        return resolve_operands(r, ast, ast->kind == AST_REST ? resolve_binder : resolve_pattern);
    }
}
