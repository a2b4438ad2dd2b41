/* Builds the core form of patterns. A new name binds a variable, and arithmetic matches nodes. */
#include "check/resolve.h"

Expr *resolve_binder(Resolver *r, const Ast *name) {
    if (name->kind == AST_WILDCARD)
        return resolve_shell(r, name);
    Variable *variable = name->kind == AST_NAME ? variable_find(r, name->text.data) : NULL;
    if (name->kind != AST_NAME || name->domain.size || (variable && variable->state->entry)) {
        report_error(
            r->diagnostics, name->span,
            name->kind == AST_TYPED ? "give its type in a clause of its own: match y: float" : NULL,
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
        Expr *near = resolve_shell(r, ast);
        near->a = resolve_expr(r, ast->a);
        if (expr_is_number(near->a) || near->a->kind == EXPR_DEFINE)
            return near;
        if ((near->a->kind == EXPR_NEGATE ? near->a->a : near->a)->kind == EXPR_ERROR)
            return expr_error(r, ast);
    }
    report_error(r->diagnostics, ast->a->span, "to rule a pattern out, write 'not'",
                 "'~' goes before a number, or a 'define' that holds one");
    return expr_error(r, ast);
}

/* As a new variable, `half` or `float_types` would match every type. */
static void check_type_variable(Resolver *r, const Ast *name) {
    const char *alias = dtype_alias(name->text);
    if (alias || glob_matches(bytes_of("*_types"), name->text))
        report_error(r->diagnostics, name->span,
                     alias ? arena_printf(r->checker->arena, "did you mean '%s'?", alias)
                           : "write (float | float16) for one of several, or test dtype(...) in a "
                             "'where' clause",
                     "unknown element type '%s'", name->text.data);
}

static Expr *add_type(Resolver *r, Expr *pattern, const Ast *typed, FunctionId function,
                      const Ast *type) {
    if (!type)
        return pattern;
    Expr *whole = expr_new(r->checker, EXPR_TYPED, typed->span);
    whole->function = function;
    whole->a = pattern;
    whole->b = resolve_pattern(r, type);
    if (whole->b->kind == EXPR_VARIABLE && whole->b->variable->state->mentions == 1)
        check_type_variable(r, type);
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
        return resolve_arguments(
            r, ast->a->kind == AST_ANY ? resolve_any(r, ast->a) : resolve_callee(r, ast->a, true),
            ast, true);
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
