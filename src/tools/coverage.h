/* Which parts of the rules the tests reach. A part is known by its place in the source, so the
 * instances of a `for` rule, and the uses of a named pattern, count together. */
#ifndef RWC_TOOLS_COVERAGE_H
#define RWC_TOOLS_COVERAGE_H

#include "rewrite/rewrite.h"
#include "tools/results.h"

typedef struct Coverage Coverage;

Coverage *coverage_new(Arena *arena);
/* A run that counts is given the observer, and tells of each firing. */
const Observer *coverage_observer(const Coverage *coverage);
void coverage_note_firing(Coverage *coverage, const Decl *rule);

/* Whether it is a pass that fires only on subgraphs or functions, which a test can't spell. */
bool needs_model_file(const Decl *rule);

/* Adds a warning for each of the rules that never fired. For the others, and the named patterns of
 * requested packs that they use, it adds one for each alternative that no firing took and each
 * `where` that never failed. */
void coverage_list_gaps(Coverage *coverage, const DeclList *rules, Findings *gaps);

#endif
