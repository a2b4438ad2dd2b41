/* Rewriting one variant, and running it before and after. */
#include "tools/verify/trial.h"

#include "onnx/onnx.h"
#include "ops/infer/infer.h"
#include "tools/tests.h"

#define SHOWN_ELEMENTS 16

static Model *build(VariantTrial *trial) {
    const TestCase *variant = trial->variant;
    return trial->as_written
               ? test_build(trial->context, trial->verifier->rules, variant->test, variant->opset)
               : test_case_to_model(trial->context, trial->verifier->rules, variant);
}

Ops *verifier_infer(const Verifier *verifier, Model *model) {
    const VerifyOptions *options = verifier->options;
    Ops *ops = vm_ops(vm_new(verifier->rules, model, options->settings, options->setting_count));
    infer_model(ops);
    return ops;
}

static void add_promise(VariantTrial *trial, const RuleHead *rule) {
    trial->exact &= rule->exact;
    trial->finite |= rule->finite;
    trial->lossy |= rule->lossy;
    trial->nonempty |= rule->nonempty;
}

static void rewrite(void *data) {
    VariantTrial *trial = data;
    const DeclList *rules = &trial->variant->test->test.rules;
    const Decl *subject = trial->verifier->subject->decl;
    const VerifyOptions *options = trial->verifier->options;
    const TestHead *test = &trial->variant->test->test;
    /* The test's own come last, and so count. */
    VECTOR(Setting) settings = {0};
    for (size_t i = 0; i < options->setting_count; i++)
        ARENA_PUSH(&trial->arena, &settings, options->settings[i]);
    for (size_t i = 0; i < test->settings.count; i++)
        ARENA_PUSH(&trial->arena, &settings, test->settings.items[i]);
    RewriteOptions rewriting = test_options(trial->variant->test);
    rewriting.settings = settings.items;
    rewriting.setting_count = settings.count;
    trial->first_new_value = trial->after->value_count;
    Run *run = run_new(trial->verifier->rules, trial->after, &rewriting);
    test_rewrite(run);
    if (!(subject->kind == DECL_TEST ? run_firing_count(run) : run_tally(run, subject).fired)) {
        trial->outcome = OUTCOME_UNCHANGED;
        return;
    }
    trial->exact = true;
    for (size_t i = 0; i < rules->count; i++)
        if (run_tally(run, rules->items[i]).fired)
            add_promise(trial, &rules->items[i]->rule);
    trial->is_random = model_is_random(run_ops(run));
    run_finish(run);
    feeds_note_result(trial);
}

static void decide(VariantTrial *trial, TrialOutcome outcome, const char *what,
                   const char *detail) {
    trial->outcome = outcome;
    text_clear(trial->reason);
    text_printf(trial->reason, "%s%s", what, detail);
    if (trial->reason->size == 0 || trial->reason->data[trial->reason->size - 1] != '\n')
        text_add(trial->reason, "\n");
}

static bool may_not_load(const VariantTrial *trial) {
    return trial->verifier->options->given.if_it_loads ||
           runtime_is_too_old(trial->verifier->runtime);
}

static void load_expanding(void *data) {
    VariantTrial *trial = data;
    Verifier *verifier = trial->verifier;
    bool is_original = trial->loading == SLOT_BEFORE;
    Model *model = is_original ? trial->before : trial->after;
    trial->loaded = expander_load(&verifier->expander, verifier->runtime, trial->loading, model);
    const char *problem = runtime_problem(verifier->runtime);
    if (!trial->loaded && is_original)
        decide(trial, OUTCOME_CANNOT_RUN, "the original does not load: ", problem);
    else if (!trial->loaded)
        decide(trial, may_not_load(trial) ? OUTCOME_CANNOT_RUN : OUTCOME_RESULT_FAILS,
               "the result does not load: ", problem);
    else if (verifier->options->given.optimized)
        trial->written[trial->loading] = onnx_write_memory(model);
}

/* A model that can't be expanded proves nothing: a `means` need not cover every case. */
static bool load(VariantTrial *trial, int slot) {
    trial->loading = slot;
    if (context_try(trial->context, load_expanding, trial) == STATUS_OK)
        return trial->loaded;
    decide(trial, OUTCOME_CANNOT_RUN, "", context_message(trial->context));
    return false;
}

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

/* An optimized slot is loaded on first need, which for the original is seldom. */
static bool run_slot(VariantTrial *trial, int slot, const Data *inputs, Data *outputs) {
    Runtime *runtime = trial->verifier->runtime;
    for (int side = SLOT_BEFORE; side <= SLOT_AFTER; side++) {
        if (slot == OPTIMIZED(side) && trial->written[side].size > 0) {
            bool loaded = runtime_load(runtime, slot, trial->written[side]);
            trial->refuses_optimized |= !loaded && side == SLOT_AFTER;
            trial->written[side].size = 0;
        }
    }
    if (slot == OPTIMIZED(SLOT_BEFORE) || !trial->after->has_new_interface)
        return runtime_run(runtime, slot, inputs, &trial->arena, outputs);
    for (int element = 1; element >= 0; element--) {
        Data feeds = feeds_for_result(trial, inputs, element);
        if (runtime_run(runtime, slot, &feeds, &trial->arena, outputs))
            return true;
    }
    return false;
}

