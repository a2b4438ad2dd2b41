/* What can be proved of symbolic integers: their ranges, their order, and how they broadcast. */
#include "graph/poly.h"

/* How many extents a broadcast in normal form may have. */
#define MAX_BROADCAST 16
/* How many polynomials one proof may look at. */
#define PROOF_STEPS 48
#define MAX_ASSUMPTIONS 16

/* Values that some expressions are assumed to have, within one proof. */
typedef struct Assumptions {
    size_t count;
    struct {
        const void *subject; /* A DimExpr or a Symbol. */
        int64_t value;
    } facts[MAX_ASSUMPTIONS];
} Assumptions;

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

DimRange range_of_function(SymbolKind kind, DimRange left, DimRange right) {
    left.low = greater(left.low, 0);
    right.low = greater(right.low, 0);
    if (kind == SYMBOL_MIN)
        return (DimRange){lesser(left.low, right.low), lesser(left.high, right.high)};
    if (kind == SYMBOL_MAX)
        return (DimRange){greater(left.low, right.low), greater(left.high, right.high)};
    if (kind == SYMBOL_BROADCAST && (left.high == 0 || right.high == 0))
        return (DimRange){0, 0};
    if (kind == SYMBOL_BROADCAST)
        return (DimRange){lesser(left.low, right.low), greater(left.high, right.high)};
    if (kind == SYMBOL_OR && (left.low > 0 || left.high == 0))
        return left.low > 0 ? left : right;
    if (kind == SYMBOL_OR)
        return (DimRange){lesser(1, right.low), greater(left.high, right.high)};
    return (DimRange){right.high == INT64_MAX ? 0 : left.low / greater(right.high, 1),
                      left.high == INT64_MAX ? INT64_MAX : left.high / greater(right.low, 1)};
}

/* Of two numbers that are at least 0. */
static int64_t saturating_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* Adds two bounds. `none` is the end that means there is no bound. */
static int64_t add_bounds(int64_t a, int64_t b, int64_t none) {
    int64_t sum;
    return a == none || b == none || __builtin_add_overflow(a, b, &sum) ? none : sum;
}

static bool find_assumed(const Assumptions *given, const void *subject, DimRange *range) {
    for (size_t i = 0; given && i < given->count; i++) {
        if (given->facts[i].subject == subject) {
            *range = (DimRange){given->facts[i].value, given->facts[i].value};
            return true;
        }
    }
    return false;
}

static DimRange range_given(Dim dim, const Assumptions *given);

static DimRange symbol_range(const Symbol *symbol, const Assumptions *given) {
    DimRange range = symbol->range;
    if (!given || find_assumed(given, symbol, &range) || symbol->kind < SYMBOL_MIN)
        return range;
    return range_of_function(symbol->kind, range_given(symbol->left, given),
                             range_given(symbol->right, given));
}

static DimRange add_term_range(DimRange sum, const DimTerm *term, const Assumptions *given) {
    int64_t magnitude = term->coefficient < 0 ? -term->coefficient : term->coefficient;
    DimRange range = {magnitude, magnitude};
    for (size_t i = 0; i < term->factor_count; i++) {
        DimRange factor = symbol_range(term->factors[i], given);
        range.low = saturating_product(range.low, factor.low);
        range.high = saturating_product(range.high, factor.high);
    }
    if (term->coefficient < 0)
        range = (DimRange){range.high == INT64_MAX ? INT64_MIN : -range.high, -range.low};
    return (DimRange){add_bounds(sum.low, range.low, INT64_MIN),
                      add_bounds(sum.high, range.high, INT64_MAX)};
}

static DimRange range_given(Dim dim, const Assumptions *given) {
    if (!dim_is_known(dim))
        return (DimRange){INT64_MIN, INT64_MAX};
    DimRange range = {dim.number, dim.number};
    if (dim.expr && !find_assumed(given, dim.expr, &range))
        for (size_t i = 0; i < dim.expr->term_count; i++)
            range = add_term_range(range, &dim.expr->terms[i], given);
    return range;
}

DimRange dim_range(Dim dim) {
    return range_given(dim, NULL);
}

static bool prove_not_negative(const Poly *poly, int *steps);

/* Proves `scale * poly >= 0` with `bound` in the place of `scale` times one factor of one term.
 * The product is a multiple of `scale`, so it is enough that it be above `-scale`. */
