/* An observer that keeps, of all the ways in which some attempts fail, the one that got furthest.
 */
#ifndef RWC_TOOLS_EXPLAIN_RECORDER_H
#define RWC_TOOLS_EXPLAIN_RECORDER_H

#include "vm/observer.h"

/* How far an attempt got. Earlier fields count for more. */
typedef struct Progress {
    size_t clause; /* SIZE_MAX once the rule would fire. */
    size_t nodes;
    size_t tests;
} Progress;

/* Below, at or above 0, as `a` is less far, as far or further. */
int progress_compare(Progress a, Progress b);

/* Where an attempt ended. No text is NULL, and equal texts have one address. */
typedef struct Cause {
    Progress progress;
    /* The first `match` met another operator, and the nodes around have little of the pattern. */
    bool is_unlike;
    Span span;
    const char *headline; /* These four are as in a Wording. */
    const char *detail;
    const char *help;
    const char *flag;
    /* Causes with one span, headline and kind are told together. */
    const char *kind;
} Cause;

typedef struct Recorder Recorder;

/* All that it makes is in the arena, and in the arena's context. */
Recorder *recorder_new(Arena *arena, Ops *ops);
/* Forgets what it has seen, and returns the observer. */
const Observer *recorder_start(Recorder *recorder);
/* False when nothing has failed since the start. */
bool recorder_cause(Recorder *recorder, Cause *cause);
/* The nodes of that attempt, or of one that is on offer. Valid until the next start. */
NodeList recorder_nodes(const Recorder *recorder, bool offered);
/* The text's contents, as a Cause holds them. */
const char *recorder_keep(Recorder *recorder, const char *text);

/* resemblance.c: whether most of the operators of a rule's first `match` lie just upstream. */
bool pattern_resembles(const Code *rule, Node *root);

#endif
