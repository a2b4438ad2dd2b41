/* rwc find: searches a model for a pattern. */
#include "cli/cli.h"
#include "os/path.h"

static void print_matches(const rwc_find_result *result) {
    for (size_t i = 0; i < result->match_count; i++) {
        const rwc_match *match = result->matches[i];
        puts(match->text);
        for (size_t j = 0; j < match->binding_count; j++)
            printf("  %s is %s\n", match->bindings[j]->variable, match->bindings[j]->text);
    }
    printf("%zu match%s\n", result->match_count, result->match_count == 1 ? "" : "es");
}

static Status run(Cli *cli) {
    if (path_is_model(cli->operands.items[0]))
        cli_usage_error(cli, "the pattern comes before the model");
    if (cli_has(cli, "count") && cli_has(cli, "json"))
        cli_usage_error(cli, "give only one of --count and --json");
    cli_claim_input(cli, cli->operands.items[1]);
    /* This fills in cli->sources, and reports a fault in the packs ahead of one in the model. */
    cli_compile(cli, cli_declaring_packs(cli), FOR_APPLYING);
    rwc_model *model = cli_read_model(cli, cli->operands.items[1]);
    rwc_find_form form = cli_has(cli, "count")  ? RWC_FIND_COUNT
                         : cli_has(cli, "json") ? RWC_FIND_JSON
                                                : RWC_FIND_MATCHES;
    const rwc_find_result *result =
        cli_result(cli, rwc_find(cli->sources, cli->operands.items[0], model, form, &cli->error));
    if (form == RWC_FIND_COUNT)
        printf("%zu\n", result->match_count);
    else if (form == RWC_FIND_JSON)
        fputs(result->json, stdout);
    else
        print_matches(result);
    return STATUS_OK;
}

static const Flag flags[] = {
    {"count", 'c', NULL, "Prints only the number of matches.", false},
    {"json", 0, NULL, "Prints the matches as JSON.", false},
    {"rules", 'r', "PACK", "Loads a pack whose declarations the pattern may use.", true},
    {0},
};

const Command find_command = {
    .name = "find",
    .usage = "[FLAG]... PATTERN MODEL",
    .summary = "Lists the places in a model that match a pattern.",
    .examples = "  rwc find 'MatMul(x, const w) + const b where rank(b) == 1' model.onnx\n"
                "  rwc find --count Softmax model.onnx\n"
                "  rwc find -r my_rules.rw --json 'gelu(x)' model.onnx\n",
    .flags = flags,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
