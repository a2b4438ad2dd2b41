/* Finding the other users of a value, for a later `match` and for `match all`. */
#include "vm/machine.h"

#include <stdlib.h>

/* The first tensor in a term that is worth searching from, or NULL. */
static Value *anchor_in(Term term, bool allow_constant) {
    if (term.kind == TERM_TENSOR)
        return !term.value->staged && (allow_constant || !term.value->constant) ? term.value : NULL;
    for (size_t i = 0; term.kind == TERM_LIST && i < term.count; i++) {
        Value *anchor =
            term.items[i].kind == TERM_TENSOR ? anchor_in(term.items[i], allow_constant) : NULL;
        if (anchor)
            return anchor;
    }
    return NULL;
}

static void add_users(Vm *vm, NodeList *nodes, const Value *value, uint32_t visit) {
    if (!value)
        return;
    spend(vm, value->use_count);
    FOR_EACH_USE (use, value) {
        Node *user = use->node;
        if (user->graph == vm->graph && user->visit != visit && !node_is_results(user)) {
            user->visit = visit;
            ARENA_PUSH(&vm->scratch, nodes, user);
        }
    }
}

static NodeList users_within(Vm *vm, const Value *anchor, int64_t depth) {
    NodeList nodes = {0};
    uint32_t visit = model_new_visit(vm->model);
    add_users(vm, &nodes, anchor, visit);
    for (size_t done = 0; depth > 1; depth--)
        for (size_t end = nodes.count; done < end; done++)
            for (size_t i = 0; i < nodes.items[done]->output_count; i++)
                add_users(vm, &nodes, nodes.items[done]->outputs[i], visit);
    return nodes;
}

static int by_graph_order(const void *a, const void *b) {
    uint64_t left = ((const Term *)a)->value->producer->order;
    uint64_t right = ((const Term *)b)->value->producer->order;
    return (left > right) - (left < right);
}

static Term first_outputs(Vm *vm, const NodeList *nodes, OpId wanted) {
    Term *items = new_items(vm, nodes->count);
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        Value *output = node_first_output(nodes->items[i]);
        if (output && (wanted == OP_NONE || nodes->items[i]->op == wanted))
            items[count++] = term_tensor(output);
    }
    qsort(items, count, sizeof *items, by_graph_order);
    return term_list(items, count);
}

/* `pairs` holds tensors, each with how far from it to search. A constant is the last resort: an
 * equal one elsewhere would match too, and is not found. */
static NodeList search(Vm *vm, const Term *pairs, size_t count) {
    for (size_t i = 0; i < 2 * count; i++) {
        const Term *pair = pairs + 2 * (i < count ? i : i - count);
        const Value *anchor = anchor_in(pair[0], i >= count);
        if (anchor)
            return users_within(vm, anchor, pair[1].integer);
    }
    return (NodeList){0};
}

INSTRUCTION(users) {
    Term expected = pop(vm);
    vm->stack.count -= 2 * (size_t)instr->b;
    extend_reach(vm, REACH_FAR);
    Value *only = expected.kind == TERM_TENSOR ? anchor_in(expected, false) : NULL;
    NodeList nodes = {0};
    if (!only)
        nodes = search(vm, vm->stack.items + vm->stack.count, instr->b);
    else if (only->producer && only->graph == vm->graph)
        ARENA_PUSH(&vm->scratch, &nodes, only->producer);
    slot_set(vm, instr->a, first_outputs(vm, &nodes, instr->c));
    return true;
}

static bool is_matched(Vm *vm, const Node *node) {
    spend(vm, vm->attempt.matched.count);
    for (size_t i = 0; i < vm->attempt.matched.count; i++)
        if (vm->attempt.matched.items[i].node == node)
            return true;
    return false;
}

INSTRUCTION(pick) {
    Term candidates = slot_get(vm, instr->a);
    uint32_t first = take_turn(vm);
    vm->caches.root_reads++;
    for (uint32_t i = first; i < candidates.count; i++) {
        if (is_matched(vm, candidates.items[i].value->producer))
            continue;
        choose_again(vm, i + 1);
        slot_set(vm, instr->b, candidates.items[i]);
        return true;
    }
    return first == 0 && miss(vm, NO, MISS_NO_SIBLING, term_none(), term_none());
}
