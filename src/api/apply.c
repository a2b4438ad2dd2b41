/* rwc_apply: checks the options, prepares the model, runs each stage and judges the outcome. */
#include "api/expect.h"
#include "api/interface.h"
#include "api/select.h"
#include "api/target.h"
#include "onnx/onnx.h"

typedef struct Job {
    const rwc_rules *rules;
    rwc_model *model;
    const rwc_options *options;
    rwc_report *report;
    bool only_audits;
    int64_t lower_opset; /* What --opset asks for, if that is below the model's; or else 0. */
    /* The rules, with `lower` as one more stage if the opset needs it and they lack it. */
    const rwc_rules *loaded;
    bool added_lowerings;
    RewriteOptions *stages; /* One for each of those. */
    Expectation *expectations;
    Map tallies; /* From a rule to the RuleTally of its runs so far. */
} Job;

static void require_domains(const Job *job, const OptionList *domains) {
    for (size_t i = 0; i < domains->count; i++)
        select_declarer(job->model->handle.context, job->rules, domains->items[i].text);
}

static size_t last_stage(const Job *job) {
    return job->rules->stages.count - 1;
}

static void plan_stages(Job *job) {
    Arena *arena = &job->model->handle.arena;
    bool has_target = job->rules->stages.items[0]->program->target != NULL;
    job->lower_opset = target_lower_opset(job->model->model, job->options);
    if (job->only_audits && !has_target)
        context_fail(arena->context, STATUS_USAGE, "the rules have no target to audit for");
    job->added_lowerings = job->lower_opset && !has_target;
    job->loaded = job->added_lowerings ? target_add_lowerings(arena, job->rules) : job->rules;
    job->stages = select_stages(arena, job->loaded, job->options);
    /* As in raising an opset, a choice among the user's rules has no bearing on the conversion. */
    if (job->added_lowerings)
        job->stages[last_stage(job) + 1].rules = select_all_but_disabled(
            arena, job->loaded->stages.items[last_stage(job) + 1]->program, job->options);
    for (size_t i = 0; i < job->loaded->stages.count; i++)
        job->stages[i].target.opset = job->lower_opset;
}

/* Everything that can be refused without touching the model is refused here. */
static void plan(Job *job) {
    Arena *arena = &job->model->handle.arena;
    const OptionList *expect = &job->options->expect;
    plan_stages(job);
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
    if (options->freeze_initializers)
        prepare_freeze_initializers(model);
}

static InterfaceJob interface_job(const Job *job) {
    return (InterfaceJob){job->model->model, job->options, job->rules, job->stages};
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
    Run *run = run_new(job->loaded->stages.items[stage], job->model->model, &options);
    run_phases(run);
    totals->firings += run_firing_count(run);
    totals->stopped = totals->firings >= limit;
    return run;
}

/* Adds what a rule did in this run to what it did in earlier ones. */
static RuleTally *add_tally(Job *job, const Run *run, const Decl *rule) {
    RuleTally *total = map_get(&job->tallies, rule);
    if (!total)
        map_put(job->model->handle.context, &job->tallies, rule,
                total = NEW(&job->model->handle.arena, RuleTally));
    RuleTally tally = run_tally(run, rule);
    *total = (RuleTally){total->fired + tally.fired, tally.needed_opset, tally.declined};
    return total;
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
            add_tally(job, run, passes.items[i]);
        run_finish(run);
    }
    prepare_opset(job->model->model, opset);
}

/* Inlining resolves the attributes that a conversion needs to see. Raising the opset in turn lets
 * the functions be inlined that had another than the model's. */
static void inline_and_raise(Job *job) {
    size_t inlined = inline_functions(job);
    interface_apply(interface_job(job));
    if (job->options->opset != 0 && !job->lower_opset) {
        raise_opset(job, (int64_t)job->options->opset);
        inlined += inline_functions(job);
    }
    if (job->options->inline_functions)
        report_add_rule(job->report, &builtin_inline_functions, 0, (RuleTally){.fired = inlined});
}

