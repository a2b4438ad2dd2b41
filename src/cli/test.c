/* rwc test: runs `test` blocks, and measures what they cover. */
#include "cli/cli.h"

static Status run(Cli *cli) {
    Format format = cli_format(cli);
    bool coverage = cli_has(cli, "coverage");
    const rwc_rules *rules = cli_try_compile(cli, cli->operands, FOR_TESTING);
    if (!rules) {
        cli_print_diagnostics(cli, stderr, format, cli_diagnostics(cli, NULL));
        return STATUS_RULES;
    }
    const rwc_test_result *result =
        cli_result(cli, rwc_test(rules, cli_options(cli), coverage, &cli->error));
    cli_print_diagnostics(cli, stderr, format,
                          (DiagnosticList){result->diagnostics, result->diagnostic_count});
    if (format != FORMAT_JSON) {
        printf("%zu passed, %zu failed", result->test_count - result->failed, result->failed);
        if (coverage)
            printf(", %zu gap%s in coverage", result->gaps, plural(result->gaps));
        printf("\n");
    }
    return result->failed || result->gaps ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    {"coverage", 0, NULL, "Also fails on rules, alternatives and conditions that no test covers.",
     false},
    {"only", 0, "GLOB", "Runs only the tests whose rule or title matches.", true},
    FORMAT_FLAG,
    {0},
};

const Command test_command = {
    .name = "test",
    .usage = "[FLAG]... PACK...",
    .summary = "Runs the test blocks of rules.",
    .examples = "  rwc test my_rules.rw\n"
                "  rwc test --coverage --only 'conv_*' rules.d/\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
