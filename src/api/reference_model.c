/* The model that --check holds a result to, when options have changed its inputs or outputs.
 *
 * It is the input with as little done to it as will serve: it gives the tensors that became inputs
 * or outputs, under their own names, and runs at sizes that the result takes too. */
#include "api/reference_model.h"

#include "api/interface.h"
#include "rewrite/interface/boundary.h"
#include "tools/tools.h"

typedef struct Referee {
    Arena *arena;
    CompareOptions *options;
    InterfaceJob edited; /* A copy, on which the options show what they do. */
    Model *reference;
} Referee;

/* A freed axis keeps its old size. Returns false if the two can't run at one size. */
static bool adopt_sizes(Model *reference, Value *input, const Type *wanted) {
    const Type *old = input->declared;
    if (!old || !wanted || !wanted->has_rank)
        return true;
    Dim *dims = NEW_ARRAY(&reference->arena, Dim, (size_t)wanted->rank);
    for (int i = 0; i < wanted->rank; i++) {
        Dim before = old->has_rank ? old->dims[i] : dim_unknown();
        const char *name = dim_symbol_name(wanted->dims[i]);
        if (dim_is_number(before) && dim_is_number(wanted->dims[i]) &&
            !dim_same(before, wanted->dims[i]))
            return false;
        if (dim_is_number(before) || dim_is_number(wanted->dims[i]))
            dims[i] = dim_is_number(before) ? before : wanted->dims[i];
        else
            dims[i] = name ? dim_named(reference->dims, name)
                           : dim_fresh(reference->dims, SYMBOL_INPUT, input);
    }
    Type type = {TYPE_TENSOR, old->dtype, true, .rank = wanted->rank, .dims = dims};
    input->declared = arena_copy(&reference->arena, &type, sizeof type);
    input->retyped = true;
    return true;
}

static bool adopt_all_sizes(Model *reference, const Model *edited) {
    for (size_t i = 0; i < reference->graph->inputs.count; i++) {
        Value *input = reference->graph->inputs.items[i];
        const Value *twin = values_find(&edited->graph->inputs, input->name);
        if (twin && !adopt_sizes(reference, input, twin->declared))
            return false;
    }
    return true;
}

/* The result's outputs, and then the inputs that a cut has made. */
static ValueList list_ends(Referee *referee) {
    const Graph *graph = referee->edited.model->graph;
    ValueList ends = {0};
    for (size_t i = 0; i < graph->results->input_count; i++)
        ARENA_PUSH(referee->arena, &ends, node_input(graph->results, i));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Value *input = graph->inputs.items[i];
        if (!values_find(&referee->reference->graph->inputs, input->name) && !input->output_count) {
            ARENA_PUSH(referee->arena, &ends, input);
            referee->options->feed_count++;
        }
    }
    return ends;
}

/* ONNX Runtime works out the shape of an output that declares only its element type. */
static void expose(Referee *referee, const ValueList *ends) {
    Model *reference = referee->reference;
    ValueList values = {0};
    Map by_name = {.arena = referee->arena};
    graph_list_values(reference->graph, &values);
    for (size_t i = 0; i < values.count; i++)
        map_put_text(reference->context, &by_name, values.items[i]->name, values.items[i]);
    VECTOR_FREE(reference->context, &values);
    ValueList outputs = {0};
    for (size_t i = 0; i < ends->count; i++) {
        Value *value = map_get_text(&by_name, ends->items[i]->name);
        if (!value)
            context_fail(reference->context, STATUS_USAGE,
                         "--check can't find '%s' in the input, since inlining gave it that name",
                         arena_printable(referee->arena, ends->items[i]->name));
        if (value->output_count == 0 && !value->is_input) {
            Type type = *boundary_type(reference, ends->items[i]->declared, NULL);
            type = type.kind == TYPE_TENSOR ? (Type){TYPE_TENSOR, .dtype = type.dtype} : type;
            value->declared = arena_copy(&reference->arena, &type, sizeof type);
            value->source = NULL;
            value->retyped = false;
        }
        ARENA_PUSH(referee->arena, &outputs, value);
    }
    interface_keep_only(reference, &outputs);
}

static void note_renames(Referee *referee) {
    const OptionList *renames = &referee->edited.options->renames;
    for (size_t i = 0; i < renames->count; i++) {
        ValueList found =
            lookup_or_fail(referee->edited.model, AMONG_ENDS, renames->items[i].key, "rename");
        ARENA_PUSH(referee->arena, &referee->options->renamed,
                   (RenamedEnd){found.items[0]->name, renames->items[i].text});
    }
}

/* --input may call an input by its new name. */
static void rename_given_inputs(Referee *referee) {
    CompareOptions *options = referee->options;
    for (size_t i = 0; i < options->inputs.count; i++) {
        Datum *given = &options->inputs.items[i];
        for (size_t j = 0; j < options->renamed.count; j++)
            if (names_equal(given->name, options->renamed.items[j].second) &&
                !values_find(&referee->reference->graph->inputs, given->name))
                given->name = options->renamed.items[j].first;
    }
}

/* A copy that has had what rwc_apply does before it changes the interface. */
static InterfaceJob prepared_copy(ModelCopier copier, const rwc_rules *rules,
                                  const rwc_options *edits) {
    Model *model = copier.copy(copier.data);
    model->same_dims = edits->same_dims;
    if (edits->freeze_initializers)
        prepare_freeze_initializers(model);
    if (edits->inline_functions && rules && model->functions.count > 0) {
        Decl *pass = (Decl *)&builtin_inline_functions;
        Run *run =
            run_new(rules->stages.items[0], model,
                    &(RewriteOptions){.rules = &(DeclList){&pass, 1, 1}, .stop_after = SIZE_MAX});
        run_phases(run);
        run_finish(run);
    }
    return (InterfaceJob){model, edits, rules, NULL};
}

Model *reference_model_new(Arena *arena, ModelCopier copier, const rwc_rules *rules,
                           const rwc_options *edits, CompareOptions *options) {
    Referee referee = {arena, options, prepared_copy(copier, rules, edits),
                       copier.copy(copier.data)};
    options->is_edited = true;
    interface_apply_sizes(referee.edited);
    if (edits->shapes.count > 0) {
        options->dims.count = 0;
        if (!adopt_all_sizes(referee.reference, referee.edited.model)) {
            InterfaceJob resized = prepared_copy(copier, rules, edits);
            interface_apply_sizes(resized);
            referee.reference = resized.model;
            options->given.labels[0] =
                arena_printf(arena, "%s at its new sizes", options->given.labels[0]);
        }
    }
    interface_apply_cuts(referee.edited);
    ValueList ends = list_ends(&referee);
    expose(&referee, &ends);
    note_renames(&referee);
    rename_given_inputs(&referee);
    return referee.reference;
}

void reference_set_aside_inputs(Arena *arena, const Model *first, CompareOptions *options) {
    size_t count = 0;
    for (size_t i = 0; i < options->inputs.count; i++) {
        Datum given = options->inputs.items[i];
        if (values_find(&first->graph->inputs, given.name))
            options->inputs.items[count++] = given;
        else
            ARENA_PUSH(arena, &options->second_inputs, given);
    }
    options->inputs.count = count;
}
