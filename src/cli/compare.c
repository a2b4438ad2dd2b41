/* rwc compare: runs two models on the same inputs and reports the differences. */
#include "cli/compare.h"

#include <string.h>

#include "cli/packs.h"
#include "onnx/onnx.h"
#include "os/path.h"

enum { DEFAULT_SECONDS = 600 };

CompareOptions *cli_compare_options(Cli *cli, const rwc_rules *rules) {
    CompareOptions *options = NEW(&cli->arena, CompareOptions);
    options->same_dims = cli_has(cli, "same-dims");
    options->quick = cli_has(cli, "quick");
    options->seed = cli_number(cli, "seed", 0, 0);
    options->seconds = cli_number(cli, "timeout", 1, DEFAULT_SECONDS);
    options->relative_tolerance = cli_real(cli, "rtol", -1);
    options->absolute_tolerance = cli_real(cli, "atol", -1);
    options->rules = rules ? rules->stages.items : NULL;
    options->rules_count = rules ? rules->stages.count : 0;
    for (size_t i = 0; i < cli->arguments.count; i++) {
        Argument argument = cli->arguments.items[i];
        const char *value = NULL;
        if (strcmp(argument.flag->name, "dim") == 0) {
            FixedDim dim = {.name = cli_split(cli, argument, &value)};
            dim.size = (int64_t)cli_parse_number(cli, "dim", value, 0);
            ARENA_PUSH(&cli->arena, &options->dims, dim);
        } else if (strcmp(argument.flag->name, "input") == 0) {
            const char *name = cli_split(cli, argument, &value);
            if (data_find(&options->inputs, name))
                cli_usage_error(cli, "--input gives '%s' twice", name);
            data_add_tensor(&cli->arena, &options->inputs, name, npy_read(&cli->arena, value));
        }
    }
    return options;
}

const char *cli_rereadable(const char *path) {
    return path_is_shareable(path) ? path : NULL;
}

static ComparedModel read_compared(Cli *cli, const char *path) {
    return (ComparedModel){onnx_read_file(cli->context, path), cli_rereadable(path),
                           strcmp(path, "-") == 0 ? "the model on standard input"
                                                  : arena_printable(&cli->arena, path),
                           .may_refuse_empty = NULL};
}

static Status run(Cli *cli) {
    cli_claim_input(cli, cli->operands.items[0]);
    cli_claim_input(cli, cli->operands.items[1]);
    CompareOptions *options = cli_compare_options(
        cli, cli_has(cli, "rules") ? cli_compile(cli, cli_values(cli, "rules"), false) : NULL);
    ComparedModel first = read_compared(cli, cli->operands.items[0]);
    ComparedModel second = read_compared(cli, cli->operands.items[1]);
    compare_adopt_dims(&cli->arena, options, first.model, second.model);
    Text report = {.context = cli->context};
    bool agrees = comparison_check(comparison_new(first, options), second, &report);
    printf("%sThe models %s.\n", text_string(&report), agrees ? "agree" : "differ");
    return agrees ? STATUS_OK : STATUS_RULES;
}

static const Flag flags[] = {
    {"dim", 0, "NAME=SIZE", "Runs at this size of a symbolic dimension.", true},
    {"same-dims", 0, NULL, "Gives input axes with one name one size.", false},
    COMPARE_FLAGS,
    {"rules", 'r', "PACK", "Runs its declared operators through their `means`.", true},
    {0},
};

const Command compare_command = {
    .name = "compare",
    .usage = "[FLAG]... MODEL MODEL",
    .summary = "Runs two models in ONNX Runtime, and reports how they differ.",
    .examples = "  rwc compare model.onnx small.onnx\n"
                "  rwc compare --dim seq=128 --input ids=ids.npy --atol 1e-3 a.onnx b.onnx\n",
    .flags = flags,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
