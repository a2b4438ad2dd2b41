/* Running a trial's result, and holding each run to the original's. */
#include "tools/verify/trial.h"

#define SHOWN_ELEMENTS 16

static void describe_inputs(VariantTrial *trial, const Data *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        const Tensor *tensor = inputs->items[i].tensors.items[0];
        text_add(trial->reason, i ? " and " : "with ");
        text_add_printable(trial->reason, bytes_of(inputs->items[i].name));
        text_add(trial->reason, ": ");
        data_print_type(trial->reason, tensor);
        text_add(trial->reason, " = ");
        data_print_contents(trial->reason, tensor, SHOWN_ELEMENTS);
        text_add(trial->reason, "\n");
    }
}

static bool types_agree(VariantTrial *trial, const Data *before, const Data *after) {
    for (size_t i = 0; i < before->count; i++) {
        if (data_same_type(&before->items[i], &after->items[i]))
            continue;
        text_add(trial->reason, "the results differ: ");
        text_add_printable(trial->reason, bytes_of(before->items[i].name));
        text_add(trial->reason, " was ");
        data_print_datum_type(trial->reason, &before->items[i]);
        text_add(trial->reason, " and becomes ");
        data_print_datum_type(trial->reason, &after->items[i]);
        text_add(trial->reason, "\n");
        return false;
    }
    return true;
}

static bool has_empty_input(const Data *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].tensors.items[0]->count == 0)
            return true;
    return false;
}

/* Loads a model again after a crash, or on first need with optimizations on. */
static void need_slot(VariantTrial *trial, int side, bool optimized) {
    Runtime *runtime = trial->verifier->runtime;
    int slot = optimized ? OPTIMIZED(side) : side;
    if (runtime_is_loaded(runtime, slot) && (!optimized || trial->has_optimized[side]))
        return;
    bool loaded = runtime_load_model(runtime, slot, trial->models[side]);
    trial->has_optimized[side] |= optimized;
    trial->refuses_optimized |= !loaded && slot == OPTIMIZED(SLOT_AFTER);
}

void trial_run_each(VariantTrial *trial, int side, bool optimized, RuntimeRun *runs, size_t count) {
    Runtime *runtime = trial->verifier->runtime;
    int slot = optimized ? OPTIMIZED(side) : side;
    need_slot(trial, side, optimized);
    if (runtime_run_each(runtime, slot, runs, count, &trial->arena) || count == 1 ||
        runtime_timed_out(runtime))
        return;
    need_slot(trial, side, optimized);
    for (size_t i = 0; i < count; i++)
        runtime_run_each(runtime, slot, &runs[i], 1, &trial->arena);
}

/* Runs the result on the inputs of each of the original's runs. */
static RuntimeRun *run_result(VariantTrial *trial, bool optimized, const RunList *before) {
    RuntimeRun *runs = arena_copy(&trial->arena, before->items, before->count * sizeof *runs);
    bool has_new_inputs = trial->models[SLOT_AFTER]->has_new_interface;
    for (size_t i = 0; has_new_inputs && i < before->count; i++)
        runs[i].inputs = feeds_for_result(trial, &before->items[i].inputs, 1);
    trial_run_each(trial, SLOT_AFTER, optimized, runs, before->count);
    for (size_t i = 0; has_new_inputs && i < before->count; i++) {
        if (runs[i].problem) {
            runs[i].inputs = feeds_for_result(trial, &before->items[i].inputs, 0);
            trial_run_each(trial, SLOT_AFTER, optimized, &runs[i], 1);
        }
    }
    return runs;
}

/* Holds a run to the original's on the same inputs, and sets the outcome. */
static void check_run(VariantTrial *trial, const RuntimeRun *before, const RuntimeRun *after,
                      bool optimized) {
    const Data *inputs = &before->inputs;
    text_clear(trial->reason);
    trial->outcome = OUTCOME_AGREED;
    if (after->problem && trial->nonempty && has_empty_input(inputs))
        return;
    if (after->problem && optimized && trial->refuses_optimized && trial_may_not_load(trial))
        return;
    bool exactly = trial->exact && !optimized; /* Optimizations round their own way. */
    ArenaMark mark = arena_mark(&trial->arena);
    if (after->problem)
        trial_decide(trial, OUTCOME_RESULT_FAILS, "the result does not run: ", after->problem);
    else if (!trial->lossy && !types_agree(trial, &before->outputs, &after->outputs))
        trial->outcome = OUTCOME_OTHER_TYPE;
    else if (!trial->lossy && !trial->is_random &&
             !values_agree(trial, inputs, &before->outputs, &after->outputs, exactly))
        trial->outcome = feeds_are_finite(inputs) ? OUTCOME_OTHER_VALUES : OUTCOME_OTHER_ON_NAN;
    if (trial->outcome != OUTCOME_AGREED && !runtime_timed_out(trial->verifier->runtime) &&
        original_has_wrong_shapes(trial, inputs, &before->outputs))
        trial->outcome = OUTCOME_AGREED;
    arena_rewind(&trial->arena, mark);
}

/* What ONNX Runtime's optimizations also do to the original is not the rule's fault. */
static void excuse_optimizations(VariantTrial *trial, const RuntimeRun *before) {
    TrialOutcome outcome = trial->outcome;
    const char *reason = arena_strdup(&trial->arena, text_string(trial->reason));
    RuntimeRun optimized = {.inputs = before->inputs};
    trial_run_each(trial, SLOT_BEFORE, true, &optimized, 1);
    check_run(trial, before, &optimized, true);
    if (trial->outcome == OUTCOME_AGREED)
        trial_decide(trial, outcome, "with ONNX Runtime's optimizations on, ", reason);
    else
        trial->outcome = OUTCOME_AGREED;
}

void trial_check_result(VariantTrial *trial, const RunList *before, bool optimized) {
    const RuntimeRun *after = run_result(trial, optimized, before);
    for (size_t i = 0; i < before->count; i++) {
        const RuntimeRun *run = &before->items[i];
        check_run(trial, run, &after[i], optimized);
        if (trial->outcome != OUTCOME_AGREED && optimized)
            excuse_optimizations(trial, run);
        if (trial->outcome == OUTCOME_AGREED)
            continue;
        trial->failing_run = i;
        const Tensor *first = run->inputs.count ? run->inputs.items[0].tensors.items[0] : NULL;
        if (trial->variant->is_exhaustive && first && trial->verifier->wrong_element < first->count)
            trial->verifier->wrong_input = tensor_float(first, trial->verifier->wrong_element);
        describe_inputs(trial, &run->inputs);
        return;
    }
}
