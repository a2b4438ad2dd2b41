/* When each node last changed, and when rules last failed at it. A phase ends with a round in which
 * nothing fires, and this lets that round skip most attempts without missing one that could. */
#ifndef RWC_REWRITE_HISTORY_H
#define RWC_REWRITE_HISTORY_H

#include "syntax/ast.h"

/* The last visit of a node at which no rule of a group fired. */
typedef struct Failure {
    uint32_t time; /* 0 for none. */
    /* The rules by their Reach, as bits of their places, which wrap around. */
    uint32_t around;
    uint32_t far;
} Failure;

/* The rules of one phase and priority. */
typedef struct Group {
    Phase phase;
    int64_t priority;
    VECTOR(Failure) failures; /* By Node.id. */
    struct Group *next;
} Group;

typedef struct History {
    Context *context;
    uint32_t clock;
    uint32_t edited;          /* When anything last changed. */
    uint32_t round;           /* When the latest round began that followed an edit. */
    uint32_t forgotten;       /* Failures up to this time don't count. */
    VECTOR(uint32_t) touched; /* By Node.id. */
    Group *groups;
} History;

Group *history_group(History *history, Phase phase, int64_t priority);
void history_free(History *history);

/* Notes that one of the node's inputs was replaced, or its type refined. */
void history_touch(History *history, const Node *node);
/* Notes an edit that only a rule that looked far could see. */
void history_edit(History *history);
/* Notes that the VM has been refreshed, so that rules which looked beyond their neighbours may
 * see more. */
void history_begin_round(History *history);
/* Notes that anything may have changed. */
void history_forget(History *history);
/* When the node, or the producer of one of its inputs, was last touched. */
uint32_t history_changed_at(const History *history, const Node *node);

/* What a visit has to try, as bits, and what it leaves for a later one. */
typedef struct Prospect {
    uint32_t worth_trying;
    Failure failure; /* For history_note_failure, once the visit has added to it. */
} Prospect;

/* `changed_at` is from history_changed_at. Rules that looked around get one try in each round. */
static inline Prospect history_prospect(const History *history, const Group *group,
                                        const Node *node, uint32_t changed_at) {
    Failure last =
        node->id < group->failures.count ? group->failures.items[node->id] : (Failure){0};
    if (last.time > history->edited)
        return (Prospect){0};
    if (last.time <= changed_at)
        return (Prospect){.worth_trying = UINT32_MAX};
    if (last.time > history->round)
        return (Prospect){last.far, {.around = last.around}};
    return (Prospect){.worth_trying = last.far | last.around};
}

void history_note_failure(History *history, Group *group, const Node *node, Failure failure);

#endif
