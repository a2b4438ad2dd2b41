/* Constant folding of the expressions that are needed before any model is: `for` lists and
 * defaults. This only walks the tree. Every operation is one of src/value, which the VM runs too.
 */
#include "check/checker.h"
#include "syntax/limits.h"

typedef struct Folding {
    FactContext facts; /* First, for fail_on_steps. */
    const Expr *root;
    Term *slots; /* Unknown for a variable that has no value yet. */
    Constant result;
} Folding;

static Term fold(Folding *f, const Expr *expr);

/* `obstacle` is NULL for an error that is reported elsewhere. */
static _Noreturn void give_up(Folding *f, const Expr *obstacle) {
    f->result.obstacle = obstacle;
    context_fail(f->facts.arena->context, STATUS_RULES, "not a constant");
}

static void fail_on_steps(FactContext *facts) {
    ((Folding *)facts)->result.steps = SIZE_MAX;
    give_up((Folding *)facts, NULL);
}

static Term fold_as(Folding *f, const Expr *expr, TermKind kind) {
    Term value = fold(f, expr);
    if (value.kind != kind)
        give_up(f, expr);
    return value;
}

static bool holds(Folding *f, const Expr *condition) {
    return fold_as(f, condition, TERM_BOOL).integer;
}

static Term fold_items(Folding *f, const ExprList *items) {
    VECTOR(Term) list = {0};
    for (size_t i = 0; i < items->count; i++) {
        const Expr *item = items->items[i];
        Term value = item->kind == EXPR_SPLAT ? fold_as(f, item->a, TERM_LIST) : fold(f, item);
        Term spread = item->kind == EXPR_SPLAT ? value : term_list(&value, 1);
        facts_spend(&f->facts, spread.count);
        for (size_t j = 0; j < spread.count; j++)
            ARENA_PUSH(f->facts.arena, &list, spread.items[j]);
    }
    return term_list(list.count ? list.items : facts_new_items(&f->facts, 0), list.count);
}

static Term fold_comprehension(Folding *f, const Expr *expr) {
    Term source = fold_as(f, expr->b, TERM_LIST);
    Term *items = facts_new_items(&f->facts, source.count);
    size_t count = 0;
    for (size_t at = 0; at < source.count; at++) {
        const Term *entry = &source.items[at];
        Term parts = expr->items.count > 1 ? *entry : term_list(entry, 1);
        if (parts.kind != TERM_LIST || parts.count != expr->items.count)
            give_up(f, expr->b);
        facts_spend(&f->facts, parts.count - 1);
        for (size_t i = 0; i < parts.count; i++)
            f->slots[expr->items.items[i]->variable->slot] = parts.items[i];
        if (!expr->c || holds(f, expr->c))
            items[count++] = fold(f, expr->a);
    }
    return term_list(items, count);
}

static Term fold_comparisons(Folding *f, const Expr *expr) {
    Term left = fold(f, expr->a);
    Truth truth = YES;
    for (size_t i = 0; i < expr->items.count && truth != NO; i++) {
        Term right = fold(f, expr->items.items[i]->a);
        truth = truth_and(truth, term_compare(&f->facts, expr->items.items[i]->op, left, right));
        left = right;
    }
    return term_truth(truth);
}

/* The body of a `define` or a `fn`. */
static Term fold_body(Folding *f, const Decl *decl, Term arguments) {
    if (decl->state->faulty || decl->state->has_errors || arguments.count != decl->param_count)
        give_up(f, NULL);
    Term *outer = f->slots;
    f->slots = facts_new_items(&f->facts, decl->slot_count);
    for (size_t i = 0; i < arguments.count; i++)
        f->slots[i] = arguments.items[i];
    Term value = fold(f, decl->body);
    f->slots = outer;
    return value;
}

static Term fold_builtin(Folding *f, const Expr *call) {
    const Builtin *builtin = &builtins[call->function];
    Term arguments = fold_items(f, &call->items);
    if (has_splat(&call->items))
        return builtin->call && builtin->fewest == 1 ? builtin->call(&f->facts, &arguments, 1)
                                                     : term_unknown();
    bool fits =
        builtin->call && arguments.count >= builtin->fewest && arguments.count <= builtin->most;
    return fits ? builtin->call(&f->facts, arguments.items, arguments.count) : term_unknown();
}

/* One that needs all of its operands. */
static Term fold_strict(Folding *f, const Expr *expr) {
    Term a = fold(f, expr->a);
    Term b = expr->b ? fold(f, expr->b) : term_none();
    Term c = expr->c ? fold(f, expr->c) : term_none();
    if (expr->kind == EXPR_SLICE)
        return term_slice(a, expr->b ? &b : NULL, expr->c ? &c : NULL);
    if (expr->kind == EXPR_BINARY)
        return term_arithmetic(&f->facts, expr->op, a, b);
    return expr->kind == EXPR_INDEX ? term_index(a, b) : term_negate(&f->facts, a);
}

