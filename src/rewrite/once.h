/* Where `once` rules have been: a mark on a value keeps its rule away from it. */
#ifndef RWC_REWRITE_ONCE_H
#define RWC_REWRITE_ONCE_H

#include "rewrite/run.h"

bool once_is_marked(const Run *run, const Value *value, const Decl *rule);
void once_mark(Run *run, Value *value, const Decl *rule);
void once_inherit(Run *run, Value *heir, const Value *from);

#endif
