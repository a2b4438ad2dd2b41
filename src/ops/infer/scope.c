/* Carrying types into and out of subgraphs and function bodies. */
#include "ops/infer/inference.h"

/* With GRAPH_MAX_DEPTH, this bounds the stack. */
#define MAX_CALL_DEPTH 24

typedef bool (*KeepDim)(Dim dim, const void *data);

static const Dim *filter_dims(Arena *arena, const Dim *dims, int count, KeepDim keep,
                              const void *data) {
    if (!dims || count < 0)
        return NULL;
    Dim *kept = NEW_ARRAY(arena, Dim, (size_t)count);
    for (int i = 0; i < count; i++)
        kept[i] = keep(dims[i], data) ? dims[i] : dim_unknown();
    return kept;
}

static const Type *filter_types(Arena *arena, const Type *types, size_t count, KeepDim keep,
                                const void *data) {
    Type *kept = types ? NEW_ARRAY(arena, Type, count) : NULL;
    for (size_t i = 0; kept && i < count; i++)
        kept[i] = type_filter(arena, types[i], keep, data);
    return kept;
}

Type type_filter(Arena *arena, Type type, KeepDim keep, const void *data) {
    type.contents = filter_dims(arena, type.contents, type_small_count(&type), keep, data);
    type.dims = filter_dims(arena, type.dims, type.rank, keep, data);
    type.element = filter_types(arena, type.element, 1, keep, data);
    if (type.sequence) {
        SequenceFacts *facts = NEW(arena, SequenceFacts);
        Dim length = type.sequence->length;
        facts->length = keep(length, data) ? length : dim_unknown();
        facts->items = filter_types(arena, type.sequence->items, (size_t)length.number, keep, data);
        type.sequence = facts;
    }
    return type;
}

Type step_type_of(InferStep *step, const Value *value) {
    if (!value)
        return (Type){0};
    Type type = type_copy(step->arena, value->type);
    if (value->constant && type_small_count(&type) >= 0)
        type.contents = contents_of_tensor(step->arena, value->constant, TYPE_MAX_CONTENTS);
    return type;
}

static bool is_hidden(const Symbol *symbol, const void *graph) {
    return symbol->kind == SYMBOL_FRESH && !value_is_visible(symbol->origin, graph);
}

static bool is_visible(Dim dim, const void *graph) {
    return !dim_mentions(dim, is_hidden, graph);
}

Type step_result(InferStep *step, const Graph *graph, size_t index) {
    Type type = step_type_of(step, node_input(graph->results, index));
    /* A trial makes no symbols, so all that it sees came from outside. */
    if (step->ops->inference->mode == INFER_TRIAL)
        return type;
    return type_filter(step->arena, type, is_visible, step->node->graph);
}

bool infer_trial_begin(InferStep *step, Graph *graph, InferTrial *trial) {
    Inference *inference = step->ops->inference;
    if (inference->budget <= 0)
        return false;
    *trial = (InferTrial){.mark = arena_mark(&inference->trial_types), .mode = inference->mode};
    graph_list_nested_values(graph, &trial->values);
    trial->types = NEW_ARRAY(&inference->trial_types, Type, trial->values.count);
    for (size_t i = 0; i < trial->values.count; i++)
        trial->types[i] = trial->values.items[i]->type;
    inference->budget -= (int64_t)trial->values.count + 1;
    inference->mode = INFER_TRIAL;
    return true;
}

void infer_trial_end(InferStep *step, InferTrial *trial) {
    Inference *inference = step->ops->inference;
    for (size_t i = 0; i < trial->values.count; i++)
        trial->values.items[i]->type = trial->types[i];
    VECTOR_FREE(step->arena->context, &trial->values);
    arena_rewind(&inference->trial_types, trial->mark);
    inference->mode = trial->mode;
}

void infer_call(InferStep *step) {
    Inference *inference = step->ops->inference;
    const Node *node = step->node;
    Graph *body = node->function->body;
    const CallSite *outer = inference->call;
    CallSite call = {node, outer ? outer->depth + 1 : 1, step->learns};
    InferTrial trial;
    if (call.depth > MAX_CALL_DEPTH || !infer_trial_begin(step, body, &trial))
        return;
    /* Constants are lent to the body, for rules that read floats, such as Resize's. */
    Type *arguments = NEW_ARRAY(step->arena, Type, body->inputs.count);
    for (size_t i = 0; i < body->inputs.count; i++) {
        const Value *argument = node_input(node, i);
        arguments[i] = *step_in(step, i);
        body->inputs.items[i]->constant = argument ? argument->constant : NULL;
    }
    inference->call = &call;
    infer_graph(step->ops, body, arguments);
    inference->call = outer;
    for (size_t i = 0; i < node->output_count; i++)
        step->out[i] = step_result(step, body, i);
    for (size_t i = 0; i < body->inputs.count; i++)
        body->inputs.items[i]->constant = NULL;
    infer_trial_end(step, &trial);
}
