/* rwc apply: reads the flags, rewrites a model, writes it and the report, and prints a summary. */
#include "cli/cli.h"
#include "os/os.h"
#include "os/output.h"
#include "os/path.h"

#include <string.h>

typedef struct Apply {
    Cli *cli;
    const char *input;
    const char *output;      /* NULL in a dry run. */
    const char *report_path; /* May be NULL. */
    rwc_model *model;
    rwc_report *report;
    const rwc_firing *firing; /* The one being traced. */
    size_t traced;
    const char *checked; /* What --check found, or NULL. */
} Apply;

/* The path that --external-data would write, or NULL. */
static const char *data_path(Cli *cli, const char *output) {
    const char *name = cli_value(cli, "external-data");
    if (!name || !output)
        return NULL;
    return path_join(&cli->arena, path_parent(&cli->arena, output), name);
}

static void choose_files(Apply *apply) {
    Cli *cli = apply->cli;
    apply->input = cli->operands.items[0];
    apply->report_path = cli_value(cli, "report");
    cli_claim_input(cli, apply->input);
    if (!cli_has(cli, "dry-run")) {
        apply->output = cli_value(cli, "output");
        if (!apply->output)
            cli_usage_error(cli, "say where the result goes with -o FILE, or ask for --dry-run");
        if (strcmp(apply->output, "-") == 0 && os_is_terminal(stdout))
            cli_usage_error(cli, "a model is binary, and standard output is a terminal");
    }
    /* The write would refuse these too, but only after all the work. */
    const char *models[] = {apply->output, data_path(cli, apply->output),
                            strcmp(apply->input, "-") == 0 ? NULL : apply->input};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (outputs_collide(&cli->arena, apply->report_path, models[i]))
            cli_usage_error(cli, "--report needs a file of its own, and '%s' holds a model",
                            apply->report_path);
}

static void print_firing(void *data) {
    const Apply *apply = data;
    Text line = {.context = apply->cli->context};
    summary_add_firing(&line, apply->traced, apply->firing);
    fputs(text_string(&line), stderr);
    text_free(&line);
}

/* A trace must return, so a line that there is no memory for is left out. */
static void trace(void *data, const rwc_firing *firing) {
    Apply *apply = data;
    apply->firing = firing;
    apply->traced++;
    context_try(apply->cli->context, print_firing, apply);
}

static void choose_options(Apply *apply) {
    Cli *cli = apply->cli;
    rwc_options *options = cli_options(cli);
    rwc_options_set_brief_report(options, apply->output && !apply->report_path);
    if (cli_has(cli, "verbose"))
        rwc_options_set_trace(options, trace, apply);
}

static void print_bisection(void *data, size_t first, size_t last) {
    (void)data;
    fprintf(stderr, "bisecting: firings %zu to %zu\033[K\r", first, last);
}

static _Noreturn void fail_check(Cli *cli, const rwc_comparison *result) {
    fprintf(stderr, "%s%s", os_is_terminal(stderr) ? "\033[K" : "", result->text);
    Text cause = {.context = cli->context};
    text_add(&cause, result->culprit ? "The first firing that makes it differ:\n"
                                     : "It differs before any rule fires.\n");
    if (result->culprit)
        summary_add_firing(&cause, result->culprit_number, result->culprit);
    context_fail(cli->context, STATUS_RULES,
                 "the result differs from the input, so nothing was written\n%s",
                 text_string(&cause));
}

static void rewrite_and_check(Apply *apply) {
    Cli *cli = apply->cli;
    rwc_compare_settings settings = cli_compare_settings(cli);
    settings.progress = os_is_terminal(stderr) ? print_bisection : NULL;
    const rwc_comparison *result = cli_result(
        cli, rwc_apply_checked(cli->rules, apply->model, cli->options, &settings, &cli->error));
    if (!result->agree)
        fail_check(cli, result);
    apply->report = result->report;
    apply->checked = result->text;
}

static void rewrite(Apply *apply) {
    static const Flag of_check[] = {COMPARE_FLAGS};
    Cli *cli = apply->cli;
    for (size_t i = 0; i < COUNT_OF(of_check); i++)
        if (cli_has(cli, of_check[i].name))
            cli_usage_error(cli, "--%s needs --check", of_check[i].name);
    apply->report = cli->report = rwc_apply(cli->rules, apply->model, cli->options, &cli->error);
    if (!apply->report)
        cli_fail(cli);
}

