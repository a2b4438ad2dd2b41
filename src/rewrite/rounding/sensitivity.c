/* Sensitivity to rounding, as a backward dataflow analysis. It carries each hazard upstream,
 * through subgraphs and functions, and is updated after edits. */
#include "rewrite/rounding/rounding.h"

#include <assert.h>

typedef struct NodeInput {
    Node *node;
    size_t index;
} NodeInput;

typedef struct DeclaredSteps {
    bool known;
    uint64_t inputs;
} DeclaredSteps;

struct SensitivityAnalysis {
    Arena arena;
    VECTOR(Sensitivity) of_values; /* By Value.id. */
    VECTOR(Sensitivity) of_nodes;  /* By Node.id: what it has passed on to its inputs. */
    InexactnessMemo inexactness;
    VECTOR(DeclaredSteps) declared; /* By operator, from OP_STANDARD_COUNT. */
    Map callers;                    /* From each function to a NodeList. */
    VECTOR(NodeInput) edited;       /* Not looked at since. */
    ValueList work;    /* Values whose sensitivity has grown, and is yet to be passed on. */
    bool any_reported; /* Whether any answer named a hazard. */
};

static void mark_value(Run *run, Value *value, Sensitivity sensitivity) {
    SensitivityAnalysis *analysis = run->sensitivity;
    if (!may_be_float(value) || sensitivity.hazard <= analysis->of_values.items[value->id].hazard)
        return;
    if (sensitivity.hazard != HAZARD_STEP &&
        (int)inexactness_of(run->context, &analysis->inexactness, value) >= (int)sensitivity.hazard)
        return;
    analysis->of_values.items[value->id] = sensitivity;
    VECTOR_PUSH(run->context, &analysis->work, value);
}

static bool reads_only_type(const Node *node, size_t index) {
    return node->op == OP_CastLike && index == 1;
}

/* Any input may reach any output. So may the results of the bodies that the node runs. */
static void mark_node(Run *run, const Node *node, Sensitivity sensitivity) {
    Sensitivity *passed = &run->sensitivity->of_nodes.items[node->id];
    if (sensitivity.hazard <= passed->hazard)
        return;
    *passed = sensitivity;
    for (size_t i = 0; i < node->input_count; i++)
        if (!reads_only_type(node, i))
            mark_value(run, node_input(node, i), sensitivity);
    FOR_EACH_SUBGRAPH (subgraph, node)
        mark_node(run, subgraph->results, sensitivity);
    if (node->function)
        mark_node(run, node->function->body->results, sensitivity);
}

static void mark_arguments(Run *run, const Value *parameter, Sensitivity sensitivity) {
    const ValueList *parameters = &parameter->graph->inputs;
    const NodeList *callers = map_get(&run->sensitivity->callers, parameter->graph->function);
    size_t index = 0;
    while (index < parameters->count && parameters->items[index] != parameter)
        index++;
    for (size_t i = 0; callers && i < callers->count; i++)
        if (!callers->items[i]->removed)
            mark_value(run, node_input(callers->items[i], index), sensitivity);
}

static void pass_upstream(Run *run) {
    SensitivityAnalysis *analysis = run->sensitivity;
    while (analysis->work.count > 0) {
        const Value *value = analysis->work.items[--analysis->work.count];
        Sensitivity sensitivity = analysis->of_values.items[value->id];
        if (value->producer)
            mark_node(run, value->producer, sensitivity);
        else if (value->is_input && value->graph->owner)
            mark_node(run, value->graph->owner, sensitivity);
        else if (value->is_input && value->graph->function)
            mark_arguments(run, value, sensitivity);
    }
}

/* One node speaks for all of its operator, since staging a `means` is costly. */
static bool means_a_step(Run *run, const Node *node, size_t index) {
    if (node->op < OP_STANDARD_COUNT)
        return false;
    size_t place = node->op - OP_STANDARD_COUNT;
    VECTOR_EXTEND(run->context, &run->sensitivity->declared, place + 1);
    DeclaredSteps *steps = &run->sensitivity->declared.items[place];
    if (!steps->known)
        *steps = (DeclaredSteps){true, hazard_steps_within(run, node)};
    return steps->inputs >> index % 64 & 1;
}

