/* The worklists of one phase: which node to visit next, and with which rules. */
#ifndef RWC_REWRITE_AGENDA_H
#define RWC_REWRITE_AGENDA_H

#include "rewrite/run.h"

/* One instance of a rule, or one of the engine's passes. */
typedef struct Entry {
    const Decl *rule;
    const Code *code;  /* NULL for a pass. */
    uint32_t sequence; /* The order of loading. */
    uint32_t bit;      /* Stands for it among the rules that one node is tried with. */
    bool carried;      /* A `simplify` rule in the fuse phase. */
} Entry;

typedef VECTOR(Entry) EntryList;

/* The rules of one priority, and their worklist. */
typedef struct Level {
    int64_t priority;
    Group *groups[2];    /* By Entry.carried. NULL where there are no such rules. */
    EntryList *by_op;    /* The rules rooted at each operator. */
    EntryList anywhere;  /* Passes, and rules that any value may match. */
    size_t cursor;       /* How far the round has come through Agenda.round. */
    NodeList again;      /* Nodes to visit before going on with it, the next one last. */
    VECTOR(bool) queued; /* By Node.id: in either. */
} Level;

static inline bool level_has_rules_for(const Level *level, OpId op) {
    return level->by_op[op].count > 0 || level->anywhere.count > 0;
}

/* A node's place in a round. A level passes over it without touching the node's own memory. */
typedef struct Turn {
    Node *node;
    OpId op;
} Turn;

typedef struct Agenda {
    Context *context;
    Arena arena;
    bool outputs_first;
    VECTOR(Level) levels; /* The highest priority first. */
    VECTOR(Turn)
    round;              /* Every node, as of the round's start. A graph's `results` stands for
                       its inputs and initializers. */
    NodeList pending;   /* Queued by the current edit. */
    VECTOR(bool) stale; /* By Node.id: its inputs changed since it was inferred. */
} Agenda;

bool runs_in_phase(const Decl *rule, Phase phase);

void agenda_start(Agenda *agenda, Run *run, Phase phase);
void agenda_free(Agenda *agenda);

/* Queues every node at the first level, where stale types are refined, and at each other one that
 * has rules for it. */
void agenda_begin_round(Agenda *agenda, Model *model);
/* NULL when the round is over. */
Node *agenda_next(Agenda *agenda, const Level **level);

/* Queues a node, from the next agenda_flush on. Call it for inputs before their users. */
void agenda_add(Agenda *agenda, Node *node);
void agenda_flush(Agenda *agenda);
void agenda_mark_stale(Agenda *agenda, const Node *node);
/* Whether the node was stale. It no longer is. */
bool agenda_take_stale(Agenda *agenda, const Node *node);

#endif
