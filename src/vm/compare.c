/* Comparing terms, in conditions and in patterns. */
#include "vm/machine.h"

#include <math.h>

#define NEAR_TOLERANCE 1e-5
/* Lists nested deeper than this compare as unknown. */
#define MAX_COMPARE_DEPTH 200

/* How two terms are being compared. */
typedef struct Manner {
    bool nearly;
    int axis_rank; /* As Term.axis_rank. */
    int depth;
} Manner;

static Truth equal(Vm *vm, Term a, Term b, Manner manner);

/* The value that `number` has when it meets `other`. Exact for every int64. */
static long double as_met_by(Term number, Term other) {
    double rounded = 0;
    bool has_own_type = number.kind == TERM_FLOAT && number.dtype != DTYPE_UNKNOWN;
    if (!has_own_type && other.kind == TERM_FLOAT && other.dtype != DTYPE_UNKNOWN &&
        term_round(number, other.dtype, &rounded))
        return rounded;
    return number.kind == TERM_FLOAT ? (long double)number.real : (long double)number.integer;
}

static Truth axes_equal(int64_t a, int64_t b, int rank) {
    if ((a < 0) == (b < 0))
        return truth_of(a == b);
    return rank < 0 ? MAYBE : truth_of((a < 0 ? a + rank : a) == (b < 0 ? b + rank : b));
}

static Truth numbers_equal(Term a, Term b, Manner manner) {
    if (term_is_integer(a) && term_is_integer(b))
        return manner.axis_rank ? axes_equal(a.integer, b.integer, manner.axis_rank)
                                : truth_of(a.integer == b.integer);
    if (as_met_by(a, b) == as_met_by(b, a))
        return YES;
    double seen = term_to_real(a);
    double wanted = term_to_real(b);
    if (isnan(seen) && isnan(wanted))
        return MAYBE;
    if (!manner.nearly || a.kind != TERM_FLOAT || !isfinite(seen) || !isfinite(wanted) ||
        seen == 0 || wanted == 0)
        return NO;
    double step = a.dtype == DTYPE_UNKNOWN ? 0 : dtype_step(a.dtype, wanted);
    return truth_of(fabs(seen - wanted) <= fmax(NEAR_TOLERANCE * fabs(wanted), step));
}

static Truth lists_equal(Vm *vm, Term a, Term b, Manner manner) {
    if (a.count != b.count)
        return NO;
    if (++manner.depth > MAX_COMPARE_DEPTH)
        return MAYBE;
    spend(vm, a.count);
    Truth truth = YES;
    for (size_t i = 0; i < a.count && truth != NO; i++)
        truth = truth_and(truth, equal(vm, a.items[i], b.items[i], manner));
    return truth;
}

/* Whether some other input of the node has that extent, counting axes from the last. */
static Truth others_have_extent(Vm *vm, const Use *use, int from_end, int64_t extent) {
    Truth truth = NO;
    for (size_t i = 0; i < use->node->input_count && truth != YES; i++) {
        const Use *other = &use->node->inputs[i];
        const Type *type = other != use && other->value ? &other->value->type : NULL;
        if (type && !type->has_rank)
            truth = MAYBE;
        else if (type && type->rank > from_end)
            truth = truth_or(truth, extent == 1 ? YES
                                                : dim_equal(vm->model->dims,
                                                            type->dims[type->rank - 1 - from_end],
                                                            dim_of(extent)));
    }
    return truth;
}

/* Whether a constant can stand for a plain number where it is used. */
static Truth acts_as_number(Vm *vm, const Tensor *tensor, Term subject) {
    if (tensor->rank == 0)
        return YES;
    if (subject.count == 0)
        return NO;
    const Use *use = vm->broadcast_uses.items[subject.count - 1];
    Truth truth = YES;
    for (int i = 0; i < tensor->rank && truth != NO; i++)
        truth =
            truth_and(truth, others_have_extent(vm, use, i, tensor->dims[tensor->rank - 1 - i]));
    return truth;
}

