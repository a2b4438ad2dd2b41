/* From pack names on the command line to compiled rules. */
#include "cli/packs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/messages.h"

enum { STDIN_LIMIT_MB = 64 };

typedef struct Loaded {
    rwc_sources *sources;
    rwc_rules *rules;
} Loaded;

static void release(void *data) {
    const Loaded *loaded = data;
    rwc_sources_free(loaded->sources);
    rwc_rules_free(loaded->rules);
}

StringList cli_packs(Cli *cli) {
    StringList packs = {0};
    for (size_t i = 0; i < cli->arguments.count; i++) {
        Argument argument = cli->arguments.items[i];
        bool is_then = strcmp(argument.flag->name, "then") == 0;
        if (is_then && (packs.count == 0 || !packs.items[packs.count - 1]))
            cli_usage_error(cli, "--then needs a -r PACK before it");
        if (is_then || strcmp(argument.flag->name, "rules") == 0)
            ARENA_PUSH(&cli->arena, &packs, argument.value);
    }
    if (packs.count == 0)
        ARENA_PUSH(&cli->arena, &packs, "default");
    if (!packs.items[packs.count - 1])
        cli_usage_error(cli, "--then needs a -r PACK after it");
    return packs;
}

/* ONNX Runtime's own operators are in many models, so their declarations come unasked. */
StringList cli_declaring_packs(Cli *cli) {
    StringList packs = cli_values(cli, "rules");
    for (size_t i = 0; shipped_pack_name(i); i++)
        if (strcmp(shipped_pack_name(i), "contrib") == 0)
            ARENA_PUSH(&cli->arena, &packs, "contrib");
    if (packs.count == 0)
        ARENA_PUSH(&cli->arena, &packs, "default");
    return packs;
}

/* It is read once, however often the packs are compiled. */
static Bytes read_stdin(Cli *cli) {
    if (cli->stdin_rules.data)
        return cli->stdin_rules;
    Text text = {.context = cli->context};
    char buffer[4096];
    cli_claim_input(cli, "-");
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, stdin)) > 0;) {
        text_add_bytes(&text, (Bytes){buffer, size});
        if (text.size >> 20 >= STDIN_LIMIT_MB)
            context_fail(cli->context, STATUS_FILE, "the rules on standard input pass %d MB",
                         STDIN_LIMIT_MB);
    }
    if (ferror(stdin))
        context_fail(cli->context, STATUS_FILE, "can't read standard input: %s", strerror(errno));
    cli->stdin_rules = (Bytes){text_string(&text), text.size};
    return cli->stdin_rules;
}

PackRequest cli_request(Cli *cli, const char *pack) {
    return strcmp(pack, "-") == 0 ? (PackRequest){"<stdin>", read_stdin(cli)}
                                  : (PackRequest){.name = pack};
}

static void add_pack(Cli *cli, rwc_sources *sources, const char *pack) {
    PackRequest request = cli_request(cli, pack);
    if (request.text.data)
        rwc_sources_add_text(sources, request.name, request.text.data, request.text.size);
    else
        rwc_sources_add(sources, request.name);
}

static const rwc_rules *try_compile(Cli *cli, StringList packs, bool lint, bool needs_syntax) {
    Loaded *loaded = NEW(&cli->arena, Loaded);
    context_defer(cli->context, release, loaded);
    loaded->sources = rwc_sources_new();
    rwc_sources_set_search_path(loaded->sources, getenv("RWC_PATH"));
    rwc_sources_set_lint(loaded->sources, lint);
    if (needs_syntax)
        sources_keep_syntax(loaded->sources);
    for (size_t i = 0; i < packs.count; i++) {
        if (!packs.items[i])
            rwc_sources_then(loaded->sources);
        else
            add_pack(cli, loaded->sources, packs.items[i]);
    }
    rwc_error_free(cli->error);
    cli->error = NULL;
    loaded->rules = rwc_compile(loaded->sources, &cli->error);
    if (!loaded->rules && !rwc_error_diagnostic(cli->error, 0))
        cli_fail(cli);
    return loaded->rules;
}

static const rwc_rules *required(Cli *cli, const rwc_rules *rules) {
    if (!rules)
        cli_fail(cli);
    return rules;
}

const rwc_rules *cli_try_compile(Cli *cli, StringList packs, bool lint) {
    return try_compile(cli, packs, lint, true);
}

const rwc_rules *cli_compile(Cli *cli, StringList packs, bool lint) {
    return required(cli, cli_try_compile(cli, packs, lint));
}

const rwc_rules *cli_compile_to_apply(Cli *cli, StringList packs) {
    return required(cli, try_compile(cli, packs, false, false));
}

const RuleSet *cli_load_rules(Cli *cli, StringList packs, bool lint) {
    return cli_compile(cli, packs, lint)->stages.items[0];
}
