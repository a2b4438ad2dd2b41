/* Compiling and running the parts of a `test`. */
#include "vm/test_clauses.h"

#include "compile/compiler.h"
#include "vm/machine.h"

#include <string.h>

static Compiler start(Vm *vm, const Decl *test, const Term *variables) {
    Compiler compiler = compiler_start(vm->context, test);
    for (uint32_t slot = 0; slot < test->slot_count; slot++)
        if (variables[slot].kind != TERM_UNKNOWN)
            mark_bound(&compiler, slot);
    return compiler;
}

/* Runs the code so far, and returns the top of the stack, or unknown if it failed. The slots
 * after the test's own start out as `extra`. */
static Term run(Vm *vm, Compiler *compiler, const Expr *expr, Term *variables, Term extra) {
    const Decl *test = compiler->decl;
    emit(compiler, DO_RETURN, expr, 0, 0, 0);
    const Code *code = compiler_finish(compiler, &vm->scratch);
    if (!code)
        context_fail(vm->context, STATUS_RULES, "a test compiles to more than %d instructions",
                     MAX_INSTRUCTIONS);
    Frame frame;
    vm->staging.is_held = true;
    begin_attempt(vm, vm->model->graph);
    frame_enter(vm, &frame, code);
    memcpy(vm->slots.items, variables, test->slot_count * sizeof(Term));
    for (uint32_t i = 0; i < extra.count; i++)
        slot_set(vm, test->slot_count + i, extra.items[i]);
    Term result = frame_run(vm) ? pop(vm) : term_unknown();
    memcpy(variables, vm->slots.items, test->slot_count * sizeof(Term));
    frame_leave(vm);
    return result;
}

Term vm_evaluate(Vm *vm, const Decl *test, const Expr *expr, Term *variables) {
    Compiler compiler = start(vm, test, variables);
    compile_expr(&compiler, expr);
    return run(vm, &compiler, expr, variables, term_none());
}

void vm_run_let(Vm *vm, const Decl *test, const Clause *let, Term *variables) {
    Compiler compiler = start(vm, test, variables);
    compiler.clause = let;
    compile_let(&compiler, let);
    emit(&compiler, DO_NONE, let->value, 0, 0, 0);
    run(vm, &compiler, let->value, variables, term_none());
}

Term vm_constant(Vm *vm, Term fact, DType dtype) {
    vm->staging.is_held = true;
    begin_attempt(vm, vm->model->graph);
    return constant_of(vm, fact, dtype);
}

const char *vm_build_error(const Vm *vm) {
    return vm->attempt.build_error;
}

bool vm_expect(Vm *vm, const Decl *test, const Clause *expect, Term *variables) {
    const Node *results = vm->model->graph->results;
    Term *outputs = NEW_ARRAY(&vm->scratch, Term, expect->values.count);
    Compiler compiler = start(vm, test, variables);
    uint32_t first = new_slots(&compiler, (uint32_t)expect->values.count);
    compiler.shared = true;
    compiler.clause = expect;
    for (uint32_t i = 0; i < expect->values.count; i++) {
        outputs[i] = term_tensor(node_input(results, i));
        compile_present(&compiler, expect->values.items[i], first + i);
    }
    for (const Clause *clause = expect + 1; clause < test->clauses.items + test->clauses.count;
         clause++)
        compile_clause(&compiler, compiler.clause = clause);
    emit(&compiler, DO_NONE, expect->values.items[0], 0, 0, 0);
    return run(vm, &compiler, expect->values.items[0], variables,
               term_list(outputs, expect->values.count))
               .kind == TERM_NONE;
}
