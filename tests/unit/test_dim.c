/* Symbolic integers: normal forms, proofs, and agreement with plain arithmetic. */
#include "unit.h"

#include "base/random.h"
#include "graph/type.h"

#define WITH_SYMBOLS                     \
    DimPool *pool = dim_pool_new(arena); \
    Dim n = dim_named(pool, "N");        \
    Dim s = dim_named(pool, "S")

#define ASSERT_DIM(dim, expected)                       \
    do {                                                \
        Text text = {.context = context};               \
        dim_print(&text, dim);                          \
        ck_assert_str_eq(text_string(&text), expected); \
    } while (0)

TEST(printing_keeps_the_parentheses_that_a_reader_needs) {
    WITH_SYMBOLS;
    Dim past = dim_named(pool, "P");
    Dim total = dim_named(pool, "P + S");
    Dim product = dim_mul(pool, n, dim_add(pool, past, s));
    ASSERT_DIM(product, "N * (S + P)");
    ASSERT_DIM(dim_mul(pool, n, dim_sub(pool, product, n)), "N * N * (S + P - 1)");
    ASSERT_DIM(dim_floor_div(pool, s, product), "S // (N * (S + P))");
    ASSERT_DIM(total, "P + S");
    ASSERT_DIM(dim_mul(pool, n, total), "N * (P + S)");
    ASSERT_DIM(dim_sub(pool, n, total), "N - (P + S)");
    ASSERT_DIM(dim_floor_div(pool, total, dim_of(2)), "(P + S) // 2");
    ASSERT_DIM(dim_floor_div(pool, n, total), "N // (P + S)");
    ASSERT_DIM(dim_mul(pool, n, dim_named(pool, "S%2")), "N * (S%2)");
}

TEST(arithmetic_has_normal_forms) {
    WITH_SYMBOLS;
    Dim sum = dim_add(pool, n, s);
    Dim squares = dim_mul(pool, sum, dim_sub(pool, n, s));
    ck_assert(dim_same(sum, dim_add(pool, s, n)));
    ASSERT_DIM(squares, "N * N - S * S");
    ASSERT_DIM(dim_exact_div(pool, squares, sum), "N - S");
    ASSERT_DIM(dim_exact_div(pool, n, s), "?");
    ASSERT_DIM(dim_floor_div(pool, dim_mul(pool, n, dim_of(4)), dim_of(4)), "N");
    ASSERT_DIM(dim_floor_div(pool, dim_floor_div(pool, sum, dim_of(2)), dim_of(3)), "(N + S) // 6");
    ASSERT_DIM(dim_mod(pool, dim_add(pool, dim_mul(pool, n, dim_of(4)), dim_of(7)), dim_of(2)),
               "1");
    ASSERT_DIM(dim_min(pool, s, dim_of(INT64_MAX)), "S");
    ASSERT_DIM(dim_min(pool, dim_of(512), s), "min(S, 512)");
}

TEST(overflow_and_growth_give_unknown) {
    WITH_SYMBOLS;
    ASSERT_DIM(dim_add(pool, dim_of(INT64_MAX), dim_of(1)), "?");
    ASSERT_DIM(dim_floor_div(pool, dim_of(INT64_MIN), dim_of(-1)), "?");
    ASSERT_DIM(dim_floor_div(pool, n, dim_of(0)), "?");
    ASSERT_DIM(dim_mul(pool, dim_mul(pool, n, dim_of(INT64_MAX)), dim_of(2)), "?");
    Dim power = dim_add(pool, n, s);
    for (int i = 0; i < 5; i++)
        power = dim_mul(pool, power, power);
    ASSERT_DIM(power, "?");
    ck_assert(dim_equal(pool, power, power) == MAYBE);
}

TEST(comparisons_use_ranges_and_cases) {
    WITH_SYMBOLS;
    ck_assert(dim_equal(pool, n, dim_of(-1)) == NO);
    ck_assert(dim_equal(pool, n, dim_of(0)) == MAYBE);
    ck_assert(dim_equal(pool, n, s) == MAYBE);
    ck_assert(dim_equal(pool, dim_add(pool, n, n), dim_of(1)) == NO);
    ck_assert(dim_less(pool, dim_of(0), dim_add(pool, n, dim_of(1))) == YES);
    ck_assert(dim_less(pool, n, dim_min(pool, n, dim_of(5))) == NO);
    ck_assert(dim_less(pool, n, dim_floor_div(pool, n, dim_of(2))) == NO);
    ck_assert(dim_less(pool, dim_max(pool, n, s), s) == NO);
    ck_assert(dim_equal(pool, dim_add(pool, dim_min(pool, n, s), dim_max(pool, s, n)),
                        dim_add(pool, n, s)) == YES);
}

