/* What one rule, or one operator's clauses, may use over a whole model. The limits of an attempt
 * are not enough, since there is an attempt at every value and each may leave something behind. */
#ifndef RWC_VM_BUDGET_H
#define RWC_VM_BUDGET_H

#include "vm/vm.h"

/* Raises every budget, as if the model had that many more values. */
void vm_allow_values(Vm *vm, size_t count);
/* Counts work that a rule's firings caused toward its steps over the model. */
void vm_charge(Vm *vm, const Decl *decl, uint64_t steps);
/* A clock that runs on attempts within others, which no rule is charged for, and on kernels. A unit
 * takes about as long as a step of the VM. */
uint64_t vm_work(const Vm *vm);

#endif
