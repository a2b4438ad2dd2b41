/* Comparing terms, in conditions and in patterns. */
#include "value/value.h"

#include <math.h>

#define NEAR_TOLERANCE 1e-5
/* Lists nested deeper than this compare as unknown. */
#define MAX_COMPARE_DEPTH 200

/* A number, exact for every int64: the double nearest to it, and what that is off by. A long double
 * is no wider than a double on some systems. */
typedef struct ExactNumber {
    double rounded;
    double rest;
} ExactNumber;

/* The value that `number` has when it meets `other`. */
static ExactNumber as_met_by(Term number, Term other) {
    double rounded = 0;
    bool has_own_type = number.kind == TERM_FLOAT && number.dtype != DTYPE_UNKNOWN;
    if (!has_own_type && other.kind == TERM_FLOAT && other.dtype != DTYPE_UNKNOWN &&
        term_round(number, other.dtype, &rounded))
        return (ExactNumber){rounded, 0};
    if (number.kind == TERM_FLOAT)
        return (ExactNumber){number.real, 0};
    int64_t low = number.integer % (INT64_C(1) << 32);
    rounded = (double)number.integer;
    return (ExactNumber){rounded, (double)(number.integer - low) - rounded + (double)low};
}

/* Has the sign of a - b, or is NaN. */
static double compare_numbers(Term a, Term b) {
    ExactNumber x = as_met_by(a, b);
    ExactNumber y = as_met_by(b, a);
    return x.rounded == y.rounded ? x.rest - y.rest : x.rounded - y.rounded;
}

static Truth axes_equal(int64_t a, int64_t b, int rank) {
    if ((a < 0) == (b < 0))
        return truth_of(a == b);
    return rank < 0 ? MAYBE : truth_of((a < 0 ? a + rank : a) == (b < 0 ? b + rank : b));
}

static Truth numbers_equal(Term a, Term b, Equality how) {
    if (term_is_integer(a) && term_is_integer(b))
        return how.axis_rank ? axes_equal(a.integer, b.integer, how.axis_rank)
                             : truth_of(a.integer == b.integer);
    if (compare_numbers(a, b) == 0)
        return YES;
    double seen = term_to_real(a);
    double wanted = term_to_real(b);
    if (isnan(seen) && isnan(wanted))
        return MAYBE;
    if (!how.nearly || a.kind != TERM_FLOAT || !isfinite(seen) || !isfinite(wanted) || seen == 0 ||
        wanted == 0)
        return NO;
    double step = a.dtype == DTYPE_UNKNOWN ? 0 : dtype_step(a.dtype, wanted);
    return truth_of(fabs(seen - wanted) <= fmax(NEAR_TOLERANCE * fabs(wanted), step));
}

static Truth lists_equal(FactContext *facts, Term a, Term b, Equality how) {
    if (a.count != b.count)
        return NO;
    if (++how.depth > MAX_COMPARE_DEPTH)
        return MAYBE;
    facts_spend(facts, a.count);
    Truth truth = YES;
    for (size_t i = 0; i < a.count && truth != NO; i++)
        truth = truth_and(truth, terms_equal(facts, a.items[i], b.items[i], how));
    return truth;
}

static Truth same_kind_equal(FactContext *facts, Term a, Term b, Equality how) {
    switch ((TermKind)a.kind) {
    case TERM_NONE:
        return YES;
    case TERM_STRING:
        facts_spend(facts, a.count / OPERATIONS_PER_STEP);
        return truth_of(bytes_equal(term_text(a), term_text(b)));
    case TERM_DTYPE:
        return truth_of(a.integer == b.integer);
    case TERM_OPERATOR:
        return truth_of(operators_equal(term_signature(a), term_signature(b)));
    case TERM_LIST:
        return lists_equal(facts, a, b, how);
    case TERM_ATTRS:
        return facts->graph_equal(facts, a, b, how);
    default:
        return a.opaque == b.opaque ? YES : MAYBE;
    }
}

