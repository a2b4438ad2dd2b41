/* Constants that would keep a model from loading. A runtime checks constant inputs as it loads a
 * model, also those of a branch that never runs, so a run-time error must not become one of those.
 */

#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "rewrite/run.h"

static bool has_integer_zero(const Tensor *tensor) {
    for (size_t i = 0; dtype_is_integer(tensor->dtype) && i < tensor->count; i++)
        if (tensor_int(tensor, i) == 0)
            return true;
    return false;
}

/* Whether a node provably can't run once it reads `contents` in the place of `value`. */
static bool fails_with(Run *run, const Node *user, const Value *value, Tensor *contents) {
    if ((user->op == OP_Div || user->op == OP_Mod) && node_input(user, 1) == value)
        return has_integer_zero(contents);
    bool may_be_skipped = user->graph->owner && op_is_standard(user->op);
    if (!may_be_skipped || user->input_count > MAX_CHECKED_INPUTS || node_has_subgraphs(user))
        return false;
    const Node *view = ops_view(run->ops, user);
    if (!view)
        return false;
    Arena *scratch = &run->scratch;
    Node *trial = staged_copy(scratch, view);
    for (size_t i = 0; i < view->input_count; i++)
        if (node_input(view, i) == value)
            staged_set_input(trial, i, staged_constant(scratch, user->graph, contents));
    return !infer_staged(run->ops, scratch, trial);
}

bool constant_causes_load_error(Run *run, const Value *value, Tensor *contents) {
    bool fails = false;
    ArenaMark mark = arena_mark(&run->scratch);
    for (const Use *use = value->uses; use && !fails; use = use->next) {
        fails = fails_with(run, use->node, value, contents);
        arena_rewind(&run->scratch, mark);
    }
    return fails;
}