/* Pays for a scan that went to the end. One that finds a difference usually does so at once. */
static bool after_scan(Vm *vm, const Tensor *tensor, bool reached_end) {
    if (reached_end)
        spend_on_tensors(vm, tensor->size);
    return reached_end;
}

static Truth is_filled_with(Vm *vm, Term subject, const Tensor *tensor, Term number,
                            Manner manner) {
    if (tensor->count == 0)
        return NO;
    Truth truth = equal(vm, term_element(tensor, 0), number, manner);
    if (truth != NO)
        truth = truth_and(truth, acts_as_number(vm, tensor, subject));
    if (truth == NO || after_scan(vm, tensor, tensor_is_uniform(tensor)))
        return truth;
    size_t seen = 1;
    for (; seen < tensor->count && truth != NO; seen++)
        truth = truth_and(truth, equal(vm, term_element(tensor, seen), number, manner));
    spend_on_tensors(vm, seen * OPERATIONS_PER_STEP);
    return truth;
}

static Truth tensor_equals(Vm *vm, Term subject, Term wanted, Manner manner) {
    if (wanted.kind == TERM_TENSOR && subject.value == wanted.value)
        return YES;
    const Tensor *tensor = wanted.kind == TERM_NONE ? NULL : contents_of(vm, subject.value);
    if (!tensor)
        return NO;
    if (wanted.kind == TERM_LIST) {
        bool fits = tensor->rank == 1 && tensor->count == wanted.count;
        return fits ? equal(vm, elements_of(vm, subject.value), wanted, manner) : NO;
    }
    if (wanted.kind != TERM_TENSOR)
        return is_filled_with(vm, subject, tensor, wanted, manner);
    const Tensor *other = contents_of(vm, wanted.value);
    if (other && manner.axis_rank && other->rank == tensor->rank && dtype_is_integer(other->dtype))
        return equal(vm, elements_of(vm, subject.value), elements_of(vm, wanted.value), manner);
    return truth_of(other &&
                    (other == tensor || after_scan(vm, tensor, tensor_equal(tensor, other))));
}

static Truth same_kind_equal(Vm *vm, Term a, Term b, Manner manner) {
    switch ((TermKind)a.kind) {
    case TERM_NONE:
        return YES;
    case TERM_STRING:
        spend(vm, a.count / OPERATIONS_PER_STEP);
        return truth_of(bytes_equal(term_text(a), term_text(b)));
    case TERM_DTYPE:
        return truth_of(a.integer == b.integer);
    case TERM_OPERATOR:
        return truth_of(a.count == b.count);
    case TERM_LIST:
        return lists_equal(vm, a, b, manner);
    case TERM_ATTRS:
        return other_attrs_equal(vm, a.attrs, b.attrs);
    default:
        return a.opaque == b.opaque ? YES : MAYBE;
    }
}

/* A dimension against a number that need not be an integer, or against another dimension. */
static Truth dim_equals(Vm *vm, Dim dim, Term other) {
    int64_t number = 0;
    if (other.kind == TERM_DIM)
        return dim_equal(vm->model->dims, dim, term_to_dim(other));
    return term_to_integer(other, &number) ? dim_equal(vm->model->dims, dim, dim_of(number)) : NO;
}

static Truth equal(Vm *vm, Term a, Term b, Manner manner) {
    if (a.kind == TERM_UNKNOWN || b.kind == TERM_UNKNOWN)
        return MAYBE;
    if (term_is_number(a) && term_is_number(b))
        return numbers_equal(a, b, manner);
    if (a.kind == TERM_TENSOR || b.kind == TERM_TENSOR)
        return a.kind == TERM_TENSOR ? tensor_equals(vm, a, b, manner)
                                     : tensor_equals(vm, b, a, manner);
    if (a.kind == TERM_DIM || b.kind == TERM_DIM)
        return a.kind == TERM_DIM ? dim_equals(vm, term_to_dim(a), b)
                                  : dim_equals(vm, term_to_dim(b), a);
    if (a.kind == b.kind)
        return same_kind_equal(vm, a, b, manner);
    /* A declared operator's attribute may hold an element type as its number. */
    bool type_and_code = (a.kind == TERM_DTYPE && b.kind == TERM_INT) ||
                         (a.kind == TERM_INT && b.kind == TERM_DTYPE);
    return truth_of(type_and_code && a.integer == b.integer);
}

