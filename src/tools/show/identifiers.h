/* Words of the rule language for a model's names. `taken` is a set of words, empty at first. */
#ifndef RWC_TOOLS_SHOW_IDENTIFIERS_H
#define RWC_TOOLS_SHOW_IDENTIFIERS_H

#include "graph/graph.h"

bool identifier_is_valid(const char *name);
void identifiers_reserve(Arena *arena, Map *taken, const char *word);
void identifiers_reserve_keywords(Arena *arena, Map *taken);
/* Takes a word that is not taken yet: the name itself if it will do, or else one like it. */
const char *identifier_for(Arena *arena, Map *taken, const char *name, bool capital);

#endif
