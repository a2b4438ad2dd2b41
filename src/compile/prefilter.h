/* A quick test that spares the VM most attempts. A node's surroundings are summed up as a set of
 * features: the operators and constants one and two steps upstream. A rule's prefilter lists sets
 * of which its first pattern needs one feature each. It may pass a node that does not match, but
 * never stops one that does. */
#ifndef RWC_COMPILE_PREFILTER_H
#define RWC_COMPILE_PREFILTER_H

#include "check/core.h"
#include "ops/ops.h"

#define PREFILTER_DEPTH 2
#define FEATURE_WORDS 4 /* Two for each step. */
#define MAX_NEEDS 3

typedef struct Features {
    uint64_t words[FEATURE_WORDS];
} Features;

typedef struct Prefilter {
    size_t count;
    Features needs[MAX_NEEDS];
} Prefilter;

Prefilter prefilter_for(const Expr *pattern);
Features features_of(Ops *ops, const Node *node);

static inline bool features_meet(const Features *a, const Features *b) {
    return ((a->words[0] & b->words[0]) | (a->words[1] & b->words[1]) |
            (a->words[2] & b->words[2]) | (a->words[3] & b->words[3])) != 0;
}

static inline bool prefilter_passes(const Prefilter *prefilter, const Features *features) {
    for (size_t i = 0; i < prefilter->count; i++)
        if (!features_meet(&prefilter->needs[i], features))
            return false;
    return true;
}

#endif
