/* rwc_apply: checks the options, prepares the model, runs each stage and judges the outcome. */
#include "api/expect.h"
#include "api/report.h"
#include "api/select.h"
#include "onnx/onnx.h"

typedef struct Job {
    const rwc_rules *rules;
    rwc_model *model;
    const rwc_options *options;
    rwc_report *report;
    RewriteOptions *stages;
    Expectation *expectations;
    size_t fired_early[PASS_COUNT]; /* By the first stage's passes, for the opset's sake. */
} Job;

static void require_domains(const Job *job, const OptionList *domains) {
    for (size_t i = 0; i < domains->count; i++)
        select_declarer(job->model->handle.context, job->rules, domains->items[i].text);
}

/* Everything that can be refused without touching the model is refused here. */
static void plan(Job *job) {
    Arena *arena = &job->model->handle.arena;
    const OptionList *expect = &job->options->expect;
    job->stages = select_stages(arena, job->rules, job->options);
    job->expectations = NEW_ARRAY(arena, Expectation, expect->count);
    for (size_t i = 0; i < expect->count; i++)
        job->expectations[i] =
            expectation_read(arena, expect->items[i].text, job->rules, job->options, job->report);
    require_domains(job, &job->options->expand);
    require_domains(job, &job->options->functions);
    if (job->options->plan_stages)
        job->options->plan_stages(job->options->trace_data, job->stages);
}

static void prepare_model(Model *model, const rwc_options *options) {
    model->same_dims = options->same_dims;
    model->nodes_saved = 0;
    for (size_t i = 0; i < options->keep.count; i++)
        prepare_keep(model, options->keep.items[i].text);
    for (size_t i = 0; i < options->dims.count; i++)
        prepare_dim(model, options->dims.items[i].key, options->dims.items[i].number);
    if (options->freeze_initializers)
        prepare_freeze_initializers(model);
}

static void on_firing(void *data, const Firing *firing) {
    const Job *job = data;
    report_add_firing(job->report, firing, job->options);
}

/* Runs the phases, and counts the firings. The caller finishes the run. */
static Run *run_counted(Job *job, size_t stage, RewriteOptions options) {
    rwc_totals *totals = &job->report->totals;
    size_t limit = options.stop_after;
    options.stop_after = limit == SIZE_MAX ? limit : limit - totals->firings;
    if (job->options->trace || !job->options->brief_report) {
        options.on_firing = on_firing;
        options.data = job;
    }
    Run *run = run_new(job->rules->stages.items[stage], job->model->model, &options);
    run_phases(run);
    totals->firings += run_firing_count(run);
    totals->stopped = totals->firings >= limit;
    return run;
}

/* Runs some of the engine's passes ahead of the first stage. */
static Run *run_early(Job *job, const DeclList *passes) {
    RewriteOptions options = job->options->rewrite;
    options.rules = passes;
    return run_counted(job, 0, options);
}

/* Returns how many calls it inlined. */
static size_t inline_functions(Job *job) {
    Decl *pass = (Decl *)&builtin_inline_functions;
    if (!job->options->inline_functions || job->model->model->functions.count == 0)
        return 0;
    Run *run = run_early(job, &(DeclList){&pass, 1, 1});
    size_t fired = run_firing_count(run);
    if (fired > 0)
        run_drop_uncalled_functions(run);
    run_finish(run);
    return fired;
}

/* Rules of the `prepare` phase want the graph as it was exported, so the passes go first only for a
 * model whose conversion they may help. */
static void raise_opset(Job *job, int64_t opset) {
    const DeclList *rules = job->stages[0].rules;
    DeclList passes = {0};
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i]->kind == DECL_BUILTIN)
            ARENA_PUSH(&job->model->handle.arena, &passes, rules->items[i]);
    if (passes.count > 0) {
        if (prepare_opset_by_respelling(job->model->model, opset))
            return;
        Run *run = run_early(job, &passes);
        for (size_t i = 0; i < passes.count; i++)
            job->fired_early[passes.items[i]->rule.pass] = run_tally(run, passes.items[i]).fired;
        run_finish(run);
    }
    prepare_opset(job->model->model, opset);
}

