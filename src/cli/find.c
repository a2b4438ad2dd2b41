/* rwc find: searches a model for a pattern. */
#include "tools/find/find.h"

#include <stdlib.h>
#include <string.h>

#include "check/disk.h"
#include "cli/messages.h"
#include "cli/packs.h"
#include "compile/compiler.h"
#include "onnx/onnx.h"

#define KEYWORD "match"
#define SPACES " \t\r\n"

/* A line from `rwc show` starts with the keyword. Spaces in its place keep the columns right. */
static Bytes read_query(Cli *cli) {
    char *query = arena_strdup(&cli->arena, cli->operands.items[0]);
    char *start = query + strspn(query, SPACES);
    size_t size = strlen(KEYWORD);
    if (strncmp(start, KEYWORD, size) == 0 && start[size] && strchr(SPACES, start[size]))
        memset(start, ' ', size);
    return bytes_of(query);
}

static void require_no_errors(Cli *cli, const Program *program) {
    const Diagnostics *found = &program->diagnostics;
    if (found->error_count == 0)
        return;
    cli_print_diagnostics(cli, FORMAT_TEXT, cli_export(cli, found->list.items, found->list.count));
    context_fail(cli->context, STATUS_RULES, "%s", "");
}

/* A program that a query can be added to, which one of the library's can't. */
static const RuleSet *load(Cli *cli, Bytes declarations) {
    StringList packs = cli_declaring_packs(cli);
    VECTOR(PackRequest) requests = {0};
    for (size_t i = 0; i < packs.count; i++)
        ARENA_PUSH(&cli->arena, &requests, cli_request(cli, packs.items[i]));
    if (declarations.size > 0)
        ARENA_PUSH(&cli->arena, &requests, (PackRequest){"<model>", declarations});
    Program *program = program_load(cli->context, requests.items, requests.count,
                                    &(LoadOptions){.search_path = getenv("RWC_PATH")});
    require_no_errors(cli, program);
    const RuleSet *rules = ruleset_compile(program);
    require_no_errors(cli, program);
    return rules;
}

static Status run(Cli *cli) {
    if (path_is_model(cli->operands.items[0]))
        cli_usage_error(cli, "the pattern comes before the model");
    if (cli_has(cli, "count") && cli_has(cli, "json"))
        cli_usage_error(cli, "give only one of --count and --json");
    Bytes text = read_query(cli);
    cli_claim_input(cli, cli->operands.items[1]);
    const RuleSet *rules = load(cli, (Bytes){0});
    Model *model = onnx_read_file(cli->context, cli->operands.items[1]);
    Bytes declarations = find_declarations(rules, model, text);
    if (declarations.size > 0)
        rules = load(cli, declarations);
    const Decl *query = program_add_query(rules->program, text);
    require_no_errors(cli, rules->program);
    const Code *code = compile_rule(&cli->arena, query);
    if (!code)
        context_fail(cli->context, STATUS_RULES,
                     "the pattern compiles to more than %d instructions", MAX_INSTRUCTIONS);

    Text found = {.context = cli->context};
    find_matches(&found, rules, code, model,
                 cli_has(cli, "count")  ? FIND_COUNT
                 : cli_has(cli, "json") ? FIND_JSON
                                        : FIND_TEXT);
    fputs(text_string(&found), stdout);
    return STATUS_OK;
}

static const Flag flags[] = {
    {"count", 'c', NULL, "Prints only the number of matches.", false},
    {"json", 0, NULL, "Prints the matches as JSON.", false},
    {"rules", 'r', "PACK", "Lets the pattern use its declarations.", true},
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
