/* rwc fmt: gives rule files the one layout, or reports those that lack it. */
#include "cli/cli.h"

typedef struct FormatRun {
    Cli *cli;
    bool only_checks;
    VECTOR(const rwc_diagnostic *) errors;
    size_t changed;
    size_t broken; /* Files with syntax errors. */
    Status failure;
} FormatRun;

/* A file that can't be read or written does not keep the others from being formatted. */
static bool succeeded(FormatRun *run, void *result) {
    Cli *cli = run->cli;
    if (result)
        return cli_result(cli, result);
    cli_print_failure(cli, rwc_error_message(cli->error));
    run->failure = STATUS_FILE;
    rwc_error_free(cli->error);
    cli->error = NULL;
    return false;
}

static const char *keep_string(Cli *cli, const char *string) {
    return string ? arena_strdup(&cli->arena, string) : NULL;
}

/* Each file's result is freed before the next, and the errors are printed together at the end. */
static void keep_error(FormatRun *run, const rwc_diagnostic *error) {
    rwc_diagnostic *copy = arena_copy(&run->cli->arena, error, sizeof *error);
    const char **strings[] = {&copy->file, &copy->message, &copy->help, &copy->text,
                              &copy->color_text};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = keep_string(run->cli, *strings[i]);
    ARENA_PUSH(&run->cli->arena, &run->errors, copy);
}

static void note_result(FormatRun *run, const rwc_formatted *result) {
    for (size_t i = 0; i < result->diagnostic_count; i++)
        keep_error(run, result->diagnostics[i]);
    run->broken += !result->text;
    run->changed += result->difference != NULL;
    if (result->difference && run->only_checks)
        keep_error(run, result->difference);
}

static void format_stdin(FormatRun *run) {
    Bytes text = cli_read_stdin(run->cli);
    rwc_formatted *result = rwc_format("<stdin>", text.data, text.size, &run->cli->error);
    if (!succeeded(run, result))
        return;
    note_result(run, result);
    if (result->text && !run->only_checks)
        fputs(result->text, stdout);
}

static void format_files(FormatRun *run, const char *operand) {
    Cli *cli = run->cli;
    rwc_file_list *list = rwc_rule_files(operand, &cli->error);
    if (!succeeded(run, list))
        return;
    StringList paths = {0};
    for (size_t i = 0; i < list->path_count; i++)
        ARENA_PUSH(&cli->arena, &paths, keep_string(cli, list->paths[i]));
    for (size_t i = 0; i < paths.count; i++) {
        rwc_formatted *result = rwc_format_file(paths.items[i], !run->only_checks, &cli->error);
        if (!succeeded(run, result))
            continue;
        note_result(run, result);
        if (result->difference && !run->only_checks)
            fprintf(stderr, "formatted %s\n", arena_printable(&cli->arena, paths.items[i]));
    }
}

static void print_totals(const FormatRun *run) {
    if (run->broken > 0)
        fprintf(stderr, "%zu file%s can't be formatted\n", run->broken, plural(run->broken));
    if (run->changed > 0 && run->only_checks)
        fprintf(stderr, "%zu file%s would change; run 'rwc fmt' without --check\n", run->changed,
                plural(run->changed));
}

static Status run(Cli *cli) {
    Format format = cli_format(cli);
    FormatRun formatting = {.cli = cli, .only_checks = cli_has(cli, "check")};
    if (cli_has(cli, "format") && !formatting.only_checks)
        cli_usage_error(cli, "--format needs --check");
    for (size_t i = 0; i < cli->operands.count; i++) {
        if (strcmp(cli->operands.items[i], "-") == 0)
            format_stdin(&formatting);
        else
            format_files(&formatting, cli->operands.items[i]);
    }
    cli_print_diagnostics(cli, stderr, format,
                          (DiagnosticList){formatting.errors.items, formatting.errors.count});
    if (format == FORMAT_TEXT)
        print_totals(&formatting);
    if (formatting.failure != STATUS_OK)
        return formatting.failure;
    return formatting.errors.count > 0 ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    {"check", 0, NULL, "Changes nothing, and fails if a file is not formatted.", false},
    FORMAT_FLAG,
    {0},
};

const Command fmt_command = {
    .name = "fmt",
    .usage = "[FLAG]... PATH...",
    .summary = "Gives rule files the standard layout, in place.",
    .examples = "  rwc fmt my_rules.rw\n"
                "  rwc fmt --check rules.d/\n"
                "  rwc fmt - < draft.rw\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
