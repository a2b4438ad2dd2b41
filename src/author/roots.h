/* The values of a model where a tool tries a rule. */
#ifndef RWC_AUTHOR_ROOTS_H
#define RWC_AUTHOR_ROOTS_H

#include "vm/bytecode.h"

/* Adds, to a heap vector, the values of every graph, function bodies too. */
void model_list_values(Model *model, ValueList *values);
/* Whether a run would try the rule at this value. */
bool is_worth_trying(const Code *rule, const Value *value);

#endif
