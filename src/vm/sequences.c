/* Instructions that take lists apart for patterns, and collect what runs bind. */
#include "vm/machine.h"

bool is_list_of(Vm *vm, Term list, TermKind kind) {
    if (list.kind != TERM_LIST)
        return false;
    spend(vm, list.count);
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].kind != kind)
            return false;
    return true;
}

Term list_of_tensors(Vm *vm, const ValueList *values) {
    Term *items = new_items(vm, values->count);
    for (size_t i = 0; i < values->count; i++)
        items[i] = term_tensor(values->items[i]);
    return term_list(items, values->count);
}

/* Splits off the first `count` items of the list in a slot. */
static Term split_off(Vm *vm, uint32_t slot, size_t count) {
    Term head = slot_get(vm, slot);
    Term tail = head;
    head.count = (uint32_t)count;
    tail.count -= head.count;
    if (count > 0)
        tail.items += count;
    slot_set(vm, slot, tail);
    return head;
}

static Term take_item(Vm *vm, uint32_t slot) {
    Term head = split_off(vm, slot, 1);
    Term item = head.items[0];
    if (head.axis_rank)
        item.axis_rank = head.axis_rank;
    return item;
}

INSTRUCTION(items) {
    Term subject = slot_get(vm, instr->a);
    Term list = subject;
    if (subject.kind == TERM_TENSOR) {
        const Tensor *tensor = contents_of(vm, subject.value);
        if (!tensor)
            return miss(vm, NO, MISS_NOT_CONSTANT, subject, term_none());
        list = tensor->rank == 1 ? elements_of(vm, subject.value) : term_none();
        list.axis_rank = subject.axis_rank;
    }
    if (list.kind != TERM_LIST)
        return miss(vm, list.kind == TERM_UNKNOWN ? MAYBE : NO, MISS_LENGTH, subject, term_none());
    slot_set(vm, instr->b, list);
    return true;
}

INSTRUCTION(take) {
    slot_set(vm, instr->b, slot_get(vm, instr->a).count ? take_item(vm, instr->a) : term_none());
    return true;
}

INSTRUCTION(run) {
    Term list = slot_get(vm, instr->a);
    if (list.count < instr->c)
        return miss(vm, NO, MISS_LENGTH, list, term_none());
    slot_set(vm, instr->b, split_off(vm, instr->a, list.count - instr->c));
    return true;
}

INSTRUCTION(any_run) {
    uint32_t length = take_turn(vm);
    if (length < slot_get(vm, instr->a).count)
        choose_again(vm, length + 1);
    slot_set(vm, instr->b, split_off(vm, instr->a, length));
    return true;
}

INSTRUCTION(end) {
    return slot_get(vm, instr->a).count == 0 ||
           miss(vm, NO, MISS_LENGTH, slot_get(vm, instr->b), term_none());
}

INSTRUCTION(next) {
    if (slot_get(vm, instr->b).count == 0)
        return jump(vm, instr->a);
    slot_set(vm, instr->c, take_item(vm, instr->b));
    return true;
}

/* A chain only ever gains links, so backtracking to an earlier one is restoring a slot. An empty
 * one is `none`, whose count is 0. */
INSTRUCTION(collect) {
    Term *link = new_items(vm, 2);
    link[0] = slot_get(vm, instr->b);
    link[1] = slot_get(vm, instr->a);
    slot_set(vm, instr->a, (Term){.kind = TERM_CHAIN, .count = link[1].count + 1, .items = link});
    return true;
}

INSTRUCTION(collected) {
    Term chain = slot_get(vm, instr->a);
    size_t count = chain.count;
    if (instr->c && count == 0)
        return miss(vm, NO, MISS_NO_SIBLING, term_none(), term_none());
    Term *items = new_items(vm, count);
    for (; chain.kind == TERM_CHAIN; chain = chain.items[1])
        items[chain.count - 1] = chain.items[0];
    slot_set(vm, instr->b, term_list(items, count));
    return true;
}