/* Runs some of a stage's rules, and with `is_final` looks for hints. */
static void run_rules(Job *job, size_t stage, const DeclList *rules, bool is_final) {
    RewriteOptions options = job->stages[stage];
    options.rules = rules;
    Run *run = run_counted(job, stage, options);
    HintList hints = is_final ? run_find_hints(run) : (HintList){0};
    run_count_declines(run);
    for (size_t i = 0; i < rules->count; i++)
        add_tally(job, run, rules->items[i]);
    /* A target has calls inlined though no pack may ask for that. */
    size_t inlined = run_tally(run, &builtin_inline_functions).fired;
    if (inlined > 0 && !run_enabled_pass(run, PASS_INLINE_FUNCTIONS))
        report_add_rule(job->report, &builtin_inline_functions, last_stage(job),
                        (RuleTally){.fired = inlined});

    for (size_t i = 0; i < hints.count; i++)
        report_add_hint(job->report, &hints.items[i]);
    run_finish(run);
}

static void report_stage(Job *job, size_t stage) {
    const DeclList *rules = job->stages[stage].rules;
    size_t shown = stage < last_stage(job) ? stage : last_stage(job);
    report_add_packs(job->report, job->loaded->stages.items[stage]->program, shown);
    for (size_t i = 0; i < rules->count; i++) {
        const RuleTally *tally = map_get(&job->tallies, rules->items[i]);
        report_add_rule(job->report, rules->items[i], shown, tally ? *tally : (RuleTally){0});
    }
}

static void run_stages(Job *job) {
    Arena *arena = &job->model->handle.arena;
    size_t last = last_stage(job);
    for (size_t stage = 0; stage < last; stage++)
        run_rules(job, stage, job->stages[stage].rules, true);
    const DeclList *rules = job->stages[last].rules;
    if (job->added_lowerings) {
        run_rules(job, last, target_rules_before(arena, rules), false);
        run_rules(job, last + 1, job->stages[last + 1].rules, false);
        rules = target_rules_after(arena, rules);
    }
    run_rules(job, last, rules, true);
    for (size_t stage = 0; stage < job->loaded->stages.count; stage++)
        report_stage(job, stage);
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

/* The model is inferred afresh, so that it is judged as the file that is written will be. */
static void judge_by_target(Job *job) {
    size_t stage = job->loaded->stages.count - 1;
    RewriteOptions options = job->stages[stage];
    if (!target_is_real(&options.target))
        return;
    options.observer = NULL;
    Run *run = run_new(job->loaded->stages.items[stage], job->model->model, &options);
    if (!job->only_audits)
        run_downgrade(run);
    Target target = *vm_target(run_vm(run));
    job->report->totals.target_opset = target.opset;
    IllegalityList list = run_audit(run);
    bool is_wanted = job->options->partial && !job->only_audits;
    for (size_t i = 0; i < list.count; i++)
        report_add_illegal(job->report, &list.items[i],
                           is_wanted ? SEVERITY_WARNING : SEVERITY_ERROR);
    run_finish(run);
    if (!is_wanted && !job->only_audits)
        target_require_legal(job->model->handle.context, job->report, &target);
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
    job->tallies.arena = &job->model->handle.arena;
    totals->bytes_before = job->model->rewritten ? onnx_size_now(model) : onnx_size_read(model);
    plan(job);

    prepare_model(model, job->options);
    inline_and_raise(job);
    if (!job->only_audits)
        run_stages(job);
    lower_domains(job, &job->options->expand, run_expand);
    judge_by_target(job);
    /* A target that has an operator ignores a function for it. */
    lower_domains(job, &job->options->functions, run_add_functions);
    interface_finish(interface_job(job));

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

static rwc_report *run_job(Job job, rwc_error **error) {
    rwc_model *model = job.model;
    rwc_report *report = job.report = handle_new(&model->handle.allocator, sizeof *report);
    Status status = report ? model_try(model, rewrite_for_report, &job) : STATUS_MEMORY;
    if (handle_conclude(&model->handle, status, error)) {
        model->rewritten = true;
        return report;
    }
    model->spoiled = true;
    rwc_report_free(report);
    return NULL;
}

rwc_report *rwc_apply(const rwc_rules *rules, rwc_model *model, const rwc_options *options,
                      rwc_error **error) {
    return run_job((Job){.rules = rules, .model = model, .options = options}, error);
}

rwc_report *rwc_audit(const rwc_rules *rules, rwc_model *model, const rwc_options *options,
                      rwc_error **error) {
    return run_job((Job){.rules = rules, .model = model, .options = options, .only_audits = true},
                   error);
}
