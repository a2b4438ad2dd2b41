/* The half of merge_duplicates that works on constants. */
#ifndef RWC_REWRITE_PASSES_MERGE_CONSTANTS_H
#define RWC_REWRITE_PASSES_MERGE_CONSTANTS_H

#include "rewrite/run.h"

/* Makes the users of each constant read the first equal one in sight. `full_hashes` remembers the
 * hashes of large constants from one call to the next. */
void merge_constants(Run *run, const Decl *builtin, Map *full_hashes);

#endif
