/* Built-in functions on lists, numbers, strings and element types. */
#include "value/functions.h"

#include "ops/math/elementary.h"

#include <math.h>
#include <string.h>

#define FACT_FUNCTION(name)                                                       \
    static Term builtin_##name(MAYBE_UNUSED FactContext *facts, const Term *args, \
                               MAYBE_UNUSED size_t count)

FACT_FUNCTION(name) {
    Term named = args[0];
    if (named.kind == TERM_OPERATOR)
        return term_string(bytes_of(term_signature(named)->name));
    if (named.kind == TERM_DTYPE)
        return term_string(bytes_of(dtype_name((DType)named.integer)));
    if (named.kind != TERM_TENSOR)
        return term_unknown();
    return term_string(bytes_of(named.value->name ? named.value->name : ""));
}

FACT_FUNCTION(glob) {
    if (args[0].kind != TERM_STRING || args[1].kind != TERM_STRING)
        return args[0].kind == TERM_NONE ? term_bool(false) : term_unknown();
    facts_spend(facts,
                ((size_t)args[0].count + 1) * ((size_t)args[1].count + 1) / OPERATIONS_PER_STEP);
    return term_bool(glob_matches(term_text(args[1]), term_text(args[0])));
}

static Term substring(Term string, size_t start, size_t end) {
    return term_string((Bytes){string.chars + start, end - start});
}

/* The parts between separators. An empty separator gives each byte by itself. */
FACT_FUNCTION(split) {
    Term string = args[0];
    Term separator = args[1];
    if (string.kind != TERM_STRING || separator.kind != TERM_STRING)
        return term_unknown();
    size_t size = string.count;
    size_t gap = separator.count;
    Term *items = facts_new_items(facts, size + 1);
    size_t parts = 0;
    size_t start = 0;
    for (size_t at = 0; at < size; at++) {
        facts_spend(facts, gap);
        if (gap == 0) {
            items[parts++] = substring(string, at, at + 1);
        } else if (at >= start && gap <= size - at &&
                   memcmp(string.chars + at, separator.chars, gap) == 0) {
            items[parts++] = substring(string, start, at);
            start = at + gap;
        }
    }
    if (gap > 0)
        items[parts++] = size > 0 ? substring(string, start, size) : string;
    return term_list(items, parts);
}

FACT_FUNCTION(len) {
    Term term = args[0];
    return term.kind == TERM_LIST || term.kind == TERM_STRING ? term_int(term.count)
                                                              : term_unknown();
}

FACT_FUNCTION(range) {
    for (size_t i = 0; i < count; i++)
        if (!term_is_integer(args[i]))
            return term_unknown();
    int64_t start = count > 1 ? args[0].integer : 0;
    int64_t stop = args[count > 1].integer;
    int64_t step = count > 2 ? args[2].integer : 1;
    if (step == 0)
        return term_unknown();
    size_t length = 0;
    if (step > 0 && stop > start)
        length = ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1;
    if (step < 0 && stop < start)
        length = ((uint64_t)start - (uint64_t)stop - 1) / (0 - (uint64_t)step) + 1;
    Term *items = facts_new_items(facts, length);
    for (size_t i = 0; i < length; i++)
        items[i] = term_int((int64_t)((uint64_t)start + i * (uint64_t)step));
    return term_list(items, length);
}

/* Lists of unequal lengths are unknown, not cut short: `all` over a part would prove too much. */
FACT_FUNCTION(zip) {
    size_t length = args[0].count;
    for (size_t i = 0; i < count; i++)
        if (args[i].kind != TERM_LIST || args[i].count != length)
            return term_unknown();
    Term *rows = facts_new_items(facts, length);
    for (size_t row = 0; row < length; row++) {
        Term *items = facts_new_items(facts, count);
        for (size_t i = 0; i < count; i++)
            items[i] = args[i].items[row];
        rows[row] = term_list(items, count);
    }
    return term_list(rows, length);
}

static Term combine_truths(FactContext *facts, Term list, Truth (*combine)(Truth, Truth),
                           Truth truth) {
    if (list.kind != TERM_LIST)
        return term_unknown();
    facts_spend(facts, list.count);
    for (size_t i = 0; i < list.count; i++)
        truth = combine(truth, term_to_truth(list.items[i]));
    return term_truth(truth);
}

FACT_FUNCTION(all) {
    return combine_truths(facts, args[0], truth_and, YES);
}

FACT_FUNCTION(any) {
    return combine_truths(facts, args[0], truth_or, NO);
}

