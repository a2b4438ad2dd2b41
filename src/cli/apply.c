/* rwc apply: reads the flags, rewrites a model through rwc.h, writes the report, and prints. */
#include <string.h>

#include "cli/compare.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/packs.h"
#include "cli/summary.h"
#include "onnx/destination.h"
#include "os/os.h"
#include "os/path.h"

typedef struct Apply {
    Cli *cli;
    const char *input;
    const char *output;      /* NULL in a dry run. */
    const char *report_path; /* May be NULL. */
    rwc_options *options;
    rwc_model *model;
    rwc_report *report;
    const char *json;         /* Of the report, if it is to be written. */
    const rwc_firing *firing; /* The one being traced. */
    size_t traced;
    const char *checked; /* What --check found. */
} Apply;

static void release(void *data) {
    const Apply *apply = data;
    rwc_report_free(apply->report);
    rwc_model_free(apply->model);
}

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
        if (destinations_collide(&cli->arena, apply->report_path, models[i]))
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
    rwc_options *options = apply->options = cli_options(cli);
    rwc_options_set_brief_report(options,
                                 apply->output && !apply->report_path && !cli_has(cli, "check"));
    if (cli_has(cli, "verbose"))
        rwc_options_set_trace(options, trace, apply);
}

/* Spares the files that the command reads and the library does not know of. */
static void spare_inputs(const Apply *apply) {
    Cli *cli = apply->cli;
    if (cli->stdin_rules.data)
        model_spare(apply->model, "/dev/stdin", "a loaded rule file");
    for (size_t i = 0; i < cli->arguments.count; i++) {
        Argument argument = cli->arguments.items[i];
        if (strcmp(argument.flag->name, "input") == 0)
            model_spare(apply->model, strchr(argument.value, '=') + 1, "an input of --check");
    }
}

static void protect_files(void *data) {
    const Apply *apply = data;
    rwc_model *model = apply->model;
    spare_inputs(apply);
    if (!apply->report_path || output_is_stream(apply->report_path))
        return;
    onnx_check_side_file(model->model, apply->report_path, bytes_of(apply->json), &model->writing);
    model_spare(model, apply->report_path, "the report");
}

/* The report is written first and put in place last, so that a failure of either leaves neither. */
static void write_results(Apply *apply) {
    Cli *cli = apply->cli;
    if (apply->report_path && !(apply->json = rwc_report_json(apply->report, &cli->error)))
        cli_fail(cli);
    Status status = model_try(apply->model, protect_files, apply);
    if (!handle_conclude(&apply->model->handle, status, &cli->error))
        cli_fail(cli);
    Output *report = NULL;
    if (apply->report_path) {
        const char *target = destination_target(&cli->arena, apply->report_path);
        report = output_open(cli->context, target, ACCESS_ANY);
        output_write(report, bytes_of(apply->json));
        output_flush(report);
    }
    if (apply->output && !rwc_model_write_file(apply->model, apply->output,
                                               cli_value(cli, "external-data"), &cli->error))
        cli_fail(cli);
    if (report)
        output_commit(report);
    output_close(report);
}

/* Whoever copies the result must know if its data is not where they expect it. */
static void add_data_note(Text *text, const Apply *apply) {
    const char *name = rwc_model_data_file(apply->model);
    if (!name)
        return;
    const char *requested = cli_value(apply->cli, "external-data");
    const char *wanted = data_wanted_name(&apply->cli->arena, apply->output, requested);
    if (strcmp(name, wanted) == 0)
        return;
    text_add(text, "note: the weights are in ");
    text_add_printable(text, bytes_of(name));
    text_add(text, ", since ");
    text_add_printable(text, bytes_of(wanted));
    text_add(text, " is taken\n");
}

static void print_summary(const Apply *apply, FILE *stream) {
    Text text = {.context = apply->cli->context};
    summary_add(&text, apply->report,
                apply->output ? rwc_model_size(apply->model)
                              : rwc_report_totals(apply->report)->bytes_after);
    summary_add_notes(&text, apply->report);
    summary_add_opset_note(&text, apply->report, (int64_t)cli_number(apply->cli, "opset", 1, 0));
    add_data_note(&text, apply);
    text_add(&text, apply->checked);
    fputs(text_string(&text), stream);
}

static Status run(Cli *cli) {
    Apply *apply = NEW(&cli->arena, Apply);
    apply->cli = cli;
    context_defer(cli->context, release, apply);
    choose_files(apply);
    choose_options(apply);
    bool stdout_taken = destinations_collide(&cli->arena, apply->output, "-") ||
                        destinations_collide(&cli->arena, apply->report_path, "-");

    const rwc_rules *rules = cli_compile_to_apply(cli, cli_packs(cli));
    apply->model = rwc_model_read_file(apply->input, &cli->error);
    if (!apply->model)
        cli_fail(cli);
    Check *check = check_begin(cli, rules, apply->input, apply->model);
    apply->report = rwc_apply(rules, apply->model, apply->options, &cli->error);
    if (!apply->report)
        cli_fail(cli);
    apply->checked = check ? check_finish(check, apply->options, apply->model, apply->report) : "";
    write_results(apply);
    if (!cli_has(cli, "quiet"))
        print_summary(apply, stdout_taken ? stderr : stdout);
    return STATUS_OK;
}

static const Flag flags[] = {
    {"output", 'o', "FILE", "Where the result goes. It may be the input.", false},
    RULES_FLAG,
    THEN_FLAG,
    {.name = ALL_OPTIONS},
    {"external-data", 0, "NAME", "Writes large tensors to that file, beside the result.", false},
    {"check", 0, NULL, "Writes nothing unless the result agrees in ONNX Runtime.", false},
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
                "  rwc apply -r default --then -r acme.rw --expect Softmax=0 in.onnx -o out.onnx\n"
                "  rwc apply --dry-run -v --only 'conv_*' model.onnx\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
