/* Each declaration's account of steps and memory. */
#include "vm/budget.h"

#include "onnx/onnx.h"
#include "vm/machine.h"

#define TOTAL_STEPS 100000000
#define TOTAL_STEPS_PER_VALUE 20000
#define TOTAL_STEPS_PER_BYTE 4
#define TOTAL_BYTES ((uint64_t)512 << 20)
#define TOTAL_BYTES_PER_VALUE 16384
/* Enough to turn 4-bit weights into double. */
#define TOTAL_BYTES_PER_BYTE 16
/* Far above any model, and low enough that no product overflows. */
#define MOST_COUNTED ((uint64_t)1 << 44)

static uint64_t counted(uint64_t count) {
    return count < MOST_COUNTED ? count : MOST_COUNTED;
}

void vm_allow_values(Vm *vm, size_t count) {
    vm->allowed_steps += counted(count) * TOTAL_STEPS_PER_VALUE;
    vm->allowed_bytes += counted(count) * TOTAL_BYTES_PER_VALUE;
}

void accounts_open(Vm *vm) {
    uint64_t size = counted(onnx_size_read(vm->model));
    vm->accounts = NEW_ARRAY(&vm->model->arena, Account, vm->rules->program->decl_count);
    vm->held_at_first = context_bytes_held(vm->context);
    vm->allowed_steps = TOTAL_STEPS + size * TOTAL_STEPS_PER_BYTE;
    vm->allowed_bytes = TOTAL_BYTES + size * TOTAL_BYTES_PER_BYTE;
    vm_allow_values(vm, vm->model->value_count);
}

static int64_t held_since(const Vm *vm, size_t earlier) {
    return (int64_t)context_bytes_held(vm->context) - (int64_t)earlier;
}

/* What one rule added, another may have removed, so the model as a whole must have grown too. */
static void check_growth(Vm *vm, const Decl *decl, int64_t growth) {
    int64_t allowed = (int64_t)(vm->allowed_bytes + counted(vm->fold_limit));
    if (growth > allowed && held_since(vm, vm->held_at_first) > allowed)
        vm_fail_in(vm, decl, "needs more than %lld MiB of memory for what it builds",
                   (long long)(allowed >> 20));
}

/* One who holds staged values is building a test or a meaning, in many calls, and nothing else. */
void check_memory(Vm *vm) {
    check_growth(vm, NULL, held_since(vm, vm->holds_staged ? vm->held_at_first : vm->held_before));
}

void vm_charge(Vm *vm, const Decl *decl, uint64_t steps) {
    Account *account = &vm->accounts[decl->index];
    account->steps += steps;
    if (account->steps > vm->allowed_steps)
        vm_fail_in(
            vm, decl,
            "takes more than %llu steps over the whole model: it does too much at each value",
            (unsigned long long)vm->allowed_steps);
}

void account_for_work(Vm *vm, const Decl *decl) {
    Account *account = &vm->accounts[decl->index];
    account->bytes += held_since(vm, vm->held_before);
    check_growth(vm, decl, account->bytes);
    vm_charge(vm, decl, vm->steps_given - vm->facts.steps_left);
}

void spend_on_tensors(Vm *vm, uint64_t operations) {
    vm->steps_given += operations / OPERATIONS_PER_STEP;
    if (vm->steps_given - vm->facts.steps_left > vm->allowed_steps)
        vm_fail(vm, "takes more than %llu steps to compute and compare constants",
                (unsigned long long)vm->allowed_steps);
}