static bool prove_with(const Poly *poly, Monomial term, size_t factor, Dim bound, int64_t offset,
                       int64_t scale, int *steps) {
    Poly others = *poly;
    Monomial negated = term;
    negated.coefficient = -term.coefficient;
    poly_add_term(&others, &negated);
    for (size_t i = factor + 1; i < term.degree; i++)
        term.factors[i - 1] = term.factors[i];
    term.degree--;

    Poly replacement;
    Poly goal;
    poly_set(&replacement, bound);
    poly_add_number(&replacement, offset);
    poly_set(&goal, dim_of(scale - 1));
    poly_add_scaled(&goal, &others, scale);
    poly_add_product(&goal, &replacement, &term);
    return prove_not_negative(&goal, steps);
}

/* Argues from what one factor, a function, is: one of its operands, or near their quotient. */
static bool prove_by_cases(const Poly *poly, const Monomial *term, size_t factor, int *steps) {
    const Symbol *symbol = term->factors[factor];
    bool adds = term->coefficient > 0;
    if (symbol->kind == SYMBOL_FLOOR_DIV && !dim_is_number(symbol->right))
        return prove_with(poly, *term, factor, adds ? dim_of(0) : symbol->left, 0, 1, steps);
    if (symbol->kind == SYMBOL_FLOOR_DIV) {
        int64_t divisor = symbol->right.number;
        return prove_with(poly, *term, factor, symbol->left, adds ? 1 - divisor : 0, divisor,
                          steps);
    }
    /* A broadcast that is not 0 is the greater of its extents. */
    bool is_max =
        symbol->kind == SYMBOL_MAX || (symbol->kind == SYMBOL_BROADCAST && symbol->range.low > 0);
    bool one_is_enough = adds ? is_max : symbol->kind == SYMBOL_MIN;
    if (prove_with(poly, *term, factor, symbol->left, 0, 1, steps) == one_is_enough)
        return one_is_enough;
    return prove_with(poly, *term, factor, symbol->right, 0, 1, steps);
}

static bool prove_not_negative(const Poly *poly, int *steps) {
    if (poly->unknown || --*steps < 0)
        return false;
    DimRange range = {0, 0};
    const Monomial *holder = NULL; /* Of the newest function, which may hold the older ones. */
    size_t newest = 0;
    for (size_t i = 0; i < poly->count; i++) {
        const Monomial *term = &poly->terms[i];
        range =
            add_term_range(range, &(DimTerm){term->coefficient, term->degree, term->factors}, NULL);
        for (size_t j = 0; j < term->degree; j++) {
            if (term->factors[j]->kind >= SYMBOL_MIN &&
                (!holder || term->factors[j]->id > holder->factors[newest]->id)) {
                holder = term;
                newest = j;
            }
        }
    }
    if (range.low >= 0 || range.high < 0)
        return range.low >= 0;
    return holder && prove_by_cases(poly, holder, newest, steps);
}

/* Whether a - b is provably at least `gap`. */
static bool exceeds_by(Dim a, Dim b, int64_t gap) {
    Poly difference;
    poly_set(&difference, a);
    poly_add_dim(&difference, b, -1);
    poly_add_number(&difference, -gap);
    int steps = PROOF_STEPS;
    return prove_not_negative(&difference, &steps);
}

static Truth prove_less(Dim a, Dim b) {
    DimRange left = dim_range(a);
    DimRange right = dim_range(b);
    if (left.high < right.low)
        return YES;
    if (left.low >= right.high || dim_same(a, b) || exceeds_by(a, b, 0))
        return NO;
    return exceeds_by(b, a, 1) ? YES : MAYBE;
}

static Dim answer_less(DimPool *pool, Dim a, Dim b) {
    (void)pool;
    return dim_of(prove_less(a, b));
}

Truth dim_less(DimPool *pool, Dim a, Dim b) {
    if (dim_is_number(a) && dim_is_number(b))
        return truth_of(a.number < b.number);
    if (!dim_is_known(a) || !dim_is_known(b))
        return MAYBE;
    return (Truth)dim_memoized(pool, answer_less, a, b).number;
}

bool dim_at_least(DimPool *pool, Dim dim, int64_t bound) {
    return dim_less(pool, dim, dim_of(bound)) == NO;
}

