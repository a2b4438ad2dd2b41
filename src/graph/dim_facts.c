/* Facts about symbols, without which the model can't run.
 *
 * An equality is kept by replacing one symbol with an expression in the others, so that equal
 * quantities are still one expression. Expressions made earlier stay true. */
#include "graph/dim_pool.h"

/* A new equality may rewrite all the earlier ones, so this bounds a quadratic cost. */
#define MAX_CHANGES 4096

static Symbol *change(DimPool *pool, const Symbol *subject) {
    Symbol *symbol = symbol_to_change(subject);
    ARENA_PUSH(pool->arena, &pool->changes,
               (SymbolUndo){symbol, symbol->lowest, symbol->replacement});
    pool->era++;
    return symbol;
}

size_t dim_fact_count(const DimPool *pool) {
    return pool->changes.count;
}

void dim_forget_facts(DimPool *pool, size_t kept) {
    if (pool->changes.count == kept)
        return;
    while (pool->changes.count > kept) {
        SymbolUndo last = pool->changes.items[--pool->changes.count];
        last.symbol->lowest = last.lowest;
        last.symbol->replacement = last.replacement;
        symbol_update_range(last.symbol);
    }
    for (size_t i = 0; i < pool->function_list.count; i++)
        symbol_update_range(pool->function_list.items[i]);
    pool->era++;
}

bool dim_has_fresh_facts(const DimPool *pool) {
    for (size_t i = 0; i < pool->changes.count; i++)
        if (pool->changes.items[i].symbol->newest_fresh)
            return true;
    return false;
}

static Dim replaced(DimPool *pool, const Symbol *symbol) {
    return dim_is_known(symbol->replacement) ? symbol->replacement : dim_of_symbol(pool, symbol);
}

static bool is_replaced(const Symbol *symbol, const void *data) {
    (void)data;
    return dim_is_known(symbol->replacement);
}

bool dim_is_settled(Dim dim) {
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        const DimTerm *term = &dim.expr->terms[i];
        for (size_t j = 0; j < term->factor_count; j++)
            if (term->factors[j]->kind >= SYMBOL_FRESH || is_replaced(term->factors[j], NULL))
                return false;
    }
    return dim_is_known(dim);
}

static Dim apply_facts(DimPool *pool, Dim dim, Dim unused) {
    (void)unused;
    return dim_substitute(pool, dim, replaced);
}

Dim dim_apply_facts(DimPool *pool, Dim dim) {
    if (pool->changes.count == 0 || dim_is_settled(dim))
        return dim;
    Dim result = dim_memoized(pool, apply_facts, dim, dim_of(0));
    return dim_is_known(result) ? result : dim;
}

static bool can_learn(const DimPool *pool, Dim dim) {
    return !dim_is_number(dim) && dim_is_known(dim) && pool->changes.count < MAX_CHANGES;
}

static void learn_at_least(DimPool *pool, Dim dim, int64_t bound);

static void raise_symbol(DimPool *pool, const Symbol *subject, int64_t bound) {
    if (bound <= subject->range.low || bound <= subject->lowest || bound > subject->range.high)
        return;
    Symbol *symbol = change(pool, subject);
    symbol->lowest = symbol->range.low = bound;
    if (symbol->kind == SYMBOL_FLOOR_DIV) {
        Dim divisor = dim_is_number(symbol->right) ? symbol->right : dim_of(1);
        learn_at_least(pool, symbol->left, dim_range(dim_mul(pool, divisor, dim_of(bound))).low);
    } else if (symbol->kind == SYMBOL_MIN || symbol->kind == SYMBOL_BROADCAST) {
        learn_at_least(pool, symbol->left, symbol->kind == SYMBOL_MIN ? bound : 1);
        learn_at_least(pool, symbol->right, symbol->kind == SYMBOL_MIN ? bound : 1);
    }
}

/* Only one product of symbols, with or without a number added, says anything of its symbols. */
static void learn_at_least(DimPool *pool, Dim dim, int64_t bound) {
    if (!can_learn(pool, dim) || dim_range(dim).low >= bound)
        return;
    Dim excess = dim_sub(pool, dim_apply_facts(pool, dim), dim_of(bound));
    if (dim_is_number(excess) || excess.expr->term_count != 2)
        return;
    const DimTerm *product = &excess.expr->terms[0];
    const DimTerm *offset = &excess.expr->terms[1];
    if (product->coefficient < 0 || offset->factor_count > 0 || offset->coefficient > 0)
        return;
    int64_t least = (-offset->coefficient - 1) / product->coefficient + 1;
    for (size_t i = 0; i < product->factor_count; i++)
        raise_symbol(pool, product->factors[i], product->factor_count == 1 ? least : 1);
}

void dim_learn_nonzero(DimPool *pool, Dim dim) {
    learn_at_least(pool, dim, 1);
}

/* Divides an expression that equals 0 by what all its terms share and can't be 0. */
static void cancel_common_factors(Poly *zero, bool all_nonzero) {
    Monomial first = zero->terms[0];
    for (size_t i = 0; i <= first.degree; i++) {
        Monomial factor = {1, 1, {NULL}};
        if (i == first.degree)
            factor = (Monomial){.coefficient = poly_content(zero, poly_constant(zero))};
        else if (all_nonzero || first.factors[i]->range.low > 0)
            factor.factors[0] = first.factors[i];
        else
            continue;
        Poly divisor;
        Poly quotient;
        poly_clear(&divisor);
        poly_add_term(&divisor, &factor);
        poly_divide(&quotient, zero, &divisor);
        if (!quotient.unknown)
            *zero = quotient;
    }
}

