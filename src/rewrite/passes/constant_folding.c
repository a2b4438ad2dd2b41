/* fold_constants is constant folding: it replaces nodes whose results are known by constants, while
 * the file stays small. */
#include "graph/devices.h"
#include "graph/edit.h"
#include "ops/eval/eval.h"
#include "ops/infer/infer.h"
#include "rewrite/passes/passes.h"
#include "rewrite/rounding/rounding.h"

/* A constant larger than this is a weight. A model has many, so a fold that copies or widens one
 * gets only a part of the limit. */
#define WEIGHT_BYTES 1024
#define WIDENING_PARTS 16
/* The most nodes that are checked for dividing one weight among themselves. */
#define MAX_SHARERS 16
#define BASE_STEPS ((uint64_t)1 << 28)
#define STEPS_PER_BYTE 16

static size_t stored_size(const Tensor *tensor) {
    if (tensor->dtype != DTYPE_STRING)
        return tensor->size;
    size_t size = tensor->size;
    for (size_t i = 0; i < tensor->count; i++)
        size += tensor_string(tensor, i).size;
    return size;
}

static bool reads_only_constants(const Node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node->inputs[i].value;
        if (input && (!input->constant || input->kept || input->constant->dtype == DTYPE_UNKNOWN))
            return false;
    }
    return true;
}

/* Whether its few users are alike and can all be folded, as the Slices of a packed weight are. */
static bool is_divided_up(const Value *value, const Node *node) {
    if (value->use_count > MAX_SHARERS)
        return false;
    FOR_EACH_USE (use, value)
        if (use->node->op != node->op || use->node->kept ||
            use->node->input_count > MAX_CHECKED_INPUTS || !reads_only_constants(use->node))
            return false;
    return true;
}

/* The bytes that the file loses with the node: each input's share, if its other uses go too. */
static size_t bytes_freed(Run *run, const Node *node) {
    Map reads = {.arena = &run->scratch};
    size_t freed = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        Value *input = node->inputs[i].value;
        if (!input || input->pinned)
            continue;
        if (input->use_count == 1 || is_divided_up(input, node)) {
            freed += stored_size(input->constant) / input->use_count;
        } else if (input->use_count <= node->input_count) {
            size_t *count = map_get(&reads, input);
            if (!count)
                map_put(run->context, &reads, input, count = NEW(&run->scratch, size_t));
            if (++*count == input->use_count)
                freed += stored_size(input->constant);
        }
    }
    return freed;
}

/* How much a fold may add to the file, given the size and element count of its results. */
static size_t allowed_growth(const Run *run, const Node *node, size_t size, size_t count) {
    size_t parts = 1;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node->inputs[i].value;
        if (!input || input->constant->size <= WEIGHT_BYTES || size < input->constant->size)
            continue;
        bool widens = count == input->constant->count && size > input->constant->size;
        size_t needed = (size_t)input->use_count * (widens ? WIDENING_PARTS : 1);
        parts = needed > parts ? needed : parts;
    }
    return run->options.fold_limit / parts;
}

static void release_results(Run *run, const Node *node, Tensor **results) {
    for (size_t i = 0; i < node->output_count; i++) {
        tensor_release(run->context, results[i]);
        results[i] = NULL;
    }
}

/* The evaluator's last bit need not be the runtime's, and may decide a Floor. */
static bool rounding_matters(Run *run, const Node *node) {
    return rounding_is_unspecified(node) &&
           rounding_sensitivity(run, node_first_output(node)).hazard == HAZARD_STEP;
}

static bool evaluate(Run *run, const Node *node, const Node *view, Tensor **results) {
    if (!eval_supports(view->op) || !ops_is_deterministic(run->ops, node) ||
        rounding_matters(run, node))
        return false;
    Tensor **inputs = NEW_ARRAY(&run->scratch, Tensor *, view->input_count);
    EvalBudget budget = {.steps = BASE_STEPS};
    for (size_t i = 0; i < view->input_count; i++) {
        if (!view->inputs[i].value)
            continue;
        inputs[i] = view->inputs[i].value->constant;
        if (!inputs[i])
            return false;
        budget.steps += (uint64_t)inputs[i]->size * STEPS_PER_BYTE;
    }
    size_t freed = bytes_freed(run, node);
    size_t limit = run->options.fold_limit;
    budget.bytes = limit > SIZE_MAX - freed ? SIZE_MAX : freed + limit;
    if (!eval_node(run->ops, view, inputs, budget, results))
        return false;
    size_t size = 0;
    size_t count = 0;
    for (size_t i = 0; i < node->output_count; i++) {
        if (output_is_used(node, i) && results[i]) {
            size += stored_size(results[i]);
            count += results[i]->count;
        }
    }
    if (size <= freed || size - freed <= allowed_growth(run, node, size, count))
        return true;
    release_results(run, node, results);
    return false;
}

static bool has_inferred_contents(const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i) && !node->outputs[i]->type.contents)
            return false;
    return true;
}

static bool replace_by_constants(Run *run, const Decl *builtin, Node *node, Tensor **results) {
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i) &&
            (!results[i] || !graph_takes_constant(node->graph, results[i]->dtype) ||
             constant_causes_load_error(run, node->outputs[i], results[i])))
            return false;
    Value **constants = NEW_ARRAY(&run->scratch, Value *, node->output_count);
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i))
            constants[i] = graph_add_constant(node->graph, NULL, results[i]);
    pass_replace_node(run, builtin, node, constants, NULL);
    return true;
}

/* Turns a Constant node's result into an initializer. Its users see no change. Where the writer
 * would make a node of it again, it stays, so that a second run has nothing to do. */
static bool lift(Run *run, const Decl *builtin, Node *node) {
    Value *value = node->outputs[0];
    if (!graph_takes_initializers(node->graph) || value->output_count > 0)
        return false;
    node_set_output(node, 0, NULL);
    value->producer = NULL;
    ARENA_PUSH(&run->model->arena, &node->graph->initializers, value);
    pass_replace_node(run, builtin, node, NULL, NULL);
    return true;
}

static bool visit(Run *run, const Decl *builtin, Node *node) {
    if (node->op == OP_NONE || !node_is_used(node) || (node->devices && node_is_sharded(node)))
        return false;
    if (node->op == OP_Constant && node->output_count == 1 && node->outputs[0]->constant)
        return lift(run, builtin, node);
    bool is_computable = reads_only_constants(node);
    bool is_inferred = has_inferred_contents(node);
    if ((!is_computable && !is_inferred) || op_has(node->op, TRAIT_MARKS_QUANTIZED))
        return false;
    const Node *view = ops_view(run->ops, node);
    if (!view)
        return false;
    Tensor **results = NEW_ARRAY(&run->scratch, Tensor *, node->output_count);
    if (!is_computable || !evaluate(run, node, view, results)) {
        for (size_t i = 0; is_inferred && i < node->output_count; i++)
            if (output_is_used(node, i))
                results[i] = infer_constant(run->context, node->outputs[i]);
    }
    bool folded = replace_by_constants(run, builtin, node, results);
    release_results(run, node, results);
    return folded;
}

const Pass pass_fold_constants = {.visit = visit};
