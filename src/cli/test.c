/* rwc test: runs `test` blocks. */
#include "author/tests.h"
#include "cli/messages.h"
#include "cli/packs.h"

typedef struct Trial {
    Context *context;
    const RuleSet *rules;
    const Decl *test;
    int64_t opset;
} Trial;

static void run_trial(void *data) {
    const Trial *trial = data;
    test_run(trial->context, trial->rules, trial->test, trial->opset, NULL);
}

/* Each has a context of its own, so that a failure leaves nothing behind. */
static bool passes_at(Cli *cli, Trial trial) {
    trial.context = context_new(NULL);
    if (!trial.context)
        context_out_of_memory(cli->context);
    Status status = context_try(trial.context, run_trial, &trial);
    if (status != STATUS_OK)
        fprintf(stderr, "%s\n", context_message(trial.context));
    context_free(trial.context);
    return status == STATUS_OK;
}

static bool passes(Cli *cli, const RuleSet *rules, const Decl *test) {
    if (test->test.opsets.count == 0)
        return passes_at(cli, (Trial){NULL, rules, test, TEST_DEFAULT_OPSET});
    for (size_t i = 0; i < test->test.opsets.count; i++)
        if (!passes_at(cli, (Trial){NULL, rules, test, test->test.opsets.items[i]}))
            return false;
    return true;
}

static Status run(Cli *cli) {
    const RuleSet *rules = cli_load_rules(cli, cli->operands, true);
    const DeclList *tests = &rules->program->tests;
    size_t failed = 0;
    for (size_t i = 0; i < tests->count; i++)
        failed += !passes(cli, rules, tests->items[i]);
    printf("%zu passed, %zu failed\n", tests->count - failed, failed);
    return failed ? STATUS_RULES : STATUS_OK;
}

const Command test_command = {
    .name = "test",
    .usage = "[FLAG]... PACK...",
    .summary = "Runs the test blocks of rules.",
    .examples = "  rwc test my_rules.rw\n"
                "  rwc test rules.d/\n",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