static Term extreme_of_two(FactContext *facts, Term a, Term b, bool highest) {
    Truth less = term_less(facts, a, b);
    if (less != MAYBE)
        return (less == YES) == highest ? b : a;
    Dim left = term_to_dim(a);
    Dim right = term_to_dim(b);
    if (!dim_is_known(left) || !dim_is_known(right))
        return term_unknown();
    return term_dim(highest ? dim_max(facts->dims, left, right)
                            : dim_min(facts->dims, left, right));
}

static Term extreme(FactContext *facts, const Term *args, size_t count, bool highest) {
    Term list = count == 1 ? args[0] : term_list(args, count);
    if (list.kind != TERM_LIST || list.count == 0)
        return term_unknown();
    facts_spend(facts, list.count);
    Term best = list.items[0];
    for (size_t i = 1; i < list.count; i++)
        best = extreme_of_two(facts, best, list.items[i], highest);
    return best;
}

FACT_FUNCTION(min) {
    return extreme(facts, args, count, false);
}

FACT_FUNCTION(max) {
    return extreme(facts, args, count, true);
}

static Term reduce(FactContext *facts, Term list, BinaryOp op, int64_t empty) {
    if (list.kind != TERM_LIST)
        return term_unknown();
    facts_spend(facts, list.count);
    bool of_numbers = list.count == 0 || term_is_number(list.items[0]);
    Term total = of_numbers ? term_int(empty) : list.items[0];
    for (size_t i = !of_numbers; i < list.count; i++)
        total = term_arithmetic(facts, op, total, list.items[i]);
    return total;
}

FACT_FUNCTION(sum) {
    return reduce(facts, args[0], BINARY_ADD, 0);
}

FACT_FUNCTION(product) {
    return reduce(facts, args[0], BINARY_MUL, 1);
}

/* Lists order by their first items that differ. Tensors have no order, and count as equal. */
static Truth sorts_before(FactContext *facts, Term a, Term b) {
    if (a.kind != TERM_LIST || b.kind != TERM_LIST)
        return term_less(facts, a, b);
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        facts_spend(facts, 1);
        if (a.items[i].kind != TERM_TENSOR &&
            term_compare(facts, BINARY_EQUAL, a.items[i], b.items[i]) != YES)
            return term_less(facts, a.items[i], b.items[i]);
    }
    return truth_of(a.count < b.count);
}

/* A stable merge sort that gives up on an unknown comparison, which qsort can't. */
static bool sort_terms(FactContext *facts, Term *items, Term *spare, size_t count) {
    size_t half = count / 2;
    if (count < 2)
        return true;
    if (!sort_terms(facts, items, spare, half) ||
        !sort_terms(facts, items + half, spare, count - half))
        return false;
    facts_spend(facts, count);
    for (size_t i = 0; i < half; i++)
        spare[i] = items[i];
    for (size_t left = 0, right = half, next = 0; left < half;) {
        Truth take_right = right < count ? sorts_before(facts, items[right], spare[left]) : NO;
        if (take_right == MAYBE)
            return false;
        items[next++] = take_right == YES ? items[right++] : spare[left++];
    }
    return true;
}

