/* Builds the core form of a `target`, and finds the one that a pack stands for. */
#include "check/checker.h"

/* `accept P where C` is checked and compiled as the rule `match P where C` would be. */
static void add_condition(Checker *checker, Decl *target, const AstClause *first, size_t count) {
    Arena *arena = checker->arena;
    const AstClause *last = first + count - 1;
    bool has_reason = last->kind == CLAUSE_BECAUSE;
    AstDecl *ast = NEW(arena, AstDecl);
    *ast = (AstDecl){.kind = DECL_RULE, .lost = target->state->ast->lost};
    ast->clauses.items = arena_copy(arena, first, count * sizeof *first);
    ast->clauses.count = count - has_reason;
    ast->clauses.items[0].kind = CLAUSE_MATCH;

    Decl *instance = arena_copy(arena, target, sizeof *target);
    instance->state = arena_copy(arena, target->state, sizeof *target->state);
    instance->state->ast = ast;
    instance->span = (Span){first->span.source, first->span.start, last[-has_reason].span.end};
    instance->body = NULL;
    instance->slot_count = 0;
    instance->instances = (DeclList){0};
    instance->target = (TargetClause){first->kind, has_reason ? last->value->text.data : NULL};
    resolve_part(checker, instance, NULL);
    target->state->has_errors |= instance->state->has_errors;
    ARENA_PUSH(arena, &target->instances, instance);
}

static void resolve_opset(Checker *checker, Decl *target, const AstList *opsets) {
    const Ast *opset = opsets->items[0];
    if (opsets->count > 1)
        report_error(checker->diagnostics, opsets->items[1]->span, NULL,
                     "a target names one opset: the newest that it loads");
    if (opset->kind == AST_LITERAL && (opset->value.kind != TERM_INT || opset->value.integer < 1))
        report_error(checker->diagnostics, opset->span, NULL,
                     "an opset is a whole number, from 1 on");
    else
        resolve_part(checker, target, opset);
}

void resolve_target(Checker *checker, Decl *target) {
    const AstDecl *ast = target->state->ast;
    const AstClause *clauses = ast->clauses.items;
    const Modifier *opset = ast_modifier(ast, MODIFIER_OPSET);
    if (opset)
        resolve_opset(checker, target, &opset->items);
    for (size_t start = 0, end = 1; start < ast->clauses.count; start = end++) {
        while (end < ast->clauses.count && !clause_starts_condition(clauses[end].kind) &&
               clauses[end - 1].kind != CLAUSE_BECAUSE)
            end++;
        if (clause_starts_condition(clauses[start].kind))
            add_condition(checker, target, clauses + start, end - start);
    }
}

/* How many targets a pack declares, and one of them. */
static size_t count_targets(const Unit *unit, Decl **target) {
    size_t count = 0;
    for (size_t i = 0; i < unit->files.count; i++) {
        const DeclList *decls = &unit->files.items[i]->decls;
        for (size_t j = 0; j < decls->count; j++) {
            count += decls->items[j]->kind == DECL_TARGET;
            *target = decls->items[j]->kind == DECL_TARGET ? decls->items[j] : *target;
        }
    }
    return count;
}

/* A pack that declares none stands for the target of a pack that it includes. */
static size_t count_own_or_included(const Unit *unit, Decl **target) {
    size_t count = count_targets(unit, target);
    bool has_own = count > 0;
    for (size_t i = 0; i < unit->files.count && !has_own; i++) {
        const DeclList *decls = &unit->files.items[i]->decls;
        for (size_t j = 0; j < decls->count; j++) {
            const Decl *include = decls->items[j];
            const Decl *before = *target;
            if (include->kind != DECL_INCLUDE || !include->state->unit)
                continue;
            size_t more = count_targets(include->state->unit, target);
            count += more == 1 && *target == before ? 0 : more;
        }
    }
    return count;
}

Decl *only_target(const Unit *unit) {
    Decl *target = NULL;
    return count_own_or_included(unit, &target) == 1 ? target : NULL;
}

Decl *require_one_target(Checker *checker, const Unit *unit, const char *label) {
    Decl *target = NULL;
    size_t count = count_own_or_included(unit, &target);
    if (count == 1 || checker->diagnostics->error_count > 0)
        return target;
    const char *name = arena_printable(checker->arena, label);
    if (count == 0)
        context_fail(checker->arena->context, STATUS_USAGE,
                     "%s declares no target; a pack of rules alone is loaded with -r", name);
    context_fail(checker->arena->context, STATUS_USAGE,
                 "%s declares %zu targets; name a file or a folder that declares one", name, count);
}
