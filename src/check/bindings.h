/* Which variables a rule has bound when it reaches its end. */
#ifndef RWC_CHECK_BINDINGS_H
#define RWC_CHECK_BINDINGS_H

#include "check/core.h"

typedef VECTOR(const Variable *) VariableList;

/* Of a checked instance of a rule, or a query: each once, in the order written. */
VariableList decl_list_bindings(Arena *arena, const Decl *decl);

#endif
