/* What becomes of device configurations when a rule fires. */
#ifndef RWC_REWRITE_DEVICES_H
#define RWC_REWRITE_DEVICES_H

#include "rewrite/plan.h"

/* Whether the new nodes can say all that the replaced ones did. Constants must have been computed,
 * since a weight that is made anew does not inherit a sharding. */
bool plan_keeps_devices(Plan *plan);
/* Gives a new node the configurations of the nodes that the plan replaces. */
void plan_pass_devices(const Plan *plan, Node *node);

#endif