static Dim answer_equal(DimPool *pool, Dim a, Dim b) {
    Truth differs = truth_or(dim_less(pool, a, b), dim_less(pool, b, a));
    if (differs != MAYBE)
        return dim_of(truth_not(differs));
    /* As 2 * n is never 1. */
    Poly difference;
    poly_set(&difference, a);
    poly_add_dim(&difference, b, -1);
    int64_t step = difference.unknown ? 0 : poly_content(&difference, 0);
    return dim_of(step > 1 && poly_constant(&difference) % step != 0 ? NO : MAYBE);
}

Truth dim_equal(DimPool *pool, Dim a, Dim b) {
    if (dim_same(a, b))
        return YES;
    if (dim_is_number(a) && dim_is_number(b))
        return NO;
    return (Truth)dim_memoized(pool, answer_equal, a, b).number;
}

static void assume(Assumptions *given, Dim dim, int64_t value);

static void add_fact(Assumptions *given, const void *subject, int64_t value) {
    if (given->count < MAX_ASSUMPTIONS) {
        given->facts[given->count].subject = subject;
        given->facts[given->count++].value = value;
    }
}

static void assume_symbol(Assumptions *given, const Symbol *symbol, int64_t value) {
    add_fact(given, symbol, value);
    if (symbol->kind == SYMBOL_BROADCAST && value == 1) {
        assume(given, symbol->left, 1);
        assume(given, symbol->right, 1);
    } else if (symbol->kind == SYMBOL_OR && value == 0) {
        assume(given, symbol->left, 0);
        assume(given, symbol->right, 0);
    } else if (symbol->kind == SYMBOL_OR || symbol->kind == SYMBOL_MIN ||
               symbol->kind == SYMBOL_MAX) {
        DimRange right = dim_range(symbol->right);
        if (value < right.low || value > right.high)
            assume(given, symbol->left, value);
    }
}

/* A sum of positive terms that has its lowest value has each symbol at its lowest. */
static bool assume_lowest(Assumptions *given, const DimExpr *sum) {
    for (size_t i = 0; i < sum->term_count; i++)
        if (sum->terms[i].coefficient < 0 && sum->terms[i].factor_count > 0)
            return false;
    for (size_t i = 0; i < sum->term_count; i++) {
        const DimTerm *term = &sum->terms[i];
        if (term->factor_count == 1)
            assume_symbol(given, term->factors[0], term->factors[0]->range.low);
    }
    return true;
}

/* Adds that `dim` has a value, and what plainly follows from that. */
static void assume(Assumptions *given, Dim dim, int64_t value) {
    if (dim_is_number(dim))
        return;
    add_fact(given, dim.expr, value);
    const DimTerm *terms = dim.expr->terms;
    size_t count = dim.expr->term_count;
    if (count > 1 && value == dim_range(dim).low && assume_lowest(given, dim.expr))
        return;
    bool offset = count == 2 && terms[1].factor_count == 0;
    if (offset && __builtin_sub_overflow(value, terms[1].coefficient, &value))
        return;
    if ((count == 1 || offset) && (terms->coefficient == 1 || value == 0) &&
        (value == 1 || (value >= 0 && terms->factor_count == 1)))
        for (size_t i = 0; i < terms->factor_count; i++)
            assume_symbol(given, terms->factors[i], value);
}

/* An extent that is not 1 is the result of any broadcast, so it is the result outright when its
 * being 1 would make the other 1 too. */
static bool decides_broadcast(DimPool *pool, Dim extent, Dim other) {
    if (dim_equal(pool, extent, dim_of(1)) == NO)
        return true;
    Assumptions given = {0};
    assume(&given, extent, 1);
    DimRange range = range_given(other, &given);
    return range.low == 1 && range.high == 1;
}

static Dim broadcast_pair(DimPool *pool, Dim a, Dim b) {
    if (dim_is_simpler(b, a))
        return broadcast_pair(pool, b, a);
    if (dim_same(a, b) || !dim_is_known(a) || decides_broadcast(pool, a, b))
        return a;
    if (!dim_is_known(b) || decides_broadcast(pool, b, a))
        return b;
    return dim_of_function(pool, SYMBOL_BROADCAST, a, b);
}

/* Extents that are broadcast together, sorted, of which none decides against another. */
typedef struct Extents {
    size_t count;
    Dim items[MAX_BROADCAST];
} Extents;

