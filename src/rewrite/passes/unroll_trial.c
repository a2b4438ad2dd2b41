/* Finds out what an unrolled loop would come to, by unrolling and simplifying a copy of it in a
 * model of its own. Its iterations may merge or fold, which no count of its nodes can foresee. */
#include "graph/edit.h"
#include "ops/infer/infer.h"
#include "rewrite/passes/unrolling.h"
#include "rewrite/rounding/rounding.h"

typedef struct Trial {
    Run *outer;
    const Decl *builtin;
    CountedLoop loop;
    Model *model;
    Map copies; /* From the outer model's values. */
    uint64_t size;
} Trial;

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

static void add_source(Trial *trial, const Value *value) {
    Graph *graph = trial->model->graph;
    if (!value || map_get(&trial->copies, value))
        return;
    bool is_constant = value->constant && !value->kept;
    Value *copy = is_constant ? graph_add_constant(graph, value->name, value->constant)
                              : graph_add_input(graph, value->name ? value->name : "");
    if (!is_constant)
        copy->declared = translate_type(trial->model, &value->type);
    /* Folding a weight that has other readers would not free it. */
    copy->pinned = is_constant && value->use_count > 1;
    map_put(trial->outer->context, &trial->copies, value, copy);
}

static Node *copy_loop(Trial *trial) {
    Run *outer = trial->outer;
    const Node *loop = trial->loop.node;
    Graph *graph = trial->model->graph;
    ValueList values = {0};
    node_list_captures(loop, &values);
    for (size_t i = 0; i < loop->input_count; i++)
        add_source(trial, node_input(loop, i));
    for (size_t i = 0; i < values.count; i++)
        add_source(trial, values.items[i]);
    Node *copy = node_clone(loop, graph, &trial->copies);
    node_place_after(copy, NULL);
    values.count = 0;
    for (size_t i = 0; i < loop->output_count; i++)
        if (output_is_used(loop, i))
            VECTOR_PUSH(outer->context, &values, copy->outputs[i]);
    graph_set_outputs(graph, values.items, values.count);
    VECTOR_FREE(outer->context, &values);
    return copy;
}

static void simplify_copy(void *data) {
    Trial *trial = data;
    Run *outer = trial->outer;
    DeclList rules = {0};
    for (size_t i = 0; i < outer->options.rules->count; i++)
        if (runs_in_phase(outer->options.rules->items[i], PHASE_FUSE))
            ARENA_PUSH(&outer->scratch, &rules, outer->options.rules->items[i]);
    RewriteOptions options = {.rules = &rules,
                              .settings = outer->options.settings,
                              .setting_count = outer->options.setting_count,
                              .allow_rounding = outer->options.allow_rounding,
                              .fold_limit = outer->options.fold_limit,
                              .stop_after = SIZE_MAX};
    CountedLoop copy = {copy_loop(trial), trial->loop.trips};
    Run *run = run_new(outer->rules, trial->model, &options);
    run->is_trial = true;
    unroll(run, trial->builtin, copy);
    run_phases(run);
    run->changed = false; /* Its names need not be settled. */
    run_finish(run);
    trial->size = 0;
    FOR_EACH_NODE (node, trial->model->graph)
        trial->size += node_weight(node);
}

/* The copy would not know what lies downstream, which holds back the rules that round. */
static bool feeds_hazard(Run *run, const Node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && rounding_sensitivity(run, node->outputs[i]).hazard != HAZARD_NONE)
            return true;
    return false;
}

uint64_t unroll_simplified_size(Run *run, const Decl *builtin, CountedLoop loop) {
    if (run->is_trial || loop.node->graph->function || run->model->has_devices ||
        feeds_hazard(run, loop.node))
        return UINT64_MAX;
    Model *model = model_new(run->context);
    model->ir_version = run->model->ir_version;
    model->same_dims = true;
    for (size_t i = 0; i < run->model->imports.count; i++)
        ARENA_PUSH(&model->arena, &model->imports, run->model->imports.items[i]);
    Trial trial = {run, builtin, loop, model, {.arena = &run->scratch}, UINT64_MAX};
    run_speculate(run, simplify_copy, &trial);
    model_discard(model);
    return trial.size;
}
