/* Whether a staged node can be made legal: a depth-first search, which tries `lower` rules on it
 * within the attempt that staged it, and then on what those build.
 *
 * Nodes with one key pose one problem, a goal. A route that comes back to a goal which is still
 * open, or to one that the graph's node descends from, is a circle. Each goal is searched once, so
 * a web of rules that lead to each other costs no more than its size. */
#include "rewrite/passes/folding.h"
#include "rewrite/passes/unrolling.h"
#include "rewrite/target/target.h"
#include "vm/budget.h"

/* These end a search through rules that never repeat a goal, as when each adds 1 to an attribute.
 */
#define MAX_ROUTE_LENGTH 48
#define MAX_FAILURES 1000
#define MAX_GOALS 100000
/* A search with fewer dead ends is making progress, however large the weights that it computes. */
#define FEW_FAILURES 20

typedef struct Lineage {
    uint64_t key;
    uint32_t length;
    bool rounds; /* One of the rules does. */
    const struct Lineage *parent;
} Lineage;

typedef enum GoalState { GOAL_NEW, GOAL_OPEN, GOAL_REACHED, GOAL_FAILED } GoalState;

typedef struct Goal {
    GoalState state;
    bool closed_circle; /* A route was given up because this goal was open. */
} Goal;

/* A rule that is tried at a staged node. */
typedef struct Step {
    RewritePlan *first; /* The plan at the graph's node, where the route starts. */
    const Decl *rule;
    uint32_t length; /* Of the route up to here. */
} Step;

static uint64_t mix_value(uint64_t key, const Value *value) {
    if (!value)
        return hash_mix(key, 0);
    if (value->constant)
        return hash_mix(key, value->constant->size <= WEIGHT_BYTES
                                 ? tensor_full_hash(value->constant)
                                 : tensor_sample_hash(value->constant));
    const Type *type = &value->type;
    key = hash_mix(key, (uint64_t)type->kind << 32 | (uint64_t)type->dtype << 1 | type->has_rank);
    /* A size that depends on the data gets a new symbol at each node, which must not hide a circle.
     */
    for (int i = 0; i < type->rank; i++)
        key = hash_mix(key, dim_is_number(type->dims[i])        ? (uint64_t)type->dims[i].number
                            : dim_is_from_inputs(type->dims[i]) ? type->dims[i].expr->hash
                                                                : UINT64_MAX);
    return key;
}

uint64_t routes_key(Run *run, const Node *node) {
    const Node *view = ops_view(run->ops, node);
    view = view ? view : node;
    uint64_t key = hash_bytes(node->op_type, strlen(node->op_type), node->op);
    for (size_t i = 0; i < view->attr_count; i++)
        key += hash_bytes(view->attrs[i].name, strlen(view->attrs[i].name),
                          attr_hash(&view->attrs[i]));
    size_t count = view->input_count;
    while (count > 0 && !node_input(view, count - 1))
        count--;
    for (size_t i = 0; i < count; i++)
        key = mix_value(key, node_input(view, i));
    for (size_t i = 0; i < view->output_count; i++)
        key = view->outputs[i] ? hash_mix(key, i) : key;
    return key;
}

static const Lineage *lineage_of(const Lowering *lowering, const Node *node) {
    return node->id < lowering->lineages.count ? lowering->lineages.items[node->id] : NULL;
}

bool routes_have_rounded(const Run *run, const Node *node) {
    const Lineage *lineage = run->lowering && node ? lineage_of(run->lowering, node) : NULL;
    return lineage && lineage->rounds;
}

void routes_note_firing(Run *run, const Decl *rule, const Node *node, uint64_t key,
                        Node *const *built, size_t count) {
    Lowering *lowering = lowering_of(run);
    const Lineage *parent = lineage_of(lowering, node);
    Lineage *lineage = NEW(&run->model->arena, Lineage);
    *lineage = (Lineage){key, parent ? parent->length + 1 : 1,
                         rule->rule.rounds || routes_have_rounded(run, node), parent};
    while (lowering->lineages.count < run->model->node_count)
        VECTOR_PUSH(run->context, &lowering->lineages, NULL);
    for (size_t i = 0; i < count; i++)
        lowering->lineages.items[built[i]->id] = lineage;
}

