/* Walks expressions and patterns in the order in which they run, resolving their names. */
#include "check/resolve.h"

static void resolve_items(Resolver *r, const ExprList *items) {
    for (size_t i = 0; i < items->count; i++)
        resolve_expr(r, items->items[i]);
}

/* For `-inf`, and a minus before a name of the rule's `for`. */
static bool fold_sign(Expr *negation) {
    const Expr *a = negation->a;
    if (!expr_is_number(a) || (a->kind == EXPR_INT && a->integer == INT64_MIN))
        return false;
    Span span = negation->span;
    *negation = *a;
    negation->span = span;
    number_negate(negation);
    return true;
}

static void resolve_comprehension(Resolver *r, Expr *expr) {
    resolve_expr(r, expr->b);
    for (size_t i = 0; i < expr->items.count; i++) {
        Expr *name = expr->items.items[i];
        Variable *variable = variable_new(r, name);
        if (variable->facts->hidden && variable->facts->hidden->slot + i >= variable->slot &&
            name->kind != EXPR_WILDCARD && !variable->facts->hidden->facts->entry)
            report_error(r->diagnostics, name->span, NULL, "'%s' is named twice", variable->name);
        variable->facts->bound = variable->facts->exempt = true;
        variable_mention(name, variable);
    }
    resolve_expr(r, expr->c);
    resolve_expr(r, expr->a);
    for (size_t i = expr->items.count; i-- > 0;)
        variable_hide(r, expr->items.items[i]->variable);
}

void resolve_expr(Resolver *r, Expr *expr) {
    if (!expr)
        return;
    switch (expr->kind) {
    case EXPR_NAME:
        resolve_value_name(r, expr);
        break;
    case EXPR_WILDCARD:
        report_error(r->diagnostics, expr->span, "give it a name in the pattern, and use that",
                     "'_' has no value");
        expr->kind = EXPR_NAME;
        break;
    case EXPR_CALL:
        resolve_callee(r, expr->a, false);
        resolve_items(r, &expr->items);
        check_call(r->checker, expr, false);
        break;
    case EXPR_FOR:
        resolve_comprehension(r, expr);
        break;
    case EXPR_NEGATE:
        resolve_expr(r, expr->a);
        fold_sign(expr);
        break;
    default:
        resolve_expr(r, expr->a);
        resolve_expr(r, expr->b);
        resolve_expr(r, expr->c);
        resolve_items(r, &expr->items);
    }
}

void resolve_binder(Resolver *r, Expr *name) {
    if (name->kind == EXPR_WILDCARD)
        return;
    Variable *variable = name->kind == EXPR_NAME ? variable_find(r, name->text.data) : NULL;
    if (name->kind != EXPR_NAME || name->domain.size || (variable && variable->facts->entry)) {
        report_error(r->diagnostics, name->span, NULL, "expected the name of a variable");
        *name = (Expr){.kind = EXPR_NAME, .span = name->span};
        return;
    }
    if (!variable) {
        variable = variable_new(r, name);
        if (is_capitalised(name->text))
            report_error(r->diagnostics, name->span, "a capitalised name is an operator",
                         "a variable starts in lower case");
    }
    r->anchored |= variable->facts->bound && variable->facts->trail_index < r->anchor_count;
    variable_mention(name, variable);
    variable_bind(r, variable);
}

static void spell_as_call(Resolver *r, Expr *pattern, OpId op) {
    Arena *arena = r->checker->arena;
    Expr *callee = NEW(arena, Expr);
    *callee = (Expr){.kind = EXPR_OPERATOR, .span = pattern->span, .signature = op_newest(op)};
    callee->text = bytes_of(callee->signature->name);
    size_t count = pattern->b ? 2 : 1;
    pattern->items = (ExprList){NEW_ARRAY(arena, Expr *, 2), count, 2};
    pattern->items.items[0] = pattern->a;
    pattern->items.items[1] = pattern->b;
    pattern->kind = EXPR_CALL;
    pattern->a = callee;
    pattern->b = NULL;
}

