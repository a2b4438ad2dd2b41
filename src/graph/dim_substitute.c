/* Putting other dimensions in the place of symbols, and the questions that this answers. */
#include "graph/poly.h"

static Dim apply_function(DimPool *pool, SymbolKind kind, Dim left, Dim right) {
    switch (kind) {
    case SYMBOL_MIN:
        return dim_min(pool, left, right);
    case SYMBOL_MAX:
        return dim_max(pool, left, right);
    case SYMBOL_FLOOR_DIV:
        return dim_floor_div(pool, left, right);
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
    return symbol->kind == SYMBOL_NAMED ? dim_named(pool, symbol->name)
                                        : dim_of_symbol(pool, symbol);
}

Truth dim_equal_by_name(DimPool *pool, Dim a, Dim b) {
    if (dim_same(a, b))
        return YES;
    return dim_equal(pool, dim_substitute(pool, a, by_name), dim_substitute(pool, b, by_name));
}

/* As a symbol that may be 0 runs through its values, one more runs through the rest of them. */
static Dim above_zero(DimPool *pool, const Symbol *symbol) {
    bool may_be_empty = symbol->kind != SYMBOL_FRESH && symbol->range.low == 0;
    return dim_add(pool, dim_of_symbol(pool, symbol), dim_of(may_be_empty));
}

bool dim_stays_nonempty(DimPool *pool, Dim dim) {
    return dim_at_least(pool, dim, 1) ||
           dim_at_least(pool, dim_substitute(pool, dim, above_zero), 1);
}
