/* Telling when a replacement is what it replaces, so that a rule doesn't fire for ever. */
#include "rewrite/plan.h"

typedef struct Comparison {
    Run *run;
    Map same; /* Staged nodes, and the real ones that they were found to equal. */
} Comparison;

static bool same_value(Comparison *comparison, const Value *made, const Value *real);

/* Whether `b` has each of `a`'s attributes, or would mean the same if it had. */
static bool has_attrs_of(Run *run, const Node *a, const Node *b, const Signature *signature) {
    for (size_t i = 0; i < a->attr_count; i++) {
        const Attr *other = node_attr(b, a->attrs[i].name);
        if (other ? !attr_equal(&a->attrs[i], other)
                  : ops_attr_is_default(a, signature, &a->attrs[i], &run->scratch) != YES)
            return false;
    }
    return true;
}

static bool same_input(Comparison *comparison, const Node *made, const Node *view, size_t index) {
    const Value *a = node_input(made, index);
    const Value *b = node_input(view, index);
    if (a && b)
        return same_value(comparison, a, b);
    return (!a && !b) ||
           (made->op < OP_STANDARD_COUNT && ops_input_is_default(a ? made : view, index) == YES);
}

static bool same_node(Comparison *comparison, const Node *made, const Node *real) {
    Run *run = comparison->run;
    if (map_get(&comparison->same, made) == real)
        return true;
    const Node *view = made->op != real->op           ? NULL
                       : made->op < OP_STANDARD_COUNT ? ops_view(run->ops, real)
                                                      : real;
    if (!view)
        return false;
    for (size_t i = 0; i < made->input_count || i < view->input_count; i++)
        if (!same_input(comparison, made, view, i))
            return false;
    const Signature *signature = ops_signature(run->ops, made->op);
    if (!has_attrs_of(run, made, view, signature) || !has_attrs_of(run, view, made, signature))
        return false;
    map_put(run->context, &comparison->same, made, (void *)real);
    return true;
}

static bool same_value(Comparison *comparison, const Value *made, const Value *real) {
    if (made == real)
        return true;
    if (made->constant)
        return real->constant && tensor_equal(made->constant, real->constant);
    if (made->staged && made->initial)
        return real->initial && real->name && bytes_is(bytes_of(made->name), real->name);
    if (!made->staged || !made->producer || !real->producer || made->index != real->index)
        return false;
    return same_node(comparison, made->producer, real->producer);
}

bool plan_changes_nothing(Plan *plan, const Replacement *replacement) {
    const Value *from = replacement->from;
    const Value *to = replacement->to;
    const Node *producer = from->producer;
    if (producer && producer->op == OP_Identity && run_needs_identity(from, to))
        from = node_input(producer, 0);
    Comparison comparison = {plan->run, {.arena = &plan->run->scratch}};
    return from && same_value(&comparison, to, from);
}
