/* Where new nodes go, and whether they would close a cycle.
 *
 * They go just after the earliest producer of a replaced value, which is before all of its users.
 * Whatever they read that comes later must move up with them. A search backward from the new
 * values finds that, in the graph as it will be, and need not look past the anchor. Usually all
 * that they read comes earlier, and the search ends at once. */
#include "rewrite/plan.h"

typedef struct CycleSearch {
    RewritePlan *plan;
    NodeList stack;
    uint32_t open; /* Values of Node.visit. */
    uint32_t done;
} CycleSearch;

static Node *find_anchor(const RewritePlan *plan) {
    Node *anchor = plan->changes.items[0].from->producer;
    for (size_t i = 1; i < plan->changes.count && anchor; i++) {
        Node *producer = plan->changes.items[i].from->producer;
        if (!producer || producer->order < anchor->order)
            anchor = producer;
    }
    return anchor;
}

/* Returns false on a cycle. */
static bool follow(CycleSearch *search, const Value *value) {
    const RewritePlan *plan = search->plan;
    Node *node = value && !(value->staged && value->constant) ? value->producer : NULL;
    if (!node || node->visit == search->done)
        return true;
    if (!node->staged &&
        (node->graph != plan->graph || (plan->anchor && node->order <= plan->anchor->order)))
        return true;
    ARENA_PUSH(&plan->run->scratch, &search->stack, node);
    return node->visit != search->open;
}

/* A new node reads the old values. A real one will read their replacements. */
static bool follow_input(CycleSearch *search, const Node *node, const Value *input) {
    const Replacement *replacement =
        input && !node->staged ? map_get(&search->plan->replaced, input) : NULL;
    return follow(search, replacement && replacement->to ? replacement->to : input);
}

static bool follow_inputs(CycleSearch *search, const Node *node) {
    bool acyclic = true;
    for (size_t i = node->input_count; acyclic && i-- > 0;)
        acyclic = follow_input(search, node, node_input(node, i));
    for (size_t i = 0; i < node->attr_count; i++) {
        /* A staged node borrows its subgraphs, so their owner knows what they read. */
        const Node *owner =
            attr_graph_count(&node->attrs[i]) ? attr_graph(&node->attrs[i], 0)->owner : NULL;
        ValueList captures = {0};
        if (owner)
            node_list_captures(owner, &captures);
        for (size_t j = 0; acyclic && j < captures.count; j++)
            acyclic = follow_input(search, owner, captures.items[j]);
        VECTOR_FREE(search->plan->run->context, &captures);
    }
    return acyclic;
}

static bool search_from(CycleSearch *search, const Value *value) {
    follow(search, value);
    while (search->stack.count > 0) {
        Node *node = search->stack.items[search->stack.count - 1];
        if (node->visit != search->open && node->visit != search->done) {
            node->visit = search->open;
            if (!follow_inputs(search, node))
                return false;
            continue;
        }
        search->stack.count--;
        if (node->visit == search->open)
            ARENA_PUSH(&search->plan->run->scratch, &search->plan->order, node);
        node->visit = search->done;
    }
    return true;
}

bool plan_order(RewritePlan *plan) {
    CycleSearch search = {.plan = plan};
    search.open = model_new_visit(plan->run->model);
    search.done = model_new_visit(plan->run->model);
    plan->anchor = find_anchor(plan);
    for (size_t i = 0; i < plan->changes.count; i++)
        if (!search_from(&search, plan->changes.items[i].to))
            return plan_decline(plan, "the graph would gain a cycle");
    return true;
}
