/* Arithmetic on symbolic integers. Each result takes one normal form where it can, so that equal
 * quantities reached by different routes are the same expression. */
#include "graph/poly.h"

static bool both_numbers(Dim a, Dim b) {
    return dim_is_number(a) && dim_is_number(b);
}

static bool is_lone(const Monomial *term, SymbolKind kind) {
    return term->degree == 1 && term->factors[0]->kind == kind;
}

/* min(a, b) + max(a, b) is a + b, as when the two slices of an axis are joined again. */
static void cancel_extremes(Poly *sum) {
    for (size_t i = 0; i < sum->count; i++) {
        for (size_t j = 0; is_lone(&sum->terms[i], SYMBOL_MIN) && j < sum->count; j++) {
            Monomial least = sum->terms[i];
            Monomial most = sum->terms[j];
            if (!is_lone(&most, SYMBOL_MAX) || most.coefficient != least.coefficient ||
                !dim_same(most.factors[0]->left, least.factors[0]->left) ||
                !dim_same(most.factors[0]->right, least.factors[0]->right))
                continue;
            poly_add_dim(sum, least.factors[0]->left, least.coefficient);
            poly_add_dim(sum, least.factors[0]->right, least.coefficient);
            least.coefficient = most.coefficient = -least.coefficient;
            poly_add_term(sum, &least);
            poly_add_term(sum, &most);
            return;
        }
    }
}

static Dim add_scaled(DimPool *pool, Dim a, Dim b, int64_t scale) {
    if (dim_is(b, 0))
        return a;
    Poly sum;
    poly_set(&sum, a);
    poly_add_dim(&sum, b, scale);
    if (!sum.unknown)
        cancel_extremes(&sum);
    return dim_of_poly(pool, &sum);
}

Dim dim_add(DimPool *pool, Dim a, Dim b) {
    int64_t sum;
    if (both_numbers(a, b))
        return __builtin_add_overflow(a.number, b.number, &sum) ? dim_unknown() : dim_of(sum);
    return dim_is(a, 0) ? b : add_scaled(pool, a, b, 1);
}

Dim dim_sub(DimPool *pool, Dim a, Dim b) {
    int64_t rest;
    if (both_numbers(a, b))
        return __builtin_sub_overflow(a.number, b.number, &rest) ? dim_unknown() : dim_of(rest);
    return add_scaled(pool, a, b, -1);
}

static Dim multiply(DimPool *pool, Dim a, Dim b) {
    Poly left;
    Poly right;
    Poly product;
    poly_set(&left, a);
    poly_set(&right, b);
    poly_clear(&product);
    product.unknown = left.unknown || right.unknown;
    for (size_t i = 0; i < right.count; i++)
        poly_add_product(&product, &left, &right.terms[i]);
    return dim_of_poly(pool, &product);
}

Dim dim_mul(DimPool *pool, Dim a, Dim b) {
    int64_t number;
    if (both_numbers(a, b))
        return __builtin_mul_overflow(a.number, b.number, &number) ? dim_unknown() : dim_of(number);
    if (dim_is(a, 1) || dim_is(b, 0))
        return b;
    if (dim_is(b, 1) || dim_is(a, 0))
        return a;
    return dim_memoized(pool, multiply, a, b);
}

static Dim divide(DimPool *pool, Dim a, Dim b) {
    Poly dividend;
    Poly divisor;
    Poly quotient;
    poly_set(&dividend, a);
    poly_set(&divisor, b);
    poly_divide(&quotient, &dividend, &divisor);
    return dim_of_poly(pool, &quotient);
}

Dim dim_exact_div(DimPool *pool, Dim a, Dim b) {
    if (dim_is(b, 1))
        return a;
    if (dim_is(b, -1))
        return dim_sub(pool, dim_of(0), a);
    if (both_numbers(a, b))
        return b.number && a.number % b.number == 0 ? dim_of(a.number / b.number) : dim_unknown();
    return dim_memoized(pool, divide, a, b);
}

