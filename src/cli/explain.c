/* rwc explain: says where a rule fires, and what stops it elsewhere. */
#include "base/suggest.h"
#include "cli/cli.h"
#include "os/path.h"

#include <string.h>

/* How much is shown without --all. */
enum { MOST_FIRINGS = 5, MOST_CAUSES = 5, MOST_DETAILS = 3, MOST_PLACES = 2, LINE_WIDTH = 100 };

static size_t at_most(size_t count, size_t limit, bool all) {
    return all || count < limit ? count : limit;
}

static void print_miss(const rwc_near_miss *miss, bool all) {
    bool is_long = strlen(miss->places[0]) > LINE_WIDTH / (MOST_PLACES + 1);
    size_t shown = at_most(miss->place_count, is_long ? 1 : MOST_PLACES, all);
    int width = 0;
    for (size_t i = 0; i < shown; i++)
        width += printf("%s%s", i ? ", " : "  at ", miss->places[i]);
    if (shown < miss->place_count)
        width += printf(" and %zu more", miss->place_count - shown);
    bool fits = (size_t)width + strlen(": ") + strlen(miss->detail) <= LINE_WIDTH;
    printf("%s%s\n", !*miss->detail ? "" : fits ? ": " : ":\n    ", miss->detail);
}

static void print_cause(const rwc_cause *cause, bool all) {
    printf("\n%s", wants_colour(stdout) ? cause->note->color_text : cause->note->text);
    size_t rest = cause->place_count;
    for (size_t i = 0; i < at_most(cause->miss_count, MOST_DETAILS, all); i++) {
        print_miss(cause->misses[i], all);
        rest -= cause->misses[i]->place_count;
    }
    if (rest > 0)
        printf("  and at %zu more\n", rest);
    if (cause->help && cause->flag)
        printf("  help: %s; or try `%s`\n", cause->help, cause->flag);
    else if (cause->help)
        printf("  help: %s\n", cause->help);
    else if (cause->flag)
        printf("  help: try `%s`\n", cause->flag);
}

static void print_firings(const rwc_explanation *explanation, bool all) {
    size_t count = explanation->firing_count;
    if (count == 0)
        printf("'%s' never fires", explanation->rule->name);
    else
        printf("'%s' fires %zu time%s", explanation->rule->name, count, plural(count));
    printf("%s%s\n", explanation->absence ? ": " : "",
           explanation->absence ? explanation->absence : "");
    size_t shown = at_most(count, MOST_FIRINGS, all);
    for (size_t i = 0; i < shown; i++)
        printf("  fires on %s\n", explanation->firings[i]);
    if (shown < count)
        printf("  and %zu more\n", count - shown);
}

/* A rule that never fires gets one cause, even if none is near. */
static void print_causes(const rwc_explanation *explanation, bool all) {
    size_t shown = 0;
    size_t hidden = 0;
    for (size_t i = 0; i < explanation->cause_count; i++) {
        const rwc_cause *cause = explanation->causes[i];
        if (all || (cause->is_near && shown++ < MOST_CAUSES))
            print_cause(cause, all);
        else
            hidden += cause->place_count;
    }
    if (hidden > 0 && shown == 0 && explanation->firing_count == 0) {
        print_cause(explanation->causes[0], all);
        hidden -= explanation->causes[0]->place_count;
    }
    if (hidden > 0)
        printf("\n--all also shows %zu place%s where less of the rule matched\n", hidden,
               plural(hidden));
}

/* The first rule that the glob matches among those that run, or NULL. */
static const rwc_declaration *find_rule(Cli *cli, const rwc_rules *rules, const char *glob,
                                        Suggestion *suggestion) {
    const rwc_pack_list *list = cli_result(cli, rwc_list(rules, &cli->error));
    for (size_t i = 0; i < list->pack_count; i++) {
        for (size_t j = 0; list->packs[i]->runs && j < list->packs[i]->declaration_count; j++) {
            const rwc_declaration *rule = list->packs[i]->declarations[j];
            if (!rule->phase)
                continue;
            if (name_matches(cli->context, glob, rule->pack, rule->name))
                return rule;
            suggest(suggestion, rule->name);
        }
    }
    return NULL;
}

/* Looks for the likely mistake, before the model is read. */
static void require_loaded(Cli *cli, const char *glob) {
    Suggestion suggestion = {.word = bytes_of(glob)};
    if (find_rule(cli, cli->rules, glob, &suggestion))
        return;
    if (suggestion.best) /* Compiling other rules frees these. */
        suggestion.best = arena_strdup(&cli->arena, suggestion.best);
    const char *name;
    for (size_t i = 0; (name = rwc_shipped_pack(i)); i++) {
        const rwc_rules *pack = cli_try_compile(cli, (StringList){&name, 1, 1}, FOR_INSPECTING);
        const rwc_declaration *rule =
            pack ? find_rule(cli, pack, glob, &(Suggestion){.word = suggestion.word}) : NULL;
        if (rule)
            context_fail(cli->context, STATUS_USAGE, "'%s' is not loaded; add -r %s", rule->name,
                         rule->pack);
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
    const rwc_options *options = cli_options(cli);
    const rwc_rules *rules = cli_compile(cli, cli_packs(cli), FOR_INSPECTING);
    require_loaded(cli, glob);
    rwc_model *model = cli_read_model(cli, cli->operands.items[1]);
    const rwc_explain_result *result =
        cli_result(cli, rwc_explain(rules, glob, model, options, &cli->error));
    for (size_t i = 0; i < result->rule_count; i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        print_firings(result->rules[i], cli_has(cli, "all"));
        print_causes(result->rules[i], cli_has(cli, "all"));
    }
    if (result->is_brief)
        puts("\nnote: for so many rules, near misses are told only of the nodes that are left; "
             "name one rule to see all of its own");
    return STATUS_OK;
}

static const Flag flags[] = {
    RULES_FLAG,
    THEN_FLAG,
    TARGET_FLAG,
    {.name = MATCHING_OPTIONS},
    {"all", 0, NULL, "Lists every firing and every near miss.", false},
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
