/* rwc show: prints a model, or a part of one, in rule syntax. */
#include "cli/cli.h"

enum { DEFAULT_DEPTH = 3 };

static void check_flags(Cli *cli) {
    if (cli_has(cli, "summary") + cli_has(cli, "dot") + cli_has(cli, "test") > 1)
        cli_usage_error(cli, "give only one of --summary, --dot and --test");
    if (cli->operands.count == 1 && cli_has(cli, "depth"))
        cli_usage_error(cli, "--depth needs the name of a value or node after the model");
    if (cli->operands.count > 1 && cli_has(cli, "summary"))
        cli_usage_error(cli, "--summary covers the whole model, and takes no name");
}

static Status run(Cli *cli) {
    check_flags(cli);
    size_t depth = cli_number(cli, "depth", 0, DEFAULT_DEPTH);
    cli_claim_input(cli, cli->operands.items[0]);
    const rwc_rules *rules = cli_compile(cli, cli_declaring_packs(cli), FOR_INSPECTING);
    rwc_model *model = cli_read_model(cli, cli->operands.items[0]);
    rwc_show_form form = cli_has(cli, "summary") ? RWC_SHOW_SUMMARY
                         : cli_has(cli, "dot")   ? RWC_SHOW_DOT
                         : cli_has(cli, "test")  ? RWC_SHOW_TEST
                                                 : RWC_SHOW_PATTERNS;
    const char *name = cli->operands.count > 1 ? cli->operands.items[1] : NULL;
    const rwc_listing *listing =
        cli_result(cli, rwc_show(rules, model, form, name, depth, &cli->error));
    fputs(listing->text, stdout);
    return STATUS_OK;
}

static const Flag flags[] = {
    {"depth", 0, "N", "Shows N steps before and after the name. The default is 3.", false},
    {"summary", 's', NULL, "Prints only opsets, inputs, outputs, operator counts and size.", false},
    {"test", 0, NULL, "Prints a test block that builds these nodes.", false},
    {"dot", 0, NULL, "Prints a drawing for Graphviz.", false},
    {"rules", 'r', "PACK", "Loads a pack for its declarations of domains and operators.", true},
    {0},
};

const Command show_command = {
    .name = "show",
    .usage = "[FLAG]... MODEL [NAME]",
    .summary = "Prints a model, or the nodes around a value, in rule syntax.",
    .examples = "  rwc show --summary model.onnx\n"
                "  rwc show model.onnx /head/Softmax --depth 2\n"
                "  rwc show --dot model.onnx '*attn*' | dot -Tsvg > attention.svg\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = 2,
    .run = run,
};
