/* Pretending that an option was given. Each knows less than a real run would, since nothing is
 * inferred again. So a hint may be missed, but none is false. */
#include "rewrite/hints/hints.h"

/* How many steps downstream of an initializer a pattern that needs it is likely to end. */
#define FROZEN_DEPTH 3

/* A value, and what it has instead when the supposition is switched. */
typedef struct Alternative {
    Value *value;
    Type type;
} Alternative;

typedef VECTOR(Alternative) AlternativeList;

typedef struct NodePicker {
    Run *run;
    NodeList *nodes;
    uint32_t picked; /* Node.visit */
} NodePicker;

static NodePicker picker_for(Run *run, Supposition *supposition) {
    return (NodePicker){run, &supposition->nodes, model_new_visit(run->model)};
}

static bool is_full(const NodePicker *picker) {
    return picker->nodes->count == MAX_PROBED_NODES;
}

static void pick(NodePicker *picker, Node *node) {
    if (is_full(picker) || node->removed || node->visit == picker->picked)
        return;
    node->visit = picker->picked;
    ARENA_PUSH(&picker->run->scratch, picker->nodes, node);
}

static void pick_users(NodePicker *picker, const Value *value, int depth) {
    for (const Use *use = value ? value->uses : NULL; use && !is_full(picker); use = use->next) {
        bool is_new = use->node->visit != picker->picked;
        pick(picker, use->node);
        if (is_new && depth > 1)
            pick_users(picker, node_first_output(use->node), depth - 1);
    }
}

static void swap_types(Run *run, void *data, bool is_on) {
    (void)run;
    (void)is_on;
    AlternativeList *alternatives = data;
    for (size_t i = 0; i < alternatives->count; i++) {
        Value *value = alternatives->items[i].value;
        Type type = value->type;
        value->type = alternatives->items[i].type;
        alternatives->items[i].type = type;
        FOR_EACH_USE (use, value)
            use->node->view = NULL;
    }
}

static void set_frozen(Run *run, void *data, bool is_on) {
    const AlternativeList *alternatives = data;
    swap_types(run, data, is_on);
    for (size_t i = 0; i < alternatives->count; i++) {
        Value *value = alternatives->items[i].value;
        Tensor *contents = is_on ? value->initial : value->constant;
        value->constant = is_on ? contents : NULL;
        value->initial = is_on ? NULL : contents;
        value->is_input = !is_on;
    }
}

const Decl *probe_frozen_initializers(Prober *prober) {
    Run *run = prober->run;
    const ValueList *inputs = &run->model->graph->inputs;
    AlternativeList alternatives = {0};
    Supposition supposition = {set_frozen, &alternatives, {0}};
    NodePicker picker = picker_for(run, &supposition);
    for (size_t i = 0; i < inputs->count; i++) {
        Value *input = inputs->items[i];
        /* One that a rule made with `parameter` has no source, and comes after the freezing. */
        if (!prepare_would_freeze(input) || !input->source)
            continue;
        ARENA_PUSH(&run->scratch, &alternatives,
                   (Alternative){input, type_of_tensor(&run->scratch, input->initial)});
        pick_users(&picker, input, FROZEN_DEPTH);
    }
    return probe_supposing(prober, &supposition);
}

/* The dimensions by name, or the same array if that changes none. */
static const Dim *dims_by_name(Run *run, Map *known, const Dim *dims, int count) {
    Dim *named = NULL;
    for (int i = 0; dims && i < count; i++) {
        if (dim_is_number(dims[i]) || !dim_is_known(dims[i]))
            continue;
        Dim *dim = map_get(known, dims[i].expr);
        if (!dim) {
            dim = NEW(&run->scratch, Dim);
            *dim = dim_by_name(run->model->dims, dims[i]);
            map_put(run->context, known, dims[i].expr, dim);
        }
        if (!dim_is_known(*dim) || dim_same(*dim, dims[i]))
            continue;
        named = named ? named : arena_copy(&run->scratch, dims, (size_t)count * sizeof *dims);
        named[i] = *dim;
    }
    return named ? named : dims;
}

const Decl *probe_same_dims(Prober *prober) {
    Run *run = prober->run;
    if (run->model->same_dims || !dim_has_namesakes(run->model->dims))
        return NULL;
    AlternativeList alternatives = {0};
    Supposition supposition = {swap_types, &alternatives, {0}};
    NodePicker picker = picker_for(run, &supposition);
    Map known = {.arena = &run->scratch};
    ValueList values = {0};
    graph_list_nested_values(run->model->graph, &values);
    for (size_t i = 0; i < values.count; i++) {
        Value *value = values.items[i];
        Type type = value->type;
        type.dims = dims_by_name(run, &known, type.dims, type.rank);
        if (type.contents)
            type.contents = dims_by_name(run, &known, type.contents, type_small_count(&type));
        if (type.dims == value->type.dims && type.contents == value->type.contents)
            continue;
        ARENA_PUSH(&run->scratch, &alternatives, (Alternative){value, type});
        if (value->producer)
            pick(&picker, value->producer);
        pick_users(&picker, value, 1);
    }
    VECTOR_FREE(run->context, &values);
    return probe_supposing(prober, &supposition);
}

static void set_rounding(Run *run, void *data, bool is_on) {
    (void)data;
    run->options.allow_rounding = is_on;
}

const Decl *probe_allowed_rounding(Prober *prober) {
    Run *run = prober->run;
    Supposition supposition = {.set = set_rounding};
    NodePicker picker = picker_for(run, &supposition);
    for (size_t i = run->held_by_rounding.count; i-- > 0;)
        pick(&picker, run->held_by_rounding.items[i]);
    return probe_supposing(prober, &supposition);
}
