/* Instructions of expressions: calls, lists and logic. */
#include "vm/machine.h"

static Term (*const graph_functions[])(Vm *vm, const Term *args, size_t count) = {
#define X(name, ...) [FUNCTION_##name] = builtin_##name,
    GRAPH_FUNCTIONS(X)
#undef X
};

INSTRUCTION(literal) {
    uint64_t bits = instr->b | (uint64_t)instr->c << 32;
    return push(vm, (Term){.kind = (uint8_t)instr->a,
                           .dtype = (uint8_t)(instr->a >> 8),
                           .integer = (int64_t)bits});
}

INSTRUCTION(literals) {
    return push(vm, term_list(data_at(vm, instr->a), instr->b));
}

INSTRUCTION(string) {
    return push(vm, term_string(vm->frame->code->strings[instr->a]));
}

INSTRUCTION(symbol) {
    return push(vm, term_dim(dim_named(vm->model->dims, vm->frame->code->strings[instr->a].data)));
}

INSTRUCTION(operator) {
    return push(vm, term_operator(operand_signature(vm, instr->d)));
}

INSTRUCTION(none) {
    return push(vm, term_none());
}

INSTRUCTION(number) {
    return push(vm, term_int(instr->a));
}

INSTRUCTION(load) {
    return push(vm, slot_get(vm, instr->a));
}

INSTRUCTION(store) {
    slot_set(vm, instr->a, pop(vm));
    return true;
}

static Term setting_at(const Vm *vm, uint32_t index) {
    const Term *setting = sparse_find(&vm->settings, index);
    return setting ? *setting : term_unknown();
}

static bool is_kept_define(const Vm *vm, uint32_t index) {
    return vm->rules->compiled[index].decl->kind == DECL_DEFINE &&
           setting_at(vm, index).kind != TERM_UNKNOWN;
}

/* Whether it only puts lists of operators together, and so always gives the same. */
static bool lists_operators(const Vm *vm, const Code *code, Term result) {
    if (result.kind != TERM_LIST || result.count == 0)
        return false;
    for (size_t i = 0; i < result.count; i++)
        if (result.items[i].kind != TERM_OPERATOR)
            return false;
    for (const Instr *instr = code->instrs; instr < code->instrs + code->count; instr++) {
        Opcode opcode = instr->opcode;
        if (opcode != DO_LITERALS && opcode != DO_OPERATOR && opcode != DO_MARK &&
            opcode != DO_SPREAD && opcode != DO_LIST && opcode != DO_RETURN &&
            (opcode != DO_DEFINE || !is_kept_define(vm, instr->a)))
            return false;
    }
    return true;
}

/* Lists of operators are long, and asked for at most nodes, so each is kept as a setting is. */
INSTRUCTION(define) {
    Term setting = setting_at(vm, instr->a);
    if (setting.kind != TERM_UNKNOWN)
        return push(vm, setting);
    const Code *code = vm->rules->compiled[instr->a].body;
    Term result = call_code(vm, code, 0);
    if (code->decl->kind == DECL_DEFINE && lists_operators(vm, code, result)) {
        result.items = arena_copy(&vm->model->arena, result.items, result.count * sizeof(Term));
        vm_exchange_setting(vm, code->decl, result);
    }
    return push(vm, result);
}

INSTRUCTION(call) {
    return push(vm, call_code(vm, vm->rules->compiled[instr->b].body, instr->a));
}

INSTRUCTION(function) {
    /* A copy, since a function may run code, which moves the stack. */
    Term args[ANY_COUNT];
    if (instr->a == 1)
        args[0] = pop(vm);
    else
        for (size_t i = instr->a; i-- > 0;)
            args[i] = pop(vm);
    const Builtin *builtin = &builtins[instr->b];
    /* `name` reads nothing of the graph for an operator. */
    if (builtin->looks_far && !(instr->a == 1 && args[0].kind == TERM_OPERATOR))
        extend_reach(vm, REACH_FAR);
    return push(vm, builtin->call ? builtin->call(&vm->facts, args, instr->a)
                                  : graph_functions[instr->b](vm, args, instr->a));
}

INSTRUCTION(mark) {
    /* Read before any choice is made, so it needs no undoing. */
    vm->locals[instr->a] = term_int((int64_t)vm->stack.count);
    return true;
}

INSTRUCTION(spread) {
    Term list = pop(vm);
    if (list.kind != TERM_LIST)
        return push(vm, (Term){.kind = TERM_GAP});
    spend(vm, list.count);
    for (size_t i = 0; i < list.count; i++)
        push(vm, list.items[i]);
    return true;
}

INSTRUCTION(list) {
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

INSTRUCTION(unpack) {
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
INSTRUCTION(iterate) {
    Term *list = &vm->locals[instr->b];
    if (list->kind != TERM_LIST)
        push(vm, (Term){.kind = TERM_GAP});
    if (list->kind != TERM_LIST || list->count == 0)
        return jump(vm, instr->a);
    list->count--;
    return push(vm, *list->items++);
}

INSTRUCTION(filter) {
    Truth truth = term_to_truth(pop(vm));
    if (truth == MAYBE)
        push(vm, (Term){.kind = TERM_GAP});
    return truth == YES || jump(vm, instr->a);
}

INSTRUCTION(branch) {
    Truth truth = term_to_truth(pop(vm));
    if (truth == MAYBE)
        push(vm, term_unknown());
    return truth == YES || jump(vm, truth == NO ? instr->a : instr->b);
}

INSTRUCTION(short_circuit) {
    Truth top = term_to_truth(vm->stack.items[vm->stack.count - 1]);
    return top != truth_of(instr->b) || jump(vm, instr->a);
}

INSTRUCTION(if_some) {
    if (vm->stack.items[vm->stack.count - 1].kind != TERM_NONE)
        return jump(vm, instr->a);
    pop(vm);
    return true;
}

INSTRUCTION(and) {
    Truth right = term_to_truth(pop(vm));
    return push(vm, term_truth(truth_and(term_to_truth(pop(vm)), right)));
}

INSTRUCTION(or) {
    Truth right = term_to_truth(pop(vm));
    return push(vm, term_truth(truth_or(term_to_truth(pop(vm)), right)));
}

INSTRUCTION(not ) {
    return push(vm, term_truth(truth_not(term_to_truth(pop(vm)))));
}

INSTRUCTION(negate) {
    Term a = pop(vm);
    return push(vm, a.kind == TERM_TENSOR ? build_op(vm, OP_Neg, &a, 1, NULL, 0)
                                          : term_negate(&vm->facts, a));
}

INSTRUCTION(arithmetic) {
    Term right = pop(vm);
    return push(vm, term_arithmetic(&vm->facts, (BinaryOp)instr->a, pop(vm), right));
}

INSTRUCTION(compare) {
    Term right = pop(vm);
    return push(vm, term_truth(term_compare(&vm->facts, (BinaryOp)instr->a, pop(vm), right)));
}

INSTRUCTION(index) {
    Term index = pop(vm);
    return push(vm, term_index(pop(vm), index));
}

INSTRUCTION(slice) {
    Term end = instr->b ? pop(vm) : term_none();
    Term start = instr->a ? pop(vm) : term_none();
    return push(vm, term_slice(pop(vm), instr->a ? &start : NULL, instr->b ? &end : NULL));
}
