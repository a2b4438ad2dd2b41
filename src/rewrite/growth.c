/* limit_growth: declines a rewrite that would leave the model with more nodes than it came with.
 * One that adds nodes has to wait until others have saved as many, or a trial shows that they will.
 */
#include "graph/edit.h"
#include "rewrite/passes/passes.h"
#include "rewrite/plan.h"
#include "rewrite/trial.h"

typedef struct NodeCount {
    RewritePlan *plan;
    Map uses_left; /* By value, for those that the rewrite touches. */
    NodeList unused;
    uint32_t listed; /* Node.visit of those. */
} NodeCount;

/* Other packs add nodes on purpose, and their fusions may pay for what this pack's rules add. */
bool growth_is_limited(const DeclList *rules) {
    bool is_asked = false;
    for (size_t i = 0; i < rules->count; i++) {
        const Decl *rule = rules->items[i];
        if (rule->file->pack != rules->items[0]->file->pack)
            return false;
        is_asked |= rule->kind == DECL_BUILTIN && rule->rule.pass == PASS_LIMIT_GROWTH;
    }
    return is_asked;
}

static int64_t count_added(RewritePlan *plan) {
    Map named = {.arena = &plan->run->scratch};
    int64_t added = 0;
    for (size_t i = 0; i < plan->staged.count; i++)
        added += (int64_t)node_weight(plan->staged.items[i]);
    if (plan->match->each)
        return added * plan->changes.items[0].from->use_count;
    for (size_t i = 0; i < plan->changes.count; i++) {
        Replacement change = plan->changes.items[i];
        if (!value_is_named(change.from))
            continue;
        added += run_needs_identity(change.from, change.to) || map_get(&named, change.to);
        map_put(plan->run->context, &named, change.to, change.to);
    }
    return added;
}

static size_t *uses_left(NodeCount *count, const Value *value) {
    Run *run = count->plan->run;
    size_t *left = map_get(&count->uses_left, value);
    if (!left) {
        left = NEW(&run->scratch, size_t);
        *left = value->use_count + value->pinned;
        map_put(run->context, &count->uses_left, value, left);
    }
    return left;
}

static void list_if_unused(NodeCount *count, Node *node) {
    if (!node || node->kept || node->visit == count->listed)
        return;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && *uses_left(count, node->outputs[i]) > 0)
            return;
    node->visit = count->listed;
    ARENA_PUSH(&count->plan->run->scratch, &count->unused, node);
}

static bool keeps_a_user(const NodeCount *count, const Value *value) {
    FOR_EACH_USE (use, value)
        if (use->node->visit != count->listed)
            return true;
    return value->pinned;
}

/* The new nodes that go again at once, as they replace a value whose users are all unused. A rule
 * that rewrites a region builds one for each inner value. */
static int64_t count_unread(const NodeCount *count) {
    const RewritePlan *plan = count->plan;
    Context *context = plan->run->context;
    Map read = {.arena = &plan->run->scratch}; /* By producer. */
    for (size_t i = 0; i < plan->changes.count; i++) {
        Replacement change = plan->changes.items[i];
        if (change.to->producer && keeps_a_user(count, change.from))
            map_put(context, &read, change.to->producer, change.to);
    }
    for (size_t i = 0; i < plan->staged.count; i++) {
        for (size_t j = 0; j < plan->staged.items[i]->input_count; j++) {
            Value *input = node_input(plan->staged.items[i], j);
            if (input && input->producer)
                map_put(context, &read, input->producer, input);
        }
    }
    int64_t unread = 0;
    for (size_t i = 0; i < plan->staged.count; i++)
        if (!map_get(&read, plan->staged.items[i]))
            unread += (int64_t)node_weight(plan->staged.items[i]);
    return unread;
}

/* Counts off the nodes that the rewrite leaves unused, only as far as is needed. */
static bool frees_enough(RewritePlan *plan, int64_t added) {
    NodeCount count = {
        plan, {.arena = &plan->run->scratch}, {0}, model_new_visit(plan->run->model)};
    for (size_t i = 0; i < plan->changes.count; i++)
        *uses_left(&count, plan->changes.items[i].from) = 0;
    for (size_t i = 0; i < plan->reads.count; i++)
        ++*uses_left(&count, plan->reads.items[i]);
    for (size_t i = 0; i < plan->changes.count; i++)
        list_if_unused(&count, plan->changes.items[i].from->producer);
    for (size_t i = 0; i < count.unused.count; i++) {
        const Node *node = count.unused.items[i];
        added -= (int64_t)node_weight(node);
        if (graph_has_room(plan->graph, added))
            return true;
        for (size_t j = 0; j < node->input_count; j++) {
            const Value *input = node_input(node, j);
            if (input && !map_get(&plan->replaced, input) && --*uses_left(&count, input) == 0)
                list_if_unused(&count, input->producer);
        }
    }
    return graph_has_room(plan->graph, added - count_unread(&count));
}

bool plan_has_room(RewritePlan *plan) {
    Run *run = plan->run;
    if (!run->limits_growth || plan->rule->rule.phase >= PHASE_LOWER)
        return true;
    int64_t added = count_added(plan);
    if (graph_has_room(plan->graph, added) || (!plan->match->each && frees_enough(plan, added)))
        return true;
    run->lacked_room = true;
    run->lacked_room_at = run->firing_count + 1;
    plan->obstacle.help = "--disable limit_growth allows that";
    return plan_decline(plan, "the model would have more nodes than it came with");
}

static void add_sources(Trial *trial, const ValueList *values) {
    for (size_t i = 0; i < values->count; i++)
        if (!values->items[i]->removed)
            trial_add_source(trial, values->items[i]);
}

static void go_on_unlimited(Trial *trial, void *phase) {
    const Graph *graph = trial->outer->model->graph;
    add_sources(trial, &graph->inputs);
    add_sources(trial, &graph->initializers);
    FOR_EACH_NODE (node, graph)
        trial_add_node(trial, node);
    Value **outputs = NEW_ARRAY(&trial->model->arena, Value *, graph->results->input_count);
    for (size_t i = 0; i < graph->results->input_count; i++)
        outputs[i] = map_get(&trial->copies, node_input(graph->results, i));
    graph_set_outputs(trial->model->graph, outputs, graph->results->input_count);
    trial_start(trial);
    run_phase(trial->run, *(Phase *)phase);
}

static bool has_functions(const Model *model) {
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            return true;
    return false;
}

bool growth_try_lifting(Run *run, Phase phase) {
    if (!run->limits_growth || run->lacked_room_at != run->firing_count + 1 ||
        has_functions(run->model))
        return false;
    const Graph *graph = run->model->graph;
    uint64_t count = trial_count_nodes(run, go_on_unlimited, &phase);
    if (count == UINT64_MAX ||
        !graph_has_room(graph, (int64_t)count - (int64_t)graph_weight(graph)))
        return false;
    run->limits_growth = false;
    dirty_note_edit(&run->dirty);
    return true;
}

/* It rewrites nothing itself. */
const Pass pass_limit_growth = {0};