static Term fold_or_unknown(Folding *f, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_ERROR:
        give_up(f, NULL);
    case EXPR_LITERAL:
        return expr->value;
    case EXPR_OPERATOR:
        return term_operator(expr->signature);
    case EXPR_VARIABLE:
        return f->slots[expr->variable->slot];
    case EXPR_DEFINE:
    case EXPR_CALL:
        return expr->decl->kind == DECL_PARAM
                   ? (Term){.kind = TERM_PARAM, .param = expr->decl}
                   : fold_body(f, expr->decl, fold_items(f, &expr->items));
    case EXPR_FUNCTION:
        return fold_builtin(f, expr);
    case EXPR_LIST:
        return fold_items(f, &expr->items);
    case EXPR_FOR:
        return fold_comprehension(f, expr);
    case EXPR_INDEX:
    case EXPR_SLICE:
    case EXPR_NEGATE:
    case EXPR_BINARY:
        return fold_strict(f, expr);
    case EXPR_COMPARE:
        return fold_comparisons(f, expr);
    case EXPR_AND:
        return term_bool(holds(f, expr->a) && holds(f, expr->b));
    case EXPR_OR:
        return term_bool(holds(f, expr->a) || holds(f, expr->b));
    case EXPR_NOT:
        return term_bool(!holds(f, expr->a));
    case EXPR_IF:
        return fold(f, holds(f, expr->a) ? expr->b : expr->c);
    case EXPR_ELSE: {
        Term a = fold(f, expr->a);
        return a.kind == TERM_NONE ? fold(f, expr->b) : a.kind == TERM_PARAM ? term_unknown() : a;
    }
    default:
        return term_unknown();
    }
}

static Term fold(Folding *f, const Expr *expr) {
    facts_spend(&f->facts, 1);
    Term value = fold_or_unknown(f, expr);
    if (value.kind == TERM_UNKNOWN)
        give_up(f, expr);
    return value;
}

static void fold_root(void *data) {
    Folding *f = data;
    f->result.value = fold(f, f->root);
}

Constant constant_fold(Arena *arena, const Decl *owner, const Expr *expr, size_t steps) {
    Folding f = {.facts = {arena, dim_pool_new(arena), steps, fail_on_steps, NULL, NULL, NULL},
                 .root = expr};
    f.slots = heap_zeroed(arena->context, owner->variable_count + 1, sizeof *f.slots);
    Term *slots = f.slots;
    if (context_try(arena->context, fold_root, &f) == STATUS_MEMORY)
        context_out_of_memory(arena->context);
    heap_free(arena->context, slots);
    if (f.result.steps == 0)
        f.result.steps = steps - f.facts.steps_left;
    return f.result;
}

bool spend_expansion(Checker *checker, const Decl *owner, size_t steps) {
    if (checker->expansion > MAX_EXPANSION)
        return false;
    checker->expansion += steps > MAX_EXPANSION ? MAX_EXPANSION + 1 : steps;
    if (checker->expansion > MAX_EXPANSION)
        report_error(checker->diagnostics, owner->name_span,
                     "compare in a 'where' clause instead of listing every case",
                     "expanding '%s' passes the limit of %d steps", owner->name, MAX_EXPANSION);
    return checker->expansion <= MAX_EXPANSION;
}

Constant constant_value(Checker *checker, const Decl *owner, const Expr *expr) {
    size_t left = checker->expansion < MAX_EXPANSION ? MAX_EXPANSION - checker->expansion : 0;
    Constant constant = constant_fold(checker->arena, owner, expr, left);
    spend_expansion(checker, owner, constant.steps);
    return constant;
}

Expr *constant_expr(Checker *checker, const Decl *owner, Term value, Span span, int depth) {
    Expr *expr = expr_new(checker, EXPR_LITERAL, span);
    if (depth > MAX_NESTING)
        report_error(checker->diagnostics, span, NULL, "this nests more than %d levels deep",
                     MAX_NESTING);
    if (depth > MAX_NESTING ||
        (value.kind == TERM_LIST && !spend_expansion(checker, owner, value.count))) {
        expr->kind = EXPR_ERROR;
    } else if (value.kind == TERM_LIST) {
        expr->kind = EXPR_LIST;
        expr->items = expr_list_new(checker, value.count);
        for (size_t i = 0; i < value.count; i++)
            expr->items.items[i] = constant_expr(checker, owner, value.items[i], span, depth + 1);
        checker->parts_made -= value.count; /* They are paid for. */
    } else if (value.kind == TERM_OPERATOR) {
        expr->kind = EXPR_OPERATOR;
        expr->signature = term_signature(value);
        expr->decl = map_get(&checker->declarations, expr->signature);
    } else if (value.kind == TERM_PARAM) {
        expr->kind = EXPR_DEFINE;
        expr->decl = value.param;
    } else {
        expr->value = value;
    }
    return expr;
}
