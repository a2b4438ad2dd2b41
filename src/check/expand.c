/* Makes a copy of a rule for each entry of its `for` list. */
#include "check/checker.h"
#include "syntax/limits.h"

typedef struct Copier {
    Checker *checker;
    const Decl *owner;
    const Span *place; /* For every copied node, or NULL to keep their own. */
    bool exhausted;
} Copier;

static ExprList copy_list(Copier *copier, ExprList list);

static Expr *copy_expr(Copier *copier, const Expr *expr) {
    if (!expr || copier->exhausted)
        return NULL;
    copier->exhausted = !spend_expansion(copier->checker, copier->owner, 1);
    Expr *copy = arena_copy(copier->checker->arena, expr, sizeof *expr);
    if (copier->place)
        copy->span = *copier->place;
    copy->a = copy_expr(copier, expr->a);
    copy->b = copy_expr(copier, expr->b);
    copy->c = copy_expr(copier, expr->c);
    copy->items = copy_list(copier, expr->items);
    return copy;
}

static ExprList copy_list(Copier *copier, ExprList list) {
    if (list.count == 0 || copier->exhausted)
        return (ExprList){0};
    ExprList copy = {NEW_ARRAY(copier->checker->arena, Expr *, list.count), list.count, list.count};
    for (size_t i = 0; i < list.count; i++)
        copy.items[i] = copy_expr(copier, list.items[i]);
    return copy;
}

Expr *copy_constant(Checker *checker, const Decl *owner, const Expr *value, Span span) {
    Copier copier = {checker, owner, &span, false};
    Expr *copy = copy_expr(&copier, value);
    return copier.exhausted ? NULL : copy;
}

static Decl *copy_rule(Checker *checker, const Decl *rule) {
    Copier copier = {checker, rule, NULL, false};
    Decl *copy = arena_copy(checker->arena, rule, sizeof *rule);
    copy->rule.instances = (DeclList){0};
    copy->slot_count = 0;
    copy->clauses.capacity = rule->clauses.count;
    copy->clauses.items =
        arena_copy(checker->arena, rule->clauses.items, rule->clauses.count * sizeof(Clause));
    for (size_t i = 0; i < copy->clauses.count; i++) {
        Clause *clause = &copy->clauses.items[i];
        clause->targets = copy_list(&copier, clause->targets);
        clause->values = copy_list(&copier, clause->values);
        clause->value = copy_expr(&copier, clause->value);
        clause->extra = copy_expr(&copier, clause->extra);
    }
    return copier.exhausted ? NULL : copy;
}

static const Expr *evaluate_entries(Checker *checker, const Decl *rule) {
    const Expr *written = rule->rule.for_list;
    const Expr *obstacle = NULL;
    const Expr *list = constant_value(checker, rule, written, &obstacle);
    if (obstacle)
        report_error(checker->diagnostics, written->span,
                     arena_printf(checker->arena, "'%.*s' has no value while the rules load",
                                  SPAN_ARGS(obstacle->span)),
                     "the list of 'for' must be a constant");
    else if (list && list->kind == EXPR_DEFINE)
        report_error(checker->diagnostics, written->span,
                     "use a 'define', and test the param in a 'where' clause",
                     "the list of 'for' can't be a 'param', which may be set later");
    else if (list && list->kind != EXPR_LIST)
        report_error(checker->diagnostics, written->span, "as in: for Act in [Relu, Tanh]",
                     "'for' needs a list");
    else if (list && list->items.count > MAX_FOR_ENTRIES)
        report_error(checker->diagnostics, written->span,
                     "compare in a 'where' clause instead of listing every case",
                     "rule '%s' has %zu entries in its 'for' list; the limit is %d", rule->name,
                     list->items.count, MAX_FOR_ENTRIES);
    else
        return list;
    return NULL;
}

ExprList expand_rule(Checker *checker, Decl *rule) {
    size_t names = rule->rule.for_names.count;
    const Expr *list = evaluate_entries(checker, rule);
    ExprList entries = {0};
    rule->syntax->has_errors |= !list;
    for (size_t i = 0; list && i < list->items.count; i++) {
        Expr *entry = list->items.items[i];
        if (names > 1 && (entry->kind != EXPR_LIST || entry->items.count != names)) {
            report_error(
                checker->diagnostics, entry->span, NULL,
                "the 'for' of rule '%s' has %zu names, so each entry must be a list of %zu",
                rule->name, names, names);
            rule->syntax->has_errors = true;
            continue;
        }
        Decl *instance = copy_rule(checker, rule);
        rule->syntax->has_errors |= !instance;
        if (!instance)
            break;
        ARENA_PUSH(checker->arena, &rule->rule.instances, instance);
        ARENA_PUSH(checker->arena, &entries, entry);
    }
    return entries;
}