static void resolve_negation(Resolver *r, Expr *pattern) {
    Expr *a = pattern->a;
    resolve_pattern(r, a);
    if (a->kind == EXPR_NEAR && expr_is_number(a->a)) {
        pattern->a = a->a;
        if (fold_sign(pattern)) {
            *a->a = *pattern;
            a->span = pattern->span;
            *pattern = *a;
            return;
        }
        pattern->a = a;
    }
    if (!fold_sign(pattern))
        spell_as_call(r, pattern, OP_Neg);
}

static void resolve_arithmetic(Resolver *r, Expr *pattern) {
    static const OpId ops[] = {
        [BINARY_ADD] = OP_Add, [BINARY_SUB] = OP_Sub, [BINARY_MUL] = OP_Mul, [BINARY_DIV] = OP_Div};
    resolve_pattern(r, pattern->a);
    resolve_pattern(r, pattern->b);
    spell_as_call(r, pattern, ops[pattern->op]);
}

static void resolve_near(Resolver *r, Expr *pattern) {
    Expr *a = pattern->a;
    Expr *name = a->kind == EXPR_NEGATE ? a->a : a;
    if (name->kind == EXPR_NAME) {
        resolve_expr(r, a);
        if (name->kind == EXPR_NAME)
            return;
    }
    if (!expr_is_number(a) && a->kind != EXPR_DEFINE) {
        report_error(r->diagnostics, a->span, "to rule a pattern out, write 'not'",
                     "'~' goes before a number, or a 'define' that holds one");
        *pattern = (Expr){.kind = EXPR_NAME, .span = pattern->span};
    }
}

static void resolve_excluded(Resolver *r, Expr *pattern) {
    size_t mark = r->trail.count;
    bool anchored = r->anchored;
    resolve_pattern(r, pattern);
    while (r->trail.count > mark)
        r->trail.items[--r->trail.count]->facts->bound = false;
    r->anchored = anchored;
}

static void resolve_pattern_items(Resolver *r, const ExprList *items) {
    for (size_t i = 0; i < items->count; i++)
        resolve_pattern(r, items->items[i]);
}

/* Whether a resolved pattern is `x` or `const x`, at the first mention of `x`. */
static bool is_new_variable(const Expr *pattern) {
    const Expr *name = pattern->kind == EXPR_CONST ? pattern->a : pattern;
    return name->kind == EXPR_VARIABLE && name->variable->facts->mentions == 1;
}

static void resolve_as(Resolver *r, Expr *pattern) {
    const char *help = "a matrix product is MatMul(a, b)";
    if (pattern->a->kind == EXPR_CALL) {
        report_error(r->diagnostics, pattern->a->span, help,
                     "'@' goes after a name, as in 'y @ Relu(x)'");
        resolve_pattern(r, pattern->a);
    } else {
        resolve_binder(r, pattern->a);
    }
    resolve_pattern(r, pattern->b);
    bool warns = r->decl->kind == DECL_RULE && r->decl->file->scope->authored && !r->is_repeat;
    if (warns && is_new_variable(pattern->a) && is_new_variable(pattern->b))
        report_warning(r->diagnostics, pattern->span, help, "'@' here gives one value two names");
}

void resolve_pattern(Resolver *r, Expr *pattern) {
    switch (pattern->kind) {
    case EXPR_NAME:
        resolve_pattern_name(r, pattern);
        break;
    case EXPR_CALL:
        resolve_callee(r, pattern->a, true);
        resolve_pattern_items(r, &pattern->items);
        check_call(r->checker, pattern, true);
        break;
    case EXPR_BINARY:
        resolve_arithmetic(r, pattern);
        break;
    case EXPR_NEGATE:
        resolve_negation(r, pattern);
        break;
    case EXPR_NEAR:
        resolve_near(r, pattern);
        break;
    case EXPR_NOT:
        resolve_excluded(r, pattern->a);
        break;
    case EXPR_REST:
        resolve_binder(r, pattern->a);
        break;
    case EXPR_AS:
        resolve_as(r, pattern);
        break;
    default:
        if (pattern->a)
            resolve_pattern(r, pattern->a);
        resolve_pattern_items(r, &pattern->items);
    }
}
