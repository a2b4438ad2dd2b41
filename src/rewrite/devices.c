/* New nodes take over the pipeline stage of the nodes that they replace, and the shardings of what
 * goes in and comes out. A rule that would join two stages, or lose such a sharding, declines. */
#include "rewrite/plan.h"

#include "graph/devices.h"

/* The matched node at `index`, unless it is only read. */
static Node *replaced_node(const RewritePlan *plan, size_t index) {
    Node *node = plan->match->nodes[index].node;
    bool is_replaced = !plan->match->nodes[index].shared;
    for (size_t i = 0; !is_replaced && i < plan->changes.count; i++)
        is_replaced = plan->changes.items[i].from->producer == node;
    return is_replaced ? node : NULL;
}

static bool is_made_inside(const RewritePlan *plan, const Value *value) {
    for (size_t i = 0; i < plan->match->node_count; i++)
        if (plan->match->nodes[i].node == value->producer && replaced_node(plan, i))
            return true;
    return false;
}

static bool keeps_sharding(const RewritePlan *plan, const Value *value) {
    const Replacement *change = map_get(&plan->replaced, value);
    if (change && change->to && change->to != value && change->to->staged && !change->to->constant)
        return true;
    for (size_t i = 0; i < plan->staged.count; i++)
        if (node_has_operand(plan->staged.items[i], value))
            return true;
    return !change && is_made_inside(plan, value);
}

static bool keeps_shardings(RewritePlan *plan, const Node *node) {
    for (const DeviceConfig *config = node->devices; config; config = config->next) {
        for (size_t i = 0; i < config->shardings.count; i++) {
            const Value *value = config->shardings.items[i].value;
            if (value && node_has_operand(node, value) && !keeps_sharding(plan, value))
                return plan_decline(plan,
                                    "%s is sharded, and the new nodes would lose that sharding",
                                    plan_value(plan, value));
        }
    }
    return true;
}

bool plan_keeps_devices(RewritePlan *plan) {
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Replacement *change = &plan->changes.items[i];
        if (change->to && !devices_can_rebind(change->from, change->to))
            return plan_decline(plan, "a node has different shardings for %s and its replacement",
                                plan_value(plan, change->from));
    }
    DeviceConfig *joined = NULL;
    for (size_t i = 0; i < plan->match->node_count; i++) {
        const Node *node = plan->match->nodes[i].node;
        if (!node->devices || !replaced_node(plan, i))
            continue;
        if (plan->staged.count > 0 && devices_conflict(joined, node->devices))
            return plan_decline(plan, "its nodes differ in their pipeline stage or sharding");
        if (!keeps_shardings(plan, node))
            return false;
        devices_merge(&plan->run->scratch, &joined, node->devices);
    }
    return true;
}

void plan_pass_devices(const RewritePlan *plan, Node *node) {
    for (size_t i = 0; plan->run->model->has_devices && i < plan->match->node_count; i++)
        if (replaced_node(plan, i))
            devices_inherit(node, plan->match->nodes[i].node);
}