/* A dimension against a number that need not be an integer, or against another dimension. */
static Truth dim_equals(FactContext *facts, Dim dim, Term other) {
    int64_t number = 0;
    if (other.kind == TERM_DIM)
        return dim_equal(facts->dims, dim, term_to_dim(other));
    return term_to_integer(other, &number) ? dim_equal(facts->dims, dim, dim_of(number)) : NO;
}

Truth terms_equal(FactContext *facts, Term a, Term b, Equality how) {
    if (term_is_undecided(a) || term_is_undecided(b))
        return MAYBE;
    if (term_is_number(a) && term_is_number(b))
        return numbers_equal(a, b, how);
    if (a.kind == TERM_TENSOR || b.kind == TERM_TENSOR)
        return a.kind == TERM_TENSOR ? facts->graph_equal(facts, a, b, how)
                                     : facts->graph_equal(facts, b, a, how);
    if (a.kind == TERM_DIM || b.kind == TERM_DIM)
        return a.kind == TERM_DIM ? dim_equals(facts, term_to_dim(a), b)
                                  : dim_equals(facts, term_to_dim(b), a);
    if (a.kind == b.kind)
        return same_kind_equal(facts, a, b, how);
    /* A declared operator's attribute may hold an element type as its number. */
    bool type_and_code = (a.kind == TERM_DTYPE && b.kind == TERM_INT) ||
                         (a.kind == TERM_INT && b.kind == TERM_DTYPE);
    return truth_of(type_and_code && a.integer == b.integer);
}

/* For `a < b` on dimensions, a float on the left is rounded down, and one on the right is rounded
 * up. */
static Dim bound_of(Term term, double (*round_away)(double)) {
    if (term.kind != TERM_FLOAT)
        return term_to_dim(term);
    return isnan(term.real) ? dim_unknown()
                            : dim_of((int64_t)fmax(-0x1p62, fmin(0x1p62, round_away(term.real))));
}

Truth term_less(FactContext *facts, Term a, Term b) {
    if (term_is_integer(a) && term_is_integer(b))
        return truth_of(a.integer < b.integer);
    if (term_is_number(a) && term_is_number(b))
        return isnan(term_to_real(a)) || isnan(term_to_real(b))
                   ? MAYBE
                   : truth_of(compare_numbers(a, b) < 0);
    Dim left = bound_of(a, floor);
    Dim right = bound_of(b, ceil);
    return dim_is_known(left) && dim_is_known(right) ? dim_less(facts->dims, left, right) : MAYBE;
}

/* As `==`. The usual cases come first, for speed alone. */
static inline Truth same(FactContext *facts, Term a, Term b) {
    if (a.kind == b.kind && (a.kind == TERM_INT || a.kind == TERM_DTYPE))
        return truth_of(a.integer == b.integer);
    if (a.kind == b.kind && a.kind == TERM_OPERATOR && a.count != OP_NONE)
        return truth_of(a.count == b.count);
    return terms_equal(facts, a, b, (Equality){0});
}

static Truth contains(FactContext *facts, Term list, Term item) {
    if (list.kind != TERM_LIST)
        return MAYBE;
    Truth truth = NO;
    facts_spend(facts, list.count);
    for (size_t i = 0; i < list.count && truth != YES; i++)
        truth = truth_or(truth, same(facts, item, list.items[i]));
    return truth;
}

Truth term_compare(FactContext *facts, BinaryOp op, Term a, Term b) {
    switch (op) {
    case BINARY_EQUAL:
        return same(facts, a, b);
    case BINARY_NOT_EQUAL:
        return truth_not(same(facts, a, b));
    case BINARY_LESS:
        return term_less(facts, a, b);
    case BINARY_LESS_EQUAL:
        return truth_not(term_less(facts, b, a));
    case BINARY_GREATER:
        return term_less(facts, b, a);
    case BINARY_GREATER_EQUAL:
        return truth_not(term_less(facts, a, b));
    case BINARY_IN:
        return contains(facts, b, a);
    default:
        return truth_not(contains(facts, b, a));
    }
}
