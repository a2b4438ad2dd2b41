/* The steps from each version of an operator to the next, and taking an edit along them. */
#ifndef RWC_OPS_OPSET_OPSET_H
#define RWC_OPS_OPSET_OPSET_H

#include "ops/opset/node_edit.h"

typedef enum StepClass {
    STEP_UNCLASSED, /* Treated as opaque. A test sees that there is none. */
    STEP_TYPES_ONLY,
    STEP_ADAPTED,
    STEP_OPAQUE,
} StepClass;

/* The class of the step that leads to this version. */
StepClass step_class(const Signature *newer);

/* Both stop at the first step where the forms don't provably agree for the node, with the edit
 * still meaning the same at its `signature`. An edit that is lowered starts in the newest form. */
bool steps_raise(NodeEdit *edit, const Signature *target);
bool steps_lower(NodeEdit *edit, const Signature *target);

#endif