/* The usual cases come first, for speed alone. */
Truth terms_equal(Vm *vm, Term a, Term b) {
    if (a.kind == b.kind && (a.kind == TERM_INT || a.kind == TERM_DTYPE))
        return truth_of(a.integer == b.integer);
    if (a.kind == b.kind && a.kind == TERM_OPERATOR)
        return truth_of(a.count == b.count);
    return equal(vm, a, b, (Manner){0});
}

Truth term_matches(Vm *vm, Term subject, Term wanted, Likeness likeness) {
    Manner manner = {.nearly = likeness == LIKE_NEARLY, .axis_rank = subject.axis_rank};
    /* Axes of two different ranks are the same only when spelled the same. */
    if (subject.axis_rank && wanted.axis_rank && subject.axis_rank != wanted.axis_rank)
        manner.axis_rank = -1;
    if (likeness != LIKE_RUN || wanted.kind == TERM_LIST)
        return equal(vm, subject, wanted, manner);
    Truth truth = YES;
    spend(vm, subject.count);
    for (size_t i = 0; i < subject.count && truth != NO; i++)
        truth = truth_and(truth, equal(vm, subject.items[i], wanted, manner));
    return truth;
}

/* Against an integer, a fraction or an infinity acts as the integer on its far side. */
static Dim bound_of(Term term, double (*round_away)(double)) {
    if (term.kind != TERM_FLOAT)
        return term_to_dim(term);
    return isnan(term.real) ? dim_unknown()
                            : dim_of((int64_t)fmax(-0x1p62, fmin(0x1p62, round_away(term.real))));
}

Truth term_less(Vm *vm, Term a, Term b) {
    if (term_is_integer(a) && term_is_integer(b))
        return truth_of(a.integer < b.integer);
    if (term_is_number(a) && term_is_number(b))
        return isnan(term_to_real(a)) || isnan(term_to_real(b))
                   ? MAYBE
                   : truth_of(as_met_by(a, b) < as_met_by(b, a));
    Dim left = bound_of(a, floor);
    Dim right = bound_of(b, ceil);
    return dim_is_known(left) && dim_is_known(right) ? dim_less(vm->model->dims, left, right)
                                                     : MAYBE;
}

static Truth contains(Vm *vm, Term list, Term item) {
    if (list.kind != TERM_LIST)
        return MAYBE;
    Truth truth = NO;
    spend(vm, list.count);
    for (size_t i = 0; i < list.count && truth != YES; i++)
        truth = truth_or(truth, terms_equal(vm, item, list.items[i]));
    return truth;
}

static Truth compare(Vm *vm, BinaryOp op, Term a, Term b) {
    switch (op) {
    case BINARY_EQUAL:
        return terms_equal(vm, a, b);
    case BINARY_NOT_EQUAL:
        return truth_not(terms_equal(vm, a, b));
    case BINARY_LESS:
        return term_less(vm, a, b);
    case BINARY_LESS_EQUAL:
        return truth_not(term_less(vm, b, a));
    case BINARY_GREATER:
        return term_less(vm, b, a);
    case BINARY_GREATER_EQUAL:
        return truth_not(term_less(vm, a, b));
    case BINARY_IN:
        return contains(vm, b, a);
    default:
        return truth_not(contains(vm, b, a));
    }
}

bool do_compare(Vm *vm, const Instr *instr) {
    Term right = pop(vm);
    Term left = pop(vm);
    return push(vm, term_truth(compare(vm, (BinaryOp)instr->a, left, right)));
}
