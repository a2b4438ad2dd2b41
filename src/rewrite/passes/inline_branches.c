/* inline_branches: replaces an If whose condition is known by the branch that it takes. */
#include "ops/infer/infer.h"
#include "rewrite/passes/passes.h"
#include "rewrite/passes/splice.h"

static Truth condition_of(const Node *node) {
    const Value *condition = node_input(node, 0);
    Dim items[TYPE_MAX_CONTENTS];
    size_t count = 0;
    if (!condition || condition->kept || condition->type.dtype != DTYPE_BOOL ||
        !infer_contents(condition, items, &count) || count != 1 || !dim_is_number(items[0]))
        return MAYBE;
    return truth_of(items[0].number != 0);
}

static const Graph *branch_of(const Node *node, bool condition) {
    const Attr *attr = node_attr(node, condition ? "then_branch" : "else_branch");
    return attr && attr_graph_count(attr) == 1 ? attr_graph(attr, 0) : NULL;
}

static bool visit(Run *run, const Decl *builtin, Node *node) {
    if (node->op != OP_If)
        return false;
    Truth condition = condition_of(node);
    if (condition == MAYBE || !node_is_used(node) || !ops_view(run->ops, node))
        return false;
    const Graph *taken = branch_of(node, condition == YES);
    const Graph *dropped = branch_of(node, condition == NO);
    if (!taken || !dropped || taken->inputs.count > 0 || graph_holds_pinned(dropped) ||
        !splice_is_possible(node, taken))
        return false;
    Splice splice = {.run = run, .node = node, .body = taken};
    splice_copy(&splice);
    splice_finish(&splice, builtin);
    return true;
}

const Pass pass_inline_branches = {.visit = visit};
