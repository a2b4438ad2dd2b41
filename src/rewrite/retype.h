/* After a lossy rewrite, what is declared and inferred downstream of it may be false. */
#ifndef RWC_REWRITE_RETYPE_H
#define RWC_REWRITE_RETYPE_H

#include "rewrite/run.h"

/* Before the edit, for a value that is to be replaced. */
void retype_drop_declarations(Run *run, Value *value);
/* After it, for a value that took such a place. */
void retype_note_users(Run *run, const Value *value);

/* Whether some nodes' types can't be trusted until retype_catch_up. */
bool retype_is_due(const Run *run);
/* Infers again, downstream as far as types that are fully known and have not changed. The work
 * counts as steps of the rule. Not during an attempt, whose steps any `means` would share. */
void retype_catch_up(Run *run, const Decl *rule);

#endif
