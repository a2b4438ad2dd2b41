/* What tensors add to the operations of src/value: arithmetic on one builds a node, and a constant
 * compares by its contents. */
#include "vm/machine.h"

Term tensor_arithmetic(FactContext *facts, BinaryOp op, Term a, Term b) {
    if (a.kind == TERM_NONE || b.kind == TERM_NONE || binary_operator(op) == OP_NONE)
        return cannot_build(vm_of(facts), "an operand of arithmetic on a tensor is none");
    return build_op(vm_of(facts), binary_operator(op), (Term[]){a, b}, 2, NULL, 0);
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
    const Use *use = vm->staging.broadcast_uses.items[subject.count - 1];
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

static Truth is_filled_with(Vm *vm, Term subject, const Tensor *tensor, Term number, Equality how) {
    if (tensor->count == 0)
        return NO;
    Truth truth = terms_equal(&vm->facts, term_element(tensor, 0), number, how);
    if (truth != NO)
        truth = truth_and(truth, acts_as_number(vm, tensor, subject));
    if (truth == NO || after_scan(vm, tensor, tensor_is_uniform(tensor)))
        return truth;
    size_t seen = 1;
    for (; seen < tensor->count && truth != NO; seen++)
        truth = truth_and(truth, terms_equal(&vm->facts, term_element(tensor, seen), number, how));
    spend_on_tensors(vm, seen * OPERATIONS_PER_STEP);
    return truth;
}

static Truth tensor_equals(Vm *vm, Term subject, Term wanted, Equality how) {
    if (wanted.kind == TERM_TENSOR && subject.value == wanted.value)
        return YES;
    const Tensor *tensor = wanted.kind == TERM_NONE ? NULL : contents_of(vm, subject.value);
    if (!tensor)
        return NO;
    if (wanted.kind == TERM_LIST) {
        bool fits = tensor->rank == 1 && tensor->count == wanted.count;
        return fits ? terms_equal(&vm->facts, elements_of(vm, subject.value), wanted, how) : NO;
    }
    if (wanted.kind != TERM_TENSOR)
        return is_filled_with(vm, subject, tensor, wanted, how);
    const Tensor *other = contents_of(vm, wanted.value);
    if (other && how.axis_rank && other->rank == tensor->rank && dtype_is_integer(other->dtype))
        return terms_equal(&vm->facts, elements_of(vm, subject.value),
                           elements_of(vm, wanted.value), how);
    return truth_of(other &&
                    (other == tensor || after_scan(vm, tensor, tensor_equal(tensor, other))));
}

Truth graph_equal(FactContext *facts, Term a, Term b, Equality how) {
    return a.kind == TERM_ATTRS ? other_attrs_equal(vm_of(facts), a.attrs, b.attrs)
                                : tensor_equals(vm_of(facts), a, b, how);
}

Truth term_matches(Vm *vm, Term subject, Term wanted, Likeness likeness) {
    Equality how = {.nearly = likeness == LIKE_NEARLY, .axis_rank = subject.axis_rank};
    /* Axes of two different ranks are the same only when spelled the same. */
    if (subject.axis_rank && wanted.axis_rank && subject.axis_rank != wanted.axis_rank)
        how.axis_rank = -1;
    if (likeness != LIKE_RUN || wanted.kind == TERM_LIST)
        return terms_equal(&vm->facts, subject, wanted, how);
    Truth truth = YES;
    spend(vm, subject.count);
    for (size_t i = 0; i < subject.count && truth != NO; i++)
        truth = truth_and(truth, terms_equal(&vm->facts, subject.items[i], wanted, how));
    return truth;
}
