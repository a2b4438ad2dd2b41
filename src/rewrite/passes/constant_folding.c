/* fold_constants is constant folding: it replaces nodes whose results are known by constants, while
 * the file stays small. */
#include "graph/devices.h"
#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "rewrite/passes/folding.h"
#include "rewrite/rounding/rounding.h"

/* A model has many weights, so a fold that widens one gets only a part of the limit. */
#define WIDENING_PARTS 16
/* The most nodes that are checked for dividing one weight among themselves. */
#define MAX_SHARERS 16
#define BASE_STEPS ((uint64_t)1 << 28)
#define STEPS_PER_BYTE 16
/* For a fold that is only tried, to tell whether it would succeed. */
#define MAX_TRIED_BYTES 65536
#define MAX_TRIED_STEPS ((uint64_t)1 << 22)
/* Low enough that no sum of sizes overflows. */
#define MAX_MEASURED_BYTES ((uint64_t)1 << 40)
#define MAX_MEASURED_RANK 16
/* On the way to a constant, bytes may become doubles, and the fold limit may be passed manyfold. */
#define ROOM_PER_SOURCE_BYTE 8
#define ROOM_IN_LIMITS 16

static size_t stored_size(const Tensor *tensor) {
    if (tensor->dtype != DTYPE_STRING)
        return tensor->size;
    size_t size = tensor->size;
    for (size_t i = 0; i < tensor->count; i++)
        size += tensor_string(tensor, i).size;
    return size;
}

bool fold_measure(const Value *value, FoldSize *size) {
    const Type *type = &value->type;
    if (value->constant) {
        *size = (FoldSize){stored_size(value->constant), value->constant->count};
        return true;
    }
    int64_t dims[MAX_MEASURED_RANK];
    if (type->kind != TYPE_TENSOR || !type->has_rank || type->rank > MAX_MEASURED_RANK ||
        type->dtype == DTYPE_UNKNOWN || type->dtype == DTYPE_STRING)
        return false;
    for (int i = 0; i < type->rank; i++)
        dims[i] = dim_is_number(type->dims[i]) ? type->dims[i].number : -1;
    return tensor_measure(type->dtype, type->rank, dims, &size->count, &size->bytes) &&
           size->bytes <= MAX_MEASURED_BYTES;
}

bool fold_measure_results(const Node *node, FoldSize *size) {
    *size = (FoldSize){0};
    for (size_t i = 0; i < node->output_count; i++) {
        FoldSize each = {0};
        if (output_is_used(node, i) && !fold_measure(node->outputs[i], &each))
            return false;
        size->bytes += each.bytes;
        size->count += each.count;
    }
    return true;
}

bool fold_may_read(const Value *value) {
    return value->constant && !value->kept && value->constant->dtype != DTYPE_UNKNOWN;
}

static bool reads_only_constants(const Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && !fold_may_read(node_input(node, i)))
            return false;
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

/* Into how many parts the limit is divided for a fold that copies or widens a weight. */
static size_t limit_parts(const Node *node, FoldSize results) {
    size_t parts = 1;
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node->inputs[i].value;
        FoldSize read = {0};
        if (!input || !fold_measure(input, &read) || read.bytes <= WEIGHT_BYTES ||
            results.bytes < read.bytes)
            continue;
        bool widens = results.count == read.count && results.bytes > read.bytes;
        size_t needed = (size_t)input->use_count * (widens ? WIDENING_PARTS : 1);
        parts = needed > parts ? needed : parts;
    }
    return parts;
}

size_t fold_allowance(const Run *run, const Node *node, FoldSize results) {
    return run->options.fold_limit / limit_parts(node, results);
}

size_t fold_working_room(const Run *run, size_t source_bytes) {
    uint64_t limit = run->options.fold_limit;
    uint64_t room = (limit < MAX_MEASURED_BYTES ? limit : MAX_MEASURED_BYTES) * ROOM_IN_LIMITS +
                    (uint64_t)source_bytes * ROOM_PER_SOURCE_BYTE;
    return room < PTRDIFF_MAX ? (size_t)room : PTRDIFF_MAX;
}

static size_t growth_of(Run *run, const Node *node, FoldSize results) {
    size_t freed = bytes_freed(run, node);
    return results.bytes > freed ? results.bytes - freed : 0;
}

static bool is_affordable(Run *run, const Node *node, FoldSize results) {
    size_t allowance = fold_allowance(run, node, results);
    return results.bytes <= allowance || growth_of(run, node, results) <= allowance;
}

static void release_results(Run *run, const Node *node, Tensor **results) {
    for (size_t i = 0; i < node->output_count; i++) {
        tensor_release(run->context, results[i]);
        results[i] = NULL;
    }
}

/* The evaluator's last bit need not be the runtime's, and may decide a Floor. */
static bool rounding_matters(Run *run, Node *node) {
    bool matters = rounding_is_unspecified(node) &&
                   rounding_sensitivity(run, node_first_output(node)).hazard == HAZARD_STEP;
    if (matters)
        rounding_note_held(run, node);
    return matters;
}

static bool may_be_replaced(const Node *node) {
    return node->op != OP_NONE && !node->kept && node_is_used(node) &&
           !(node->devices && node_is_sharded(node)) && !op_has(node->op, TRAIT_MARKS_QUANTIZED);
}

const Node *fold_view(Run *run, Node *node) {
    if (!eval_supports(node->op) || !may_be_replaced(node) ||
        !ops_is_deterministic(run->ops, node) || rounding_matters(run, node))
        return NULL;
    return ops_view(run->ops, node);
}

