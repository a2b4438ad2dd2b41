/* The worklists of one phase. */
#include "rewrite/worklist.h"

#include "compile/bytecode.h"

#include <string.h>

/* Visiting a node takes time in proportion to its inputs, so a wider one waits for the next round
 * rather than come back after each edit of one of them. */
#define MAX_REQUEUED_INPUTS 64

bool runs_in_phase(const Decl *rule, Phase phase) {
    return rule->rule.phase == phase || (phase == PHASE_FUSE && rule->rule.phase == PHASE_SIMPLIFY);
}

static PriorityLevel *level_for(Worklist *worklist, int64_t priority, size_t op_count) {
    size_t place = 0;
    while (place < worklist->levels.count && worklist->levels.items[place].priority > priority)
        place++;
    if (place == worklist->levels.count || worklist->levels.items[place].priority != priority) {
        ARENA_PUSH(&worklist->arena, &worklist->levels, (PriorityLevel){0});
        PriorityLevel *level = worklist->levels.items + place;
        memmove(level + 1, level, (worklist->levels.count - 1 - place) * sizeof *level);
        *level = (PriorityLevel){.priority = priority,
                                 .by_op = NEW_ARRAY(&worklist->arena, RuleEntryList, op_count)};
    }
    return &worklist->levels.items[place];
}

/* A rule's bit must be the same in each phase that it runs in, so it counts only its own group. */
static void add_to_list(Worklist *worklist, RuleEntryList *list, RuleEntry entry) {
    uint32_t before = 0;
    for (size_t i = list->count; i-- > 0 && !before;)
        before = list->items[i].carried == entry.carried ? list->items[i].bit : 0;
    entry.bit = before << 1 ? before << 1 : 1;
    ARENA_PUSH(&worklist->arena, list, entry);
}

static void add_entry(Worklist *worklist, PriorityLevel *level, RuleEntry entry) {
    if (!entry.code || entry.code->root_op_count == 0)
        add_to_list(worklist, &level->anywhere, entry);
    for (size_t i = 0; entry.code && i < entry.code->root_op_count; i++)
        add_to_list(worklist, &level->by_op[entry.code->root_ops[i]], entry);
}

void worklist_start(Worklist *worklist, Run *run, Phase phase) {
    *worklist = (Worklist){.context = run->context,
                           .arena = {.context = run->context},
                           .outputs_first = phase == PHASE_FUSE};
    size_t op_count = OP_STANDARD_COUNT + run->rules->program->operators.count;
    uint32_t sequence = 0;
    for (size_t i = 0; i < run->options.rules->count; i++) {
        const Decl *rule = run->options.rules->items[i];
        if (!runs_in_phase(rule, phase))
            continue;
        PriorityLevel *level = level_for(worklist, rule->rule.priority, op_count);
        RuleEntry entry = {.rule = rule, .carried = rule->rule.phase != phase};
        if (!level->groups[entry.carried])
            level->groups[entry.carried] =
                dirty_group(&run->dirty, rule->rule.phase, level->priority);
        const Compiled *compiled = &run->rules->compiled[rule->index];
        for (size_t j = 0; j < (rule->kind == DECL_RULE ? compiled->instance_count : 1); j++) {
            entry.code = rule->kind == DECL_RULE ? compiled->instances[j] : NULL;
            entry.sequence = sequence++;
            add_entry(worklist, level, entry);
        }
    }
}

void worklist_free(Worklist *worklist) {
    for (size_t i = 0; i < worklist->levels.count; i++) {
        VECTOR_FREE(worklist->context, &worklist->levels.items[i].requeued);
        VECTOR_FREE(worklist->context, &worklist->levels.items[i].queued);
    }
    VECTOR_FREE(worklist->context, &worklist->round);
    VECTOR_FREE(worklist->context, &worklist->pending);
    VECTOR_FREE(worklist->context, &worklist->stale);
    arena_free(&worklist->arena);
}

static void list_nodes(Worklist *worklist, const Graph *graph) {
    VECTOR_PUSH(worklist->context, &worklist->round, (WorkItem){graph->results, OP_NONE});
    FOR_EACH_NODE (node, graph) {
        if (graph->model->has_subgraphs)
            FOR_EACH_SUBGRAPH (subgraph, node)
                list_nodes(worklist, subgraph);
        VECTOR_PUSH(worklist->context, &worklist->round, (WorkItem){node, node->op});
    }
}

static bool visits(const Worklist *worklist, const PriorityLevel *level, OpId op) {
    return level == worklist->levels.items || level_has_rules_for(level, op);
}

void worklist_begin_round(Worklist *worklist, Model *model) {
    worklist->round.count = worklist->pending.count = 0;
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            list_nodes(worklist, model->functions.items[i]->body);
    list_nodes(worklist, model->graph);
    for (size_t i = 0; i < worklist->levels.count; i++) {
        PriorityLevel *level = &worklist->levels.items[i];
        level->cursor = level->requeued.count = 0;
        VECTOR_RESERVE(worklist->context, &level->queued, model->node_count);
        level->queued.count = model->node_count;
        memset(level->queued.items, true, model->node_count);
    }
}

static Node *next_at_level(const Worklist *worklist, PriorityLevel *level) {
    if (level->requeued.count > 0)
        return level->requeued.items[--level->requeued.count];
    while (level->cursor < worklist->round.count) {
        size_t place = level->cursor++;
        const WorkItem *item =
            &worklist->round
                 .items[worklist->outputs_first ? worklist->round.count - 1 - place : place];
        if (visits(worklist, level, item->op))
            return item->node;
    }
    return NULL;
}

Node *worklist_next(Worklist *worklist, const PriorityLevel **level) {
    for (size_t i = 0; i < worklist->levels.count; i++) {
        Node *node = next_at_level(worklist, &worklist->levels.items[i]);
        if (node) {
            worklist->levels.items[i].queued.items[node->id] = false;
            *level = &worklist->levels.items[i];
            return node;
        }
    }
    return NULL;
}

void worklist_add(Worklist *worklist, Node *node) {
    if (!node_is_results(node) && node->input_count <= MAX_REQUEUED_INPUTS)
        VECTOR_PUSH(worklist->context, &worklist->pending, node);
}

static void queue_at_level(Worklist *worklist, PriorityLevel *level, Node *node) {
    VECTOR_EXTEND(worklist->context, &level->queued, node->id + (size_t)1);
    if (level->queued.items[node->id])
        return;
    level->queued.items[node->id] = true;
    VECTOR_PUSH(worklist->context, &level->requeued, node);
}

void worklist_flush(Worklist *worklist) {
    size_t count = worklist->pending.count;
    for (size_t i = 0; i < count; i++) {
        Node *node = worklist->pending.items[worklist->outputs_first ? i : count - 1 - i];
        for (size_t j = 0; j < worklist->levels.count && !node->removed; j++)
            if (visits(worklist, &worklist->levels.items[j], node->op))
                queue_at_level(worklist, &worklist->levels.items[j], node);
    }
    worklist->pending.count = 0;
}

void worklist_mark_stale(Worklist *worklist, const Node *node) {
    VECTOR_EXTEND(worklist->context, &worklist->stale, node->id + (size_t)1);
    worklist->stale.items[node->id] = true;
}

bool worklist_take_stale(Worklist *worklist, const Node *node) {
    if (node->id >= worklist->stale.count || !worklist->stale.items[node->id])
        return false;
    worklist->stale.items[node->id] = false;
    return true;
}
