/* Inference of a model apart from any rules. */
#ifndef RWC_VM_DECLARED_H
#define RWC_VM_DECLARED_H

#include "ops/ops.h"

/* As ops_new with no declarations, except that inference knows ONNX Runtime's own operators. */
Ops *ops_without_rules(Model *model);

#endif