TEST(broadcasting_finds_the_deciding_extent) {
    WITH_SYMBOLS;
    Dim both = dim_broadcast(pool, n, s);
    Dim total = dim_add(pool, n, s);
    ASSERT_DIM(dim_broadcast(pool, dim_min(pool, s, dim_of(512)), s), "S");
    ASSERT_DIM(dim_broadcast(pool, total, dim_min(pool, total, dim_of(512))), "N + S");
    ASSERT_DIM(dim_broadcast(pool, s, both), "broadcast(N, S)");
    ASSERT_DIM(dim_broadcast(pool, n, dim_of(3)), "3");
    ASSERT_DIM(dim_broadcast(pool, n, dim_unknown()), "?");
    ASSERT_DIM(dim_broadcast(pool, dim_of(2), dim_of(3)), "?");
}

TEST(broadcasting_depends_only_on_the_set_of_extents) {
    WITH_SYMBOLS;
    Dim t = dim_named(pool, "T");
    Dim all = dim_broadcast(pool, dim_broadcast(pool, t, s), dim_broadcast(pool, n, t));
    ASSERT_DIM(all, "broadcast(T, broadcast(N, S))");
    ck_assert(dim_same(all, dim_broadcast(pool, dim_broadcast(pool, n, s), t)));
    ck_assert(dim_absorbs(pool, all, dim_broadcast(pool, s, t)));
    ck_assert(!dim_absorbs(pool, n, s));
}

TEST(facts_hold_until_they_are_forgotten) {
    WITH_SYMBOLS;
    Dim t = dim_named(pool, "T");
    Dim quarter = dim_floor_div(pool, t, dim_of(4));
    dim_learn_equal(pool, dim_mul(pool, n, t), dim_mul(pool, s, t));
    ASSERT_DIM(dim_apply_facts(pool, s), "S"); /* T may be 0. */
    dim_learn_nonzero(pool, quarter);
    ck_assert(dim_at_least(pool, t, 4));
    size_t before = dim_fact_count(pool);
    dim_learn_equal(pool, dim_mul(pool, n, t), dim_mul(pool, s, t));
    ASSERT_DIM(dim_apply_facts(pool, dim_add(pool, n, s)), "2 * N");
    dim_forget_facts(pool, before);
    ASSERT_DIM(dim_apply_facts(pool, s), "S");
    ck_assert(dim_at_least(pool, quarter, 1));
    dim_forget_facts(pool, 0);
    ck_assert(!dim_at_least(pool, quarter, 1));
}

TEST(refining_keeps_the_simpler_description) {
    WITH_SYMBOLS;
    Dim fresh = dim_fresh(pool, SYMBOL_FRESH, NULL);
    Type type = {TYPE_TENSOR, DTYPE_FLOAT, true, .rank = 3, .dims = (Dim[]){fresh, n, dim_of(4)}};
    Type other = {TYPE_TENSOR, DTYPE_UNKNOWN, true, .rank = 3,
                  .dims = (Dim[]){s, fresh, dim_unknown()}};
    ck_assert(!type_conflicts(pool, &type, &other));
    ck_assert(type_refine(arena, &type, &other));
    ck_assert(!type_refine(arena, &type, &other));
    Text text = {.context = context};
    type_print(&text, &type);
    ck_assert_str_eq(text_string(&text), "float[S, N, 4]");
    other.dims = (Dim[]){s, n, dim_of(5)};
    ck_assert(type_conflicts(pool, &type, &other));
}

