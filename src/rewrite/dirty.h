/* Dirty tracking: when each node last changed, and when rules last failed at it. A rule is tried
 * again at a node only if something that it looked at has changed since. A phase ends with a round
 * in which nothing fires, and this lets that round skip most attempts. */
#ifndef RWC_REWRITE_DIRTY_H
#define RWC_REWRITE_DIRTY_H

#include "check/core.h"

/* The last visit of a node at which no rule of a group fired. */
typedef struct FailedVisit {
    uint32_t time; /* 0 for none. */
    /* The rules by their Reach, as bits of their places, which wrap around. */
    uint32_t around;
    uint32_t far;
} FailedVisit;

/* The rules of one phase and priority. */
typedef struct RuleGroup {
    Phase phase;
    int64_t priority;
    VECTOR(FailedVisit) failures; /* By Node.id. */
    struct RuleGroup *next;
} RuleGroup;

typedef struct DirtyTracker {
    Context *context;
    uint32_t clock;
    uint32_t edited_at;         /* When anything last changed. */
    uint32_t round_began_at;    /* When the latest round began that followed an edit. */
    uint32_t all_marked_at;     /* Failures up to this time don't count. */
    VECTOR(uint32_t) marked_at; /* By Node.id. */
    RuleGroup *groups;
} DirtyTracker;

RuleGroup *dirty_group(DirtyTracker *dirty, Phase phase, int64_t priority);
void dirty_free(DirtyTracker *dirty);

/* Marks a node dirty: one of its inputs was replaced, or its type refined. */
void dirty_mark(DirtyTracker *dirty, const Node *node);
/* Notes an edit that only a rule that looked far could see. */
void dirty_note_edit(DirtyTracker *dirty);
/* Notes that the VM has been refreshed, so that rules which looked beyond their neighbours may
 * see more. */
void dirty_begin_round(DirtyTracker *dirty);
/* Notes that anything may have changed. */
void dirty_mark_all(DirtyTracker *dirty);
/* When the node, or the producer of one of its inputs, was last marked. */
uint32_t dirty_since(const DirtyTracker *dirty, const Node *node);

/* The rules that a visit has to try, as bits, and what it leaves for a later one. */
typedef struct DirtyRules {
    uint32_t to_try;
    FailedVisit failure; /* For dirty_note_failure, once the visit has added to it. */
} DirtyRules;

/* `changed_at` is from dirty_since. Rules that looked around get one try in each round. */
static inline DirtyRules dirty_rules_at(const DirtyTracker *dirty, const RuleGroup *group,
                                        const Node *node, uint32_t changed_at) {
    FailedVisit last =
        node->id < group->failures.count ? group->failures.items[node->id] : (FailedVisit){0};
    if (last.time > dirty->edited_at)
        return (DirtyRules){0};
    if (last.time <= changed_at)
        return (DirtyRules){.to_try = UINT32_MAX};
    if (last.time > dirty->round_began_at)
        return (DirtyRules){last.far, {.around = last.around}};
    return (DirtyRules){.to_try = last.far | last.around};
}

void dirty_note_failure(DirtyTracker *dirty, RuleGroup *group, const Node *node,
                        FailedVisit failure);

#endif
