/* The end of a rule: pairing old values with new ones, and handing them to the driver. */
#include "vm/machine.h"

typedef VECTOR(Replacement) ReplacementList;

static bool decline(Vm *vm, const char *reason) {
    vm->attempt.was_declined = true;
    vm_note_declined(vm, reason, (Obstacle){0});
    return false;
}

static bool add_pair(Vm *vm, ReplacementList *list, Term from, Term to) {
    if (from.kind == TERM_NONE)
        return true; /* An output that the node omits. */
    if (from.kind != TERM_TENSOR)
        return decline(vm, "the value to replace is not a tensor of the graph");
    if (to.kind != TERM_NONE && to.kind != TERM_TENSOR && from.value->type.dtype == DTYPE_UNKNOWN)
        return decline(vm, "the value to replace has an unknown element type");
    if (to.kind != TERM_NONE)
        to = constant_of(vm, to, from.value->type.dtype);
    if (to.kind == TERM_UNKNOWN)
        return decline(vm, vm->attempt.build_error
                               ? vm->attempt.build_error
                               : "the replacement depends on something unknown");
    ARENA_PUSH(&vm->scratch, list,
               (Replacement){from.value, to.kind == TERM_NONE ? NULL : to.value});
    return true;
}

static bool add_pairs(Vm *vm, ReplacementList *list, Term from, Term to) {
    if (from.kind != TERM_LIST || to.kind == TERM_UNKNOWN)
        return add_pair(vm, list, from.kind == TERM_LIST && from.count ? from.items[0] : from, to);
    if (to.kind != TERM_LIST || to.count != from.count)
        return decline(vm, "the list to replace and its replacement differ in length");
    for (size_t i = 0; i < from.count; i++)
        if (!add_pair(vm, list, from.items[i], to.items[i]))
            return false;
    return true;
}

INSTRUCTION(replace) {
    ReplacementList list = {0};
    extend_reach(vm, REACH_AROUND);
    vm->caches.root_reads++;
    size_t first = vm->stack.count - 2 * (size_t)instr->a;
    for (size_t i = first; i < vm->stack.count; i += 2)
        if (!add_pairs(vm, &list, vm->stack.items[i], vm->stack.items[i + 1]))
            return false;
    vm->stack.count = first;

    Frame *frame = vm->frame;
    const Decl *rule = frame->code->decl;
    Match match = {
        .rule = rule,
        .root = vm->attempt.root,
        .nodes = vm->attempt.matched.items,
        .node_count = vm->attempt.matched.count,
        .replacements = list.items,
        .replacement_count = list.count,
        .each = instr->b,
        /* A copy, since the slots move when the driver calls back into the VM. */
        .variables = arena_copy(&vm->scratch, vm->slots.items + frame->slots,
                                rule->variable_count * sizeof(Term)),
    };
    spend(vm, rule->variable_count + match.node_count);
    if (vm->observer && vm->observer->match)
        vm->observer->match(vm->observer->data, &match, vm->attempt.taken.items,
                            vm->attempt.taken.count);
    Verdict verdict = vm->attempt.on_match(vm->attempt.on_match_data, &match);
    if (verdict == VERDICT_DECLINE)
        extend_reach(vm, REACH_FAR);
    vm->attempt.was_declined |= verdict == VERDICT_DECLINE;
    frame->returned = verdict == VERDICT_ACCEPT;
    frame->stopped = verdict == VERDICT_STOP;
    return frame->returned;
}
