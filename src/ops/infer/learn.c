/* Learning what a graph forces of its dimensions, such as that MatMul's inner axes are equal. */
#include "ops/infer/inference.h"

/* How many times a graph may be gone through while it still yields new facts. */
#define MAX_PASSES 6
/* Each pass over a graph makes all the passes over its branches, so nesting is limited. */
#define MAX_LEARNING_DEPTH 3

bool infer_may_learn(const Ops *ops, const Graph *branch) {
    const Inference *inference = ops->inference;
    return inference->learning_depth > 0 && inference->learning_depth < MAX_LEARNING_DEPTH &&
           inference->mode == INFER_REPLACE && branch->inputs.count == 0;
}

/* A runtime may skip a node that nothing reads. */
bool infer_learns_from(const Ops *ops, const Node *node) {
    const CallSite *call = ops->inference->call;
    const Value *output = node_first_output(node);
    if (node->staged || !output || !value_is_used(output))
        return false;
    return call ? call->always_runs && !node->graph->owner
                : node->graph == ops->inference->learning_from;
}

static const Dim *with_facts(InferStep *step, const Dim *dims, int count) {
    if (!dims || count <= 0)
        return dims;
    Dim *result = NEW_ARRAY(step->arena, Dim, (size_t)count);
    for (int i = 0; i < count; i++)
        result[i] = dim_apply_facts(step->pool, dims[i]);
    return result;
}

void step_apply_facts(InferStep *step) {
    for (size_t i = 0; i < step->node->output_count; i++) {
        Type *type = &step->out[i];
        type->contents = with_facts(step, type->contents, type_small_count(type));
        type->dims = with_facts(step, type->dims, type->rank);
    }
}

static bool all_settled(const Dim *dims, int count) {
    for (int i = 0; i < count; i++)
        if (!dim_is_settled(dims[i]))
            return false;
    return true;
}

/* Whether no fact can improve its type. */
static bool is_settled(const Value *value) {
    const Type *type = &value->type;
    if (value->constant)
        return true;
    if (!type->has_rank || !all_settled(type->dims, type->rank))
        return false;
    int count = dtype_has_contents(type->dtype) ? type_small_count(type) : 0;
    return count <= 0 || (type->contents && all_settled(type->contents, count));
}

static bool may_gain(const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !is_settled(node->outputs[i]))
            return true;
    return node->function || (node->graph->model->has_subgraphs && node_has_subgraphs(node));
}

/* A fact learned from a late node also holds of the values before it, so each pass that learns one
 * is followed by another. The last pass learns nothing, and leaves every type in normal form. */
void infer_and_learn(Ops *ops, Graph *graph) {
    Inference *inference = ops->inference;
    const Graph *outer = inference->learning_from;
    ArenaMark mark = arena_mark(&inference->scratch);
    bool *may_learn = NEW_ARRAY(&inference->scratch, bool, graph->node_count);
    inference->learning_depth++;
    for (int pass = 1;; pass++) {
        size_t facts = dim_fact_count(ops->model->dims);
        inference->learning_from = pass < MAX_PASSES ? graph : NULL;
        infer_sources(ops, graph, NULL);
        size_t index = 0;
        for (Node *node = graph->first; node; node = node->next, index++)
            if (pass == 1 || may_learn[index] || may_gain(node))
                may_learn[index] = infer_learning(ops, node);
        if (dim_fact_count(ops->model->dims) == facts)
            break;
    }
    inference->learning_depth--;
    inference->learning_from = outer;
    arena_rewind(&inference->scratch, mark);
}
