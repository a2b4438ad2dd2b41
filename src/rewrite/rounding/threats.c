/* Carries each hazard upstream: into and out of subgraphs and functions, and across edits. */
#include "rewrite/rounding/rounding.h"

#include <assert.h>

typedef struct Operand {
    Node *node;
    size_t index;
} Operand;

typedef struct DeclaredSteps {
    bool known;
    uint64_t inputs;
} DeclaredSteps;

struct Threats {
    Arena arena;
    VECTOR(Threat) to_values; /* By Value.id. */
    VECTOR(Threat) to_nodes;  /* By Node.id: what it has passed on to its inputs. */
    NoiseMemo noise;
    VECTOR(DeclaredSteps) declared; /* By operator, from OP_STANDARD_COUNT. */
    Map callers;                    /* From each function to a NodeList. */
    VECTOR(Operand) edited;         /* Not looked at since. */
    ValueList work;                 /* Values whose threat has grown, and is yet to be passed on. */
    bool any_given;                 /* Whether any answer was a threat. */
};

static void threaten_value(Run *run, Value *value, Threat threat) {
    Threats *threats = run->threats;
    if (!may_be_float(value) || threat.hazard <= threats->to_values.items[value->id].hazard)
        return;
    if (threat.hazard != HAZARD_STEP &&
        (int)noise_of(run->context, &threats->noise, value) >= (int)threat.hazard)
        return;
    threats->to_values.items[value->id] = threat;
    VECTOR_PUSH(run->context, &threats->work, value);
}

static bool reads_only_type(const Node *node, size_t index) {
    return node->op == OP_CastLike && index == 1;
}

/* Any input may reach any output. So may the results of the bodies that the node runs. */
static void threaten_node(Run *run, const Node *node, Threat threat) {
    Threat *passed = &run->threats->to_nodes.items[node->id];
    if (threat.hazard <= passed->hazard)
        return;
    *passed = threat;
    for (size_t i = 0; i < node->input_count; i++)
        if (!reads_only_type(node, i))
            threaten_value(run, node_input(node, i), threat);
    FOR_EACH_SUBGRAPH (subgraph, node)
        threaten_node(run, subgraph->results, threat);
    if (node->function)
        threaten_node(run, node->function->body->results, threat);
}

static void threaten_arguments(Run *run, const Value *parameter, Threat threat) {
    const ValueList *parameters = &parameter->graph->inputs;
    const NodeList *callers = map_get(&run->threats->callers, parameter->graph->function);
    size_t index = 0;
    while (index < parameters->count && parameters->items[index] != parameter)
        index++;
    for (size_t i = 0; callers && i < callers->count; i++)
        if (!callers->items[i]->removed)
            threaten_value(run, node_input(callers->items[i], index), threat);
}

static void pass_upstream(Run *run) {
    Threats *threats = run->threats;
    while (threats->work.count > 0) {
        const Value *value = threats->work.items[--threats->work.count];
        Threat threat = threats->to_values.items[value->id];
        if (value->producer)
            threaten_node(run, value->producer, threat);
        else if (value->is_input && value->graph->owner)
            threaten_node(run, value->graph->owner, threat);
        else if (value->is_input && value->graph->function)
            threaten_arguments(run, value, threat);
    }
}

/* One node speaks for all of its operator, since staging a `means` is costly. */
static bool means_a_step(Run *run, const Node *node, size_t index) {
    if (node->op < OP_STANDARD_COUNT)
        return false;
    size_t place = node->op - OP_STANDARD_COUNT;
    VECTOR_EXTEND(run->context, &run->threats->declared, place + 1);
    DeclaredSteps *steps = &run->threats->declared.items[place];
    if (!steps->known)
        *steps = (DeclaredSteps){true, hazard_steps_within(run, node)};
    return steps->inputs >> index % 64 & 1;
}

static void note_caller(Threats *threats, Node *call) {
    NodeList *callers = map_get(&threats->callers, call->function);
    if (!callers)
        map_put(threats->arena.context, &threats->callers, call->function,
                callers = NEW(&threats->arena, NodeList));
    if (callers->count == 0 || callers->items[callers->count - 1] != call)
        ARENA_PUSH(&threats->arena, callers, call);
}

static void examine_input(Run *run, Node *node, size_t index) {
    Threats *threats = run->threats;
    Value *value = node_input(node, index);
    if (!may_be_float(value) || value->constant || reads_only_type(node, index))
        return;
    Hazard hazard = means_a_step(run, node, index) ? HAZARD_STEP : hazard_of(node, index);
    threaten_value(run, value, (Threat){hazard, node});
    threaten_value(run, value, threats->to_nodes.items[node->id]);
    if (!node->function)
        return;
    note_caller(threats, node);
    const ValueList *parameters = &node->function->body->inputs;
    if (index < parameters->count)
        threaten_value(run, value, threats->to_values.items[parameters->items[index]->id]);
}

static void make_room(Run *run) {
    VECTOR_EXTEND(run->context, &run->threats->to_values, (size_t)run->model->value_count);
    VECTOR_EXTEND(run->context, &run->threats->to_nodes, (size_t)run->model->node_count);
}

static void examine_model(Run *run) {
    run->threats = heap_alloc(run->context, sizeof *run->threats);
    *run->threats = (Threats){.arena.context = run->context};
    run->threats->callers.arena = &run->threats->arena;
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
    while (run->threats->edited.count > 0) {
        Operand input = run->threats->edited.items[--run->threats->edited.count];
        if (!input.node->removed)
            examine_input(run, input.node, input.index);
    }
}

Threat rounding_threat(Run *run, const Value *value) {
    if (!may_be_float(value) || run->options.allow_rounding)
        return (Threat){0};
    if (run->threats)
        examine_edits(run);
    else
        examine_model(run);
    pass_upstream(run);
    assert(value->id < run->threats->to_values.count);
    Threat threat = run->threats->to_values.items[value->id];
    run->threats->any_given |= threat.hazard != HAZARD_NONE;
    return threat;
}

void rounding_note_input(Run *run, Node *node, size_t index) {
    if (run->threats && may_be_float(node_input(node, index)))
        VECTOR_PUSH(run->context, &run->threats->edited, (Operand){node, index});
}

void rounding_begin_round(Run *run) {
    if (run->threats && run->threats->any_given)
        rounding_free(run);
}

void rounding_free(Run *run) {
    Threats *threats = run->threats;
    if (!threats)
        return;
    VECTOR_FREE(run->context, &threats->to_values);
    VECTOR_FREE(run->context, &threats->to_nodes);
    VECTOR_FREE(run->context, &threats->noise);
    VECTOR_FREE(run->context, &threats->declared);
    VECTOR_FREE(run->context, &threats->edited);
    VECTOR_FREE(run->context, &threats->work);
    arena_free(&threats->arena);
    heap_free(run->context, threats);
    run->threats = NULL;
}
