/* The features that patterns need, and those that nodes have. */
#include "compile/prefilter.h"

/* The 128 features of a step: these four, then operators, which share the rest. */
enum { FEATURE_CONSTANT, FEATURE_UNIFORM, FEATURE_ZERO, FEATURE_ONE, FIRST_OP_FEATURE };
#define FEATURES_PER_STEP 128
/* A larger constant is not looked into, as it may be on disk. */
#define MAX_INSPECTED_BYTES 4096
/* A producer with more inputs is not looked into, as each of its users would have to. */
#define MAX_INSPECTED_INPUTS 16
/* The most parts of patterns that are walked for one prefilter. */
#define MAX_WALKED 400

/* `step` is 1 for a node's inputs, and 2 for theirs. */
static void add_feature(Features *features, int step, unsigned feature) {
    features->words[(step - 1) * 2 + feature / 64] |= (uint64_t)1 << feature % 64;
}

static unsigned op_feature(OpId op) {
    return FIRST_OP_FEATURE + op % (FEATURES_PER_STEP - FIRST_OP_FEATURE);
}

static void add_constant(Features *features, int step, const Tensor *tensor) {
    add_feature(features, step, FEATURE_CONSTANT);
    if (!dtype_is_real(tensor->dtype) || tensor->count == 0)
        return;
    bool hidden = tensor->size > MAX_INSPECTED_BYTES;
    double first = hidden ? 0 : tensor_float(tensor, 0);
    if (!hidden && tensor->count > 1 && first != tensor_float(tensor, tensor->count - 1))
        return;
    add_feature(features, step, FEATURE_UNIFORM);
    bool may_be_any = hidden || (first < 0 && !dtype_is_float(tensor->dtype)); /* Or an axis. */
    if (first == 0 || may_be_any)
        add_feature(features, step, FEATURE_ZERO);
    if (first == 1 || may_be_any)
        add_feature(features, step, FEATURE_ONE);
}

static void add_inputs(Ops *ops, Features *features, int step, const Node *node) {
    if (step == PREFILTER_DEPTH && node->input_count > MAX_INSPECTED_INPUTS) {
        features->words[2] = features->words[3] = UINT64_MAX;
        return;
    }
    const Node *view = node->op < OP_STANDARD_COUNT ? ops_view(ops, node) : node;
    for (size_t i = 0; view && i < view->input_count; i++) {
        const Value *input = node_input(view, i);
        if (input && input->constant)
            add_constant(features, step, input->constant);
        if (!input || !input->producer)
            continue;
        add_feature(features, step, op_feature(input->producer->op));
        if (step < PREFILTER_DEPTH)
            add_inputs(ops, features, step + 1, input->producer);
    }
}

Features features_of(Ops *ops, const Node *node) {
    Features features = {0};
    add_inputs(ops, &features, 1, node);
    return features;
}

static void add_need(Prefilter *prefilter, Features need) {
    if (prefilter->count < MAX_NEEDS)
        prefilter->needs[prefilter->count++] = need;
}

static void need_feature(Prefilter *prefilter, int step, unsigned feature) {
    Features need = {0};
    if (step == 0)
        return;
    add_feature(&need, step, feature);
    add_need(prefilter, need);
}

/* Whichever of two prefilters a node passes, it has a feature of any union of one need from each.
 */
static void widen(Prefilter *prefilter, const Prefilter *other) {
    if (other->count < prefilter->count)
        prefilter->count = other->count;
    for (size_t i = 0; i < prefilter->count; i++)
        for (size_t w = 0; w < FEATURE_WORDS; w++)
            prefilter->needs[i].words[w] |= other->needs[i].words[w];
}

static void add_needs(Prefilter *prefilter, const Expr *pattern, int step, size_t *budget);

static void add_alternatives(Prefilter *prefilter, const ExprList *sides, int step,
                             size_t *budget) {
    Prefilter any = {0};
    for (size_t i = 0; i < sides->count && (i == 0 || any.count > 0); i++) {
        Prefilter side = {0};
        add_needs(i == 0 ? &any : &side, sides->items[i], step, budget);
        if (i > 0)
            widen(&any, &side);
    }
    for (size_t i = 0; i < any.count; i++)
        add_need(prefilter, any.needs[i]);
}

static void add_needs(Prefilter *prefilter, const Expr *pattern, int step, size_t *budget) {
    if (!pattern || *budget == 0 || prefilter->count == MAX_NEEDS)
        return;
    --*budget;
    if (expr_is_number(pattern)) {
        double value = term_to_real(pattern->value);
        need_feature(prefilter, step,
                     value == 0   ? FEATURE_ZERO
                     : value == 1 ? FEATURE_ONE
                                  : FEATURE_UNIFORM);
    } else if (pattern->kind == EXPR_CONST || pattern->kind == EXPR_NEAR ||
               pattern->kind == EXPR_LIST) {
        need_feature(prefilter, step, FEATURE_CONSTANT);
    } else if (expr_operator(pattern)) {
        need_feature(prefilter, step, op_feature(pattern->signature->op));
        for (size_t i = 0; step < PREFILTER_DEPTH && i < pattern->items.count; i++)
            add_needs(prefilter, pattern->items.items[i], step + 1, budget);
    } else if (pattern->kind == EXPR_EITHER) {
        add_alternatives(prefilter, &pattern->items, step, budget);
    } else {
        add_needs(prefilter,
                  pattern->kind == EXPR_VARIABLE ? pattern->variable->argument
                                                 : pattern_within(pattern),
                  step, budget);
    }
}

Prefilter prefilter_for(const Expr *pattern) {
    Prefilter prefilter = {0};
    size_t budget = MAX_WALKED;
    add_needs(&prefilter, pattern, 0, &budget);
    return prefilter;
}
