/* rwc test: runs `test` blocks, and measures what they cover. */
#include "api/select.h"
#include "cli/messages.h"
#include "cli/packs.h"
#include "tools/tests.h"

typedef struct Selection {
    DeclList tests;
    DeclList rules; /* Those of the requested packs whose coverage is wanted. */
} Selection;

static bool is_named(Cli *cli, const char *glob, const Decl *decl) {
    return name_matches(cli->context, glob, decl->file->pack->name, decl->name);
}

static bool is_chosen(Cli *cli, StringList globs, const Decl *decl) {
    for (size_t i = 0; i < globs.count; i++) {
        if (is_named(cli, globs.items[i], decl))
            return true;
        for (size_t j = 0; j < decl->test.rules.count; j++)
            if (is_named(cli, globs.items[i], decl->test.rules.items[j]))
                return true;
    }
    return globs.count == 0;
}

static void require_match(Cli *cli, const Selection *all, const char *glob) {
    Suggestion suggestion = {.word = bytes_of(glob)};
    const DeclList *lists[] = {&all->rules, &all->tests};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++) {
            if (is_chosen(cli, (StringList){&glob, 1, 1}, lists[i]->items[j]))
                return;
            if (lists[i] == &all->rules)
                suggest(&suggestion, lists[i]->items[j]->name);
        }
    }
    fail_unknown(cli->context, "rule or test", &suggestion);
}

static DeclList filter(Cli *cli, StringList globs, DeclList decls) {
    DeclList chosen = {0};
    for (size_t i = 0; i < decls.count; i++)
        if (is_chosen(cli, globs, decls.items[i]))
            ARENA_PUSH(&cli->arena, &chosen, decls.items[i]);
    return chosen;
}

static Selection choose(Cli *cli, const Program *program) {
    Selection all = {.tests = program->tests};
    for (size_t i = 0; i < program->rules.count; i++)
        if (program->rules.items[i]->file->pack->requested)
            ARENA_PUSH(&cli->arena, &all.rules, program->rules.items[i]);
    StringList globs = cli_values(cli, "only");
    for (size_t i = 0; i < globs.count; i++)
        require_match(cli, &all, globs.items[i]);
    return (Selection){filter(cli, globs, all.tests), filter(cli, globs, all.rules)};
}

static Status run(Cli *cli) {
    Format format = cli_format(cli);
    const rwc_rules *compiled = cli_try_compile(cli, cli->operands, true);
    if (!compiled) {
        cli_print_diagnostics(cli, format, cli_diagnostics(cli, NULL));
        return STATUS_RULES;
    }
    const RuleSet *rules = compiled->stages.items[0];
    Selection chosen = choose(cli, rules->program);
    Coverage *coverage = cli_has(cli, "coverage") ? coverage_new(&cli->arena) : NULL;
    Findings findings = {.arena = &cli->arena};
    size_t failed = 0;
    for (size_t i = 0; i < chosen.tests.count; i++)
        failed += !test_passes(rules, chosen.tests.items[i], coverage, &findings);
    size_t before = findings.list.count;
    if (coverage)
        coverage_list_gaps(coverage, &chosen.rules, &findings);
    size_t gaps = findings.list.count - before;

    cli_print_diagnostics(cli, format, cli_export(cli, findings.list.items, findings.list.count));
    if (format != FORMAT_JSON) {
        printf("%zu passed, %zu failed", chosen.tests.count - failed, failed);
        if (coverage)
            printf(", %zu gap%s in coverage", gaps, plural(gaps));
        printf("\n");
    }
    return failed || gaps ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    {"coverage", 0, NULL, "Also fails on rules, alternatives and conditions that no test tries.",
     false},
    {"only", 0, "GLOB", "Runs only the tests of these rules, or those with such a title.", true},
    FORMAT_FLAG,
    {0},
};

const Command test_command = {
    .name = "test",
    .usage = "[FLAG]... PACK...",
    .summary = "Runs the test blocks of rules.",
    .examples = "  rwc test my_rules.rw\n"
                "  rwc test --coverage --only 'conv_*' rules.d/\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