/* The table holds only hashes. A collision could cost a route, never make an illegal result. */
static Goal *goal_for(Run *run, uint64_t key) {
    RouteSearch *search = &run->lowering->search;
    Goal *goal = table_find(&search->goals, key, NULL, NULL);
    if (!goal)
        table_add(run->context, &search->goals, key, goal = NEW(&search->arena, Goal));
    return goal;
}

void routes_begin(Run *run, const Node *node) {
    Lowering *lowering = lowering_of(run);
    RouteSearch *search = &lowering->search;
    table_free(run->context, &search->goals);
    search->goals = (Table){0};
    arena_free(&search->arena);
    search->arena = (Arena){.context = run->context};
    search->node = node;
    search->firing_count = run->firing_count;
    search->failures.count = search->goal_count = search->failure_count = 0;
    search->allows_bridges = !node_is_stuck(run, node);
    search->detours = DETOURS_ANY;
    search->refused_detour = false;
    goal_for(run, routes_key(run, node))->state = GOAL_OPEN;
    for (const Lineage *older = lineage_of(lowering, node); older; older = older->parent)
        goal_for(run, older->key)->state = GOAL_OPEN;
}

static const Node *first_without_route(const RewritePlan *plan, RewritePlan *first,
                                       uint32_t length);

static Verdict follow_match(void *data, const Match *match) {
    const Step *step = data;
    Run *run = step->first->run;
    RewritePlan plan = {
        .run = run, .rule = step->rule, .match = match, .graph = match->root->graph};
    if (step->rule->rule.rounds && !plan_may_round(step->first))
        return VERDICT_STOP;
    ArenaMark mark = arena_mark(&run->scratch);
    bool leads_on =
        plan_look_ahead(&plan) && !first_without_route(&plan, step->first, step->length);
    arena_rewind(&run->scratch, mark);
    return leads_on ? VERDICT_ACCEPT : VERDICT_DECLINE;
}

static bool some_rule_leads_on(RewritePlan *first, const Node *node, uint32_t length) {
    Run *run = first->run;
    const LowererList *lowerers = &run->lowering->by_op[node->op];
    for (size_t i = 0; i < lowerers->count; i++) {
        const Lowerer *lowerer = &lowerers->items[i];
        if (lowerer->rule->rule.once && (lowerer->rule == first->rule ||
                                         once_is_marked(run, first->match->root, lowerer->rule)))
            continue;
        if (vm_match_within(run->vm, lowerer->code, node_first_output(node), follow_match,
                            &(Step){first, lowerer->rule, length + 1}))
            return true;
    }
    return false;
}

/* What failed only because this goal was open may now be reached through it. */
static void settle(Run *run, Goal *goal, bool is_reached, size_t failures_before) {
    RouteSearch *search = &run->lowering->search;
    goal->state = is_reached ? GOAL_REACHED : GOAL_FAILED;
    if (!is_reached) {
        VECTOR_PUSH(run->context, &search->failures, goal);
        search->failure_count++;
        search->all_failures++;
    }
    while (is_reached && goal->closed_circle && search->failures.count > failures_before)
        search->failures.items[--search->failures.count]->state = GOAL_NEW;
}

/* Whether it does what the graph's node does, one step upstream. That may repeat a goal, but can't
 * go on for ever. */
static bool is_moved_upstream(const Node *node, const Node *root) {
    if (node->op != root->op || node->input_count == 0 || root->input_count == 0)
        return false;
    const Node *passed = node_input(root, 0) ? node_input(root, 0)->producer : NULL;
    for (size_t i = 0; passed && i < passed->input_count && i < MAX_CHECKED_INPUTS; i++)
        if (node_input(passed, i) == node_input(node, 0))
            return true;
    return false;
}

