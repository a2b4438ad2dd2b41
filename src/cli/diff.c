/* rwc diff: shows what changed between two models. */
#include "cli/cli.h"

/* The statuses of diff(1). */
#define MODELS_DIFFER STATUS_RULES
#define TROUBLE STATUS_USAGE

static Status run(Cli *cli) {
    const char *const *paths = cli->operands.items;
    cli_claim_input(cli, paths[0]);
    cli_claim_input(cli, paths[1]);
    const rwc_rules *rules = cli_compile(cli, cli_declaring_packs(cli), FOR_INSPECTING);
    rwc_model *first = cli_read_model(cli, paths[0]);
    rwc_model *second = cli_read_model(cli, paths[1]);
    rwc_diff_settings settings = {
        sizeof settings, cli_has(cli, "dot"), cli_has(cli, "each"), {paths[0], paths[1]}};
    const rwc_diff_result *result =
        cli_result(cli, rwc_diff(rules, first, second, &settings, &cli->error));
    if (!cli_has(cli, "quiet"))
        fputs(settings.dot ? result->dot : result->text, stdout);
    if (!cli_has(cli, "quiet") && result->same && result->renamed > 0)
        fprintf(stderr, "note: the models are the same, but for names at %zu node%s\n",
                result->renamed, plural(result->renamed));
    return result->same ? STATUS_OK : MODELS_DIFFER;
}

static const Flag flags[] = {
    {"dot", 0, NULL, "Prints a drawing for Graphviz of each change, before and after.", false},
    {"each", 0, NULL, "Shows every place that changed, and counts no repeats.", false},
    {"quiet", 'q', NULL, "Prints nothing; the exit status tells.", false},
    {"rules", 'r', "PACK", "Loads a pack for its declarations of domains and operators.", true},
    {0},
};

const Command diff_command = {
    .name = "diff",
    .usage = "[FLAG]... FIRST SECOND",
    .summary = "Shows what changed between two models, in rule syntax.",
    .examples = "  rwc diff model.onnx out.onnx\n"
                "  rwc diff --dot model.onnx out.onnx | dot -Tsvg > changes.svg\n",
    .flags = flags,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
    .failure_status = TROUBLE,
};
