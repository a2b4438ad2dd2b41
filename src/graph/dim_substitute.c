/* Putting other dimensions in the place of symbols, and the questions that this answers. */
#include "graph/dim_pool.h"

static Dim apply_function(DimPool *pool, SymbolKind kind, Dim left, Dim right) {
    switch (kind) {
    case SYMBOL_MIN:
        return dim_min(pool, left, right);
    case SYMBOL_MAX:
        return dim_max(pool, left, right);
    case SYMBOL_FLOOR_DIV:
        return dim_floor_div(pool, left, right);
    case SYMBOL_OR:
        return dim_or(pool, left, right);
    default:
        return dim_broadcast(pool, left, right);
    }
}

static Dim substitute_symbol(DimPool *pool, const Symbol *symbol, DimMapping mapping) {
    if (symbol->kind < SYMBOL_MIN)
        return mapping(pool, symbol);
    return apply_function(pool, symbol->kind, dim_substitute(pool, symbol->left, mapping),
                          dim_substitute(pool, symbol->right, mapping));
}

Dim dim_substitute(DimPool *pool, Dim dim, DimMapping mapping) {
    if (dim_is_number(dim) || !dim_is_known(dim))
        return dim;
    Dim sum = dim_of(0);
    for (size_t i = 0; i < dim.expr->term_count; i++) {
        const DimTerm *term = &dim.expr->terms[i];
        Dim product = dim_of(term->coefficient);
        for (size_t j = 0; j < term->factor_count; j++)
            product = dim_mul(pool, product, substitute_symbol(pool, term->factors[j], mapping));
        sum = dim_add(pool, sum, product);
    }
    return sum;
}

static Dim by_name(DimPool *pool, const Symbol *symbol) {
    return dim_is_known(symbol->by_name) ? symbol->by_name : dim_of_symbol(pool, symbol);
}

Dim dim_by_name(DimPool *pool, Dim dim) {
    return dim_apply_facts(pool, dim_substitute(pool, dim, by_name));
}

static Dim answer_equal_by_name(DimPool *pool, Dim a, Dim b) {
    return dim_of(dim_equal(pool, dim_by_name(pool, a), dim_by_name(pool, b)));
}

Truth dim_equal_by_name(DimPool *pool, Dim a, Dim b) {
    Truth equal = dim_equal(pool, a, b);
    return equal != MAYBE ? equal : (Truth)dim_memoized(pool, answer_equal_by_name, a, b).number;
}

/* As a symbol that may be 0 runs through its values, one more runs through the rest of them. */
static Dim above_zero(DimPool *pool, const Symbol *symbol) {
    bool is_raised = symbol->stays_nonempty && symbol->range.low == 0;
    return dim_add(pool, dim_of_symbol(pool, symbol), dim_of(is_raised));
}

static Dim answer_stays_nonempty(DimPool *pool, Dim dim, Dim least) {
    return dim_of(dim_at_least(pool, dim_substitute(pool, dim, above_zero), least.number));
}

static bool symbol_stays_nonempty(DimPool *pool, const Symbol *symbol) {
    if (symbol->stays_nonempty || symbol->range.low > 0 ||
        dim_of_symbol(pool, symbol).expr->stays_nonempty)
        return true;
    return symbol->kind == SYMBOL_BROADCAST && dim_stays_nonempty(pool, symbol->left) &&
           dim_stays_nonempty(pool, symbol->right);
}

/* For a product, whether each factor is known to. */
static bool factors_stay_nonempty(DimPool *pool, const DimTerm *term) {
    for (size_t i = 0; i < term->factor_count; i++)
        if (!symbol_stays_nonempty(pool, term->factors[i]))
            return false;
    return term->coefficient > 0;
}

bool dim_stays_nonempty(DimPool *pool, Dim dim) {
    if (dim_is_number(dim) || !dim_is_known(dim))
        return dim.number > 0;
    return dim.expr->stays_nonempty ||
           (dim.expr->term_count == 1 && factors_stay_nonempty(pool, dim.expr->terms)) ||
           dim_at_least(pool, dim, 1) ||
           dim_memoized(pool, answer_stays_nonempty, dim, dim_of(1)).number;
}

void dim_note_nonempty(Dim dim) {
    if (dim_is_known(dim) && !dim_is_number(dim))
        ((DimExpr *)dim.expr)->stays_nonempty = true;
}

void dim_note_choices(DimPool *pool, Dim fresh, const Dim *choices, size_t count) {
    Symbol *symbol = symbol_to_change(dim_symbol(fresh));
    Dim shared = dim_by_name(pool, choices[0]);
    bool stays_nonempty = true;
    for (size_t i = 0; i < count; i++) {
        if (!dim_same(shared, dim_by_name(pool, choices[i])))
            shared = dim_unknown();
        stays_nonempty &= dim_stays_nonempty(pool, choices[i]);
    }
    symbol->by_name = shared;
    symbol->stays_nonempty = stays_nonempty;
}
