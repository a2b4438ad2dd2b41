/* Built-in functions on lists, numbers, strings and element types. */
#include "vm/machine.h"

#include <math.h>
#include <string.h>

FUNCTION(glob) {
    const Term *args = call->args;
    if (args[0].kind != TERM_STRING || args[1].kind != TERM_STRING)
        return args[0].kind == TERM_NONE ? term_bool(false) : term_unknown();
    spend(call->vm,
          ((size_t)args[0].count + 1) * ((size_t)args[1].count + 1) / OPERATIONS_PER_STEP);
    return term_bool(glob_matches(term_text(args[1]), term_text(args[0])));
}

static Term substring(Term string, size_t start, size_t end) {
    return term_string((Bytes){string.chars + start, end - start});
}

/* The parts between separators. An empty separator gives each byte by itself. */
FUNCTION(split) {
    Term string = call->args[0];
    Term separator = call->args[1];
    if (string.kind != TERM_STRING || separator.kind != TERM_STRING)
        return term_unknown();
    size_t size = string.count;
    size_t gap = separator.count;
    Term *items = new_items(call->vm, size + 1);
    size_t count = 0;
    size_t start = 0;
    for (size_t at = 0; at < size; at++) {
        spend(call->vm, gap);
        if (gap == 0) {
            items[count++] = substring(string, at, at + 1);
        } else if (at >= start && gap <= size - at &&
                   memcmp(string.chars + at, separator.chars, gap) == 0) {
            items[count++] = substring(string, start, at);
            start = at + gap;
        }
    }
    if (gap > 0)
        items[count++] = size > 0 ? substring(string, start, size) : string;
    return term_list(items, count);
}

FUNCTION(len) {
    Term term = call->args[0];
    return term.kind == TERM_LIST || term.kind == TERM_STRING ? term_int(term.count)
                                                              : term_unknown();
}

FUNCTION(range) {
    for (size_t i = 0; i < call->count; i++)
        if (!term_is_integer(call->args[i]))
            return term_unknown();
    int64_t start = call->count > 1 ? call->args[0].integer : 0;
    int64_t stop = call->args[call->count > 1].integer;
    int64_t step = call->count > 2 ? call->args[2].integer : 1;
    if (step == 0)
        return term_unknown();
    size_t count = 0;
    if (step > 0 && stop > start)
        count = ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1;
    if (step < 0 && stop < start)
        count = ((uint64_t)start - (uint64_t)stop - 1) / (0 - (uint64_t)step) + 1;
    Term *items = new_items(call->vm, count);
    for (size_t i = 0; i < count; i++)
        items[i] = term_int((int64_t)((uint64_t)start + i * (uint64_t)step));
    return term_list(items, count);
}

/* Lists of unequal lengths are unknown, not cut short: `all` over a part would prove too much. */
FUNCTION(zip) {
    size_t length = call->args[0].count;
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i].kind != TERM_LIST || call->args[i].count != length)
            return term_unknown();
    Term *rows = new_items(call->vm, length);
    for (size_t row = 0; row < length; row++) {
        Term *items = new_items(call->vm, call->count);
        for (size_t i = 0; i < call->count; i++)
            items[i] = call->args[i].items[row];
        rows[row] = term_list(items, call->count);
    }
    return term_list(rows, length);
}

static Term combine_truths(const Call *call, Truth (*combine)(Truth, Truth), Truth truth) {
    Term list = call->args[0];
    if (list.kind != TERM_LIST)
        return term_unknown();
    spend(call->vm, list.count);
    for (size_t i = 0; i < list.count; i++)
        truth = combine(truth, term_to_truth(list.items[i]));
    return term_truth(truth);
}

FUNCTION(all) {
    return combine_truths(call, truth_and, YES);
}

FUNCTION(any) {
    return combine_truths(call, truth_or, NO);
}

static Term extreme_of_two(Vm *vm, Term a, Term b, bool highest) {
    Truth less = term_less(vm, a, b);
    if (less != MAYBE)
        return (less == YES) == highest ? b : a;
    Dim left = term_to_dim(a);
    Dim right = term_to_dim(b);
    if (!dim_is_known(left) || !dim_is_known(right))
        return term_unknown();
    return term_dim(highest ? dim_max(vm->model->dims, left, right)
                            : dim_min(vm->model->dims, left, right));
}

static Term extreme(const Call *call, bool highest) {
    Term list = call->count == 1 ? call->args[0] : term_list(call->args, call->count);
    if (list.kind != TERM_LIST || list.count == 0)
        return term_unknown();
    spend(call->vm, list.count);
    Term best = list.items[0];
    for (size_t i = 1; i < list.count; i++)
        best = extreme_of_two(call->vm, best, list.items[i], highest);
    return best;
}

FUNCTION(min) {
    return extreme(call, false);
}

FUNCTION(max) {
    return extreme(call, true);
}

static Term reduce(const Call *call, BinaryOp op, int64_t empty) {
    Term list = call->args[0];
    if (list.kind != TERM_LIST)
        return term_unknown();
    spend(call->vm, list.count);
    bool of_numbers = list.count == 0 || term_is_number(list.items[0]);
    Term total = of_numbers ? term_int(empty) : list.items[0];
    for (size_t i = !of_numbers; i < list.count; i++)
        total = arithmetic(call->vm, op, total, list.items[i]);
    return total;
}

FUNCTION(sum) {
    return reduce(call, BINARY_ADD, 0);
}

