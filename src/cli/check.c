/* rwc check: compiles rules and reports every error and warning. */
#include "cli/cli.h"

static Status run(Cli *cli) {
    Format format = cli_format(cli);
    DiagnosticList list = cli_diagnostics(cli, cli_try_compile(cli, cli->operands, FOR_TESTING));
    cli_print_diagnostics(cli, stderr, format, list);
    size_t errors = diagnostics_count(list, RWC_SEVERITY_ERROR);
    size_t warnings = diagnostics_count(list, RWC_SEVERITY_WARNING);
    if (format == FORMAT_TEXT && list.count > 0)
        fprintf(stderr, "%zu error%s, %zu warning%s\n", errors, plural(errors), warnings,
                plural(warnings));
    return errors > 0 || (warnings > 0 && cli_has(cli, "strict")) ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    {"strict", 0, NULL, "Treats warnings as errors.", false},
    FORMAT_FLAG,
    {0},
};

const Command check_command = {
    .name = "check",
    .usage = "[FLAG]... PACK...",
    .summary = "Reports every error and warning in rules, with no model.",
    .examples = "  rwc check my_rules.rw\n"
                "  rwc check --strict --format github rules.d/\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
