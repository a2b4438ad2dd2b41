/* A matched node with users outside the match would stay, and its work be done twice. Only a
 * rule that says so may leave one. */
#include "graph/describe.h"
#include "rewrite/plan.h"

/* Values of Node.visit. */
typedef struct VisitMarks {
    uint32_t matched;
    uint32_t stays;
} VisitMarks;

static void let_stay(RewritePlan *plan, NodeList *work, Node *node, VisitMarks marks) {
    if (node && node->visit == marks.matched) {
        node->visit = marks.stays;
        ARENA_PUSH(&plan->run->scratch, work, node);
    }
}

/* Whether the node has more inputs than the matched nodes that may yet stay have uses. */
static bool is_wider_than_match(const Match *match, const Node *node, VisitMarks marks) {
    size_t cost = match->node_count;
    for (size_t i = 0; i < match->node_count && cost < node->input_count; i++) {
        const Node *other = match->nodes[i].node;
        for (size_t j = 0; other->visit == marks.matched && j < other->output_count; j++)
            cost += 1 + (other->outputs[j] ? other->outputs[j]->use_count : 0);
    }
    return cost < node->input_count;
}

static bool feeds(const Node *producer, const Node *user) {
    for (size_t i = 0; i < producer->output_count; i++)
        if (producer->outputs[i])
            FOR_EACH_USE (use, producer->outputs[i])
                if (use->node == user)
                    return true;
    return false;
}

/* Looks from whichever side is smaller, as a wide node may stay in a rewrite at each user. */
static void let_producers_stay(RewritePlan *plan, NodeList *work, const Node *node,
                               VisitMarks marks) {
    const Match *match = plan->match;
    if (is_wider_than_match(match, node, marks)) {
        for (size_t i = 0; i < match->node_count; i++)
            if (match->nodes[i].node->visit == marks.matched && feeds(match->nodes[i].node, node))
                let_stay(plan, work, match->nodes[i].node, marks);
        return;
    }
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i))
            let_stay(plan, work, node_input(node, i)->producer, marks);
}

static void mark_staying(RewritePlan *plan, VisitMarks marks) {
    NodeList work = {0};
    for (size_t i = 0; i < plan->match->node_count; i++)
        if (plan->match->nodes[i].shared)
            let_stay(plan, &work, plan->match->nodes[i].node, marks);
    for (size_t i = 0; i < plan->reads.count; i++)
        let_stay(plan, &work, plan->reads.items[i]->producer, marks);
    if (plan->match->each)
        let_stay(plan, &work, plan->changes.items[0].from->producer, marks);
    while (work.count > 0)
        let_producers_stay(plan, &work, work.items[--work.count], marks);
}

static bool is_read_only_inside(RewritePlan *plan, const Value *value, VisitMarks marks) {
    if (value_is_named(value))
        return plan_decline(plan, "%s is also %s", plan_value(plan, value),
                            value->output_count ? "a graph output"
                                                : "referred to by name from outside the graph");
    FOR_EACH_USE (use, value) {
        if (use->node->visit == marks.matched || use->node->visit == marks.stays)
            continue;
        plan_decline(plan, "%s is also read by ", plan_value(plan, value));
        if (plan->why)
            node_describe(plan->why, use->node);
        return false;
    }
    return true;
}

bool plan_has_no_external_uses(RewritePlan *plan) {
    const Match *match = plan->match;
    VisitMarks marks;
    marks.matched = model_new_visit(plan->run->model);
    marks.stays = model_new_visit(plan->run->model);
    for (size_t i = 0; i < match->node_count; i++)
        match->nodes[i].node->visit = marks.matched;
    mark_staying(plan, marks);
    for (size_t i = 0; i < match->node_count; i++) {
        Node *node = match->nodes[i].node;
        for (size_t j = 0; node->visit == marks.matched && j < node->output_count; j++) {
            const Value *output = node->outputs[j];
            if (!output || map_get(&plan->replaced, output) ||
                is_read_only_inside(plan, output, marks))
                continue;
            plan->obstacle = (Obstacle){
                .expr = match->nodes[i].pattern,
                .help = "write `shared` before this to fire all the same; the node then stays"};
            return false;
        }
        node->visit = marks.stays; /* Checked, should it come again. */
    }
    return true;
}
