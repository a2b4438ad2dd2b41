/* Computes the expressions that are needed before any model is: `for` lists and defaults. This only
 * walks the tree. Every operation is one of src/value, which the VM runs too. */
#include "check/checker.h"
#include "syntax/limits.h"

typedef struct Folding {
    FactContext facts; /* First, for fail_on_steps. */
    const Expr *root;
    Term *slots;    /* TERM_GAP for a variable that only a model gives a value. */
    bool met_param; /* From then on, an unknown may be known once the param is set. */
    Constant result;
} Folding;

static Term fold(Folding *f, const Expr *expr);

/* For what is not merely unknown, but has no answer yet. NULL is an error that is reported
 * elsewhere. */
static _Noreturn void give_up(Folding *f, const Expr *obstacle) {
    f->result.obstacle = obstacle;
    context_fail(f->facts.arena->context, STATUS_RULES, "not a constant");
}

static void fail_on_steps(FactContext *facts) {
    ((Folding *)facts)->result.steps = SIZE_MAX;
    give_up((Folding *)facts, NULL);
}

static Truth fold_truth(Folding *f, const Expr *condition) {
    return term_to_truth(fold(f, condition));
}

static Term fold_items(Folding *f, const ExprList *items) {
    VECTOR(Term) list = {0};
    for (size_t i = 0; i < items->count; i++) {
        bool is_splat = items->items[i]->kind == EXPR_SPLAT;
        Term value = fold(f, is_splat ? items->items[i]->a : items->items[i]);
        Term spread = is_splat ? value : term_list(&value, 1);
        if (spread.kind != TERM_LIST)
            return term_unknown();
        facts_spend(&f->facts, spread.count);
        for (size_t j = 0; j < spread.count; j++)
            ARENA_PUSH(f->facts.arena, &list, spread.items[j]);
    }
    return term_list(list.count ? list.items : facts_new_items(&f->facts, 0), list.count);
}

static void bind_loop_names(Folding *f, const ExprList *names, Term entry) {
    Term parts = names->count > 1 ? entry : term_list(&entry, 1);
    bool fits = parts.kind == TERM_LIST && parts.count == names->count;
    facts_spend(&f->facts, names->count - 1);
    for (size_t i = 0; i < names->count; i++)
        f->slots[names->items[i]->variable->slot] = fits ? parts.items[i] : term_unknown();
}

static Term fold_comprehension(Folding *f, const Expr *expr) {
    Term source = fold(f, expr->b);
    if (source.kind != TERM_LIST)
        return term_unknown();
    Term *items = facts_new_items(&f->facts, source.count);
    size_t count = 0;
    for (size_t i = 0; i < source.count; i++) {
        bind_loop_names(f, &expr->items, source.items[i]);
        Truth wanted = expr->c ? fold_truth(f, expr->c) : YES;
        if (wanted == MAYBE)
            return term_unknown();
        if (wanted == YES)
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
static Term fold_body(Folding *f, const Expr *call) {
    const Decl *decl = call->decl;
    Term arguments = fold_items(f, &call->items);
    if (decl->state->faulty || decl->state->has_errors || arguments.kind != TERM_LIST ||
        arguments.count != decl->param_count)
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
    Term list = fold_items(f, &call->items);
    Term arguments = has_splat(&call->items) ? term_list(&list, 1) : list;
    if (!builtin->call || arguments.count < builtin->fewest || arguments.count > builtin->most)
        give_up(f, call);
    return builtin->call(&f->facts, arguments.items, arguments.count);
}

/* One that evaluates only the operands that it needs. */
static Term fold_lazy(Folding *f, const Expr *expr) {
    Term a = fold(f, expr->a);
    Truth truth = term_to_truth(a);
    if (expr->kind == EXPR_COALESCE)
        return a.kind == TERM_NONE ? fold(f, expr->b) : a.kind == TERM_PARAM ? term_unknown() : a;
    if (expr->kind == EXPR_IF)
        return truth == MAYBE ? term_unknown() : fold(f, truth == YES ? expr->b : expr->c);
    if (expr->kind == EXPR_AND)
        return term_truth(truth == NO ? NO : truth_and(truth, fold_truth(f, expr->b)));
    return term_truth(truth == YES ? YES : truth_or(truth, fold_truth(f, expr->b)));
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

static Term fold_parts(Folding *f, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_LITERAL:
        return expr->value;
    case EXPR_OPERATOR:
        return term_operator(expr->signature);
    case EXPR_VARIABLE:
        return f->slots[expr->variable->slot];
    case EXPR_DEFINE:
    case EXPR_CALL:
        f->met_param |= expr->decl->kind == DECL_PARAM;
        return expr->decl->kind == DECL_PARAM ? (Term){.kind = TERM_PARAM, .param = expr->decl}
                                              : fold_body(f, expr);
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
    case EXPR_NOT:
        return term_truth(truth_not(fold_truth(f, expr->a)));
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_IF:
    case EXPR_COALESCE:
        return fold_lazy(f, expr);
    default:
        give_up(f, expr->kind == EXPR_ERROR ? NULL : expr);
    }
}

static Term fold(Folding *f, const Expr *expr) {
    facts_spend(&f->facts, 1);
    Term value = fold_parts(f, expr);
    if (value.kind == TERM_GAP || (value.kind == TERM_UNKNOWN && f->met_param))
        give_up(f, expr);
    if (value.kind == TERM_UNKNOWN && !f->result.obstacle)
        f->result.obstacle = expr;
    return value;
}

/* Gives up unless every part is known, and the lists nest no deeper than a file's may. */
static void require_known(Folding *f, Term value, int depth) {
    if (value.kind == TERM_UNKNOWN || depth > MAX_NESTING)
        give_up(f, f->result.obstacle ? f->result.obstacle : f->root);
    facts_spend(&f->facts, value.kind == TERM_LIST);
    for (size_t i = 0; value.kind == TERM_LIST && i < value.count; i++) {
        facts_spend(&f->facts, i % OPERATIONS_PER_STEP == OPERATIONS_PER_STEP - 1);
        require_known(f, value.items[i], depth + 1);
    }
}

static void fold_root(void *data) {
    Folding *f = data;
    Term value = fold(f, f->root);
    require_known(f, value, 0);
    f->result = (Constant){.value = value};
}

Constant constant_fold(Arena *arena, const Decl *owner, const Expr *expr, size_t steps) {
    Term *slots = heap_zeroed(arena->context, owner->variable_count + 1, sizeof *slots);
    for (size_t i = 0; i < owner->variable_count; i++)
        slots[i].kind = TERM_GAP;
    Folding f = {.facts = {arena, dim_pool_new(arena), steps, fail_on_steps, NULL, NULL, NULL},
                 .root = expr,
                 .slots = slots};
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

Expr *constant_expr(Checker *checker, const Decl *owner, Term value, Span span) {
    Expr *expr = expr_new(checker, EXPR_LITERAL, span);
    if (value.kind == TERM_UNKNOWN ||
        (value.kind == TERM_LIST && !spend_expansion(checker, owner, value.count))) {
        expr->kind = EXPR_ERROR;
    } else if (value.kind == TERM_LIST) {
        expr->kind = EXPR_LIST;
        expr->items = expr_list_new(checker, value.count);
        for (size_t i = 0; i < value.count; i++)
            expr->items.items[i] = constant_expr(checker, owner, value.items[i], span);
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