static bool write_results(const Apply *apply) {
    Cli *cli = apply->cli;
    const char *data_file = cli_value(cli, "external-data");
    /* The library does not know that rules which it got as text came from a file. */
    if (cli->stdin_rules.data &&
        !rwc_model_protect(apply->model, "/dev/stdin", "a loaded rule file", &cli->error))
        return false;
    if (apply->report_path)
        return rwc_model_write_with_report(apply->model, apply->output, data_file, apply->report,
                                           apply->report_path, &cli->error);
    return !apply->output ||
           rwc_model_write_file(apply->model, apply->output, data_file, &cli->error);
}

/* Whoever copies the result must know if its data is not where they expect it. */
static void add_data_note(Text *text, const Apply *apply) {
    Arena *arena = &apply->cli->arena;
    const char *name = rwc_model_data_file(apply->model);
    if (!name)
        return;
    const char *wanted = cli_value(apply->cli, "external-data");
    wanted = wanted ? wanted : path_leaf(path_with_suffix(arena, apply->output, ".data"));
    if (strcmp(name, wanted) != 0)
        text_printf(text, "note: the weights are in %s, since %s is taken\n",
                    arena_printable(arena, name), arena_printable(arena, wanted));
}

static void print_summary(const Apply *apply, FILE *stream) {
    Text text = {.context = apply->cli->context};
    summary_add(&text, apply->report,
                apply->output ? rwc_model_size(apply->model)
                              : rwc_report_totals(apply->report)->bytes_after,
                (int64_t)cli_number(apply->cli, "opset", 1, 0));
    add_data_note(&text, apply);
    if (apply->checked)
        text_printf(&text, "The result agrees with the input:\n%s", apply->checked);
    fputs(text_string(&text), stream);
}

static Status run(Cli *cli) {
    Apply *apply = NEW(&cli->arena, Apply);
    apply->cli = cli;
    choose_files(apply);
    choose_options(apply);
    bool stdout_taken = outputs_collide(&cli->arena, apply->output, "-") ||
                        outputs_collide(&cli->arena, apply->report_path, "-");

    cli_compile(cli, cli_packs(cli), FOR_APPLYING);
    apply->model = cli_read_model(cli, apply->input);
    if (apply->output && !rwc_model_check_name(apply->model, apply->output, &cli->error))
        cli_fail(cli);
    if (cli_has(cli, "check"))
        rewrite_and_check(apply);
    else
        rewrite(apply);
    if (!write_results(apply))
        cli_fail(cli);
    cli_print_diagnostics(cli, stderr, FORMAT_TEXT, cli_illegal_diagnostics(cli, apply->report));
    if (!cli_has(cli, "quiet"))
        print_summary(apply, stdout_taken ? stderr : stdout);
    return STATUS_OK;
}

static const Flag flags[] = {
    {"output", 'o', "FILE", "Where the result goes. It may be the input.", false},
    RULES_FLAG,
    THEN_FLAG,
    TARGET_FLAG,
    {.name = ALL_OPTIONS},
    {"external-data", 0, "NAME", "Writes large tensors to that file, beside the result.", false},
    {"check", 0, NULL, "Compares input and result in ONNX Runtime; writes nothing if they differ.",
     false},
    COMPARE_FLAGS,
    {"report", 0, "FILE", "Writes a JSON record of the run.", false},
    {"dry-run", 0, NULL, "Writes no model.", false},
    {"quiet", 'q', NULL, "Prints no summary.", false},
    {"verbose", 'v', NULL, "Prints each firing.", false},
    {0},
};

const Command apply_command = {
    .name = "apply",
    .usage = "[-r PACK]... [FLAG]... MODEL -o FILE",
    .summary = "Rewrites a model, and prints what changed.",
    .examples = "  rwc apply model.onnx -o small.onnx\n"
                "  rwc apply -r ort --dim batch=1 model.onnx -o fast.onnx\n"
                "  rwc apply --target npu.rw --dim batch=1 model.onnx -o npu.onnx\n"
                "  rwc apply -r default --then -r acme.rw --expect Softmax=0 in.onnx -o out.onnx\n"
                "  rwc apply --dry-run -v --only 'conv_*' model.onnx\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