static void note_caller(SensitivityAnalysis *analysis, Node *call) {
    NodeList *callers = map_get(&analysis->callers, call->function);
    if (!callers)
        map_put(analysis->arena.context, &analysis->callers, call->function,
                callers = NEW(&analysis->arena, NodeList));
    if (callers->count == 0 || callers->items[callers->count - 1] != call)
        ARENA_PUSH(&analysis->arena, callers, call);
}

static void examine_input(Run *run, Node *node, size_t index) {
    SensitivityAnalysis *analysis = run->sensitivity;
    Value *value = node_input(node, index);
    if (!may_be_float(value) || value->constant || reads_only_type(node, index))
        return;
    Hazard hazard = means_a_step(run, node, index) ? HAZARD_STEP : hazard_of(node, index);
    mark_value(run, value, (Sensitivity){hazard, node});
    mark_value(run, value, analysis->of_nodes.items[node->id]);
    if (!node->function)
        return;
    note_caller(analysis, node);
    const ValueList *parameters = &node->function->body->inputs;
    if (index < parameters->count)
        mark_value(run, value, analysis->of_values.items[parameters->items[index]->id]);
}

static void make_room(Run *run) {
    VECTOR_EXTEND(run->context, &run->sensitivity->of_values, (size_t)run->model->value_count);
    VECTOR_EXTEND(run->context, &run->sensitivity->of_nodes, (size_t)run->model->node_count);
}

static void examine_model(Run *run) {
    run->sensitivity = heap_alloc(run->context, sizeof *run->sensitivity);
    *run->sensitivity = (SensitivityAnalysis){.arena.context = run->context};
    run->sensitivity->callers.arena = &run->sensitivity->arena;
    make_room(run);
    GraphList graphs = {0};
    model_list_graphs(run->model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            for (size_t j = 0; j < node->input_count; j++)
                examine_input(run, node, j);
    VECTOR_FREE(run->context, &graphs);
}

static void examine_edits(Run *run) {
    make_room(run);
    while (run->sensitivity->edited.count > 0) {
        NodeInput input = run->sensitivity->edited.items[--run->sensitivity->edited.count];
        if (!input.node->removed)
            examine_input(run, input.node, input.index);
    }
}

Sensitivity rounding_sensitivity(Run *run, const Value *value) {
    if (!may_be_float(value) || run->options.allow_rounding)
        return (Sensitivity){0};
    if (run->sensitivity)
        examine_edits(run);
    else
        examine_model(run);
    pass_upstream(run);
    assert(value->id < run->sensitivity->of_values.count);
    Sensitivity sensitivity = run->sensitivity->of_values.items[value->id];
    run->sensitivity->any_reported |= sensitivity.hazard != HAZARD_NONE;
    return sensitivity;
}

void rounding_note_input(Run *run, Node *node, size_t index) {
    if (run->sensitivity && may_be_float(node_input(node, index)))
        VECTOR_PUSH(run->context, &run->sensitivity->edited, (NodeInput){node, index});
}

void rounding_begin_round(Run *run) {
    if (run->sensitivity && run->sensitivity->any_reported)
        rounding_free(run);
}

void rounding_free(Run *run) {
    SensitivityAnalysis *analysis = run->sensitivity;
    if (!analysis)
        return;
    VECTOR_FREE(run->context, &analysis->of_values);
    VECTOR_FREE(run->context, &analysis->of_nodes);
    VECTOR_FREE(run->context, &analysis->inexactness);
    VECTOR_FREE(run->context, &analysis->declared);
    VECTOR_FREE(run->context, &analysis->edited);
    VECTOR_FREE(run->context, &analysis->work);
    arena_free(&analysis->arena);
    heap_free(run->context, analysis);
    run->sensitivity = NULL;
}