FACT_FUNCTION(sorted) {
    Term list = args[0];
    if (list.kind != TERM_LIST)
        return term_unknown();
    Term *items = facts_new_items(facts, list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = list.items[i];
    bool sorted = sort_terms(facts, items, facts_new_items(facts, list.count / 2), list.count);
    return sorted ? term_list(items, list.count) : term_unknown();
}

FACT_FUNCTION(index) {
    Term list = args[0];
    for (size_t i = 0; list.kind == TERM_LIST && i < list.count; i++) {
        facts_spend(facts, 1);
        Truth found = term_compare(facts, BINARY_EQUAL, list.items[i], args[1]);
        if (found != NO)
            return found == YES ? term_int((int64_t)i) : term_unknown();
    }
    return term_unknown();
}

FACT_FUNCTION(abs) {
    Term number = args[0];
    if (number.kind == TERM_FLOAT)
        return term_float(fabs(number.real), number.dtype);
    Truth negative = term_less(facts, number, term_int(0));
    if (negative == MAYBE)
        return term_unknown();
    return negative == YES ? term_negate(facts, number) : number;
}

FACT_FUNCTION(sqrt) {
    Term number = args[0];
    bool defined = term_is_number(number) && term_to_real(number) >= 0;
    return defined ? term_float(math_sqrt(term_to_real(number)), DTYPE_UNKNOWN) : term_unknown();
}

static Dim extent_from_end(Term shape, size_t from_end) {
    return from_end < shape.count ? term_to_dim(shape.items[shape.count - 1 - from_end])
                                  : dim_of(1);
}

/* Inference may take two extents to broadcast, since the model runs. A rule may be asking about
 * shapes that meet nowhere yet, so here it has to be proved. */
FACT_FUNCTION(broadcast) {
    if (args[0].kind != TERM_LIST || args[1].kind != TERM_LIST)
        return term_unknown();
    size_t rank = args[0].count > args[1].count ? args[0].count : args[1].count;
    DimPool *pool = facts->dims;
    Term *items = facts_new_items(facts, rank);
    for (size_t i = 0; i < rank; i++) {
        Dim a = extent_from_end(args[0], i);
        Dim b = extent_from_end(args[1], i);
        items[rank - 1 - i] = term_dim(dim_absorbs(pool, a, b)   ? a
                                       : dim_absorbs(pool, b, a) ? b
                                                                 : dim_unknown());
    }
    return term_list(items, rank);
}

FACT_FUNCTION(beyond) {
    if (args[0].kind != TERM_LIST || args[1].kind != TERM_LIST)
        return term_unknown();
    size_t rank = args[0].count;
    Term *items = facts_new_items(facts, rank);
    for (size_t i = 0; i < rank; i++)
        items[rank - 1 - i] = term_dim(
            dim_beyond(facts->dims, extent_from_end(args[0], i), extent_from_end(args[1], i)));
    return term_list(items, rank);
}

/* Whether a term, or each item of a list, passes a test. */
static Term holds_throughout(FactContext *facts, Term term, bool (*test)(DimPool *, Term)) {
    Term list = term.kind == TERM_LIST ? term : term_list(&term, 1);
    facts_spend(facts, list.count);
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].kind == TERM_PARAM || !test(facts->dims, list.items[i]))
            return list.items[i].kind == TERM_PARAM ? term_unknown() : term_bool(false);
    return term_bool(true);
}

static bool is_static(DimPool *dims, Term term) {
    (void)dims;
    return term_is_number(term);
}

static bool is_known(DimPool *dims, Term term) {
    (void)dims;
    return term.kind != TERM_UNKNOWN;
}

static bool stays_nonempty(DimPool *dims, Term term) {
    return dim_stays_nonempty(dims, term_to_dim(term));
}

FACT_FUNCTION(is_static) {
    return holds_throughout(facts, args[0], is_static);
}

FACT_FUNCTION(known) {
    return holds_throughout(facts, args[0], is_known);
}

FACT_FUNCTION(stays_nonempty) {
    return holds_throughout(facts, args[0], stays_nonempty);
}

static Term limit_of(Term type, bool highest) {
    DType dtype = type.kind == TERM_DTYPE ? (DType)type.integer : DTYPE_UNKNOWN;
    if (dtype_is_float(dtype))
        return term_float(highest ? dtype_highest(dtype) : dtype_lowest(dtype), dtype);
    /* Facts are int64, which can't hold the highest uint64. */
    if ((!dtype_is_integer(dtype) && dtype != DTYPE_BOOL) || (highest && dtype == DTYPE_UINT64))
        return term_unknown();
    int64_t low = 0;
    int64_t high = 0;
    dtype_integer_range(dtype, &low, &high);
    return term_int(highest ? high : low);
}

FACT_FUNCTION(lowest) {
    return limit_of(args[0], false);
}

FACT_FUNCTION(highest) {
    return limit_of(args[0], true);
}

FACT_FUNCTION(bits) {
    int bits = args[0].kind == TERM_DTYPE ? dtype_bits((DType)args[0].integer) : 0;
    return bits ? term_int(bits) : term_unknown();
}

FACT_FUNCTION(equal_by_name) {
    return term_truth(dim_equal_by_name(facts->dims, term_to_dim(args[0]), term_to_dim(args[1])));
}

enum { NEAR, FAR };

const Builtin builtins[FUNCTION_COUNT] = {
#define X(name, fewest, most, reach, result, ...) \
    {#name, builtin_##name, fewest, most, reach, result, {__VA_ARGS__}},
    FACT_FUNCTIONS(X)
#undef X
#define X(name, fewest, most, reach, result, ...) \
    {#name, NULL, fewest, most, reach, result, {__VA_ARGS__}},
        GRAPH_FUNCTIONS(X)
#undef X
};