/* Whether the search may go on from an illegal node. Beside a tensor that has to stay it never
 * does, since each further node would read or give that tensor too. */
static bool may_take_detour(RouteSearch *search, const Node *node) {
    if (!search->allows_bridges)
        return false;
    bool is_allowed =
        search->detours == DETOURS_ANY || (search->detours == DETOURS_BY_OTHER_OPERATORS &&
                                           !nodes_have_same_operator(node, search->node));
    search->refused_detour |= !is_allowed;
    return is_allowed;
}

static bool may_go_on(const Run *run, RouteSearch *search) {
    return search->failure_count < MAX_FAILURES && search->goal_count++ < MAX_GOALS &&
           (search->all_failures < FEW_FAILURES || vm_work(run->vm) < search->deadline);
}

static bool reach(RewritePlan *first, const Node *node, Goal *goal, uint32_t length) {
    RouteSearch *search = &first->run->lowering->search;
    if (goal->state == GOAL_NEW && may_go_on(first->run, search)) {
        size_t failures_before = search->failures.count;
        search->effort++;
        goal->state = GOAL_OPEN;
        settle(first->run, goal, some_rule_leads_on(first, node, length), failures_before);
    }
    return goal->state == GOAL_REACHED;
}

/* A rule runs a subgraph of the node that it lowers as a Scan of one step. */
static bool will_be_unrolled(Run *run, const Node *node) {
    return scan_is_unrollable(run, node, 1) && run_enabled_pass(run, PASS_UNROLL_LOOPS);
}

static bool has_route(RewritePlan *first, const Node *node, uint32_t length) {
    Run *run = first->run;
    RouteSearch *search = &run->lowering->search;
    if (vm_is_legal(run->vm, node))
        return true;
    bool is_bridge = search->allows_bridges && node_is_bridge(run, node);
    if (is_bridge && is_moved_upstream(node, search->node))
        return true;
    Goal *goal = goal_for(run, routes_key(run, node));
    goal->closed_circle |= goal->state == GOAL_OPEN;
    if (goal->state == GOAL_OPEN || length >= MAX_ROUTE_LENGTH)
        return false;
    return is_bridge || node_is_foldable(node) || will_be_unrolled(run, node) ||
           (may_take_detour(search, node) && reach(first, node, goal, length));
}

static const Node *first_without_route(const RewritePlan *plan, RewritePlan *first,
                                       uint32_t length) {
    for (size_t i = 0; i < plan->staged.count; i++)
        if (!has_route(first, plan->staged.items[i], length))
            return plan->staged.items[i];
    return NULL;
}

bool routes_exist(RewritePlan *plan) {
    Run *run = plan->run;
    const Node *node = plan->match->root->producer;
    RouteSearch *search = &lowering_of(run)->search;
    if (search->node != node || search->firing_count != run->firing_count)
        routes_begin(run, node);
    const Lineage *lineage = lineage_of(run->lowering, node);
    uint32_t length = lineage ? lineage->length : 0;
    if (length >= MAX_ROUTE_LENGTH)
        return plan_decline(plan, "%d `lower` rules in a row have led here", MAX_ROUTE_LENGTH);
    /* What the further rules are refused for is no reason to give for this one. */
    Text *why = plan->why;
    plan->why = NULL;
    const Node *blocker = first_without_route(plan, plan, length);
    plan->why = why;
    if (!blocker)
        return true;
    VECTOR_PUSH(run->context, &search->dead_ends,
                (DeadEnd){plan->rule, blocker->domain, blocker->op_type,
                          vm_judge_node(run->vm, blocker).flaw});
    return plan_decline(plan, "the target can't run the new %s, and no `lower` rule gets it there",
                        blocker->op_type);
}