static int64_t floor_of(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* `sizes` holds the values of the first three symbols. */
static int64_t evaluate(Dim dim, const int64_t *sizes);

static int64_t evaluate_symbol(const Symbol *symbol, const int64_t *sizes) {
    if (symbol->kind == SYMBOL_NAMED)
        return sizes[symbol->id];
    int64_t a = evaluate(symbol->left, sizes);
    int64_t b = evaluate(symbol->right, sizes);
    if (symbol->kind == SYMBOL_FLOOR_DIV)
        return floor_of(a, b);
    if (symbol->kind == SYMBOL_BROADCAST)
        return a == 1 ? b : a;
    if (symbol->kind == SYMBOL_OR)
        return a ? a : b;
    return (a < b) == (symbol->kind == SYMBOL_MIN) ? a : b;
}

static int64_t evaluate(Dim dim, const int64_t *sizes) {
    int64_t sum = dim.number;
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        int64_t product = dim.expr->terms[i].coefficient;
        for (size_t j = 0; j < dim.expr->terms[i].factor_count; j++)
            product *= evaluate_symbol(dim.expr->terms[i].factors[j], sizes);
        sum += product;
    }
    return sum;
}

/* An expression, with the value that it has in this round. */
typedef struct Sample {
    Dim dim;
    int64_t value;
} Sample;

static Sample random_operation(DimPool *pool, Random *random, Sample a, Sample b) {
    int64_t x = a.value;
    int64_t y = b.value;
    switch (random_between(random, 0, 9)) {
    case 0:
        return (Sample){dim_add(pool, a.dim, b.dim), x + y};
    case 1:
        return (Sample){dim_sub(pool, a.dim, b.dim), x - y};
    case 2:
        return (Sample){dim_mul(pool, a.dim, b.dim), x * y};
    case 3:
        return (Sample){dim_min(pool, a.dim, b.dim), x < y ? x : y};
    case 4:
        return (Sample){dim_max(pool, a.dim, b.dim), x > y ? x : y};
    case 5:
        return y ? (Sample){dim_floor_div(pool, a.dim, b.dim), floor_of(x, y)} : a;
    case 6:
        return y ? (Sample){dim_mod(pool, a.dim, b.dim), x - y * floor_of(x, y)} : a;
    case 7:
        return x < 0 || y < 0 ? a : (Sample){dim_or(pool, a.dim, b.dim), x ? x : y};
    default:
        if (x < 0 || y < 0 || (x != y && x != 1 && y != 1))
            return a;
        return (Sample){dim_broadcast(pool, a.dim, b.dim), x == 1 ? y : x};
    }
}

static bool holds(DimPool *pool, Sample a, Sample b, const int64_t *sizes) {
    DimRange range = dim_range(a.dim);
    return evaluate(a.dim, sizes) == a.value && range.low <= a.value && a.value <= range.high &&
           dim_less(pool, a.dim, b.dim) != truth_of(a.value >= b.value) &&
           dim_equal(pool, a.dim, b.dim) != truth_of(a.value != b.value) &&
           evaluate(dim_apply_facts(pool, a.dim), sizes) == a.value &&
           (!dim_absorbs(pool, a.dim, b.dim) || b.value == 1 || b.value == a.value);
}

/* Teaches the pool something that is true in this round. */
static void learn_from(DimPool *pool, Sample a, Sample b) {
    if (a.value == b.value && a.value > 0)
        dim_learn_equal_nonzero(pool, a.dim, b.dim);
    else if (a.value == b.value)
        dim_learn_equal(pool, a.dim, b.dim);
    else if (a.value > 0)
        dim_learn_nonzero(pool, a.dim);
}

TEST(random_expressions_agree_with_arithmetic) {
    WITH_SYMBOLS;
    Random random = {1};
    Dim t = dim_named(pool, "T");
    for (int round = 0; round < (unit_is_quick() ? 100 : 20000); round++) {
        int64_t sizes[] = {random_between(&random, 0, 4), random_between(&random, 0, 9),
                           random_between(&random, 0, 2)};
        dim_forget_facts(pool, 0);
        int64_t number = random_between(&random, -4, 6);
        Sample samples[16] = {
            {n, sizes[0]}, {s, sizes[1]}, {t, sizes[2]}, {dim_of(number), number}, {dim_of(2), 2}};
        for (int i = 5; i < (int)COUNT_OF(samples); i++) {
            Sample a = samples[random_between(&random, 0, i - 1)];
            Sample b = samples[random_between(&random, 0, i - 1)];
            Sample made = random_operation(pool, &random, a, b);
            samples[i] = dim_is_known(made.dim) && llabs(made.value) < 1000 ? made : a;
            if (round % 2)
                learn_from(pool, samples[i], samples[random_between(&random, 0, i - 1)]);
            if (!holds(pool, samples[i], a, sizes) || !holds(pool, samples[i], b, sizes))
                ck_abort_msg("round %d, step %d", round, i);
        }
    }
}