/* False when there is no room. */
static bool add_extent(DimPool *pool, Extents *extents, Dim extent) {
    const Symbol *symbol = dim_symbol(extent);
    if (symbol && symbol->kind == SYMBOL_BROADCAST)
        return add_extent(pool, extents, symbol->left) && add_extent(pool, extents, symbol->right);
    for (size_t i = 0; i < extents->count; i++)
        if (dim_same(broadcast_pair(pool, extents->items[i], extent), extents->items[i]))
            return true;
    size_t kept = 0;
    for (size_t i = 0; i < extents->count; i++)
        if (!dim_same(broadcast_pair(pool, extents->items[i], extent), extent))
            extents->items[kept++] = extents->items[i];
    if (kept == MAX_BROADCAST)
        return false;
    extents->count = kept + 1;
    for (; kept > 0 && dim_goes_before(extent, extents->items[kept - 1]); kept--)
        extents->items[kept] = extents->items[kept - 1];
    extents->items[kept] = extent;
    return true;
}

/* The result depends only on the set of extents, so that is its normal form. */
static Dim broadcast_all(DimPool *pool, Dim a, Dim b) {
    Extents extents = {0};
    if (!add_extent(pool, &extents, a) || !add_extent(pool, &extents, b))
        return dim_unknown();
    Dim result = extents.items[0];
    for (size_t i = 1; i < extents.count; i++)
        result = broadcast_pair(pool, result, extents.items[i]);
    return result;
}

Dim dim_broadcast(DimPool *pool, Dim a, Dim b) {
    if (dim_same(a, b) || dim_is(b, 1))
        return a;
    if (dim_is(a, 1))
        return b;
    if (dim_is_number(a) && dim_is_number(b))
        return dim_unknown();
    if (dim_is_number(a) || dim_is_number(b) || !dim_is_known(a) || !dim_is_known(b))
        return broadcast_pair(pool, a, b);
    return dim_memoized(pool, broadcast_all, a, b);
}

bool dim_absorbs(DimPool *pool, Dim whole, Dim part) {
    if (dim_is(part, 1) || dim_same(whole, part))
        return true;
    const Symbol *inner = dim_symbol(part);
    if (inner && inner->kind == SYMBOL_BROADCAST)
        return dim_absorbs(pool, whole, inner->left) && dim_absorbs(pool, whole, inner->right);
    const Symbol *outer = dim_symbol(whole);
    if (outer && outer->kind == SYMBOL_BROADCAST &&
        (dim_absorbs(pool, outer->left, part) || dim_absorbs(pool, outer->right, part)))
        return true;
    return !dim_is_number(whole) && !dim_is_number(part) &&
           dim_same(dim_of_function(pool, SYMBOL_BROADCAST, whole, part), whole);
}

Dim dim_beyond(DimPool *pool, Dim wanted, Dim given) {
    if (dim_absorbs(pool, given, wanted))
        return dim_of(1);
    const Symbol *symbol = dim_symbol(wanted);
    if (!symbol || symbol->kind != SYMBOL_BROADCAST)
        return wanted;
    return dim_broadcast(pool, dim_beyond(pool, symbol->left, given),
                         dim_beyond(pool, symbol->right, given));
}

bool dim_broadcast_rules_out_zero(Dim extent, Dim other) {
    Assumptions given = {0};
    if (dim_is_known(extent))
        assume(&given, extent, 0);
    return range_given(other, &given).low > 1;
}

/* Whether `dim` is 0 whenever the symbolic `extent` is. */
static bool vanishes_with(DimPool *pool, Dim dim, Dim extent) {
    Dim multiple = dim_mul(pool, dim, dim_of(extent.expr->terms[0].coefficient));
    if (dim_is_known(dim_exact_div(pool, multiple, extent)))
        return true;
    Assumptions given = {0};
    assume(&given, extent, 0);
    return range_given(dim, &given).high <= 0;
}

static Dim first_nonzero(DimPool *pool, Dim a, Dim b) {
    if (dim_at_least(pool, a, 1) || vanishes_with(pool, b, a))
        return a;
    return dim_of_function(pool, SYMBOL_OR, a, b);
}

Dim dim_or(DimPool *pool, Dim a, Dim b) {
    if (dim_is(a, 0))
        return b;
    if (dim_is_number(a) || !dim_is_known(a) || dim_same(a, b))
        return a;
    return dim_memoized(pool, first_nonzero, a, b);
}
