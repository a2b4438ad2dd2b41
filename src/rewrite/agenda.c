/* The worklists of one phase. */
#include "rewrite/agenda.h"

#include "compile/bytecode.h"

#include <string.h>

/* Visiting a node takes time in proportion to its inputs, so a wider one waits for the next round
 * rather than come back after each edit of one of them. */
#define MAX_REQUEUED_INPUTS 64

bool runs_in_phase(const Decl *rule, Phase phase) {
    return rule->rule.phase == phase || (phase == PHASE_FUSE && rule->rule.phase == PHASE_SIMPLIFY);
}

static Level *level_for(Agenda *agenda, int64_t priority, size_t op_count) {
    size_t place = 0;
    while (place < agenda->levels.count && agenda->levels.items[place].priority > priority)
        place++;
    if (place == agenda->levels.count || agenda->levels.items[place].priority != priority) {
        ARENA_PUSH(&agenda->arena, &agenda->levels, (Level){0});
        Level *level = agenda->levels.items + place;
        memmove(level + 1, level, (agenda->levels.count - 1 - place) * sizeof *level);
        *level =
            (Level){.priority = priority, .by_op = NEW_ARRAY(&agenda->arena, EntryList, op_count)};
    }
    return &agenda->levels.items[place];
}

/* A rule's bit must be the same in each phase that it runs in, so it counts only its own group. */
static void add_to_list(Agenda *agenda, EntryList *list, Entry entry) {
    uint32_t before = 0;
    for (size_t i = list->count; i-- > 0 && !before;)
        before = list->items[i].carried == entry.carried ? list->items[i].bit : 0;
    entry.bit = before << 1 ? before << 1 : 1;
    ARENA_PUSH(&agenda->arena, list, entry);
}

static void add_entry(Agenda *agenda, Level *level, Entry entry) {
    if (!entry.code || entry.code->root_op_count == 0)
        add_to_list(agenda, &level->anywhere, entry);
    for (size_t i = 0; entry.code && i < entry.code->root_op_count; i++)
        add_to_list(agenda, &level->by_op[entry.code->root_ops[i]], entry);
}

void agenda_start(Agenda *agenda, Run *run, Phase phase) {
    *agenda = (Agenda){.context = run->context,
                       .arena = {.context = run->context},
                       .outputs_first = phase == PHASE_FUSE};
    size_t op_count = OP_STANDARD_COUNT + run->rules->program->operators.count;
    uint32_t sequence = 0;
    for (size_t i = 0; i < run->options.rules->count; i++) {
        const Decl *rule = run->options.rules->items[i];
        if (!runs_in_phase(rule, phase))
            continue;
        Level *level = level_for(agenda, rule->rule.priority, op_count);
        Entry entry = {.rule = rule, .carried = rule->rule.phase != phase};
        if (!level->groups[entry.carried])
            level->groups[entry.carried] =
                history_group(&run->history, rule->rule.phase, level->priority);
        const Compiled *compiled = &run->rules->compiled[rule->index];
        for (size_t j = 0; j < (rule->kind == DECL_RULE ? compiled->instance_count : 1); j++) {
            entry.code = rule->kind == DECL_RULE ? compiled->instances[j] : NULL;
            entry.sequence = sequence++;
            add_entry(agenda, level, entry);
        }
    }
}

void agenda_free(Agenda *agenda) {
    for (size_t i = 0; i < agenda->levels.count; i++) {
        VECTOR_FREE(agenda->context, &agenda->levels.items[i].again);
        VECTOR_FREE(agenda->context, &agenda->levels.items[i].queued);
    }
    VECTOR_FREE(agenda->context, &agenda->round);
    VECTOR_FREE(agenda->context, &agenda->pending);
    VECTOR_FREE(agenda->context, &agenda->stale);
    arena_free(&agenda->arena);
}

static void list_nodes(Agenda *agenda, const Graph *graph) {
    VECTOR_PUSH(agenda->context, &agenda->round, (Turn){graph->results, OP_NONE});
    FOR_EACH_NODE (node, graph) {
        if (graph->model->has_subgraphs)
            FOR_EACH_SUBGRAPH (subgraph, node)
                list_nodes(agenda, subgraph);
        VECTOR_PUSH(agenda->context, &agenda->round, (Turn){node, node->op});
    }
}

static bool visits(const Agenda *agenda, const Level *level, OpId op) {
    return level == agenda->levels.items || level_has_rules_for(level, op);
}

void agenda_begin_round(Agenda *agenda, Model *model) {
    agenda->round.count = agenda->pending.count = 0;
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            list_nodes(agenda, model->functions.items[i]->body);
    list_nodes(agenda, model->graph);
    for (size_t i = 0; i < agenda->levels.count; i++) {
        Level *level = &agenda->levels.items[i];
        level->cursor = level->again.count = 0;
        VECTOR_RESERVE(agenda->context, &level->queued, model->node_count);
        level->queued.count = model->node_count;
        memset(level->queued.items, true, model->node_count);
    }
}

static Node *next_at_level(const Agenda *agenda, Level *level) {
    if (level->again.count > 0)
        return level->again.items[--level->again.count];
    while (level->cursor < agenda->round.count) {
        size_t place = level->cursor++;
        const Turn *turn =
            &agenda->round.items[agenda->outputs_first ? agenda->round.count - 1 - place : place];
        if (visits(agenda, level, turn->op))
            return turn->node;
    }
    return NULL;
}

Node *agenda_next(Agenda *agenda, const Level **level) {
    for (size_t i = 0; i < agenda->levels.count; i++) {
        Node *node = next_at_level(agenda, &agenda->levels.items[i]);
        if (node) {
            agenda->levels.items[i].queued.items[node->id] = false;
            *level = &agenda->levels.items[i];
            return node;
        }
    }
    return NULL;
}

void agenda_add(Agenda *agenda, Node *node) {
    if (!node_is_results(node) && node->input_count <= MAX_REQUEUED_INPUTS)
        VECTOR_PUSH(agenda->context, &agenda->pending, node);
}

static void queue_at_level(Agenda *agenda, Level *level, Node *node) {
    VECTOR_EXTEND(agenda->context, &level->queued, node->id + (size_t)1);
    if (level->queued.items[node->id])
        return;
    level->queued.items[node->id] = true;
    VECTOR_PUSH(agenda->context, &level->again, node);
}

void agenda_flush(Agenda *agenda) {
    size_t count = agenda->pending.count;
    for (size_t i = 0; i < count; i++) {
        Node *node = agenda->pending.items[agenda->outputs_first ? i : count - 1 - i];
        for (size_t j = 0; j < agenda->levels.count && !node->removed; j++)
            if (visits(agenda, &agenda->levels.items[j], node->op))
                queue_at_level(agenda, &agenda->levels.items[j], node);
    }
    agenda->pending.count = 0;
}

void agenda_mark_stale(Agenda *agenda, const Node *node) {
    VECTOR_EXTEND(agenda->context, &agenda->stale, node->id + (size_t)1);
    agenda->stale.items[node->id] = true;
}

bool agenda_take_stale(Agenda *agenda, const Node *node) {
    if (node->id >= agenda->stale.count || !agenda->stale.items[node->id])
        return false;
    agenda->stale.items[node->id] = false;
    return true;
}
