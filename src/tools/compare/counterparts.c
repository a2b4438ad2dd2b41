/* Comparing two models whose inputs and outputs differ on purpose, as they do after a cut. */
#include "tools/compare/reference.h"

#include "tools/compare/given.h"
#include "tools/tools.h"

static bool may_differ(const Comparison *comparison, const Model *second) {
    return comparison->options->is_edited || second->has_new_interface;
}

/* What the first model calls an input or an output of the second. */
static const char *first_name(const CompareOptions *options, const char *name) {
    for (size_t i = 0; i < options->renamed.count; i++)
        if (names_equal(options->renamed.items[i].second, name))
            return options->renamed.items[i].first;
    return name;
}

static bool has_element_type(const Datum *datum, const Value *input) {
    return datum->tensors.count == 0 || !input->declared ||
           type_innermost_dtype(input->declared) == datum->tensors.items[0]->dtype;
}

static _Noreturn void refuse_input(Comparison *comparison, const Value *input) {
    const char *name = arena_printable(&comparison->arena, input->name);
    context_fail(
        comparison->context, STATUS_USAGE,
        "--check can't tell what to feed '%s', an input that a rule has added\n"
        "  help: give it with --input %s=FILE.npy, and likewise any input that it replaces",
        name, name);
}

Data counterpart_inputs(Comparison *comparison, const Model *second, const ReferenceRun *run) {
    const CompareOptions *options = comparison->options;
    for (size_t i = 0; i < options->second_inputs.count && !comparison->is_narrowed; i++)
        if (!values_find(&second->graph->inputs, options->second_inputs.items[i].name))
            context_fail(comparison->context, STATUS_USAGE, "the model has no input '%s'",
                         arena_printable(&comparison->arena, options->second_inputs.items[i].name));
    if (!may_differ(comparison, second))
        return run->inputs;
    Data inputs = {0};
    for (size_t i = 0; i < second->graph->inputs.count; i++) {
        const Value *input = second->graph->inputs.items[i];
        const char *name = first_name(options, input->name);
        const Datum *given = data_find(&options->second_inputs, input->name);
        if (given) {
            Datum fitted = given_fit(&comparison->arena, given, input);
            ARENA_PUSH(&comparison->arena, &inputs, fitted);
            continue;
        }
        const Datum *datum = data_find(&run->inputs, name);
        datum = datum ? datum : data_find(&run->computed, name);
        if (datum ? !has_element_type(datum, input) : !input->initial)
            refuse_input(comparison, input);
        if (datum) {
            ARENA_PUSH(&comparison->arena, &inputs, *datum);
            inputs.items[inputs.count - 1].name = input->name;
        }
    }
    return inputs;
}

Data counterpart_outputs(Comparison *comparison, const Model *second, const ReferenceRun *run,
                         Data outputs) {
    if (!may_differ(comparison, second))
        return outputs;
    Data shared = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        Datum output = outputs.items[i];
        output.name = first_name(comparison->options, output.name);
        if (data_find(&run->outputs, output.name))
            ARENA_PUSH(&comparison->arena, &shared, output);
    }
    return shared;
}
