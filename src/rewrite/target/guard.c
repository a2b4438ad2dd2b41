/* Under a target, no rule may make legal nodes illegal. */
#include "graph/describe.h"
#include "graph/edit.h"
#include "rewrite/interface/from_rules.h"
#include "rewrite/target/target.h"

#define MAX_ONLOOKERS 32

bool target_takes_identity(Run *run, Value *value) {
    if (!vm_target(run->vm)->decl)
        return true;
    Node *node = staged_node(&run->scratch, value->graph, 1, 1);
    node->op = OP_Identity;
    node->op_type = op_newest(OP_Identity)->name;
    staged_set_input(node, 0, value);
    node_set_output(node, 0, vm_new_output(&run->scratch, value->graph));
    node->outputs[0]->type = value->type;
    return vm_is_legal(run->vm, node);
}

/* The operator of the first new node that is illegal, or NULL. */
static const char *illegal_addition(RewritePlan *plan) {
    for (size_t i = 0; i < plan->staged.count; i++)
        if (!vm_is_legal(plan->run->vm, plan->staged.items[i]) &&
            !only_names_output(plan->staged.items[i]))
            return plan->staged.items[i]->op_type;
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Replacement *change = &plan->changes.items[i];
        if (run_needs_identity(change->from, change->to) &&
            !target_takes_identity(plan->run, change->to))
            return op_newest(OP_Identity)->name;
    }
    return NULL;
}

static bool replaces_legal_node(RewritePlan *plan) {
    Vm *vm = plan->run->vm;
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Node *node = plan->changes.items[i].from->producer;
        if (node && vm_is_legal(vm, node))
            return true;
    }
    for (size_t i = 0; i < plan->match->node_count; i++)
        if (!plan->match->nodes[i].shared && vm_is_legal(vm, plan->match->nodes[i].node))
            return true;
    return false;
}

static bool is_replaced(const RewritePlan *plan, const Node *node) {
    return node_first_output(node) && map_get(&plan->replaced, node_first_output(node));
}

/* Lists a reader of a replaced value, and the nodes after it from which a clause can see that far.
 * Judging a wide node for each of its inputs would take quadratic time, so that is left to the
 * `lower` phase and the final audit, as are the nodes past the limit. */
static void list_onlookers(RewritePlan *plan, Node *node, uint32_t depth, NodeList *nodes) {
    if (node_is_results(node) || node->input_count > MAX_CHECKED_INPUTS ||
        is_replaced(plan, node) || nodes->count == MAX_ONLOOKERS)
        return;
    ARENA_PUSH(&plan->run->scratch, nodes, node);
    const Value *result = depth > 1 ? node_first_output(node) : NULL;
    for (const Use *use = result ? result->uses : NULL; use && nodes->count < MAX_ONLOOKERS;
         use = use->next)
        list_onlookers(plan, use->node, depth - 1, nodes);
}

/* The use reads the other value only for as long as the node is judged. */
static bool is_legal_after(Vm *vm, const Node *node, Use *use, Value *other) {
    Value *own = use->value;
    const Node *view = use->node->view;
    use->value = other;
    use->node->view = NULL;
    bool is_legal = vm_is_legal(vm, node);
    use->value = own;
    use->node->view = view;
    return is_legal;
}

/* A clause may ask for a constant operand, or for one that comes from a certain operator. A lossy
 * rule that changes a type is left out, since it mends the users one at a time. */
static bool keeps_users_legal(RewritePlan *plan, const Replacement *change) {
    Vm *vm = plan->run->vm;
    NodeList nodes = {0};
    if (type_conflicts(plan->run->model->dims, &change->from->type, &change->to->type))
        return true;
    FOR_EACH_USE (use, change->from) {
        nodes.count = 0;
        list_onlookers(plan, use->node, vm_target(vm)->depth, &nodes);
        for (size_t i = 0; i < nodes.count; i++) {
            if (is_legal_after(vm, nodes.items[i], use, change->to) ||
                !vm_is_legal(vm, nodes.items[i]))
                continue;
            plan_decline(plan, "the target could then no longer run ");
            if (plan->why)
                node_describe(plan->why, nodes.items[i]);
            return false;
        }
    }
    return true;
}

static bool lowers_illegal_node(RewritePlan *plan) {
    const Target *target = vm_target(plan->run->vm);
    const Node *node = plan->match->root->producer;
    if (!target_is_real(target) && !target->is_stand_in)
        return plan_decline(plan, "a `lower` rule runs only under --target, or a lower --opset");
    if (!node || vm_is_legal(plan->run->vm, node))
        return plan_decline(plan, "the target runs the node as it is");
    if (!map_get(&plan->replaced, plan->match->root) && value_is_used(plan->match->root))
        return plan_decline(plan, "a `lower` rule must replace the value that it matches first");
    if (plan_reads_result_of(plan, node))
        return plan_decline(plan, "the replacement reads the illegal node, which would stay");
    return routes_exist(plan);
}

bool plan_suits_target(RewritePlan *plan) {
    bool lowers = plan->rule->rule.phase == PHASE_LOWER;
    if (!lowers && !target_is_real(vm_target(plan->run->vm)))
        return true;
    plan_pass_types(plan);
    if (lowers && !lowers_illegal_node(plan))
        return false;
    const char *addition = lowers ? NULL : illegal_addition(plan);
    if (addition && replaces_legal_node(plan))
        return plan_decline(plan, "the target can't run the new %s, and runs a node that would go",
                            addition);
    for (size_t i = 0; i < plan->changes.count; i++)
        if (!keeps_users_legal(plan, &plan->changes.items[i]))
            return false;
    return true;
}
