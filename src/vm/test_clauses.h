/* Running the parts of a `test`, each compiled when it is needed. `variables` has a term for each
 * of the test's slots, which is unknown until it is bound. What they stage lasts until
 * vm_release_staged. */
#ifndef RWC_VM_TEST_CLAUSES_H
#define RWC_VM_TEST_CLAUSES_H

#include "vm/vm.h"

Term vm_evaluate(Vm *vm, const Decl *test, const Expr *expr, Term *variables);
void vm_run_let(Vm *vm, const Decl *test, const Clause *let, Term *variables);
/* A staged constant of that type, from a number or nested lists; or unknown. */
Term vm_constant(Vm *vm, Term fact, DType dtype);
/* Why the last of these gave unknown, or NULL. Known only while observed. */
const char *vm_build_error(const Vm *vm);

/* Matches the model's outputs against an `expect` clause and those that follow it. */
bool vm_expect(Vm *vm, const Decl *test, const Clause *expect, Term *variables);

#endif
