/* Arithmetic and indexing. */
#include "value/value.h"

#include <math.h>
#include <string.h>

static Term float_arithmetic(BinaryOp op, double a, double b) {
    double result = op == BINARY_ADD ? a + b : op == BINARY_SUB ? a - b : a * b;
    if (op == BINARY_DIV || op == BINARY_FLOOR_DIV || op == BINARY_MOD) {
        if (b == 0)
            return term_unknown();
        double rest = fmod(a, b);
        rest += rest != 0 && (rest < 0) != (b < 0) ? b : 0;
        result = op == BINARY_DIV ? a / b : op == BINARY_MOD ? rest : round((a - rest) / b);
    }
    bool overflowed = isinf(result) && isfinite(a) && isfinite(b);
    return overflowed || isnan(result) ? term_unknown() : term_float(result, DTYPE_UNKNOWN);
}

/* `//` and `%` round down. `/` gives an integer only where that is exact. */
static Term integer_division(BinaryOp op, int64_t a, int64_t b) {
    if (b == 0 || (a == INT64_MIN && b == -1))
        return term_unknown();
    int64_t rest = a % b;
    if (op == BINARY_DIV && rest != 0)
        return float_arithmetic(op, (double)a, (double)b);
    bool below = rest != 0 && (rest < 0) != (b < 0);
    return term_int(op == BINARY_MOD ? rest + (below ? b : 0) : a / b - below);
}

static Term dim_arithmetic(DimPool *pool, BinaryOp op, Dim a, Dim b) {
    if (op == BINARY_ADD || op == BINARY_SUB)
        return term_dim(op == BINARY_ADD ? dim_add(pool, a, b) : dim_sub(pool, a, b));
    if (op == BINARY_MUL)
        return term_dim(dim_mul(pool, a, b));
    if (dim_is_number(a) && dim_is_number(b))
        return integer_division(op, a.number, b.number);
    if (dim_equal(pool, b, dim_of(0)) != NO)
        return term_unknown();
    if (op == BINARY_DIV)
        return term_dim(dim_exact_div(pool, a, b));
    return term_dim(op == BINARY_MOD ? dim_mod(pool, a, b) : dim_floor_div(pool, a, b));
}

static Term joined_lists(FactContext *facts, Term a, Term b) {
    Term *items = facts_new_items(facts, (size_t)a.count + b.count);
    for (size_t i = 0; i < (size_t)a.count + b.count; i++)
        items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    return term_list(items, (size_t)a.count + b.count);
}

static Term repeated_list(FactContext *facts, Term list, int64_t times) {
    size_t count = 0;
    if (times > 0 && __builtin_mul_overflow(list.count, times, &count))
        count = SIZE_MAX;
    Term *items = facts_new_items(facts, count);
    for (size_t i = 0; i < count; i++)
        items[i] = list.items[i % list.count];
    return term_list(items, count);
}

static Term joined_strings(FactContext *facts, Bytes a, Bytes b) {
    facts_spend(facts, a.size + b.size);
    char *text = NEW_ARRAY(facts->arena, char, a.size + b.size + 1);
    if (a.size > 0)
        memcpy(text, a.data, a.size);
    if (b.size > 0)
        memcpy(text + a.size, b.data, b.size);
    return term_string((Bytes){text, a.size + b.size});
}

OpId binary_operator(BinaryOp op) {
    static const OpId operators[BINARY_NOT_IN + 1] = {[BINARY_ADD] = OP_Add,
                                                      [BINARY_SUB] = OP_Sub,
                                                      [BINARY_MUL] = OP_Mul,
                                                      [BINARY_DIV] = OP_Div,
                                                      [BINARY_MOD] = OP_Mod};
    return operators[op];
}

Term term_arithmetic(FactContext *facts, BinaryOp op, Term a, Term b) {
    if (a.kind == TERM_TENSOR || b.kind == TERM_TENSOR)
        return facts->tensor_arithmetic(facts, op, a, b);
    if (term_is_number(a) && term_is_number(b) && (a.kind == TERM_FLOAT || b.kind == TERM_FLOAT))
        return float_arithmetic(op, term_to_real(a), term_to_real(b));
    if (op == BINARY_ADD && a.kind == TERM_LIST && b.kind == TERM_LIST)
        return joined_lists(facts, a, b);
    if (op == BINARY_ADD && a.kind == TERM_STRING && b.kind == TERM_STRING)
        return joined_strings(facts, term_text(a), term_text(b));
    if (op == BINARY_MUL && a.kind == TERM_LIST && b.kind == TERM_INT)
        return repeated_list(facts, a, b.integer);
    if (op == BINARY_MUL && a.kind == TERM_INT && b.kind == TERM_LIST)
        return repeated_list(facts, b, a.integer);
    Dim left = term_to_dim(a);
    Dim right = term_to_dim(b);
    if (!dim_is_known(left) || !dim_is_known(right))
        return term_unknown();
    return dim_arithmetic(facts->dims, op, left, right);
}

Term term_negate(FactContext *facts, Term a) {
    return a.kind == TERM_FLOAT ? term_float(-a.real, a.dtype)
                                : term_arithmetic(facts, BINARY_SUB, term_int(0), a);
}

Term term_index(Term list, Term index) {
    if (list.kind != TERM_LIST || !term_is_integer(index))
        return term_unknown();
    int64_t position = index.integer < 0 ? index.integer + list.count : index.integer;
    return position >= 0 && position < list.count ? list.items[position] : term_unknown();
}

/* Clamps a bound of a slice, as Python does. */
static size_t slice_bound(int64_t bound, size_t count) {
    int64_t position = bound < 0 ? bound + (int64_t)count : bound;
    return position < 0 ? 0 : (uint64_t)position > count ? count : (size_t)position;
}

Term term_slice(Term list, const Term *start, const Term *end) {
    if (list.kind != TERM_LIST || (start && !term_is_integer(*start)) ||
        (end && !term_is_integer(*end)))
        return term_unknown();
    size_t from = start ? slice_bound(start->integer, list.count) : 0;
    size_t to = end ? slice_bound(end->integer, list.count) : list.count;
    return term_list(list.items + from, to > from ? to - from : 0);
}
