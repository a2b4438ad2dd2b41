/* Spells a staged node for the opset of its graph, and any node for a lower one. */
#include "ops/opset/opset.h"

/* The newest Split must be told its parts in exactly one way. A rule may leave that to the number
 * of outputs that it names. */
static bool settle_split(NodeEdit *edit) {
    int64_t count = edit->node->output_count;
    size_t implied = ops_implied_output_count(edit->node);
    const Attr *given = edit_attr(edit, "num_outputs");
    if (given && edit_input(edit, 1))
        return EDIT_REFUSE(edit, "takes 'split' or 'num_outputs', not both");
    if ((implied != 0 && (int64_t)implied != count) || (given && !given->reference && given->i < 1))
        return EDIT_REFUSE(
            edit, "has %d outputs, but 'split' or 'num_outputs' gives another number of parts",
            (int)count);
    if (!given && !edit_input(edit, 1))
        edit_set_attr(edit, int_attr("num_outputs", count));
    return true;
}

static const Node *lower_to(Arena *arena, const Node *node, const Signature *newest,
                            const Signature *target, Text *why) {
    NodeEdit edit = edit_of(arena, node, newest, why);
    edit_trim(&edit);
    if (!fit_form(edit.node, newest, why) || (node->op == OP_Split && !settle_split(&edit)))
        return NULL;
    if (target != newest && !(steps_lower(&edit, target) && fit_form(edit.node, target, why)))
        return NULL;
    return fit_types(edit.node, target, why) ? edit.node : NULL;
}

static int64_t lowest_opset_above(Arena *arena, const Node *node, int64_t opset) {
    const Signature *newest = op_newest(node->op);
    for (const Signature *version = op_oldest(node->op); version <= newest; version++)
        if (version->since > opset && !version->deprecated &&
            lower_to(arena, node, newest, version, NULL))
            return version->since;
    return 0;
}

static const Node *lower_standard(Arena *arena, const Node *node, int64_t opset, Text *why) {
    const Signature *newest = op_newest(node->op);
    const Signature *target = op_at(node->op, opset);
    const Node *lowered = NULL;
    if (opset > domain_newest(newest->domain))
        misfit(why, newest, "is not known");
    else if (!target)
        misfit(why, newest, "does not exist");
    else if (target->deprecated)
        misfit(why, newest, "is deprecated");
    else
        lowered = lower_to(arena, node, newest, target, why);
    return lowered;
}

const Node *ops_lower(Ops *ops, Arena *arena, const Node *node, Text *why, int64_t *needed_opset) {
    const Signature *newest = ops_signature(ops, node->op);
    if (needed_opset)
        *needed_opset = 0;
    if (!newest) {
        if (why)
            text_add(why, "the operator is not known");
        return NULL;
    }
    if (!op_is_standard(node->op))
        return lower_to(arena, node, newest, newest, why);

    int64_t opset = ops_target_opset(node->graph, newest->domain);
    const Node *lowered = lower_standard(arena, node, opset, why);
    if (lowered)
        return lowered;
    if (why)
        text_printf(why, " (at %s%sopset %lld)", newest->domain, *newest->domain ? " " : "",
                    (long long)opset);
    if (needed_opset && !*newest->domain)
        *needed_opset = lowest_opset_above(arena, node, opset);
    return NULL;
}

/* Whether the versions differ in nothing but the element types that they allow. */
static bool differ_only_in_types(const Signature *older, const Signature *newer) {
    for (; newer > older; newer--)
        if (change_at(newer) != TYPES)
            return false;
    return !older->deprecated;
}

static const Node *spell_at(Ops *ops, Arena *arena, const Node *node, int64_t opset, Text *why) {
    int64_t current = ops_target_opset(node->graph, "");
    if (*node->domain || node->function || current <= opset)
        return node;
    if (current > OPSET_NEWEST) {
        if (why)
            text_printf(why, "rwc does not know opset %lld", (long long)current);
        return NULL;
    }
    if (!op_is_standard(node->op))
        return node;
    const Signature *own = node->staged ? NULL : op_at(node->op, current);
    const Signature *target = op_at(node->op, opset);
    if (own && own == target)
        return node;
    if (own && target && differ_only_in_types(target, own))
        return fit_form(node, target, why) && fit_types(node, target, why) ? node : NULL;
    const Node *view = ops_view(ops, node);
    if (view)
        return lower_standard(arena, view, opset, why);
    misfit(why, op_newest(node->op), "has a form that rwc can't convert");
    return NULL;
}

const Node *ops_spell_at(Ops *ops, Arena *arena, const Node *node, int64_t opset, Text *why) {
    const Node *form = spell_at(ops, arena, node, opset, why);
    int64_t current = ops_target_opset(node->graph, "");
    if (!form || *node->domain || !op_is_standard(node->op) || current <= opset)
        return form;
    return takes_unknown_types(ops, form, op_at(node->op, current), op_at(node->op, opset), why)
               ? form
               : NULL;
}
