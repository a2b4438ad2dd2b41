/* Dirty tracking, by timestamps from one counter. */
#include "rewrite/dirty.h"

RuleGroup *dirty_group(DirtyTracker *dirty, Phase phase, int64_t priority) {
    for (RuleGroup *group = dirty->groups; group; group = group->next)
        if (group->phase == phase && group->priority == priority)
            return group;
    RuleGroup *group = heap_alloc(dirty->context, sizeof *group);
    *group = (RuleGroup){.phase = phase, .priority = priority, .next = dirty->groups};
    return dirty->groups = group;
}

void dirty_free(DirtyTracker *dirty) {
    while (dirty->groups) {
        RuleGroup *group = dirty->groups;
        dirty->groups = group->next;
        VECTOR_FREE(dirty->context, &group->failures);
        heap_free(dirty->context, group);
    }
    VECTOR_FREE(dirty->context, &dirty->marked_at);
}

/* Once the clock stops, no failure is later than a change, so every rule is tried. */
static uint32_t tick(DirtyTracker *dirty) {
    return dirty->clock < UINT32_MAX ? ++dirty->clock : UINT32_MAX;
}

void dirty_mark(DirtyTracker *dirty, const Node *node) {
    VECTOR_EXTEND(dirty->context, &dirty->marked_at, node->id + (size_t)1);
    dirty->marked_at.items[node->id] = dirty->edited_at = tick(dirty);
}

void dirty_mark_all(DirtyTracker *dirty) {
    dirty->all_marked_at = dirty->edited_at = tick(dirty);
}

void dirty_note_edit(DirtyTracker *dirty) {
    dirty->edited_at = tick(dirty);
}

void dirty_begin_round(DirtyTracker *dirty) {
    if (dirty->edited_at > dirty->round_began_at)
        dirty->round_began_at = dirty->edited_at = tick(dirty);
}

static uint32_t later(const DirtyTracker *dirty, uint32_t time, const Node *node) {
    bool is_later =
        node && node->id < dirty->marked_at.count && dirty->marked_at.items[node->id] > time;
    return is_later ? dirty->marked_at.items[node->id] : time;
}

uint32_t dirty_since(const DirtyTracker *dirty, const Node *node) {
    uint32_t time = later(dirty, dirty->all_marked_at, node);
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i))
            time = later(dirty, time, node_input(node, i)->producer);
    return time;
}

void dirty_note_failure(DirtyTracker *dirty, RuleGroup *group, const Node *node,
                        FailedVisit failure) {
    VECTOR_RESERVE(dirty->context, &group->failures, node->graph->model->node_count);
    VECTOR_EXTEND(dirty->context, &group->failures, node->id + (size_t)1);
    failure.time = tick(dirty);
    group->failures.items[node->id] = failure;
}
