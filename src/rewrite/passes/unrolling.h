/* What the files of unroll_loops share. unroll_loops.c decides, and unroll.c edits. */
#ifndef RWC_REWRITE_PASSES_UNROLLING_H
#define RWC_REWRITE_PASSES_UNROLLING_H

#include "rewrite/passes/passes.h"

/* A Loop or a Scan, and how often it runs. */
typedef struct CountedLoop {
    Node *node;
    size_t trips;
} CountedLoop;

/* unroll.c */

/* Whether the node can be unrolled, into at most `most_trips` copies of its body. */
bool unroll_plan(Run *run, Node *node, size_t most_trips, CountedLoop *loop);
/* Whether the node is a Scan of at most `most_trips` steps whose body can be copied. It may be
 * staged. */
bool scan_is_unrollable(Run *run, const Node *node, size_t most_trips);
/* The most nodes that it would become, before any rule simplifies them. */
uint64_t unroll_size(CountedLoop loop);
/* One firing. */
void unroll(Run *run, const Decl *builtin, CountedLoop loop);

/* unroll_loops.c: the --unroll-limit that a short loop waits for, or 0. */
size_t unroll_needed_limit(const Run *run, const Node *node);

#endif
