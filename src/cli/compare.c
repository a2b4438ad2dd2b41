/* rwc compare: runs two models on the same inputs and reports the differences. */
#include "cli/cli.h"
#include "os/file.h"

#include <string.h>

rwc_compare_settings cli_compare_settings(Cli *cli) {
    VECTOR(rwc_input_file) inputs = {0};
    for (size_t i = 0; i < cli->arguments.count; i++) {
        if (strcmp(cli->arguments.items[i].flag->name, "input") != 0)
            continue;
        /* A path may have an `=` of its own, as in `lr=0.1/test_data_set_0`. */
        rwc_input_file input = {.path = cli->arguments.items[i].value};
        if (strchr(input.path, '=') && file_info(input.path).kind == FILE_NONE)
            input.name = cli_split(cli, cli->arguments.items[i], &input.path);
        ARENA_PUSH(&cli->arena, &inputs, input);
    }
    return (rwc_compare_settings){
        .size = sizeof(rwc_compare_settings),
        .seed = cli_number(cli, "seed", 0, 0),
        .timeout = cli_number(cli, "timeout", 1, 0),
        .rtol = cli_real(cli, "rtol"),
        .atol = cli_real(cli, "atol"),
        .inputs = inputs.items,
        .input_count = inputs.count,
        .intermediate = cli_has(cli, "intermediate"),
        .quick = cli_has(cli, "quick"),
        .strict_float16 = cli_has(cli, "strict-float16"),
    };
}

static Status run(Cli *cli) {
    const char *const *paths = cli->operands.items;
    cli_claim_input(cli, paths[0]);
    cli_claim_input(cli, paths[1]);
    if (cli_has(cli, "rules"))
        cli_compile(cli, cli_values(cli, "rules"), FOR_APPLYING);
    rwc_compare_settings settings = cli_compare_settings(cli);
    const rwc_options *options = cli_options(cli);
    for (size_t i = 0; i < COUNT_OF(cli->models); i++) {
        cli_read_model(cli, paths[i]);
        settings.labels[i] = strcmp(paths[i], "-") == 0 ? "the model on standard input"
                                                        : arena_printable(&cli->arena, paths[i]);
    }
    const rwc_comparison *result =
        cli_result(cli, rwc_compare(cli->models[0], cli->models[1], cli->rules, options, &settings,
                                    &cli->error));
    printf("%sThe models %s.\n", result->text, result->agree ? "agree" : "differ");
    return result->agree ? STATUS_OK : STATUS_RULES;
}

static const Flag flags[] = {
    {"dim", 0, "NAME=SIZE", "Runs at this size of a symbolic dimension.", true},
    {"same-dims", 0, NULL, "Gives input axes that share a name the same size.", false},
    COMPARE_FLAGS,
    {"rules", 'r', "PACK", "Runs the pack's own operators by their `means` definitions.", true},
    {0},
};

const Command compare_command = {
    .name = "compare",
    .usage = "[FLAG]... MODEL MODEL",
    .summary = "Runs two models in ONNX Runtime, and reports how they differ.",
    .examples = "  rwc compare model.onnx small.onnx\n"
                "  rwc compare --input test_data_set_0 a.onnx b.onnx\n"
                "  rwc compare --dim seq=128 --input ids=ids.npy --atol 1e-3 a.onnx b.onnx\n",
    .flags = flags,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
