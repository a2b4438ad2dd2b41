/* rwc audit: says what a target can't run of a model. */
#include "cli/cli.h"

static Status run(Cli *cli) {
    Format format = cli_format(cli);
    if (!cli_has(cli, "target"))
        cli_usage_error(cli, "say what the model has to run on, with --target PACK");
    cli_claim_input(cli, cli->operands.items[0]);
    const rwc_options *options = cli_options(cli);
    const rwc_rules *rules = cli_compile(cli, cli_packs(cli), FOR_APPLYING);
    rwc_model *model = cli_read_model(cli, cli->operands.items[0]);
    cli->report = rwc_audit(rules, model, options, &cli->error);
    if (!cli->report)
        cli_fail(cli);

    DiagnosticList list = cli_illegal_diagnostics(cli, cli->report);
    size_t nodes = 0;
    for (size_t i = 0; i < list.count; i++) {
        const rwc_illegal *illegal = rwc_report_illegal(cli->report, i);
        nodes += *illegal->op_type ? illegal->count : 0;
    }
    cli_print_diagnostics(cli, stdout, format, list);
    if (format == FORMAT_TEXT && list.count > 0)
        printf("%zu of %zu nodes are illegal\n", nodes,
               rwc_report_totals(cli->report)->nodes_after);
    else if (format == FORMAT_TEXT)
        puts("The target runs the model as it is.");
    return list.count > 0 ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    TARGET_FLAG,
    {"rules", 'r', "PACK", "Loads a pack, for its declared operators and its `lower` rules.", true},
    {.name = MATCHING_OPTIONS},
    FORMAT_FLAG,
    {0},
};

const Command audit_command = {
    .name = "audit",
    .usage = "--target PACK [FLAG]... MODEL",
    .summary = "Lists the nodes of a model that a target can't run as they are.",
    .examples = "  rwc audit --target npu.rw model.onnx\n"
                "  rwc audit --target opencv4 --dim batch=1 --format json model.onnx\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
