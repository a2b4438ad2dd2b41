/* The VM: runs a rule's bytecode at one value. It matches and builds, and changes nothing. */
#ifndef RWC_VM_VM_H
#define RWC_VM_VM_H

#include "ops/ops.h"
#include "vm/ruleset.h"

typedef struct Vm Vm;
typedef struct Observer Observer; /* See observer.h. */

/* The value that a `param` has in one run. */
typedef struct Setting {
    const Decl *param;
    const Expr *value; /* From program_read_setting. */
} Setting;

/* Links the model to the rule set's operators. It is not inferred yet. */
Vm *vm_new(const RuleSet *rules, Model *model, const Setting *settings, size_t setting_count);
Ops *vm_ops(const Vm *vm);

#endif
