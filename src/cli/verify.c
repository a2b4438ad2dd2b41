/* rwc verify: searches for counterexamples to rules. */
#include "cli/cli.h"
#include "os/os.h"

static void print_progress(void *data, const rwc_verified *subject, size_t index, size_t count) {
    bool is_pending = subject->verdict == RWC_VERDICT_PENDING;
    if (os_is_terminal(stderr) && is_pending)
        fprintf(stderr, "[%zu/%zu] %.60s\r", index + 1, count, subject->label);
    else if (os_is_terminal(stderr))
        fputs("\033[K", stderr);
    if (!is_pending && (subject->verdict != RWC_VERDICT_HOLDS || !cli_has(data, "quiet")))
        fputs(subject->text, stdout);
    fflush(stdout);
}

static Status run(Cli *cli) {
    const rwc_rules *rules = cli_compile(cli, cli->operands, FOR_TESTING);
    const rwc_options *options = cli_options(cli);
    rwc_verify_settings settings = {
        .size = sizeof settings,
        .effort = cli_real(cli, "effort"),
        .seed = cli_number(cli, "seed", 0, 0),
        .timeout = cli_number(cli, "timeout", 1, 0),
        .jobs = cli_number(cli, "jobs", 1, 0),
        .optimized = cli_has(cli, "optimized"),
        .if_it_loads = cli_has(cli, "if-it-loads"),
        .types = cli_value(cli, "types"),
        .progress = print_progress,
        .progress_data = cli,
    };
    const rwc_verify_result *result =
        cli_result(cli, rwc_verify(rules, options, &settings, &cli->error));
    printf("%s\n%zu held, %zu refuted, %zu not verified\n", result->runtime, result->held,
           result->refuted, result->unverified + result->broken);
    bool failed =
        result->refuted || result->broken || (result->unverified && cli_has(cli, "strict"));
    return failed ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    {"only", 0, "GLOB", "Verifies only these rules, named as NAME or PACK.NAME.", true},
    {"disable", 0, "GLOB", "Does not verify these rules.", true},
    {"set", 0, "NAME=VALUE", "Sets a param.", true},
    {"types", 0, "TYPE,...", "Tries only these element types, such as float,float16.", false},
    {"effort", 0, "X", "Searches X times as long.", false},
    {"seed", 0, "N", "Random seed for the search.", false},
    {"optimized", 0, NULL, "Also runs results with ONNX Runtime's optimizations on.", false},
    {"if-it-loads", 0, NULL, "Skips results that ONNX Runtime can't load.", false},
    {"timeout", 0, "SECONDS", "Seconds before a run counts as hung. The default is 20.", false},
    {"jobs", 'j', "N", "Verifies N rules at a time. The default is one for each processor.", false},
    {"strict", 0, NULL, "Also fails on a rule that could not be verified.", false},
    {"quiet", 'q', NULL, "Does not list the rules that hold.", false},
    {0},
};

const Command verify_command = {
    .name = "verify",
    .usage = "[FLAG]... PACK...",
    .summary = "Searches for counterexamples: models on which a rule fires and is wrong.",
    .examples = "  rwc verify my_rules.rw\n"
                "  rwc verify --only 'conv_*' --effort 20 default\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
