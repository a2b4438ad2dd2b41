/* The working form of a Dim: a polynomial of bounded size that lives on the stack, so that
 * reasoning allocates nothing. For the dim*.c files only. */
#ifndef RWC_GRAPH_POLY_H
#define RWC_GRAPH_POLY_H

#include "graph/dim.h"

#define POLY_MAX_TERMS 12
#define POLY_MAX_DEGREE 8

typedef struct Monomial {
    int64_t coefficient; /* Never 0 or INT64_MIN in a Poly, so it can be negated. */
    size_t degree;
    const Symbol *factors[POLY_MAX_DEGREE]; /* By id. */
} Monomial;

/* Terms go by falling degree, then by their factors' ids. Multiplying by a monomial keeps that
 * order, which long division relies on. */
typedef struct Poly {
    bool unknown; /* Once set, it spreads to every result. */
    size_t count;
    Monomial terms[POLY_MAX_TERMS];
} Poly;

void poly_clear(Poly *poly);
void poly_set(Poly *poly, Dim dim);
void poly_add_term(Poly *sum, const Monomial *term);
void poly_add_number(Poly *sum, int64_t number);
/* sum += poly * factor. The two must be different objects. */
void poly_add_product(Poly *sum, const Poly *poly, const Monomial *factor);
void poly_add_scaled(Poly *sum, const Poly *poly, int64_t scale);
void poly_add_dim(Poly *sum, Dim dim, int64_t scale);
/* The coefficient of the term with these factors, or 0. */
int64_t poly_coefficient(const Poly *poly, const Monomial *like);
int64_t poly_constant(const Poly *poly);
/* The greatest common divisor of `start` and every coefficient but the constant. */
int64_t poly_content(const Poly *poly, int64_t start);
/* Sets `quotient` to unknown unless the division is exact. */
void poly_divide(Poly *quotient, const Poly *dividend, const Poly *divisor);

/* A model asks the same few questions about its dimensions at every layer, so the latest answers
 * are memoized. A Truth is kept as a number. */
typedef Dim (*DimOperation)(DimPool *pool, Dim a, Dim b);
Dim dim_memoized(DimPool *pool, DimOperation operation, Dim a, Dim b);

Dim dim_of_poly(DimPool *pool, const Poly *poly);
/* The order of the operands of a commutative function: older symbols first, numbers last. */
bool dim_goes_before(Dim a, Dim b);
/* The symbol for a function of two operands that are at least 0. */
Dim dim_of_function(DimPool *pool, SymbolKind kind, Dim left, Dim right);
/* The range of such a function, from those of its operands. */
DimRange range_of_function(SymbolKind kind, DimRange left, DimRange right);

#endif