FUNCTION(product) {
    return reduce(call, BINARY_MUL, 1);
}

/* Lists order by their first items that differ. Tensors have no order, and count as equal. */
static Truth sorts_before(Vm *vm, Term a, Term b) {
    if (a.kind != TERM_LIST || b.kind != TERM_LIST)
        return term_less(vm, a, b);
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        spend(vm, 1);
        if (a.items[i].kind != TERM_TENSOR && terms_equal(vm, a.items[i], b.items[i]) != YES)
            return term_less(vm, a.items[i], b.items[i]);
    }
    return truth_of(a.count < b.count);
}

/* A stable merge sort that gives up on an unknown comparison, which qsort can't. */
static bool sort_terms(Vm *vm, Term *items, Term *spare, size_t count) {
    size_t half = count / 2;
    if (count < 2)
        return true;
    if (!sort_terms(vm, items, spare, half) || !sort_terms(vm, items + half, spare, count - half))
        return false;
    spend(vm, count);
    for (size_t i = 0; i < half; i++)
        spare[i] = items[i];
    for (size_t left = 0, right = half, next = 0; left < half;) {
        Truth take_right = right < count ? sorts_before(vm, items[right], spare[left]) : NO;
        if (take_right == MAYBE)
            return false;
        items[next++] = take_right == YES ? items[right++] : spare[left++];
    }
    return true;
}

FUNCTION(sorted) {
    Term list = call->args[0];
    if (list.kind != TERM_LIST)
        return term_unknown();
    Term *items = new_items(call->vm, list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = list.items[i];
    bool sorted = sort_terms(call->vm, items, new_items(call->vm, list.count / 2), list.count);
    return sorted ? term_list(items, list.count) : term_unknown();
}

FUNCTION(index) {
    Term list = call->args[0];
    for (size_t i = 0; list.kind == TERM_LIST && i < list.count; i++) {
        spend(call->vm, 1);
        Truth found = terms_equal(call->vm, list.items[i], call->args[1]);
        if (found != NO)
            return found == YES ? term_int((int64_t)i) : term_unknown();
    }
    return term_unknown();
}

FUNCTION(abs) {
    Term number = call->args[0];
    if (number.kind == TERM_FLOAT)
        return term_float(fabs(number.real), number.dtype);
    Truth negative = term_less(call->vm, number, term_int(0));
    if (negative == MAYBE)
        return term_unknown();
    return negative == YES ? arithmetic(call->vm, BINARY_SUB, term_int(0), number) : number;
}

FUNCTION(sqrt) {
    Term number = call->args[0];
    bool defined = term_is_number(number) && term_to_real(number) >= 0;
    return defined ? term_float(sqrt(term_to_real(number)), DTYPE_UNKNOWN) : term_unknown();
}

static Dim extent_from_end(Term shape, size_t from_end) {
    return from_end < shape.count ? term_to_dim(shape.items[shape.count - 1 - from_end])
                                  : dim_of(1);
}

/* Inference may take two extents to broadcast, since the model runs. A rule may be asking about
 * shapes that meet nowhere yet, so here it has to be proved. */
FUNCTION(broadcast) {
    const Term *args = call->args;
    if (args[0].kind != TERM_LIST || args[1].kind != TERM_LIST)
        return term_unknown();
    size_t rank = args[0].count > args[1].count ? args[0].count : args[1].count;
    DimPool *pool = call->vm->model->dims;
    Term *items = new_items(call->vm, rank);
    for (size_t i = 0; i < rank; i++) {
        Dim a = extent_from_end(args[0], i);
        Dim b = extent_from_end(args[1], i);
        items[rank - 1 - i] = term_dim(dim_absorbs(pool, a, b)   ? a
                                       : dim_absorbs(pool, b, a) ? b
                                                                 : dim_unknown());
    }
    return term_list(items, rank);
}

FUNCTION(beyond) {
    const Term *args = call->args;
    if (args[0].kind != TERM_LIST || args[1].kind != TERM_LIST)
        return term_unknown();
    size_t rank = args[0].count;
    Term *items = new_items(call->vm, rank);
    for (size_t i = 0; i < rank; i++)
        items[rank - 1 - i] = term_dim(dim_beyond(
            call->vm->model->dims, extent_from_end(args[0], i), extent_from_end(args[1], i)));
    return term_list(items, rank);
}

/* Whether a term, or each item of a list, passes a test. */
static Term holds_throughout(const Call *call, bool (*test)(Term)) {
    Term term = call->args[0];
    if (term.kind != TERM_LIST)
        return term_bool(test(term));
    spend(call->vm, term.count);
    for (size_t i = 0; i < term.count; i++)
        if (!test(term.items[i]))
            return term_bool(false);
    return term_bool(true);
}

static bool is_known(Term term) {
    return term.kind != TERM_UNKNOWN;
}

FUNCTION(is_static) {
    return holds_throughout(call, term_is_number);
}

FUNCTION(known) {
    return holds_throughout(call, is_known);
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

FUNCTION(lowest) {
    return limit_of(call->args[0], false);
}

FUNCTION(highest) {
    return limit_of(call->args[0], true);
}

FUNCTION(bits) {
    int bits = call->args[0].kind == TERM_DTYPE ? dtype_bits((DType)call->args[0].integer) : 0;
    return bits ? term_int(bits) : term_unknown();
}

FUNCTION(opset) {
    int64_t opset = graph_opset(call->vm->graph, "");
    return opset ? term_int(opset) : term_unknown();
}
