/* The checks that a `rounds` rule's replacement has to pass. */
#include "rewrite/plan.h"
#include "rewrite/rounding/rounding.h"
#include "rewrite/target/target.h"

/* A rule that takes in a large factor has that hazard inside its match, not downstream. */
static Sensitivity sensitivity_of(Run *run, const Value *value) {
    const Node *node = value->producer;
    bool scales = node && (node->op == OP_Mul || node->op == OP_Div) && node->input_count == 2;
    for (size_t i = 0; scales && i < 2; i++) {
        const Value *factor = node_input(node, 1 - i);
        if (!factor || !factor->constant || (i == 1 && node->op == OP_Div))
            continue;
        Sensitivity sensitivity = rounding_sensitivity(run, node_input(node, i));
        if (sensitivity.cause == node)
            return sensitivity;
    }
    return rounding_sensitivity(run, value);
}

void rounding_note_held(Run *run, Node *node) {
    NodeList *held = &run->held_by_rounding;
    if (node && (held->count == 0 || held->items[held->count - 1] != node))
        VECTOR_PUSH(run->context, held, node);
}

bool plan_may_round(RewritePlan *plan) {
    /* The guard has passed the result of the earlier lowering. The comparisons and quotients inside
     * that one's formula are its author's concern, and must not strand the route half way. */
    if (plan->rule->rule.phase == PHASE_LOWER &&
        routes_have_rounded(plan->run, plan->match->root->producer))
        return true;
    for (size_t i = 0; i < plan->changes.count; i++) {
        const Value *from = plan->changes.items[i].from;
        Sensitivity sensitivity = sensitivity_of(plan->run, from);
        if (sensitivity.hazard == HAZARD_NONE)
            continue;
        rounding_note_held(plan->run, plan->match->root->producer);
        const Value *result = node_first_output(sensitivity.cause);
        return plan_decline(plan,
                            "it rounds differently, and the last bit of %s could become a large "
                            "error in the %s node that computes %s; --allow-rounding accepts that",
                            plan_value(plan, from), plan_name(plan, sensitivity.cause->op_type),
                            plan_name(plan, result ? result->name : NULL));
    }
    return true;
}

bool plan_avoids_underflow(RewritePlan *plan) {
    for (size_t i = 0; i < plan->staged.count; i++) {
        const Node *node = plan->staged.items[i];
        for (size_t j = 0; j < node->input_count; j++)
            if (node_input(node, j) && vm_underflowed(node_input(node, j)))
                return plan_decline(plan, "a new constant underflows float16");
    }
    return true;
}
