/* Making, running and dropping the model of a trial. */
#include "rewrite/trial.h"

#include "graph/edit.h"

typedef struct TrialCall {
    Trial trial;
    void (*work)(Trial *trial, void *data);
    void *data;
    uint64_t count;
} TrialCall;

/* Each model has its own symbols, so a dimension goes over as its text. */
static Dim translate_dim(Model *model, Dim dim) {
    if (dim_is_number(dim) || !dim_is_known(dim))
        return dim;
    Text text = {.context = model->context};
    dim_print(&text, dim);
    Dim named = dim_named(model->dims, text_string(&text));
    text_free(&text);
    return named;
}

static const Type *translate_type(Model *model, const Type *type) {
    Dim *dims = NEW_ARRAY(&model->arena, Dim, (size_t)type->rank);
    for (int i = 0; i < type->rank; i++)
        dims[i] = translate_dim(model, type->dims[i]);
    Type *copy = NEW(&model->arena, Type);
    *copy = (Type){type->kind, type->dtype, type->has_rank, .rank = type->rank, .dims = dims};
    copy->element = type->element ? translate_type(model, type->element) : NULL;
    return copy;
}

Value *trial_add_source(Trial *trial, const Value *value) {
    Graph *graph = trial->model->graph;
    Value *copy = map_get(&trial->copies, value);
    if (copy)
        return copy;
    if (value->constant) {
        copy = graph_add_constant(graph, value->name, value->constant);
    } else {
        copy = graph_add_input(graph, value->name ? value->name : "");
        copy->declared = translate_type(trial->model, &value->type);
    }
    copy->pinned = value->pinned;
    copy->kept = value->kept;
    map_put(trial->outer->context, &trial->copies, value, copy);
    return copy;
}

Node *trial_add_node(Trial *trial, const Node *node) {
    Graph *graph = trial->model->graph;
    Node *copy = node_clone(node, graph, &trial->copies);
    node_place_after(copy, graph->last);
    return copy;
}

void trial_start(Trial *trial) {
    const RewriteOptions *outer = &trial->outer->options;
    DeclList *rules = NEW(&trial->model->arena, DeclList);
    for (size_t i = 0; i < outer->rules->count; i++)
        if (runs_in_phase(outer->rules->items[i], PHASE_FUSE))
            ARENA_PUSH(&trial->model->arena, rules, outer->rules->items[i]);
    RewriteOptions options = {.rules = rules,
                              .settings = outer->settings,
                              .setting_count = outer->setting_count,
                              .allow_rounding = outer->allow_rounding,
                              .fold_limit = outer->fold_limit,
                              .stop_after = SIZE_MAX};
    trial->run = run_new(trial->outer->rules, trial->model, &options);
    trial->run->is_trial = true;
    trial->run->limits_growth = false;
}

static void work_and_count(void *data) {
    TrialCall *call = data;
    call->work(&call->trial, call->data);
    call->trial.run->changed = false; /* Its names need not be settled. */
    run_finish(call->trial.run);
    vm_discard(call->trial.run->vm);
    call->count = graph_weight(call->trial.model->graph);
}

uint64_t trial_count_nodes(Run *outer, void (*work)(Trial *trial, void *data), void *data) {
    if (outer->is_trial || outer->model->has_devices)
        return UINT64_MAX;
    Model *model = model_new(outer->context);
    model->ir_version = outer->model->ir_version;
    model->same_dims = true;
    for (size_t i = 0; i < outer->model->imports.count; i++)
        ARENA_PUSH(&model->arena, &model->imports, outer->model->imports.items[i]);
    TrialCall call = {{outer, model, .copies.arena = &model->arena}, work, data, UINT64_MAX};
    run_speculate(outer, work_and_count, &call);
    model_discard(model);
    return call.count;
}
