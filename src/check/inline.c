/* Inlines named patterns: the one place that follows a use of one to its definitions. Each use gets
 * a copy of them with variables of its own, so later stages see only one tree. */
#include "check/checker.h"
#include "syntax/limits.h"

typedef struct Inliner {
    Checker *checker;
    Decl *owner;  /* Takes the new variables. */
    size_t limit; /* On Checker.parts_made. */
} Inliner;

static void inline_use(Inliner *in, Expr *use);
static Expr *copy_expr(Inliner *in, Variable **renamed, const Expr *expr);

static Variable *new_variable(Inliner *in, const Variable *original) {
    Variable *variable = arena_copy(in->checker->arena, original, sizeof *original);
    variable->slot = in->owner->slot_count++;
    return variable;
}

static ExprList copy_list(Inliner *in, Variable **renamed, const ExprList *list) {
    ExprList copy = expr_list_new(in->checker, list->count);
    for (size_t i = 0; i < list->count; i++)
        copy.items[i] = copy_expr(in, renamed, list->items[i]);
    return copy;
}

/* `renamed` has the owner's variable for each slot of the definition that has been met. */
static Expr *copy_expr(Inliner *in, Variable **renamed, const Expr *expr) {
    in->checker->parts_made += expr != NULL;
    if (!expr || (expr_is_leaf(expr) && expr->kind != EXPR_VARIABLE))
        return (Expr *)expr;
    Expr *copy = arena_copy(in->checker->arena, expr, sizeof *expr);
    if (expr->kind == EXPR_VARIABLE) {
        Variable **variable = &renamed[expr->variable->slot];
        copy->variable = *variable = *variable ? *variable : new_variable(in, expr->variable);
    }
    copy->a = copy_expr(in, renamed, expr->a);
    copy->b = copy_expr(in, renamed, expr->b);
    copy->c = copy_expr(in, renamed, expr->c);
    copy->items = copy_list(in, renamed, &expr->items);
    if (copy->kind == EXPR_INLINED)
        inline_use(in, copy);
    return copy;
}

static Expr *copy_definition(Inliner *in, const Decl *decl, const Expr *use, Variable *params) {
    Context *context = in->checker->arena->context;
    Variable **renamed = heap_zeroed(context, decl->variable_count + 1, sizeof *renamed);
    for (size_t i = 0; i < decl->param_count; i++)
        renamed[i] = &params[i];
    Expr *definition = expr_new(in->checker, EXPR_DEFINITION, decl->body->span);
    Clause *clauses =
        arena_copy(in->checker->arena, decl->clauses.items, decl->clauses.count * sizeof(Clause));
    definition->decl = decl;
    definition->first_param = use->first_param;
    definition->clauses = clauses;
    definition->a = copy_expr(in, renamed, decl->body);
    for (Clause *clause = clauses; clause < clauses + decl->clauses.count; clause++) {
        clause->targets = copy_list(in, renamed, &clause->targets);
        clause->value = copy_expr(in, renamed, clause->value);
        clause->values = copy_list(in, renamed, &clause->values);
        clause->extra = copy_expr(in, renamed, clause->extra);
    }
    heap_free(context, (void *)renamed);
    return definition;
}

static void inline_use(Inliner *in, Expr *use) {
    const Decl *first = use->decl;
    if (first->state->faulty || use->items.count != first->param_count ||
        in->checker->parts_made > in->limit)
        return;
    Variable *params = NEW_ARRAY(in->checker->arena, Variable, first->param_count);
    use->first_param = in->owner->slot_count;
    for (size_t i = 0; i < first->param_count; i++)
        params[i] = (Variable){.name = first->state->ast->params.items[i]->text.data,
                               .span = use->span,
                               .slot = in->owner->slot_count++,
                               .argument = use->items.items[i]};
    Expr either = {.kind = EXPR_EITHER, .span = use->span};
    for (const Decl *decl = first; decl; decl = decl->state->next_definition) {
        Expr *definition = copy_definition(in, decl, use, params);
        ARENA_PUSH(in->checker->arena, &either.items, definition);
    }
    use->body = either.items.count == 1 ? either.items.items[0]
                                        : arena_copy(in->checker->arena, &either, sizeof either);
}

static void inline_within(Inliner *in, Expr *pattern) {
    FOR_EACH_PART (part, pattern)
        inline_within(in, part);
    if (pattern->kind == EXPR_INLINED)
        inline_use(in, pattern);
}

void inline_patterns(Checker *checker, Decl *decl) {
    if (checker->inlined_too_much)
        return;
    size_t start = checker->parts_made;
    size_t room = checker->parts_inlined < MAX_TOTAL_INLINED ? MAX_INLINED : 0;
    Inliner in = {checker, decl, start + room};
    for (size_t i = 0; i < (decl->kind == DECL_TEST ? 1 : decl->instances.count); i++) {
        in.owner = decl->kind == DECL_TEST ? decl : decl->instances.items[i];
        for (size_t j = 0; j < in.owner->clauses.count; j++) {
            const Clause *clause = &in.owner->clauses.items[j];
            if (clause->kind == CLAUSE_MATCH || clause->kind == CLAUSE_MATCH_ALL)
                inline_within(&in, clause->value);
            for (size_t k = 0; clause->kind == CLAUSE_EXPECT && k < clause->values.count; k++)
                inline_within(&in, clause->values.items[k]);
        }
    }
    checker->parts_inlined += checker->parts_made - start;
    checker->inlined_too_much = checker->parts_made > in.limit;
    decl->state->has_errors |= checker->inlined_too_much;
    if (checker->inlined_too_much)
        report_error(checker->diagnostics, decl->name_span,
                     "each use of a named pattern, and each entry of 'for', is compiled separately",
                     "'%s' is too large: %s named patterns expand to more than %d parts",
                     decl->name, room ? "its" : "with those before it, the",
                     room ? MAX_INLINED : MAX_TOTAL_INLINED);
}
