/* Arithmetic on polynomials, with every overflow caught. */
#include "graph/poly.h"

#include <string.h>

void poly_clear(Poly *poly) {
    poly->unknown = false;
    poly->count = 0;
}

void poly_set(Poly *poly, Dim dim) {
    poly_clear(poly);
    poly_add_dim(poly, dim, 1);
}

static int compare_factors(const Monomial *a, const Monomial *b) {
    if (a->degree != b->degree)
        return a->degree > b->degree ? -1 : 1;
    for (size_t i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i]->id < b->factors[i]->id ? -1 : 1;
    return 0;
}

static bool checked_product(int64_t a, int64_t b, int64_t *product) {
    return !__builtin_mul_overflow(a, b, product) && *product != INT64_MIN;
}

void poly_add_term(Poly *sum, const Monomial *term) {
    if (sum->unknown || term->coefficient == 0)
        return;
    size_t at = 0;
    while (at < sum->count && compare_factors(&sum->terms[at], term) < 0)
        at++;
    Monomial *slot = sum->terms + at;
    if (at < sum->count && compare_factors(slot, term) == 0) {
        sum->unknown =
            __builtin_add_overflow(slot->coefficient, term->coefficient, &slot->coefficient) ||
            slot->coefficient == INT64_MIN;
        if (slot->coefficient == 0)
            memmove(slot, slot + 1, (--sum->count - at) * sizeof *slot);
    } else if (sum->count == POLY_MAX_TERMS || term->coefficient == INT64_MIN) {
        sum->unknown = true;
    } else {
        memmove(slot + 1, slot, (sum->count++ - at) * sizeof *slot);
        *slot = *term;
    }
}

void poly_add_number(Poly *sum, int64_t number) {
    poly_add_term(sum, &(Monomial){.coefficient = number});
}

static bool multiply_terms(Monomial *product, const Monomial *a, const Monomial *b) {
    product->degree = a->degree + b->degree;
    if (product->degree > POLY_MAX_DEGREE)
        return false;
    size_t i = 0;
    size_t j = 0;
    for (size_t k = 0; k < product->degree; k++) {
        bool from_a = j == b->degree || (i < a->degree && a->factors[i]->id < b->factors[j]->id);
        product->factors[k] = from_a ? a->factors[i++] : b->factors[j++];
    }
    return checked_product(a->coefficient, b->coefficient, &product->coefficient);
}

void poly_add_product(Poly *sum, const Poly *poly, const Monomial *factor) {
    sum->unknown |= poly->unknown;
    for (size_t i = 0; i < poly->count && !sum->unknown; i++) {
        Monomial product;
        sum->unknown = !multiply_terms(&product, &poly->terms[i], factor);
        poly_add_term(sum, &product);
    }
}

void poly_add_scaled(Poly *sum, const Poly *poly, int64_t scale) {
    poly_add_product(sum, poly, &(Monomial){.coefficient = scale});
}

void poly_add_dim(Poly *sum, Dim dim, int64_t scale) {
    Monomial term = {0};
    sum->unknown |= !dim_is_known(dim) || !checked_product(dim.number, scale, &term.coefficient);
    poly_add_term(sum, &term);
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        const DimTerm *source = &dim.expr->terms[i];
        term.degree = source->factor_count;
        for (size_t j = 0; j < term.degree; j++)
            term.factors[j] = source->factors[j];
        sum->unknown |= !checked_product(source->coefficient, scale, &term.coefficient);
        poly_add_term(sum, &term);
    }
}

int64_t poly_coefficient(const Poly *poly, const Monomial *like) {
    for (size_t i = 0; i < poly->count; i++)
        if (compare_factors(&poly->terms[i], like) == 0)
            return poly->terms[i].coefficient;
    return 0;
}

int64_t poly_constant(const Poly *poly) {
    return poly_coefficient(poly, &(Monomial){0});
}

int64_t poly_content(const Poly *poly, int64_t start) {
    int64_t divisor = start;
    for (size_t i = 0; i < poly->count && poly->terms[i].degree > 0; i++) {
        int64_t other = poly->terms[i].coefficient;
        while (other != 0) {
            int64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor < 0 ? -divisor : divisor;
}

static bool divide_terms(Monomial *quotient, const Monomial *a, const Monomial *b) {
    size_t cancelled = 0;
    quotient->degree = 0;
    for (size_t i = 0; i < a->degree; i++) {
        if (cancelled < b->degree && a->factors[i] == b->factors[cancelled])
            cancelled++;
        else
            quotient->factors[quotient->degree++] = a->factors[i];
    }
    quotient->coefficient = a->coefficient / b->coefficient;
    return cancelled == b->degree && a->coefficient % b->coefficient == 0;
}

void poly_divide(Poly *quotient, const Poly *dividend, const Poly *divisor) {
    Poly rest = *dividend;
    poly_clear(quotient);
    quotient->unknown = rest.unknown || divisor->unknown || divisor->count == 0;
    /* Each round adds a new term to the quotient, whose size is bounded. */
    while (rest.count > 0 && !quotient->unknown) {
        Monomial term;
        quotient->unknown = !divide_terms(&term, &rest.terms[0], &divisor->terms[0]);
        poly_add_term(quotient, &term);
        term.coefficient = -term.coefficient;
        poly_add_product(&rest, divisor, &term);
        quotient->unknown |= rest.unknown;
    }
}
