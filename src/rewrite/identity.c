/* Detects an identity rewrite, whose replacement equals what it replaces. It would fire for ever.
 */
#include "rewrite/passes/passes.h"
#include "rewrite/plan.h"

typedef struct IdentityCheck {
    Run *run;
    Map same; /* Staged nodes, and the real ones that they were found to equal. */
} IdentityCheck;

static bool same_value(IdentityCheck *check, const Value *made, const Value *real);

static bool same_input(IdentityCheck *check, const Node *made, const Node *view, size_t index) {
    const Value *a = node_input(made, index);
    const Value *b = node_input(view, index);
    if (a && b)
        return same_value(check, a, b);
    return (!a && !b) ||
           (op_is_standard(made->op) && ops_input_is_default(a ? made : view, index) == YES);
}

static bool same_node(IdentityCheck *check, const Node *made, const Node *real) {
    Run *run = check->run;
    if (map_get(&check->same, made) == real)
        return true;
    const Node *view = !nodes_have_same_operator(made, real) ? NULL
                       : op_is_standard(made->op)            ? ops_view(run->ops, real)
                                                             : real;
    if (!view)
        return false;
    for (size_t i = 0; i < made->input_count || i < view->input_count; i++)
        if (!same_input(check, made, view, i))
            return false;
    if (!nodes_have_same_attrs(made, view, ops_signature(run->ops, made->op), &run->scratch))
        return false;
    map_put(run->context, &check->same, made, (void *)real);
    return true;
}

static bool same_value(IdentityCheck *check, const Value *made, const Value *real) {
    if (made == real)
        return true;
    if (made->constant)
        return real->constant && tensor_equal(made->constant, real->constant);
    if (made->staged && made->initial)
        return real->initial && real->name && bytes_is(bytes_of(made->name), real->name);
    if (!made->staged || !made->producer || !real->producer || made->index != real->index)
        return false;
    return same_node(check, made->producer, real->producer);
}

/* Whether the new node, as it would be written, has an attribute or an input that the old one
 * leaves to its default. That can be so only once. */
static bool writes_out_more(Run *run, const Node *made, const Node *real) {
    const Node *written = ops_lower(run->ops, &run->scratch, made, NULL, NULL);
    for (size_t i = 0; written && i < written->attr_count; i++)
        if (!node_attr(real, written->attrs[i].name))
            return true;
    for (size_t i = 0; written && i < written->input_count; i++)
        if (node_input(written, i) && !node_input(real, i))
            return true;
    return false;
}

/* In these phases nothing would drop the defaults again, and a runtime may need them. */
static bool may_write_out_defaults(const RewritePlan *plan, const Value *to) {
    Phase phase = plan->rule->rule.phase;
    return (phase == PHASE_LOWER || phase == PHASE_FINISH) && to->staged && to->producer &&
           !to->constant && op_is_standard(to->producer->op);
}

bool plan_is_identity(RewritePlan *plan, const Replacement *replacement) {
    const Value *from = replacement->from;
    const Value *to = replacement->to;
    const Node *producer = from->producer;
    if (producer && producer->op == OP_Identity && run_needs_identity(from, to))
        from = node_input(producer, 0);
    IdentityCheck check = {plan->run, {.arena = &plan->run->scratch}};
    if (!from || !same_value(&check, to, from))
        return false;
    return !may_write_out_defaults(plan, to) || !from->producer ||
           !writes_out_more(plan->run, to->producer, from->producer);
}
