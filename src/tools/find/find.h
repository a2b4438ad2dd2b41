/* Searching a model for a pattern. */
#ifndef RWC_TOOLS_FIND_FIND_H
#define RWC_TOOLS_FIND_FIND_H

#include "compile/bytecode.h"
#include "vm/vm.h"

/* declare.c */

/* The text of a pack that declares, in the words that `rwc show` has for them, those of the model's
 * operators that the query mentions and the rules don't know. Empty when there are none. */
Bytes find_declarations(const RuleSet *rules, Model *model, Bytes query);

/* find.c */

typedef enum FindFormat { FIND_TEXT, FIND_JSON, FIND_COUNT } FindFormat;

/* Tries a compiled query at each value of each graph, and prints the first match at each. */
void find_matches(Text *text, const RuleSet *rules, const Code *query, Model *model,
                  FindFormat format);

#endif