static bool is_same_symbol(const Symbol *symbol, const void *other) {
    return symbol == other;
}

static bool is_function(const Symbol *symbol, const void *data) {
    (void)data;
    return symbol->kind >= SYMBOL_MIN;
}

static bool is_fresher(const Symbol *symbol, const void *other) {
    return symbol->newest_fresh > ((const Symbol *)other)->newest_fresh;
}

/* What the symbol of one term equals, given that the whole is 0; or unknown if that would make a
 * poor replacement. An input's axis is never replaced by a number: its owner declared it dynamic,
 * and a lossy rule may yet remove what fixes it. */
static Dim solve_for(DimPool *pool, const Poly *zero, const Monomial *term) {
    if (term->degree != 1 || (term->coefficient != 1 && term->coefficient != -1))
        return dim_unknown();
    const Symbol *symbol = term->factors[0];
    Poly rest;
    poly_set(&rest, dim_of_symbol(pool, symbol));
    poly_add_scaled(&rest, zero, -term->coefficient);
    Dim value = dim_of_poly(pool, &rest);
    bool suits_axis = !dim_is_number(value) && !dim_mentions(value, is_function, NULL);
    bool fits = (suits_axis || symbol->kind >= SYMBOL_FRESH) &&
                !dim_mentions(value, is_fresher, symbol) &&
                !dim_mentions(value, is_same_symbol, symbol) && dim_at_least(pool, value, 0);
    return fits ? value : dim_unknown();
}

static void replace_symbol(DimPool *pool, const Symbol *symbol, Dim value) {
    raise_symbol(pool, symbol, dim_range(value).low);
    size_t earlier = pool->changes.count;
    change(pool, symbol)->replacement = value;
    for (size_t i = 0; i < earlier; i++) {
        const Symbol *other = pool->changes.items[i].symbol;
        if (dim_is_known(other->replacement) &&
            dim_mentions(other->replacement, is_same_symbol, symbol)) {
            Dim replacement = dim_apply_facts(pool, other->replacement);
            change(pool, other)->replacement = replacement;
        }
    }
    learn_at_least(pool, value, symbol->range.low);
    /* What is the broadcast of several extents is also that of itself and any one of them. */
    if (symbol->kind == SYMBOL_BROADCAST) {
        dim_learn_equal(pool, dim_broadcast(pool, value, symbol->left), value);
        dim_learn_equal(pool, dim_broadcast(pool, value, symbol->right), value);
    }
}

/* The newest symbol goes, so that a function gives way to its operands, and a later axis to an
 * earlier one. */
static void eliminate_newest(DimPool *pool, const Poly *zero) {
    const Symbol *newest = NULL;
    Dim value = dim_unknown();
    for (size_t i = 0; i < zero->count; i++) {
        const Monomial *term = &zero->terms[i];
        Dim solution = solve_for(pool, zero, term);
        if (dim_is_known(solution) && (!newest || term->factors[0]->id > newest->id)) {
            newest = term->factors[0];
            value = solution;
        }
    }
    if (newest && !is_replaced(newest, NULL) && !dim_mentions(value, is_replaced, NULL))
        replace_symbol(pool, newest, value);
}

/* A broadcast that is not 0 is at least each of its extents. So if a product of broadcasts equals a
 * product of one extent from each, and is not 0, then each equals its extent. */
static bool match_broadcasts(DimPool *pool, const Monomial *wholes, const Monomial *parts) {
    if (wholes->degree < 2 || wholes->degree != parts->degree ||
        wholes->coefficient != -parts->coefficient)
        return false;
    Monomial matched = *parts;
    for (size_t i = 0; i < wholes->degree; i++) {
        size_t j = i;
        Dim whole = dim_of_symbol(pool, wholes->factors[i]);
        while (j < matched.degree &&
               !dim_absorbs(pool, whole, dim_of_symbol(pool, matched.factors[j])))
            j++;
        if (j == matched.degree)
            return false;
        const Symbol *part = matched.factors[j];
        matched.factors[j] = matched.factors[i];
        matched.factors[i] = part;
    }
    for (size_t i = 0; i < wholes->degree; i++)
        dim_learn_equal(pool, dim_of_symbol(pool, wholes->factors[i]),
                        dim_of_symbol(pool, matched.factors[i]));
    return true;
}

static void learn_equal(DimPool *pool, Dim a, Dim b, bool nonzero) {
    if (dim_same(a, b) || !(can_learn(pool, a) || can_learn(pool, b)))
        return;
    a = dim_apply_facts(pool, a);
    b = dim_apply_facts(pool, b);
    Poly zero;
    poly_set(&zero, a);
    poly_add_dim(&zero, b, -1);
    if (zero.unknown || zero.count < 2)
        return;
    bool of_products =
        zero.count == 2 && a.expr && a.expr->term_count == 1 && b.expr && b.expr->term_count == 1;
    nonzero = of_products && (nonzero || dim_range(a).low > 0 || dim_range(b).low > 0);
    cancel_common_factors(&zero, nonzero);
    if (nonzero && (match_broadcasts(pool, &zero.terms[0], &zero.terms[1]) ||
                    match_broadcasts(pool, &zero.terms[1], &zero.terms[0])))
        return;
    eliminate_newest(pool, &zero);
}

void dim_learn_equal(DimPool *pool, Dim a, Dim b) {
    learn_equal(pool, a, b, false);
}

void dim_learn_equal_nonzero(DimPool *pool, Dim a, Dim b) {
    learn_equal(pool, a, b, true);
}
