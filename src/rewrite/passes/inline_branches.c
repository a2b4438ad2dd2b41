/* inline_branches: replaces an If whose condition is known by the branch that it takes. */
#include "ops/infer/infer.h"
#include "rewrite/passes/passes.h"

static Truth condition_of(const Node *node) {
    const Value *condition = node_input(node, 0);
    Dim items[TYPE_MAX_CONTENTS];
    size_t count = 0;
    if (!condition || condition->kept || condition->type.dtype != DTYPE_BOOL ||
        !infer_contents(condition, items, &count) || count != 1 || !dim_is_number(items[0]))
        return MAYBE;
    return truth_of(items[0].number != 0);
}

static bool visit(Run *run, const Decl *builtin, Node *node) {
    if (node->op != OP_If)
        return false;
    Truth condition = condition_of(node);
    if (condition == MAYBE || !node_is_used(node) || !ops_view(run->ops, node))
        return false;
    const Graph *taken = node_subgraph(node, condition == YES ? "then_branch" : "else_branch");
    const Graph *dropped = node_subgraph(node, condition == YES ? "else_branch" : "then_branch");
    if (!taken || !dropped || taken->inputs.count > 0 || graph_holds_pinned(dropped) ||
        !splice_is_possible(node, taken))
        return false;
    Splice splice = {.run = run, .node = node, .body = taken, .replacements.arena = &run->scratch};
    splice_copy(&splice);
    splice_finish(&splice, builtin);
    return true;
}

const Pass pass_inline_branches = {.visit = visit};
