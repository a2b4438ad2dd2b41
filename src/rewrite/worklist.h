/* The worklists of one phase: which node to visit next, and with which rules. */
#ifndef RWC_REWRITE_WORKLIST_H
#define RWC_REWRITE_WORKLIST_H

#include "rewrite/run.h"

/* One instance of a rule, or one of the engine's passes. */
typedef struct RuleEntry {
    const Decl *rule;
    const Code *code;  /* NULL for a pass. */
    uint32_t sequence; /* The order of loading. */
    uint32_t bit;      /* Stands for it among the rules that one node is tried with. */
    bool carried;      /* A `simplify` rule in the fuse phase. */
} RuleEntry;

typedef VECTOR(RuleEntry) RuleEntryList;

/* The rules of one priority, and their worklist. */
typedef struct PriorityLevel {
    int64_t priority;
    RuleGroup *groups[2];   /* By RuleEntry.carried. NULL where there are no such rules. */
    RuleEntryList *by_op;   /* The rules rooted at each operator. */
    RuleEntryList anywhere; /* Passes, and rules that any value may match. */
    size_t cursor;          /* How far the round has come through Worklist.round. */
    NodeList requeued;      /* Nodes to visit before going on with it, the next one last. */
    VECTOR(bool) queued;    /* By Node.id: in either. */
} PriorityLevel;

static inline bool level_has_rules_for(const PriorityLevel *level, OpId op) {
    return level->by_op[op].count > 0 || level->anywhere.count > 0;
}

/* A node's place in a round. A level passes over it without touching the node's own memory. */
typedef struct WorkItem {
    Node *node;
    OpId op;
} WorkItem;

typedef struct Worklist {
    Context *context;
    Arena arena;
    bool outputs_first;
    VECTOR(PriorityLevel) levels; /* The highest priority first. */
    /* Every node, as of the round's start. A graph's `results` stands for its inputs and
     * initializers. */
    VECTOR(WorkItem) round;
    NodeList pending;   /* Queued by the current edit. */
    VECTOR(bool) stale; /* By Node.id: its inputs changed since it was inferred. */
} Worklist;

void worklist_start(Worklist *worklist, Run *run, Phase phase);
void worklist_free(Worklist *worklist);

/* Queues every node at the first level, where stale types are refined, and at each other one that
 * has rules for it. */
void worklist_begin_round(Worklist *worklist, Model *model);
/* NULL when the round is over. */
Node *worklist_next(Worklist *worklist, const PriorityLevel **level);

/* Queues a node, from the next worklist_flush on. Call it for inputs before their users. */
void worklist_add(Worklist *worklist, Node *node);
void worklist_flush(Worklist *worklist);
void worklist_mark_stale(Worklist *worklist, const Node *node);
/* Whether the node was stale. It no longer is. */
bool worklist_take_stale(Worklist *worklist, const Node *node);

#endif
