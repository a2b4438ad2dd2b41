/* rwc apply --check: compares the result with the input, and bisects on a difference. */
#include "cli/compare.h"

#include <string.h>

#include "cli/messages.h"
#include "cli/summary.h"
#include "onnx/onnx.h"
#include "os/os.h"

struct Check {
    Cli *cli;
    const rwc_rules *rules;
    const char *file; /* The input; or NULL, and then `copy` holds it. */
    Bytes copy;
    Comparison *comparison;
    OpTypeList may_refuse_empty;
    Text findings;
    /* The latest partial rewrite. */
    rwc_model *model;
    rwc_report *report;
};

typedef struct Judging {
    Check *check;
    Model *model;
    bool agrees;
} Judging;

static void drop_partial(void *data) {
    Check *check = data;
    rwc_report_free(check->report);
    rwc_model_free(check->model);
    check->report = NULL;
    check->model = NULL;
}

Check *check_begin(Cli *cli, const rwc_rules *rules, const char *path, rwc_model *model) {
    static const Flag dependent[] = {COMPARE_FLAGS};
    if (!cli_has(cli, "check")) {
        for (size_t i = 0; i < COUNT_OF(dependent); i++)
            if (cli_has(cli, dependent[i].name))
                cli_usage_error(cli, "--%s has a meaning only with --check", dependent[i].name);
        return NULL;
    }
    Check *check = NEW(&cli->arena, Check);
    *check = (Check){.cli = cli,
                     .rules = rules,
                     .file = cli_rereadable(path),
                     .findings = {.context = cli->context}};
    context_defer(cli->context, drop_partial, check);
    if (!check->file) {
        const void *bytes = rwc_model_write_memory(model, &check->copy.size, &cli->error);
        if (!bytes)
            cli_fail(cli);
        check->copy.data = arena_copy(&cli->arena, bytes, check->copy.size);
    }
    ComparedModel input = {check->file ? onnx_read_file(cli->context, path)
                                       : onnx_read_memory(cli->context, check->copy, NULL, path),
                           check->file, "the input", NULL};
    check->comparison = comparison_new(input, cli_compare_options(cli, rules));
    return check;
}

static void judge(void *data) {
    Judging *judging = data;
    Check *check = judging->check;
    text_clear(&check->findings);
    judging->agrees = comparison_check(
        check->comparison,
        (ComparedModel){judging->model, NULL, "the result", &check->may_refuse_empty},
        &check->findings);
}

/* Writing the model out can fail, and does so in the model's own context. */
static bool agrees(Check *check, const rwc_model *model) {
    Judging judging = {check, model->model, false};
    Status status = context_try(model->handle.context, judge, &judging);
    if (status != STATUS_OK)
        context_fail(check->cli->context, status, "%s", context_message(model->handle.context));
    return judging.agrees;
}

static void rewrite_partly(Check *check, const rwc_options *options, size_t firings) {
    Cli *cli = check->cli;
    rwc_options partial = *options;
    partial.rewrite.stop_after = firings;
    partial.brief_report = false;
    partial.trace = NULL;
    partial.expect = (OptionList){0};
    drop_partial(check);
    check->model =
        check->file ? rwc_model_read_file(check->file, &cli->error)
                    : rwc_model_read_memory(check->copy.data, check->copy.size, NULL, &cli->error);
    if (check->model)
        check->report = rwc_apply(check->rules, check->model, &partial, &cli->error);
    if (!check->report)
        cli_fail(cli);
}

/* A number of firings after which the models differ, though they agree with one fewer. */
static size_t bisect(Check *check, const rwc_options *options, size_t firings) {
    bool on_terminal = os_is_terminal(stderr);
    size_t low = 0;
    size_t high = firings;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (on_terminal)
            fprintf(stderr, "bisecting: firings %zu to %zu\033[K\r", low, high);
        rewrite_partly(check, options, middle);
        if (agrees(check, check->model))
            low = middle + 1;
        else
            high = middle;
    }
    if (on_terminal)
        fputs("\033[K", stderr);
    return high;
}

static bool is_nonempty(const Program *program, const rwc_firing *firing) {
    for (size_t i = 0; i < program->rules.count; i++) {
        const Decl *rule = program->rules.items[i];
        if (rule->rule.nonempty && strcmp(rule->name, firing->rule) == 0 &&
            strcmp(rule->file->pack->name, firing->pack) == 0)
            return true;
    }
    return false;
}

static bool may_refuse(const Check *check, const rwc_node *node) {
    for (size_t i = 0; i < check->may_refuse_empty.count; i++)
        if (strcmp(check->may_refuse_empty.items[i], node->op_type) == 0)
            return true;
    return false;
}

/* What a `nonempty` rule builds may refuse an empty input, and so may whatever a later rule makes
 * of that. It goes by operator, since ONNX Runtime's errors may have no name for a node. */
static bool builds_refusers(const Check *check, const rwc_firing *firing) {
    for (size_t i = 0; i < check->rules->stages.count; i++)
        if (is_nonempty(check->rules->stages.items[i]->program, firing))
            return true;
    for (size_t i = 0; i < firing->matched_count; i++)
        if (may_refuse(check, firing->matched[i]))
            return true;
    return false;
}

static void list_refusers(Check *check, const rwc_report *report) {
    const rwc_firing *firing = NULL;
    for (size_t i = 0; (firing = rwc_report_firing(report, i)); i++) {
        if (!builds_refusers(check, firing))
            continue;
        for (size_t j = 0; j < firing->built_count; j++)
            if (!may_refuse(check, firing->built[j]))
                ARENA_PUSH(&check->cli->arena, &check->may_refuse_empty, firing->built[j]->op_type);
    }
}

const char *check_finish(Check *check, const rwc_options *options, rwc_model *model,
                         const rwc_report *report) {
    list_refusers(check, report);
    if (agrees(check, model))
        return arena_printf(&check->cli->arena, "The result agrees with the input:\n%s",
                            text_string(&check->findings));
    fputs(text_string(&check->findings), stderr);
    comparison_narrow(check->comparison);
    size_t culprit = bisect(check, options, rwc_report_totals(report)->firings);
    Text cause = {.context = check->cli->context};
    if (culprit == 0) {
        text_add(&cause, "It differs before any rule fires.\n");
    } else {
        rewrite_partly(check, options, culprit);
        text_add(&cause, "The first firing that makes it differ:\n");
        summary_add_firing(&cause, culprit, rwc_report_firing(check->report, culprit - 1));
    }
    context_fail(cause.context, STATUS_RULES,
                 "the result differs from the input, so nothing was written\n%.*s",
                 (int)cause.size - 1, text_string(&cause));
}
