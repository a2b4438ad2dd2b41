/* `rwc find`: searching a model for a pattern, which is compiled as a rule with no `replace`. Start
 * with find_matches. */
#ifndef RWC_TOOLS_FIND_FIND_H
#define RWC_TOOLS_FIND_FIND_H

#include "tools/results.h"
#include "vm/vm.h"

/* declare.c */

/* The text of a pack that declares, in the words that `rwc show` has for them, those of the model's
 * operators that the query mentions and the rules don't know. Empty when there are none. */
Bytes find_declarations(const RuleSet *rules, Model *model, Bytes query);

/* find.c */

/* Tries a query at each value of each graph, and keeps the first match at each, in the arena. */
void find_matches(Arena *arena, const RuleSet *rules, const Decl *query, Model *model,
                  rwc_find_form form, rwc_find_result *result);

#endif
