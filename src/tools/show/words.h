/* Words of the rule language for a model's names. `taken` is a set of words, empty at first. */
#ifndef RWC_TOOLS_SHOW_WORDS_H
#define RWC_TOOLS_SHOW_WORDS_H

#include "graph/graph.h"

bool word_is_valid(const char *name);
void words_reserve(Arena *arena, Map *taken, const char *word);
void words_reserve_keywords(Arena *arena, Map *taken);
/* Takes a word that is not taken yet: the name itself if it will do, or else one like it. */
const char *word_for(Arena *arena, Map *taken, const char *name, bool capital);

#endif
