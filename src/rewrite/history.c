/* When each node last changed, and when rules last failed at it. */
#include "rewrite/history.h"

Group *history_group(History *history, Phase phase, int64_t priority) {
    for (Group *group = history->groups; group; group = group->next)
        if (group->phase == phase && group->priority == priority)
            return group;
    Group *group = heap_alloc(history->context, sizeof *group);
    *group = (Group){.phase = phase, .priority = priority, .next = history->groups};
    return history->groups = group;
}

void history_free(History *history) {
    while (history->groups) {
        Group *group = history->groups;
        history->groups = group->next;
        VECTOR_FREE(history->context, &group->failures);
        heap_free(history->context, group);
    }
    VECTOR_FREE(history->context, &history->touched);
}

/* Once the clock stops, no failure is later than a change, so every rule is tried. */
static uint32_t tick(History *history) {
    return history->clock < UINT32_MAX ? ++history->clock : UINT32_MAX;
}

void history_touch(History *history, const Node *node) {
    VECTOR_EXTEND(history->context, &history->touched, node->id + (size_t)1);
    history->touched.items[node->id] = history->edited = tick(history);
}

void history_forget(History *history) {
    history->forgotten = history->edited = tick(history);
}

void history_edit(History *history) {
    history->edited = tick(history);
}

void history_begin_round(History *history) {
    if (history->edited > history->round)
        history->round = history->edited = tick(history);
}

static uint32_t later(const History *history, uint32_t time, const Node *node) {
    bool is_later =
        node && node->id < history->touched.count && history->touched.items[node->id] > time;
    return is_later ? history->touched.items[node->id] : time;
}

uint32_t history_changed_at(const History *history, const Node *node) {
    uint32_t time = later(history, history->forgotten, node);
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i))
            time = later(history, time, node_input(node, i)->producer);
    return time;
}

void history_note_failure(History *history, Group *group, const Node *node, Failure failure) {
    VECTOR_RESERVE(history->context, &group->failures, node->graph->model->node_count);
    VECTOR_EXTEND(history->context, &group->failures, node->id + (size_t)1);
    failure.time = tick(history);
    group->failures.items[node->id] = failure;
}