/* Holds the model in a slot to the original's outputs, and sets the outcome. */
static void check_slot(VariantTrial *trial, int slot, const Data *inputs, const Data *before) {
    Data after;
    text_clear(trial->reason);
    trial->outcome = OUTCOME_AGREED;
    bool exactly = trial->exact && slot == SLOT_AFTER; /* Optimizations round their own way. */
    bool ran = run_slot(trial, slot, inputs, &after);
    if (!ran && trial->nonempty && has_empty_input(inputs))
        return;
    if (!ran && trial->refuses_optimized && slot == OPTIMIZED(SLOT_AFTER) && may_not_load(trial))
        return;
    if (!ran)
        decide(trial, OUTCOME_RESULT_FAILS,
               "the result does not run: ", runtime_problem(trial->verifier->runtime));
    else if (!trial->lossy && !types_agree(trial, before, &after))
        trial->outcome = OUTCOME_OTHER_TYPE;
    else if (!trial->lossy && !trial->is_random &&
             !values_agree(trial, inputs, before, &after, exactly))
        trial->outcome = OUTCOME_OTHER_VALUES;
}

/* What ONNX Runtime's optimizations also do to the original is not the rule's fault. */
static void check_optimized(VariantTrial *trial, const Data *inputs, const Data *before) {
    check_slot(trial, OPTIMIZED(SLOT_AFTER), inputs, before);
    TrialOutcome outcome = trial->outcome;
    if (outcome == OUTCOME_AGREED)
        return;
    const char *reason = arena_strdup(&trial->arena, text_string(trial->reason));
    check_slot(trial, OPTIMIZED(SLOT_BEFORE), inputs, before);
    if (trial->outcome == OUTCOME_AGREED)
        decide(trial, outcome, "with ONNX Runtime's optimizations on, ", reason);
    else
        trial->outcome = OUTCOME_AGREED;
}

static bool lowers_to_fault(const VariantTrial *trial, RunKind runs) {
    const Decl *subject = trial->verifier->subject->decl;
    return subject->kind == DECL_RULE && subject->rule.phase == PHASE_LOWER &&
           lowering_is_unreliable(trial->after->graph, runs,
                                  runtime_release(trial->verifier->runtime));
}

static bool is_unreliable(const VariantTrial *trial, RunKind runs) {
    return test_case_is_unreliable(trial->variant, runs,
                                   runtime_release(trial->verifier->runtime)) ||
           lowers_to_fault(trial, runs);
}

static void run_result(VariantTrial *trial, const Data *inputs, const Data *before) {
    check_slot(trial, SLOT_AFTER, inputs, before);
    if (trial->outcome == OUTCOME_AGREED && trial->verifier->options->given.optimized &&
        !is_unreliable(trial, RUNS_OPTIMIZED))
        check_optimized(trial, inputs, before);
    if (trial->outcome != OUTCOME_AGREED)
        describe_inputs(trial, inputs);
}

/* An input that was a constant is fed that constant's contents. */
static bool is_fed_non_finite(const TestCase *variant) {
    FOR_EACH_ITEM (item, variant)
        if (item_is_fed(item) && item->contents && !tensor_is_finite(item->contents))
            return true;
    return false;
}

/* `error` is what the rewrite failed with, or NULL. It counts only if the original runs. */
static void run_rounds(VariantTrial *trial, const char *error) {
    Runtime *runtime = trial->verifier->runtime;
    bool started = false;
    bool only_finite = trial->finite || is_unreliable(trial, RUNS_NOT_FINITE);
    if (trial->finite && is_fed_non_finite(trial->variant)) {
        trial->outcome = OUTCOME_UNCHANGED;
        return;
    }
    tolerance_prepare(trial);
    for (int style = 0; style < STYLE_COUNT && !outcome_refutes(trial->outcome); style++) {
        if (style == STYLE_NOT_FINITE && only_finite)
            continue;
        Data inputs = feeds_make(&trial->arena, trial->variant, (FeedStyle)style, &trial->random);
        Data before;
        if (!runtime_run(runtime, SLOT_BEFORE, &inputs, &trial->arena, &before)) {
            if (!started)
                decide(trial, OUTCOME_CANNOT_RUN,
                       "the original does not run: ", runtime_problem(runtime));
            continue;
        }
        if (error)
            decide(trial, OUTCOME_RULE_ERROR, "the rewrite fails:\n", error);
        if (error || (!started && !load(trial, SLOT_AFTER)))
            return;
        started = true;
        run_result(trial, &inputs, &before);
        if (inputs.count == 0)
            return;
    }
}

static void run_trial(void *data) {
    VariantTrial *trial = data;
    trial->arena.context = trial->context;
    trial->after = build(trial);
    if (!trial->after)
        return;
    const char *error = NULL;
    if (context_try(trial->context, rewrite, trial) != STATUS_OK)
        error = arena_strdup(&trial->arena, context_message(trial->context));
    if (trial->outcome == OUTCOME_UNCHANGED)
        return;
    trial->before = build(trial);
    trial->is_random &= model_is_random(verifier_infer(trial->verifier, trial->before));
    if (!error && lowers_to_fault(trial, RUNS_ALL))
        decide(trial, OUTCOME_CANNOT_RUN, "this release has a fault in what the rule builds", "");
    else if (load(trial, SLOT_BEFORE))
        run_rounds(trial, error);
    /* A rule that spells out an input's type is written for models that have that type. */
    if (outcome_refutes(trial->outcome) && trial->after->has_retyped_input && !trial->as_written &&
        !trial->verifier->is_unvaried)
        decide(trial, OUTCOME_CANNOT_RUN, "the input does not have the rule's type", "");
}

TrialOutcome trial_run(Verifier *verifier, const TestCase *variant, bool as_written) {
    VariantTrial trial = {
        .verifier = verifier,
        .variant = variant,
        .as_written = as_written,
        .random = {hash_mix(verifier->options->given.seed, test_case_hash(variant))},
        .reason = &verifier->reason};
    const char *failure = NULL;
    text_clear(trial.reason);
    if (try_apart(verifier->arena, &trial.context, run_trial, &trial, &failure) != STATUS_OK)
        context_fail(verifier->arena->context, STATUS_FILE, "%s", failure);
    return trial.outcome;
}
