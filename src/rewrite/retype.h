/* After a lossy rewrite, what is declared and inferred downstream of it may be false. */
#ifndef RWC_REWRITE_RETYPE_H
#define RWC_REWRITE_RETYPE_H

#include "rewrite/run.h"

/* Before the edit, for a value that is to be replaced. */
void retype_drop_declarations(Run *run, Value *value);
/* After it, for the values that took such places: infers again as far as types change. The work
 * counts as steps of the rule that is being tried. */
void retype_users(Run *run, const ValueList *values);

#endif
