/* rwc explain: says where a rule fires, and what stops it elsewhere. */
#include "tools/explain/explain.h"
#include "api/select.h"
#include "check/disk.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/packs.h"
#include "onnx/onnx.h"

static DeclList matching(Cli *cli, const DeclList *rules, const char *glob) {
    DeclList found = {0};
    for (size_t i = 0; i < rules->count; i++) {
        Decl *rule = rules->items[i];
        if (name_matches(cli->context, glob, rule->file->pack->name, rule->name))
            ARENA_PUSH(&cli->arena, &found, rule);
    }
    return found;
}

static void require_loaded(Cli *cli, const rwc_rules *rules, const char *glob) {
    Suggestion suggestion = {.word = bytes_of(glob)};
    if (rule_exists(cli->context, rules, glob, &suggestion))
        return;
    for (size_t i = 0; shipped_pack_name(i); i++) {
        const char *name = shipped_pack_name(i);
        const rwc_rules *pack = cli_try_compile(cli, (StringList){&name, 1, 1}, false);
        DeclList found =
            pack ? matching(cli, &pack->stages.items[0]->program->rules, glob) : (DeclList){0};
        if (found.count > 0)
            context_fail(cli->context, STATUS_USAGE, "'%s' is not loaded; add -r %s",
                         found.items[0]->name, found.items[0]->file->pack->name);
    }
    if (path_is_rule_file(glob))
        cli_usage_error(cli, "name the rule too: rwc explain -r %s RULE MODEL", glob);
    if (!suggestion.best && !cli_has(cli, "rules"))
        cli_usage_error(cli, "no shipped rule matches '%s'; load your own with -r PACK", glob);
    fail_unknown(cli->context, "loaded rule", &suggestion);
}

static Status run(Cli *cli) {
    const char *glob = cli->operands.items[0];
    cli_claim_input(cli, cli->operands.items[1]);
    const rwc_options *options = options_or_defaults(cli->context, cli_options(cli));
    const rwc_rules *rules = cli_compile(cli, cli_packs(cli), false);
    require_loaded(cli, rules, glob);
    RewriteOptions *stages = select_stages(&cli->arena, rules, options);
    size_t stage_count = rules->stages.count;
    while (stage_count > 0 && matching(cli, stages[stage_count - 1].rules, glob).count == 0)
        stage_count--;
    if (stage_count == 0)
        cli_usage_error(cli, "--only or --disable turns off the rule to explain");

    Model *model = onnx_read_file(cli->context, cli->operands.items[1]);
    options_prepare_model(model, options);
    Text text = {.context = cli->context};
    for (size_t i = 0; i < stage_count; i++) {
        DeclList subjects = matching(cli, stages[i].rules, glob);
        const Explanation *explanations =
            explain_run(rules->stages.items[i], model, stages[i], &subjects);
        for (size_t j = 0; j < subjects.count; j++) {
            text_add(&text, text.size ? "\n" : "");
            explanation_print(&text, &explanations[j], cli_has(cli, "all"), wants_colour(stdout));
        }
    }
    fputs(text_string(&text), stdout);
    return STATUS_OK;
}

static const Flag flags[] = {
    RULES_FLAG,
    THEN_FLAG,
    {.name = MATCHING_OPTIONS},
    {"all", 0, NULL, "Lists every firing, cause and place.", false},
    {0},
};

const Command explain_command = {
    .name = "explain",
    .usage = "[-r PACK]... [FLAG]... RULE MODEL",
    .summary = "Says where a rule fires, and what stops it elsewhere.",
    .examples = "  rwc explain conv_batchnorm model.onnx\n"
                "  rwc explain -r default -r my_rules.rw --dim batch=1 my_rule model.onnx\n",
    .flags = flags,
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
