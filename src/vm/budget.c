/* Each declaration's account of steps and memory. */
#include "vm/budget.h"

#include "onnx/onnx.h"
#include "vm/machine.h"

/* Of one attempt. They grow with the model, since a pattern may walk all of it. */
#define MAX_STEPS 10000000
#define STEPS_PER_VALUE 100
/* Of one declaration over the whole model. */
#define TOTAL_STEPS 100000000
#define TOTAL_STEPS_PER_VALUE 20000
#define TOTAL_STEPS_PER_BYTE 4
#define TOTAL_BYTES ((uint64_t)512 << 20)
#define TOTAL_BYTES_PER_VALUE 16384
/* Enough to turn 4-bit weights into double. */
#define TOTAL_BYTES_PER_BYTE 16
/* A kernel may take this many times as long for a step as the VM does. */
#define TENSOR_STEP_WEIGHT 50
/* Far above any model, and low enough that no product overflows. */
#define MOST_COUNTED ((uint64_t)1 << 44)

/* What a declaration has used so far. */
typedef struct Account {
    uint64_t steps;
    int64_t bytes;
} Account;

typedef struct Budget {
    SparseArray accounts; /* By Decl.index. */
    uint64_t allowed_steps;
    uint64_t allowed_bytes;
    size_t held_at_first;
    uint64_t steps_given; /* To the current attempt: at its start, and since for work on tensors. */
    size_t held_before;   /* At its start. */
    uint64_t work;
} Budget;

static uint64_t counted(uint64_t count) {
    return count < MOST_COUNTED ? count : MOST_COUNTED;
}

void vm_allow_values(Vm *vm, size_t count) {
    vm->budget->allowed_steps += counted(count) * TOTAL_STEPS_PER_VALUE;
    vm->budget->allowed_bytes += counted(count) * TOTAL_BYTES_PER_VALUE;
}

static void fail_on_steps(FactContext *facts) {
    vm_fail(vm_of(facts), "takes more than %d steps at one value: it backtracks or loops too much",
            MAX_STEPS);
}

static void check_length(FactContext *facts, size_t count) {
    if (count > MAX_LIST_ITEMS + vm_of(facts)->model->value_count)
        vm_fail(vm_of(facts), "makes a list of more than %zu items", MAX_LIST_ITEMS);
}

void budget_init(Vm *vm) {
    vm->budget = NEW(&vm->model->arena, Budget);
    vm->facts.fail_on_steps = fail_on_steps;
    vm->facts.check_length = check_length;
    uint64_t size = counted(onnx_size_read(vm->model));
    vm->budget->accounts =
        sparse_new(&vm->model->arena, vm->rules->program->decl_count, sizeof(Account));
    vm->budget->held_at_first = context_bytes_held(vm->context);
    vm->budget->allowed_steps = TOTAL_STEPS + size * TOTAL_STEPS_PER_BYTE;
    vm->budget->allowed_bytes = TOTAL_BYTES + size * TOTAL_BYTES_PER_BYTE;
    vm_allow_values(vm, vm->model->value_count);
}

void budget_begin_attempt(Vm *vm) {
    vm->facts.steps_left = MAX_STEPS + (size_t)STEPS_PER_VALUE * vm->model->value_count;
    vm->budget->steps_given = vm->facts.steps_left;
    vm->budget->held_before = context_bytes_held(vm->context);
}

Allowance budget_suspend(Vm *vm) {
    Allowance outer = {vm->facts.steps_left, vm->budget->steps_given, vm->budget->held_before};
    budget_begin_attempt(vm);
    return outer;
}

void budget_resume(Vm *vm, Allowance allowance) {
    vm->budget->work += vm->budget->steps_given - vm->facts.steps_left;
    vm->facts.steps_left = allowance.steps_left;
    vm->budget->steps_given = allowance.steps_given;
    vm->budget->held_before = allowance.held_before;
}

static int64_t held_since(const Vm *vm, size_t earlier) {
    return (int64_t)context_bytes_held(vm->context) - (int64_t)earlier;
}

/* What one rule added, another may have removed, so the model as a whole must have grown too. */
static void check_growth(Vm *vm, const Decl *decl, int64_t growth) {
    int64_t allowed = (int64_t)(vm->budget->allowed_bytes + counted(vm->fold_limit));
    if (growth > allowed && held_since(vm, vm->budget->held_at_first) > allowed)
        vm_fail_in(vm, decl, "needs more than %lld MiB of memory for what it builds",
                   (long long)(allowed >> 20));
}

/* A test or a `means` is built over many calls, so then this measures from the start of the run. */
void check_memory(Vm *vm) {
    check_growth(
        vm, NULL,
        held_since(vm, vm->staging.is_held ? vm->budget->held_at_first : vm->budget->held_before));
}

void vm_charge(Vm *vm, const Decl *decl, uint64_t steps) {
    Account *account = sparse_at(&vm->budget->accounts, decl->index);
    account->steps += steps;
    if (account->steps > vm->budget->allowed_steps)
        vm_fail_in(
            vm, decl,
            "takes more than %llu steps over the whole model: it does too much at each value",
            (unsigned long long)vm->budget->allowed_steps);
}

void charge_attempt(Vm *vm, const Decl *decl) {
    Account *account = sparse_at(&vm->budget->accounts, decl->index);
    account->bytes += held_since(vm, vm->budget->held_before);
    check_growth(vm, decl, account->bytes);
    vm_charge(vm, decl, vm->budget->steps_given - vm->facts.steps_left);
}

void spend_on_tensors(Vm *vm, uint64_t operations) {
    vm->budget->steps_given += operations / OPERATIONS_PER_STEP;
    vm->budget->work += operations / OPERATIONS_PER_STEP * TENSOR_STEP_WEIGHT;
    if (vm->budget->steps_given - vm->facts.steps_left > vm->budget->allowed_steps)
        vm_fail(vm, "takes more than %llu steps to compute and compare constants",
                (unsigned long long)vm->budget->allowed_steps);
}

uint64_t vm_work(const Vm *vm) {
    return vm->budget->work;
}