/* Inlining resolves the attributes that a conversion needs to see. Raising the opset in turn lets
 * the functions be inlined that had another than the model's. */
static void inline_and_raise(Job *job) {
    RuleTally inlined = {.fired = inline_functions(job)};
    if (job->options->opset != 0) {
        raise_opset(job, (int64_t)job->options->opset);
        inlined.fired += inline_functions(job);
    }
    if (job->options->inline_functions)
        report_add_rule(job->report, &builtin_inline_functions, 0, inlined);
}

static void run_stage(Job *job, size_t stage) {
    const DeclList *rules = job->stages[stage].rules;
    Run *run = run_counted(job, stage, job->stages[stage]);
    report_add_packs(job->report, job->rules->stages.items[stage]->program, stage);
    for (size_t i = 0; i < rules->count; i++) {
        const Decl *rule = rules->items[i];
        RuleTally tally = run_tally(run, rule);
        if (stage == 0 && rule->kind == DECL_BUILTIN)
            tally.fired += job->fired_early[rule->rule.pass];
        report_add_rule(job->report, rule, stage, tally);
    }
    HintList hints = run_find_hints(run);
    for (size_t i = 0; i < hints.count; i++)
        report_add_hint(job->report, &hints.items[i]);
    run_finish(run);
}

/* Comes after every stage, so that no later rule builds the domain's operators again. */
static void lower_domains(const Job *job, const OptionList *words,
                          void (*lower)(Run *, const char *)) {
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i].text;
        size_t stage = select_declarer(job->model->handle.context, job->rules, word);
        RewriteOptions options = job->stages[stage];
        options.rules = &(DeclList){0};
        options.stop_after = SIZE_MAX;
        Run *run = run_new(job->rules->stages.items[stage], job->model->model, &options);
        lower(run, arena_strdup(&job->model->handle.arena, select_domain(job->rules, word)));
        run_finish(run);
    }
}

static void rewrite(void *data) {
    Job *job = data;
    Context *context = job->model->handle.context;
    Model *model = job->model->model;
    rwc_totals *totals = &job->report->totals;
    job->options = options_or_defaults(context, job->options);
    rules_retain(job->rules, context);
    for (size_t i = 0; i < job->rules->files.count; i++)
        model_spare(job->model, job->rules->files.items[i], "a loaded rule file");
    report_begin(job->report, model);
    totals->bytes_before = job->model->rewritten ? onnx_size_now(model) : onnx_size_read(model);
    plan(job);

    prepare_model(model, job->options);
    inline_and_raise(job);
    for (size_t stage = 0; stage < job->rules->stages.count; stage++)
        run_stage(job, stage);
    lower_domains(job, &job->options->expand, run_expand);
    lower_domains(job, &job->options->functions, run_add_functions);

    report_end(job->report, model);
    expectations_check(context, job->expectations, job->options->expect.count, job->report);
    if (!job->options->brief_report)
        totals->bytes_after = onnx_size_now(model);
    onnx_require_unchanged(model);
}

/* The job allocates in two contexts, so it runs inside a try of each. The model's is the outer one,
 * since it must put the handler of SIGBUS back. */
static void rewrite_for_report(void *data) {
    const Job *job = data;
    context_try_within(job->model->handle.context, job->report->handle.context, rewrite, data);
}

rwc_report *rwc_apply(const rwc_rules *rules, rwc_model *model, const rwc_options *options,
                      rwc_error **error) {
    rwc_report *report = handle_new(&model->handle.allocator, sizeof *report);
    Job job = {.rules = rules, .model = model, .options = options, .report = report};
    Status status = report ? model_try(model, rewrite_for_report, &job) : STATUS_MEMORY;
    if (handle_conclude(&model->handle, status, error)) {
        model->rewritten = true;
        return report;
    }
    model->spoiled = true;
    rwc_report_free(report);
    return NULL;
}
