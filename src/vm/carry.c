/* `match all y in ys = P carry E`: a pattern is tried along a list of tensors, and what it found at
 * one is there to read at the later ones. */
#include "vm/machine.h"

/* In the scratch arena. Clauses nest, by way of named patterns. */
typedef struct CarryScope {
    Map terms; /* By Value. */
    struct CarryScope *outer;
} CarryScope;

INSTRUCTION(subjects) {
    Term list = pop(vm);
    slot_set(vm, instr->a, list);
    extend_reach(vm, REACH_FAR);
    return is_list_of(vm, list, TERM_TENSOR) ||
           miss(vm, MAYBE, MISS_NO_SIBLING, term_none(), term_none());
}

INSTRUCTION(end_carrying) {
    vm->attempt.carrying = vm->attempt.carrying->outer;
    /* The clause leaves no choice of its own, so this is the one that began the scope. */
    vm->choices.count--;
    return true;
}

/* It runs again if the clause matches nothing, and then ends the scope. */
INSTRUCTION(begin_carrying) {
    if (take_turn(vm) == 1) {
        vm->attempt.carrying = vm->attempt.carrying->outer;
        return false;
    }
    CarryScope *scope = NEW(&vm->scratch, CarryScope);
    *scope = (CarryScope){{.arena = &vm->scratch}, vm->attempt.carrying};
    vm->attempt.carrying = scope;
    choose_again(vm, 1);
    return true;
}

INSTRUCTION(carry) {
    Term *term = new_items(vm, 1);
    *term = pop(vm);
    map_put(vm->context, &vm->attempt.carrying->terms, slot_get(vm, instr->a).value, term);
    return true;
}

GRAPH_FUNCTION(carried) {
    if (args[0].kind == TERM_UNKNOWN)
        return args[0];
    if (vm->attempt.tracing)
        return args[0].kind == TERM_TENSOR ? trace_carried(vm, args[0].value) : term_bool(false);
    const CarryScope *scope = vm->attempt.carrying;
    const Term *term =
        scope && args[0].kind == TERM_TENSOR ? map_get(&scope->terms, args[0].value) : NULL;
    return term ? *term : term_none();
}
