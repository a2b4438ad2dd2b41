/* rwc audit: says what a target can't run of a model. */
#include "cli/cli.h"

#include <inttypes.h>

static void print_verdict(const rwc_report *report) {
    const rwc_totals *totals = rwc_report_totals(report);
    const rwc_illegal *illegal = NULL;
    size_t nodes = 0;
    for (size_t i = 0; (illegal = rwc_report_illegal(report, i)); i++)
        nodes += *illegal->op_type ? illegal->count : 0;
    if (rwc_report_illegal(report, 0))
        printf("%zu of %zu nodes are illegal\n", nodes, totals->nodes_after);
    else if (totals->target_opset > 0 && totals->opset > totals->target_opset)
        printf("Every node is legal, but the file is at opset %" PRId64
               ". `rwc apply` with this target writes it at opset %" PRId64 ".\n",
               totals->opset, totals->target_opset);
    else
        puts("The target runs the model as it is.");
}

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
    cli_print_diagnostics(cli, stdout, format, list);
    if (format == FORMAT_TEXT)
        print_verdict(cli->report);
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
