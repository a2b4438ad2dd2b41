/* Collecting the operators, numbers and strings that a rule mentions, and choosing numbers on
 * both sides of those and of the limits of types. */
#include "tools/verify/vocabulary.h"

#include "ops/table.h"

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

double number_near(Random *random, DType dtype, double number) {
    double side = random_next(random) & 1 ? 1 : -1;
    double step = dtype_is_float(dtype) ? dtype_step(dtype, number) : 1;
    double part = dtype_is_float(dtype) ? 0.5 : 2;
    const double near[] = {number,
                           number,
                           number + side * step,
                           number + side * step,
                           number + side * part,
                           number * (1 + ldexp(side, -(int)random_between(random, 4, 16))),
                           number * pow(2, side),
                           -number};
    return near[random_between(random, 0, COUNT_OF(near) - 1)];
}

/* Past each of these powers of 2, an integer type wraps or a float type skips whole numbers. */
static void set_near_integer_limit(Random *random, Tensor *tensor, size_t index) {
    static const int powers[] = {7, 8, 11, 15, 16, 24, 31, 32, 53, 63};
    size_t count = 1;
    int bits = tensor->dtype == DTYPE_FLOAT16 ? 15 : dtype_bits(tensor->dtype);
    while (count < COUNT_OF(powers) && powers[count] <= bits)
        count++;
    uint64_t magnitude = (UINT64_C(1) << powers[random_between(random, 0, (int64_t)count - 1)]) +
                         (uint64_t)random_between(random, -1, 1);
    bool is_negative = dtype_is_signed(tensor->dtype) && random_next(random) & 1;
    if (dtype_is_float(tensor->dtype))
        data_set_nearest(tensor, index, is_negative ? -(double)magnitude : (double)magnitude);
    else /* One that is out of range wraps, to the type's other end. */
        tensor_set_int(tensor, index, (int64_t)(is_negative ? 0 - magnitude : magnitude));
}

void element_set_to_limit(Random *random, Tensor *tensor, size_t index) {
    /* The largest float16 and float, and the least normal and subnormal ones. */
    static const double limits[] = {65504, 0x1.fffffep127, 0x1p-14, 0x1p-24, 0x1p-126, 0x1p-149};
    if (tensor->dtype == DTYPE_BOOL) {
        tensor_set_int(tensor, index, random_between(random, 0, 1));
    } else if (!dtype_is_float(tensor->dtype) || random_between(random, 0, 2) == 0) {
        set_near_integer_limit(random, tensor, index);
    } else {
        double limit = limits[random_between(random, 0, COUNT_OF(limits) - 1)];
        double number = number_near(random, tensor->dtype, limit);
        data_set_nearest(tensor, index, random_next(random) & 1 ? number : -number);
    }
}
