/* Collecting the operators, numbers and strings that a rule mentions. */
#include "tools/verify/mutate.h"

#include <math.h>

static void add_operator(Arena *arena, Vocabulary *vocabulary, const Signature *signature) {
    if (map_get(&vocabulary->visited, signature))
        return;
    map_put(arena->context, &vocabulary->visited, signature, vocabulary);
    ARENA_PUSH(arena, &vocabulary->operators, signature);
}

static void add_number(Arena *arena, Vocabulary *vocabulary, double number) {
    for (size_t i = 0; i < vocabulary->numbers.count; i++)
        if (vocabulary->numbers.items[i] == number)
            return;
    if (isfinite(number))
        ARENA_PUSH(arena, &vocabulary->numbers, number);
}

static void learn_list(Arena *arena, Vocabulary *vocabulary, const ExprList *list);

static void learn_expr(Arena *arena, Vocabulary *vocabulary, const Expr *expr) {
    if (!expr)
        return;
    if (expr->kind == EXPR_OPERATOR)
        add_operator(arena, vocabulary, expr->signature);
    else if (expr->kind == EXPR_INT || expr->kind == EXPR_FLOAT)
        add_number(arena, vocabulary, expr->kind == EXPR_INT ? (double)expr->integer : expr->real);
    else if (expr->kind == EXPR_STRING)
        ARENA_PUSH(arena, &vocabulary->strings, expr->text);
    else if (expr->kind == EXPR_DEFINE || expr->kind == EXPR_DECL)
        vocabulary_learn(arena, vocabulary, expr->decl);
    learn_expr(arena, vocabulary, expr->a);
    learn_expr(arena, vocabulary, expr->b);
    learn_expr(arena, vocabulary, expr->c);
    learn_list(arena, vocabulary, &expr->items);
}

static void learn_list(Arena *arena, Vocabulary *vocabulary, const ExprList *list) {
    for (size_t i = 0; i < list->count; i++)
        learn_expr(arena, vocabulary, list->items[i]);
}

void vocabulary_learn(Arena *arena, Vocabulary *vocabulary, const Decl *rule) {
    for (const Decl *decl = rule; decl; decl = decl->next_definition) {
        if (map_get(&vocabulary->visited, decl))
            return;
        map_put(arena->context, &vocabulary->visited, decl, vocabulary);
        for (size_t i = 0; i < decl->rule.instances.count; i++)
            vocabulary_learn(arena, vocabulary, decl->rule.instances.items[i]);
        if (decl->rule.instances.count > 0 && decl->rule.instances.items[0] != decl)
            return; /* Only its instances are checked. */
        learn_expr(arena, vocabulary, decl->body);
        for (size_t i = 0; i < decl->clauses.count; i++) {
            learn_expr(arena, vocabulary, decl->clauses.items[i].value);
            learn_expr(arena, vocabulary, decl->clauses.items[i].extra);
        }
    }
}
