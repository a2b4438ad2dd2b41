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
            expectation_read(arena, expect->items[i].text, job->rules, job->report);
    require_domains(job, &job->options->expand);
    require_domains(job, &job->options->functions);
    if (job->options->plan_stages)
        job->options->plan_stages(job->options->trace_data, job->stages);
}

static void prepare_model(Model *model, const rwc_options *options) {
    model->same_dims = options->same_dims;
    for (size_t i = 0; i < options->keep.count; i++)
        prepare_keep(model, options->keep.items[i].text);
    for (size_t i = 0; i < options->dims.count; i++)
        prepare_dim(model, options->dims.items[i].key, options->dims.items[i].number);
    if (options->freeze_initializers)
        prepare_freeze_initializers(model);
    if (options->opset != 0)
        prepare_opset(model, (int64_t)options->opset);
}

static void on_firing(void *data, const Firing *firing) {
    const Job *job = data;
    report_add_firing(job->report, firing, job->options);
}

static void run_stage(Job *job, size_t stage) {
    const RuleSet *rules = job->rules->stages.items[stage];
    rwc_totals *totals = &job->report->totals;
    RewriteOptions options = job->stages[stage];
    size_t limit = options.stop_after;
    options.stop_after = limit == SIZE_MAX ? limit : limit - totals->firings;
    if (job->options->trace || !job->options->brief_report) {
        options.on_firing = on_firing;
        options.data = job;
    }
    Run *run = run_new(rules, job->model->model, &options);
    run_phases(run);
    report_add_packs(job->report, rules->program, stage);
    for (size_t i = 0; i < options.rules->count; i++) {
        const Decl *rule = options.rules->items[i];
        report_add_rule(job->report, rule, stage, run_tally(run, rule));
    }
    totals->firings += run_firing_count(run);
    totals->stopped = totals->firings >= limit;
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
