/* Rewriting one variant, loading it before and after, and running the original. */
#include "tools/verify/trial.h"

#include "ops/infer/infer.h"
#include "tools/tests.h"
#include "tools/verify/unreliable.h"

#include <string.h>

#define RUN_BYTES (UINT64_C(1) << 30)
/* Where an input sets a size, a variant can be vast. It would only cost time. */
#define VARIANT_BYTES (UINT64_C(64) << 20)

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

Interpreter trial_interpreter(VariantTrial *trial, int side) {
    if (!trial->ops[side])
        trial->ops[side] = verifier_infer(trial->verifier, trial->models[side]);
    trial->ops[side]->is_reference = true;
    return (Interpreter){trial->ops[side], &trial->lone_nodes};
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
    trial->first_new_value = trial->models[SLOT_AFTER]->value_count;
    Run *run = run_new(trial->verifier->rules, trial->models[SLOT_AFTER], &rewriting);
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

void trial_decide(VariantTrial *trial, TrialOutcome outcome, const char *what, const char *detail) {
    trial->outcome = outcome;
    text_clear(trial->reason);
    text_printf(trial->reason, "%s%s", what, detail);
    if (trial->reason->size == 0 || trial->reason->data[trial->reason->size - 1] != '\n')
        text_add(trial->reason, "\n");
}

bool trial_may_not_load(const VariantTrial *trial) {
    return trial->verifier->options->given.if_it_loads ||
           runtime_is_too_old(trial->verifier->runtime);
}

static void load_expanding(void *data) {
    VariantTrial *trial = data;
    Verifier *verifier = trial->verifier;
    bool is_original = trial->loading == SLOT_BEFORE;
    Model *model = trial->models[trial->loading];
    trial->loaded = expander_load(&verifier->expander, verifier->runtime, trial->loading, model);
    const char *problem = runtime_problem(verifier->runtime);
    if (!trial->loaded && is_original)
        trial_decide(trial, OUTCOME_CANNOT_RUN, "the original does not load: ", problem);
    else if (!trial->loaded)
        trial_decide(trial, trial_may_not_load(trial) ? OUTCOME_CANNOT_RUN : OUTCOME_RESULT_REFUSED,
                     "the result does not load: ", problem);
}

/* A model that can't be expanded proves nothing: a `means` need not cover every case. */
static bool load(VariantTrial *trial, int slot) {
    trial->loading = slot;
    if (context_try(trial->context, load_expanding, trial) == STATUS_OK)
        return trial->loaded;
    trial_decide(trial, OUTCOME_CANNOT_RUN, "", context_message(trial->context));
    return false;
}

static bool lowers_to_fault(const VariantTrial *trial, RunKind runs) {
    const Decl *subject = trial->verifier->subject->decl;
    return subject->kind == DECL_RULE && subject->rule.phase == PHASE_LOWER &&
           lowering_is_unreliable(trial->models[SLOT_AFTER]->graph, runs,
                                  runtime_release(trial->verifier->runtime));
}

static bool is_unreliable(const VariantTrial *trial, RunKind runs) {
    return test_case_is_unreliable(trial->variant, runs,
                                   runtime_release(trial->verifier->runtime)) ||
           lowers_to_fault(trial, runs);
}

/* An input that was a constant is fed that constant's contents. */
static bool is_fed_non_finite(const TestCase *variant) {
    FOR_EACH_ITEM (item, variant)
        if (item_is_fed(item) && item->contents && !tensor_is_finite(item->contents))
            return true;
    return false;
}

/* Leaves only the runs that the original finishes. */
static RunList run_original(VariantTrial *trial) {
    const Verifier *verifier = trial->verifier;
    trial->mishandles_nan = is_unreliable(trial, RUNS_NOT_FINITE);
    FeedOptions options = {verifier->vocabulary,
                           .only_finite = trial->finite || trial->mishandles_nan,
                           .avoids_limits = trial->lossy || is_unreliable(trial, RUNS_AT_LIMITS),
                           .is_thorough = verifier->is_unvaried || verifier->is_shrinking};
    RunList runs = feeds_make(&trial->arena, trial->variant, options, &trial->random);
    trial_run_each(trial, SLOT_BEFORE, false, runs.items, runs.count);
    size_t kept = 0;
    for (size_t i = 0; i < runs.count; i++)
        if (!runs.items[i].problem)
            runs.items[kept++] = runs.items[i];
    if (kept == 0)
        trial_decide(trial, OUTCOME_CANNOT_RUN,
                     "the original does not run: ", runs.items[0].problem);
    runs.count = kept;
    return runs;
}

static bool is_varied(const VariantTrial *trial) {
    return !trial->as_written && !trial->verifier->is_unvaried;
}

static void limit_memory(const VariantTrial *trial, uint64_t bytes) {
    const Verifier *verifier = trial->verifier;
    runtime_set_limits(verifier->runtime, (RuntimeLimits){verifier->options->given.timeout, bytes});
}

/* `error` is what the rewrite failed with, or NULL. It counts only if the original runs. */
static void run_both(VariantTrial *trial, const char *error) {
    tolerance_prepare(trial);
    limit_memory(trial, is_varied(trial) ? VARIANT_BYTES : RUN_BYTES);
    RunList before = load(trial, SLOT_BEFORE) ? run_original(trial) : (RunList){0};
    limit_memory(trial, trial->verifier->is_stretching ? VARIANT_BYTES : RUN_BYTES);
    if (before.count == 0)
        return;
    if (error)
        trial_decide(trial, OUTCOME_RULE_ERROR, "the rewrite fails:\n", error);
    else if (load(trial, SLOT_AFTER))
        trial_check_result(trial, &before, false);
    if (trial->outcome == OUTCOME_AGREED && trial->verifier->options->given.optimized &&
        !is_unreliable(trial, RUNS_OPTIMIZED))
        trial_check_result(trial, &before, true);
    /* The runtime lets many an invalid node pass, and then refuses a valid spelling of it. */
    if ((outcome_is_misshapen(trial->outcome) || trial->outcome == OUTCOME_RESULT_REFUSED) &&
        is_varied(trial) && !runtime_timed_out(trial->verifier->runtime) &&
        original_is_doubtful(trial, &before.items[trial->failing_run].inputs))
        trial_decide(trial, OUTCOME_CANNOT_RUN, "the original may be invalid", "");
}

static bool lacks_resources(const VariantTrial *trial) {
    const char *reason = text_string(trial->reason);
    return runtime_timed_out(trial->verifier->runtime) || strstr(reason, "bad_alloc") ||
           strstr(reason, "out of memory") || strstr(reason, "Failed to allocate");
}

/* Expanding such a node folds it away, so the original may load with types that have no kernel. */
static bool has_declared_step_on_constants(const TestCase *variant) {
    FOR_EACH_STEP (step, variant) {
        const CaseItem *first = step_operand(variant, step, 0);
        if (!op_is_standard(step->signature->op) && first && first->role == ROLE_CONSTANT)
            return true;
    }
    return false;
}

static void run_trial(void *data) {
    VariantTrial *trial = data;
    trial->arena.context = trial->context;
    trial->models[SLOT_AFTER] = build(trial);
    if (!trial->models[SLOT_AFTER])
        return;
    const char *error = NULL;
    if (context_try(trial->context, rewrite, trial) != STATUS_OK)
        error = arena_strdup(&trial->arena, context_message(trial->context));
    if (trial->finite && is_fed_non_finite(trial->variant))
        trial->outcome = OUTCOME_UNCHANGED;
    if (trial->outcome == OUTCOME_UNCHANGED)
        return;
    if (trial->only_rewrites) {
        trial->outcome = OUTCOME_CANNOT_RUN;
        return;
    }
    trial->models[SLOT_BEFORE] = build(trial);
    trial->is_random &=
        model_is_random(verifier_infer(trial->verifier, trial->models[SLOT_BEFORE]));
    if (!error && lowers_to_fault(trial, RUNS_ALL))
        trial_decide(trial, OUTCOME_CANNOT_RUN, "this release has a fault in what the rule builds",
                     "");
    else
        run_both(trial, error);
    if (outcome_refutes(trial->outcome) && trial->verifier->is_stretching && lacks_resources(trial))
        trial_decide(trial, OUTCOME_CANNOT_RUN, "the result is too large", "");
    if (trial->outcome == OUTCOME_RESULT_REFUSED && is_varied(trial) &&
        trial->verifier->expander.lacking.count > 0 &&
        has_declared_step_on_constants(trial->variant))
        trial_decide(trial, OUTCOME_CANNOT_RUN, "the original is computed ahead of time", "");
    /* A rule that spells out an input's type is written for models that have that type. */
    if (outcome_refutes(trial->outcome) && trial->models[SLOT_AFTER]->has_retyped_input &&
        is_varied(trial))
        trial_decide(trial, OUTCOME_CANNOT_RUN, "the input does not have the rule's type", "");
}

static TrialOutcome conduct(Verifier *verifier, VariantTrial trial) {
    trial.verifier = verifier;
    trial.random.state = hash_mix(verifier->options->given.seed, test_case_hash(trial.variant));
    trial.lone_nodes =
        (LoneNodes){verifier->runtime, &verifier->expander, .first_slot = SLOT_LONE_NODES};
    trial.reason = &verifier->reason;
    const char *failure = NULL;
    text_clear(trial.reason);
    if (try_apart(verifier->arena, &trial.context, run_trial, &trial, &failure) != STATUS_OK)
        context_fail(verifier->arena->context, STATUS_FILE, "%s", failure);
    return trial.outcome;
}

TrialOutcome trial_run(Verifier *verifier, const TestCase *variant, bool as_written) {
    return conduct(verifier, (VariantTrial){.variant = variant, .as_written = as_written});
}

bool trial_fires(Verifier *verifier, const TestCase *variant) {
    return conduct(verifier, (VariantTrial){.variant = variant, .only_rewrites = true}) >=
           OUTCOME_CANNOT_RUN;
}
