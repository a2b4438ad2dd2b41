/* Instructions of expressions: calls, lists and logic. */
#include "vm/machine.h"

static Term (*const functions[])(const Call *call) = {
#define X(id, name, fewest, most) builtin_##name,
    BUILTIN_FUNCTIONS(X)
#undef X
};

bool do_load(Vm *vm, const Instr *instr) {
    return push(vm, slot_get(vm, instr->a));
}

bool do_store(Vm *vm, const Instr *instr) {
    slot_set(vm, instr->a, pop(vm));
    return true;
}

bool do_define(Vm *vm, const Instr *instr) {
    if (vm->settings[instr->a])
        return push(vm, setting_term(vm, vm->settings[instr->a]));
    return push(vm, call_code(vm, vm->rules->compiled[instr->a].body, 0));
}

bool do_call(Vm *vm, const Instr *instr) {
    return push(vm, call_code(vm, vm->rules->compiled[instr->b].body, instr->a));
}

bool do_function(Vm *vm, const Instr *instr) {
    /* A copy, since a function may run code, which moves the stack. */
    Term args[ANY_COUNT];
    if (instr->a == 1)
        args[0] = pop(vm);
    else
        for (size_t i = instr->a; i-- > 0;)
            args[i] = pop(vm);
    return push(vm, functions[instr->b](&(Call){vm, args, instr->a}));
}

bool do_mark(Vm *vm, const Instr *instr) {
    /* Read before any choice is made, so it needs no undoing. */
    vm->locals[instr->a] = term_int((int64_t)vm->stack.count);
    return true;
}

bool do_spread(Vm *vm, const Instr *instr) {
    (void)instr;
    Term list = pop(vm);
    if (list.kind != TERM_LIST)
        return push(vm, (Term){.kind = TERM_GAP});
    spend(vm, list.count);
    for (size_t i = 0; i < list.count; i++)
        push(vm, list.items[i]);
    return true;
}

bool do_list(Vm *vm, const Instr *instr) {
    size_t mark = (size_t)slot_get(vm, instr->a).integer;
    size_t count = vm->stack.count - mark;
    Term *items = new_items(vm, count);
    bool complete = true;
    for (size_t i = 0; i < count; i++) {
        items[i] = vm->stack.items[mark + i];
        complete &= items[i].kind != TERM_GAP;
    }
    vm->stack.count = mark;
    return push(vm, complete ? term_list(items, count) : term_unknown());
}

bool do_unpack(Vm *vm, const Instr *instr) {
    Term list = pop(vm);
    size_t singles = instr->a - (instr->b > 0);
    bool fits =
        list.kind == TERM_LIST && (instr->b ? list.count >= singles : list.count == singles);
    for (size_t target = 1, next = 0; target <= instr->a; target++) {
        if (!fits) {
            push(vm, term_unknown());
        } else if (target == instr->b) {
            push(vm, term_list(list.items + next, list.count - singles));
            next += list.count - singles;
        } else {
            push(vm, list.items[next++]);
        }
    }
    return true;
}

/* The slot is set and used up within one expression, so it needs no undoing. */
bool do_iterate(Vm *vm, const Instr *instr) {
    Term *list = &vm->locals[instr->b];
    if (list->kind != TERM_LIST)
        push(vm, (Term){.kind = TERM_GAP});
    if (list->kind != TERM_LIST || list->count == 0)
        return jump(vm, instr->a);
    list->count--;
    return push(vm, *list->items++);
}

bool do_filter(Vm *vm, const Instr *instr) {
    Truth truth = term_to_truth(pop(vm));
    if (truth == MAYBE)
        push(vm, (Term){.kind = TERM_GAP});
    return truth == YES || jump(vm, instr->a);
}

bool do_branch(Vm *vm, const Instr *instr) {
    Truth truth = term_to_truth(pop(vm));
    if (truth == MAYBE)
        push(vm, term_unknown());
    return truth == YES || jump(vm, truth == NO ? instr->a : instr->b);
}

bool do_short_circuit(Vm *vm, const Instr *instr) {
    Truth top = term_to_truth(vm->stack.items[vm->stack.count - 1]);
    return top != truth_of(instr->b) || jump(vm, instr->a);
}

bool do_if_some(Vm *vm, const Instr *instr) {
    if (vm->stack.items[vm->stack.count - 1].kind != TERM_NONE)
        return jump(vm, instr->a);
    pop(vm);
    return true;
}

bool do_and(Vm *vm, const Instr *instr) {
    (void)instr;
    Truth right = term_to_truth(pop(vm));
    return push(vm, term_truth(truth_and(term_to_truth(pop(vm)), right)));
}

bool do_or(Vm *vm, const Instr *instr) {
    (void)instr;
    Truth right = term_to_truth(pop(vm));
    return push(vm, term_truth(truth_or(term_to_truth(pop(vm)), right)));
}

bool do_not(Vm *vm, const Instr *instr) {
    (void)instr;
    return push(vm, term_truth(truth_not(term_to_truth(pop(vm)))));
}

bool do_index(Vm *vm, const Instr *instr) {
    (void)instr;
    Term index = pop(vm);
    Term list = pop(vm);
    if (list.kind != TERM_LIST || !term_is_integer(index))
        return push(vm, term_unknown());
    int64_t position = index.integer < 0 ? index.integer + list.count : index.integer;
    return push(vm, position >= 0 && position < list.count ? list.items[position] : term_unknown());
}

/* Clamps a bound of a slice, as Python does. */
static size_t slice_bound(Term bound, size_t count, size_t fallback) {
    if (bound.kind == TERM_NONE)
        return fallback;
    int64_t position = bound.integer < 0 ? bound.integer + (int64_t)count : bound.integer;
    return position < 0 ? 0 : (uint64_t)position > count ? count : (size_t)position;
}

bool do_slice(Vm *vm, const Instr *instr) {
    Term stop = pop(vm);
    Term start = pop(vm);
    Term list = pop(vm);
    if (list.kind != TERM_LIST || (instr->a && !term_is_integer(start)) ||
        (instr->b && !term_is_integer(stop)))
        return push(vm, term_unknown());
    size_t from = slice_bound(start, list.count, 0);
    size_t to = slice_bound(stop, list.count, list.count);
    return push(vm, term_list(list.items + from, to > from ? to - from : 0));
}
