/* Collecting the operators, numbers and strings that a rule mentions. */
#include "ops/table.h"
#include "tools/verify/mutate.h"

#include <math.h>

static void add_number(Arena *arena, Vocabulary *vocabulary, double number) {
    for (size_t i = 0; i < vocabulary->numbers.count; i++)
        if (vocabulary->numbers.items[i] == number)
            return;
    if (isfinite(number))
        ARENA_PUSH(arena, &vocabulary->numbers, number);
}

static void learn_expr(Arena *arena, Vocabulary *vocabulary, const Expr *expr);

static void learn_clauses(Arena *arena, Vocabulary *vocabulary, const Clause *clauses,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        learn_expr(arena, vocabulary, clauses[i].value);
        learn_expr(arena, vocabulary, clauses[i].extra);
    }
}

static bool is_new(Arena *arena, Vocabulary *vocabulary, const void *thing) {
    bool seen = map_get(&vocabulary->visited, thing);
    map_put(arena->context, &vocabulary->visited, thing, vocabulary);
    return !seen;
}

/* A rule for any operator mentions none. It gets those that rwc can compute, which are the common
 * ones. */
static void learn_common_operators(Arena *arena, Vocabulary *vocabulary) {
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++)
        if (op_info(op)->eval && is_new(arena, vocabulary, op_newest(op)))
            ARENA_PUSH(arena, &vocabulary->operators, op_newest(op));
}

static void learn_expr(Arena *arena, Vocabulary *vocabulary, const Expr *expr) {
    if (!expr)
        return;
    if (expr->kind == EXPR_ANY_NODE)
        learn_common_operators(arena, vocabulary);
    if (expr_operator(expr) && is_new(arena, vocabulary, expr->signature))
        ARENA_PUSH(arena, &vocabulary->operators, expr->signature);
    else if (expr_is_number(expr))
        add_number(arena, vocabulary, term_to_real(expr->value));
    else if (expr_is_literal(expr, TERM_STRING))
        ARENA_PUSH(arena, &vocabulary->strings, term_text(expr->value));
    else if ((expr->kind == EXPR_DEFINE || expr->kind == EXPR_CALL || expr->kind == EXPR_INLINED) &&
             is_new(arena, vocabulary, expr->decl))
        learn_expr(arena, vocabulary, expr->kind == EXPR_INLINED ? expr->body : expr->decl->body);
    FOR_EACH_PART (part, expr)
        learn_expr(arena, vocabulary, part);
    if (expr->kind == EXPR_DEFINITION)
        learn_clauses(arena, vocabulary, expr->clauses, expr->decl->clauses.count);
}

void vocabulary_learn(Arena *arena, Vocabulary *vocabulary, const Decl *rule) {
    for (size_t i = 0; i < rule->instances.count; i++) {
        const Decl *instance = rule->instances.items[i];
        if (is_new(arena, vocabulary, instance))
            learn_clauses(arena, vocabulary, instance->clauses.items, instance->clauses.count);
    }
}
