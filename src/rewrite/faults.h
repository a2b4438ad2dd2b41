/* Constants that would keep a model from loading. */
#ifndef RWC_REWRITE_FAULTS_H
#define RWC_REWRITE_FAULTS_H

#include "rewrite/run.h"

/* Looking into a wider user once for each of its inputs would take quadratic time. */
#define MAX_CHECKED_INPUTS 16

/* A runtime checks constant inputs as it loads a model, also those of a branch that never runs. A
 * fault that shows only at run time must stay that way. */
bool constant_exposes_fault(Run *run, const Value *value, Tensor *contents);

#endif