bool fold_evaluate(Run *run, const Node *view, Tensor *const *inputs, size_t bytes,
                   Tensor **results) {
    EvalBudget budget = {.bytes = bytes, .steps = BASE_STEPS};
    for (size_t i = 0; i < view->input_count; i++)
        budget.steps += inputs[i] ? (uint64_t)inputs[i]->size * STEPS_PER_BYTE : 0;
    return eval_node(run->ops, view, inputs, budget, results);
}

static Tensor **constant_inputs(Run *run, const Node *view) {
    Tensor **inputs = NEW_ARRAY(&run->scratch, Tensor *, view->input_count);
    for (size_t i = 0; i < view->input_count; i++)
        inputs[i] = node_input(view, i) ? node_input(view, i)->constant : NULL;
    return inputs;
}

static bool evaluate_operator(Run *run, Node *node, Tensor **results) {
    const Node *view = fold_view(run, node);
    FoldSize expected = {0};
    if (!view)
        return false;
    if (fold_measure_results(node, &expected) && !is_affordable(run, node, expected)) {
        VECTOR_PUSH(run->context, &run->oversized, node);
        run->swept_at[PASS_FOLD_CONSTANTS] = 0;
        return false;
    }
    size_t freed = bytes_freed(run, node);
    size_t limit = run->options.fold_limit;
    return fold_evaluate(run, view, constant_inputs(run, view),
                         limit > SIZE_MAX - freed ? SIZE_MAX : freed + limit, results);
}

static bool evaluate(Run *run, Node *node, Tensor **results) {
    if (node->op == OP_Loop ? !loop_evaluate(run, node, results)
                            : !evaluate_operator(run, node, results))
        return false;
    FoldSize size = {0};
    for (size_t i = 0; i < node->output_count; i++) {
        if (output_is_used(node, i) && results[i]) {
            size.bytes += stored_size(results[i]);
            size.count += results[i]->count;
        }
    }
    if (is_affordable(run, node, size))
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

static bool results_fit(Run *run, const Node *node, Tensor **results) {
    for (size_t i = 0; i < node->output_count; i++)
        if (output_is_used(node, i) &&
            (!results[i] || !graph_takes_constant(node->graph, results[i]->dtype) ||
             constant_causes_load_error(run, node->outputs[i], results[i])))
            return false;
    return true;
}

/* The view of a node that reads only constants, and whose results can be measured; or NULL. */
static const Node *measured_view(Run *run, Node *node, FoldSize *size) {
    bool is_ready = node->op != OP_Constant && reads_only_constants(node) &&
                    fold_measure_results(node, size) && size->count < BASE_STEPS / 2;
    return is_ready ? fold_view(run, node) : NULL;
}

size_t fold_needed_limit(Run *run, Node *node) {
    FoldSize size = {0};
    if (!measured_view(run, node, &size) || is_affordable(run, node, size))
        return 0;
    return growth_of(run, node, size) * limit_parts(node, size);
}

/* Whether the evaluator takes it whatever numbers its inputs hold. */
static bool never_declines(const Node *node) {
    bool makes_floats = node->op == OP_Cast && dtype_is_float(node->outputs[0]->type.dtype) &&
                        node_input(node, 0)->type.dtype != DTYPE_DOUBLE &&
                        node_input(node, 0)->type.dtype != DTYPE_STRING;
    return makes_floats || node->op == OP_Transpose || node->op == OP_Expand ||
           node->op == OP_Tile || node->op == OP_ConstantOfShape || node->op == OP_Concat ||
           op_has(node->op, TRAIT_RESHAPES);
}

bool fold_would_succeed(Run *run, Node *node) {
    FoldSize size = {0};
    const Node *view = measured_view(run, node, &size);
    if (!view || !is_affordable(run, node, size))
        return false;
    if (size.bytes > MAX_TRIED_BYTES && never_declines(node))
        return graph_takes_constant(node->graph, node->outputs[0]->type.dtype);
    Tensor **inputs = constant_inputs(run, view);
    Tensor **results = NEW_ARRAY(&run->scratch, Tensor *, node->output_count);
    EvalBudget budget = {.bytes = size.bytes, .steps = MAX_TRIED_STEPS};
    bool folds =
        eval_node(run->ops, view, inputs, budget, results) && results_fit(run, node, results);
    release_results(run, node, results);
    return folds;
}

static bool replace_by_constants(Run *run, const Decl *builtin, Node *node, Tensor **results) {
    if (!results_fit(run, node, results))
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
    if (!may_be_replaced(node))
        return false;
    if (node->op == OP_Constant && node->output_count == 1 && node->outputs[0]->constant)
        return lift(run, builtin, node);
    bool is_computable = reads_only_constants(node);
    bool is_inferred = has_inferred_contents(node);
    if ((!is_computable && !is_inferred) || !ops_view(run->ops, node))
        return false;
    Tensor **results = NEW_ARRAY(&run->scratch, Tensor *, node->output_count);
    if (!is_computable || !evaluate(run, node, results)) {
        for (size_t i = 0; is_inferred && i < node->output_count; i++)
            if (output_is_used(node, i))
                results[i] = infer_constant(run->context, node->outputs[i]);
    }
    bool folded = replace_by_constants(run, builtin, node, results);
    release_results(run, node, results);
    return folded;
}

const Pass pass_fold_constants = {.visit = visit, .sweep = fold_chains};