/* The quotient must not overflow. */
static int64_t floor_quotient(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static Dim divide_by_number(DimPool *pool, const Poly *dividend, int64_t divisor);

/* (x // m + y) // k is (x + m * y) // (m * k), which keeps a stack of strided layers flat. */
static Dim merge_divisions(DimPool *pool, const Poly *dividend, int64_t divisor) {
    for (size_t i = 0; i < dividend->count; i++) {
        Monomial term = dividend->terms[i];
        if (term.degree != 1 || term.coefficient != 1)
            continue;
        const Symbol *inner = term.factors[0];
        int64_t both;
        if (inner->kind != SYMBOL_FLOOR_DIV || !dim_is_number(inner->right) ||
            __builtin_mul_overflow(inner->right.number, divisor, &both))
            continue;
        Poly merged;
        poly_set(&merged, inner->left);
        poly_add_scaled(&merged, dividend, inner->right.number);
        term.coefficient = -inner->right.number;
        poly_add_term(&merged, &term);
        return divide_by_number(pool, &merged, both);
    }
    return dim_unknown();
}

/* Every coefficient of `rest` lies between 0 and the divisor. */
static Dim divide_remainder(DimPool *pool, Poly *rest, int64_t divisor) {
    int64_t common = poly_content(rest, divisor);
    for (size_t i = 0; i < rest->count; i++)
        rest->terms[i].coefficient /= common;
    if (rest->count > 0 && rest->terms[rest->count - 1].coefficient == 0)
        rest->count--;
    divisor /= common;

    Dim left = dim_of_poly(pool, rest);
    DimRange range =
        range_of_function(SYMBOL_FLOOR_DIV, dim_range(left), dim_range(dim_of(divisor)));
    if (range.low == range.high)
        return dim_of(range.low);
    Dim merged = merge_divisions(pool, rest, divisor);
    return dim_is_known(merged) ? merged
                                : dim_of_function(pool, SYMBOL_FLOOR_DIV, left, dim_of(divisor));
}

/* Takes out every whole multiple of a positive divisor first, so what is left is at least 0. */
static Dim divide_by_number(DimPool *pool, const Poly *dividend, int64_t divisor) {
    if (dividend->unknown)
        return dim_unknown();
    Poly whole;
    Poly rest;
    poly_clear(&whole);
    poly_clear(&rest);
    for (size_t i = 0; i < dividend->count; i++) {
        Monomial term = dividend->terms[i];
        int64_t left_over = term.coefficient % divisor;
        term.coefficient = floor_quotient(term.coefficient, divisor);
        poly_add_term(&whole, &term);
        term.coefficient = left_over < 0 ? left_over + divisor : left_over;
        poly_add_term(&rest, &term);
    }
    poly_add_dim(&whole, divide_remainder(pool, &rest, divisor), 1);
    return dim_of_poly(pool, &whole);
}

Dim dim_floor_div(DimPool *pool, Dim a, Dim b) {
    Dim exact = dim_exact_div(pool, a, b);
    if (dim_is_known(exact) || dim_is(b, 0) || dim_is(b, -1) || dim_is(b, INT64_MIN))
        return exact;
    if (both_numbers(a, b))
        return dim_of(floor_quotient(a.number, b.number));
    if (dim_is_number(b)) {
        int64_t sign = b.number < 0 ? -1 : 1;
        Poly dividend;
        poly_clear(&dividend);
        poly_add_dim(&dividend, a, sign);
        return divide_by_number(pool, &dividend, b.number * sign);
    }
    if (!dim_at_least(pool, a, 0) || !dim_at_least(pool, b, 0))
        return dim_unknown();
    return dim_less(pool, a, b) == YES ? dim_of(0) : dim_of_function(pool, SYMBOL_FLOOR_DIV, a, b);
}

Dim dim_ceil_div(DimPool *pool, Dim a, Dim b) {
    return dim_floor_div(pool, dim_add(pool, a, dim_sub(pool, b, dim_of(1))), b);
}

Dim dim_mod(DimPool *pool, Dim a, Dim b) {
    return dim_sub(pool, a, dim_mul(pool, b, dim_floor_div(pool, a, b)));
}

/* Adds to `common` the terms whose coefficient is lower in `own` than in `other`. */
static void take_lower_terms(Poly *common, const Poly *own, const Poly *other, bool on_tie) {
    for (size_t i = 0; i < own->count; i++) {
        int64_t rival = poly_coefficient(other, &own->terms[i]);
        if (own->terms[i].coefficient < rival || (on_tie && own->terms[i].coefficient == rival))
            poly_add_term(common, &own->terms[i]);
    }
}

/* min(a, b) is c + min(a - c, b - c), and so for max. With the lower of each pair of coefficients
 * in c, both operands are at least 0, as a symbol's must be. */
static Dim extreme(DimPool *pool, SymbolKind kind, Dim a, Dim b) {
    if (dim_less(pool, b, a) == NO)
        return kind == SYMBOL_MIN ? a : b;
    if (dim_less(pool, a, b) == NO)
        return kind == SYMBOL_MIN ? b : a;
    Poly left;
    Poly right;
    Poly common;
    poly_set(&left, a);
    poly_set(&right, b);
    poly_clear(&common);
    take_lower_terms(&common, &left, &right, true);
    take_lower_terms(&common, &right, &left, false);
    poly_add_scaled(&left, &common, -1);
    poly_add_scaled(&right, &common, -1);
    Dim rest = dim_of_function(pool, kind, dim_of_poly(pool, &left), dim_of_poly(pool, &right));
    poly_add_dim(&common, rest, 1);
    return dim_of_poly(pool, &common);
}

Dim dim_min(DimPool *pool, Dim a, Dim b) {
    return extreme(pool, SYMBOL_MIN, a, b);
}

Dim dim_max(DimPool *pool, Dim a, Dim b) {
    return extreme(pool, SYMBOL_MAX, a, b);
}
