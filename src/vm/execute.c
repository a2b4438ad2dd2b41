/* The interpreter loop, frames and backtracking. */
#include "vm/machine.h"

void trail_slot(Vm *vm, uint32_t slot) {
    VECTOR_PUSH(vm->context, &vm->trail, (Undo){vm->frame->slots + slot, vm->locals[slot]});
}

void grow_stack(Vm *vm) {
    VECTOR_RESERVE(vm->context, &vm->stack, vm->stack.count + 1);
}

void frame_enter(Vm *vm, Frame *frame, const Code *code) {
    *frame = (Frame){
        .caller = vm->frame,
        .code = code,
        .at = code->instrs,
        .next = code->instrs,
        .slots = vm->slots.count,
        .stack = vm->stack.count,
        .choices = vm->choices.count,
    };
    VECTOR_RESERVE(vm->context, &vm->slots, vm->slots.count + code->slot_count + 1);
    vm->slots.count += code->slot_count;
    vm->frame = frame;
    vm->locals = vm->slots.items + frame->slots;
}

void frame_leave(Vm *vm) {
    const Frame *frame = vm->frame;
    vm->slots.count = frame->slots;
    vm->choices.count = frame->choices;
    vm->frame = frame->caller;
    if (vm->frame)
        vm->locals = vm->slots.items + vm->frame->slots;
    else
        vm->trail.count = 0;
}

static void push_choice(Vm *vm, const Instr *place, uint32_t turn) {
    VECTOR_PUSH(vm->context, &vm->choices,
                (Choice){place, turn, vm->trail.count, vm->attempt.matched.count,
                         vm->attempt.taken.count, vm->attempt.passed});
}

void choose_again(Vm *vm, uint32_t turn) {
    push_choice(vm, vm->frame->next - 1, turn);
}

uint32_t take_turn(Vm *vm) {
    uint32_t turn = vm->frame->turn;
    vm->frame->turn = 0;
    return turn;
}

static bool backtrack(Vm *vm, Frame *frame) {
    vm->stack.count = frame->stack;
    if (frame->stopped || vm->choices.count == frame->choices)
        return false;
    const Choice *choice = &vm->choices.items[--vm->choices.count];
    while (vm->trail.count > choice->trail_count) {
        const Undo *undo = &vm->trail.items[--vm->trail.count];
        vm->slots.items[undo->slot] = undo->term;
    }
    vm->attempt.matched.count = choice->matched_count;
    vm->attempt.taken.count = choice->taken_count;
    vm->attempt.passed = choice->passed;
    frame->next = choice->place;
    frame->turn = choice->turn;
    return true;
}

static void report_step(Vm *vm, const Frame *frame) {
    const Term *top = vm->stack.count > frame->stack ? &vm->stack.items[vm->stack.count - 1] : NULL;
    Opcode opcode = frame->at->opcode;
    vm->attempt.passed += opcode == DO_CONSTANT || opcode == DO_EQUALS || opcode == DO_WHERE ||
                          opcode == DO_NO_MORE_INPUTS || opcode == DO_NO_MORE_ATTRS;
    if (vm->observer->step)
        vm->observer->step(vm->observer->data, frame->code, frame->at, top);
}

static inline const Instr *fetch(Vm *vm, Frame *frame) {
    frame->at = frame->next++;
    spend(vm, 1);
    return frame->at;
}

/* Each instruction ends in a jump of its own to the next, which a processor predicts far better
 * than the one jump of a switch. */
bool frame_run(Vm *vm) {
    static const void *const labels[] = {
#define X(id, name, operands) &&run_##name,
        INSTRUCTIONS(X)
#undef X
    };
    Frame *frame = vm->frame;
    const Instr *instr = fetch(vm, frame);
    goto *labels[instr->opcode];

#define X(id, name, operands)                                          \
    run_##name : if (!do_##name(vm, instr)) goto failed;               \
    if (vm->observer || DO_##id == DO_RETURN || DO_##id == DO_REPLACE) \
        goto succeeded;                                                \
    instr = fetch(vm, frame);                                          \
    goto *labels[instr->opcode];
    INSTRUCTIONS(X)
#undef X

succeeded:
    if (vm->observer)
        report_step(vm, frame);
    if (frame->returned)
        return true;
    instr = fetch(vm, frame);
    goto *labels[instr->opcode];

failed:
    if (!backtrack(vm, frame))
        return false;
    instr = fetch(vm, frame);
    goto *labels[instr->opcode];
}

Term call_code(Vm *vm, const Code *code, size_t count) {
    Frame frame;
    vm->stack.count -= count;
    frame_enter(vm, &frame, code);
    for (size_t i = 0; i < count; i++)
        vm->locals[i] = vm->stack.items[frame.stack + i];
    Term result = frame_run(vm) ? pop(vm) : term_unknown();
    frame_leave(vm);
    return result;
}

INSTRUCTION(jump) {
    return jump(vm, instr->a);
}

INSTRUCTION(choice) {
    push_choice(vm, vm->frame->code->instrs + instr->a, 0);
    return true;
}

INSTRUCTION(taken) {
    if (vm->observer)
        VECTOR_PUSH(vm->context, &vm->attempt.taken, observed_expr(vm));
    return true;
}

/* The slot holds the number of choices below the guard's, and in `count`, Attempt.unsure. */
INSTRUCTION(guard) {
    Term guard = term_int((int64_t)vm->choices.count);
    guard.count = vm->attempt.unsure;
    slot_set(vm, instr->b, guard);
    return do_choice(vm, instr);
}

INSTRUCTION(cut) {
    vm->choices.count = (size_t)slot_get(vm, instr->a).integer;
    return true;
}

INSTRUCTION(not_begin) {
    do_guard(vm, instr);
    vm->attempt.unsure = false;
    vm->attempt.negations++;
    return true;
}

static void end_negation(Vm *vm, const Instr *instr) {
    vm->attempt.unsure = slot_get(vm, instr->a).count != 0;
    vm->attempt.negations--;
}

INSTRUCTION(not_matched) {
    end_negation(vm, instr);
    do_cut(vm, instr);
    return miss(vm, NO, MISS_NEGATED, slot_get(vm, instr->b), term_none());
}

INSTRUCTION(not_failed) {
    bool unsure = vm->attempt.unsure;
    end_negation(vm, instr);
    return !unsure || miss(vm, MAYBE, MISS_NEGATED, slot_get(vm, instr->b), term_none());
}

INSTRUCTION(where) {
    Term condition = pop(vm);
    Truth truth = term_to_truth(condition);
    return truth == YES || miss(vm, truth, MISS_CONDITION, condition, term_bool(true));
}

INSTRUCTION(return ) {
    vm->frame->returned = true;
    return true;
}
