/* What a replacement would add to the graph and take from it, so that a rule can weigh a rewrite
 * before it makes it: `builds`, `would_add` and `would_remove`. */
#include "vm/machine.h"

/* How many nodes count as going besides those that are replaced, so that a rule which asks
 * everywhere stays linear. */
#define MAX_FREED_NODES 256

/* What the replacement does to a value of the graph. */
typedef struct Fate {
    uint32_t lost_uses;
    bool is_replaced;
    bool is_read; /* By a new node, or as a replacement. */
} Fate;

typedef struct Outcome {
    Vm *vm;
    Map fates; /* By Value. */
    Map gone;  /* The nodes whose first outputs are in `removed`. */
    ValueList removed;
    size_t most_removed;
} Outcome;

/* What some new tensors are built from. */
typedef struct Parts {
    Map seen;
    ValueList staged; /* The first output of each new node. */
    ValueList reads;  /* Values of the graph. */
} Parts;

static void list_parts(Vm *vm, Value *value, Parts *parts) {
    if (value && !value->staged)
        ARENA_PUSH(&vm->scratch, &parts->reads, value);
    Node *node = value && value->staged ? value->producer : NULL;
    if (!node || map_get(&parts->seen, node) || contents_of(vm, value))
        return;
    map_put(vm->context, &parts->seen, node, node);
    spend(vm, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        list_parts(vm, node_input(node, i), parts);
    ARENA_PUSH(&vm->scratch, &parts->staged, node_first_output(node));
}

GRAPH_FUNCTION(builds) {
    if (args[0].kind != TERM_TENSOR)
        return term_unknown();
    Parts parts = {.seen.arena = &vm->scratch};
    list_parts(vm, args[0].value, &parts);
    ValueList built = parts.staged;
    Term *items = new_items(vm, built.count);
    for (size_t i = 0; i < built.count; i++)
        items[i] = operator_of(vm, built.items[i]->producer);
    return term_list(items, built.count);
}

static Fate *fate_of(Outcome *outcome, const Value *value) {
    Fate *fate = map_get(&outcome->fates, value);
    if (!fate) {
        fate = NEW(&outcome->vm->scratch, Fate);
        map_put(outcome->vm->context, &outcome->fates, value, fate);
    }
    return fate;
}

static bool keeps_a_user(Outcome *outcome, const Value *value) {
    return value->pinned || fate_of(outcome, value)->lost_uses < value->use_count;
}

static bool is_needed(Outcome *outcome, const Value *value) {
    const Fate *fate = fate_of(outcome, value);
    return fate->is_read || (!fate->is_replaced && keeps_a_user(outcome, value));
}

static void remove_if_unneeded(Outcome *outcome, const Value *value) {
    Node *node = value->producer;
    if (!node || node->kept || value->constant || map_get(&outcome->gone, node) ||
        outcome->removed.count == outcome->most_removed)
        return;
    for (size_t i = 0; i < node->output_count; i++) {
        spend(outcome->vm, 1);
        if (node->outputs[i] && is_needed(outcome, node->outputs[i]))
            return;
    }
    map_put(outcome->vm->context, &outcome->gone, node, node);
    ARENA_PUSH(&outcome->vm->scratch, &outcome->removed, node_first_output(node));
}

static void remove_upstream(Outcome *outcome) {
    for (size_t i = 0; i < outcome->removed.count; i++) {
        const Node *node = outcome->removed.items[i]->producer;
        spend(outcome->vm, node->input_count);
        for (size_t j = 0; j < node->input_count; j++) {
            if (!node_input(node, j))
                continue;
            fate_of(outcome, node_input(node, j))->lost_uses++;
            remove_if_unneeded(outcome, node_input(node, j));
        }
    }
}

/* False unless these are as many tensors of the graph as tensors to replace them. */
static bool predict(Vm *vm, Term olds, Term news, Outcome *outcome) {
    if (!is_list_of(vm, olds, TERM_TENSOR) || !is_list_of(vm, news, TERM_TENSOR) ||
        olds.count != news.count)
        return false;
    *outcome = (Outcome){.vm = vm,
                         .most_removed = olds.count + MAX_FREED_NODES,
                         .fates.arena = &vm->scratch,
                         .gone.arena = &vm->scratch};
    Parts parts = {.seen.arena = &vm->scratch};
    for (size_t i = 0; i < olds.count; i++) {
        if (olds.items[i].value->staged)
            return false;
        fate_of(outcome, olds.items[i].value)->is_replaced = true;
        list_parts(vm, news.items[i].value, &parts);
    }
    for (size_t i = 0; i < parts.reads.count; i++)
        fate_of(outcome, parts.reads.items[i])->is_read = true;
    for (size_t i = 0; i < olds.count; i++)
        remove_if_unneeded(outcome, olds.items[i].value);
    remove_upstream(outcome);
    return true;
}

GRAPH_FUNCTION(would_remove) {
    Outcome outcome;
    return predict(vm, args[0], args[1], &outcome) ? list_of_tensors(vm, &outcome.removed)
                                                   : term_unknown();
}

GRAPH_FUNCTION(would_add) {
    Outcome outcome;
    if (!predict(vm, args[0], args[1], &outcome))
        return term_unknown();
    Parts parts = {.seen.arena = &vm->scratch};
    for (size_t i = 0; i < args[0].count; i++)
        if (keeps_a_user(&outcome, args[0].items[i].value))
            list_parts(vm, args[1].items[i].value, &parts);
    return list_of_tensors(vm, &parts.staged);
}
