/* Constants are always legal, so what a target can't compute from them is folded. Neither the size
 * of the file nor a runtime's last bit is then a reason to wait. */
#include "rewrite/passes/folding.h"
#include "rewrite/target/target.h"

#define MAX_FOLDED_BYTES ((size_t)1 << 31)
/* Of the nodes that compute a weight from constants. */
#define MAX_FOLDED_DEPTH 6
#define MAX_FOLDED_INPUTS 5

static bool comes_from_constants(const Value *value, int depth);

static bool is_foldable_within(const Node *node, int depth) {
    FoldSize size = {0};
    if (!op_is_standard(node->op) || !eval_supports(node->op) ||
        op_has(node->op, TRAIT_MARKS_QUANTIZED) || !node_first_output(node) ||
        !fold_measure(node_first_output(node), &size) || size.bytes > MAX_FOLDED_BYTES)
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (!comes_from_constants(node_input(node, i),
                                  node->input_count > MAX_FOLDED_INPUTS ? 0 : depth))
            return false;
    return true;
}

static bool comes_from_constants(const Value *value, int depth) {
    if (!value || value->constant)
        return !value || fold_may_read(value);
    return depth > 0 && value->producer && is_foldable_within(value->producer, depth - 1);
}

bool node_is_foldable(const Node *node) {
    return is_foldable_within(node, MAX_FOLDED_DEPTH);
}

bool node_has_known_results(const Node *node) {
    const Value *output = node->output_count == 1 ? node->outputs[0] : NULL;
    int count = output && output->type.contents ? type_small_count(&output->type) : -1;
    for (int i = 0; i < count; i++)
        if (!dim_is_number(output->type.contents[i]))
            return false;
    return count >= 0;
}

bool fold_regardless(Run *run, Node *node) {
    const Decl *builtin = run_enabled_pass(run, PASS_FOLD_CONSTANTS);
    if (!builtin || node->kept || run_is_stopped(run))
        return false;
    RewriteOptions options = run->options;
    run->options.fold_limit = SIZE_MAX / 2;
    run->options.allow_rounding = true;
    bool folded = (node_is_foldable(node) || (node_has_known_results(node))) &&
                  pass_fold_constants.visit(run, builtin, node);
    run->options = options;
    if (folded)
        lowering_count(run, builtin, run->model->node_count);
    return folded;
}

bool fold_operands(Run *run, const Node *node) {
    bool folded = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (!input || input->constant || !comes_from_constants(input, MAX_FOLDED_DEPTH))
            continue;
        folded |= fold_operands(run, input->producer);
        folded |= fold_regardless(run, input->producer);
    }
    return folded;
}
