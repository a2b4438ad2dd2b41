/* The values of a model where a tool tries a rule. */
#ifndef RWC_TOOLS_ROOTS_H
#define RWC_TOOLS_ROOTS_H

#include "compile/bytecode.h"

/* Whether a run would try the rule at this value. */
bool is_worth_trying(const Code *rule, const Value *value);

#endif
