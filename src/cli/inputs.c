/* From names on the command line to compiled rules and to models. */
#include "cli/cli.h"

#include "os/input.h"
#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { STDIN_LIMIT_MB = 64 };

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
    if (packs.count == 0 && !cli_has(cli, "target"))
        ARENA_PUSH(&cli->arena, &packs, "default");
    if (packs.count > 0 && !packs.items[packs.count - 1])
        cli_usage_error(cli, "--then needs a -r PACK after it");
    return packs;
}

/* ONNX Runtime's own operators are in many models, so their declarations come unasked. */
StringList cli_declaring_packs(Cli *cli) {
    StringList packs = cli_values(cli, "rules");
    ARENA_PUSH(&cli->arena, &packs, "contrib");
    return packs;
}

Bytes cli_read_stdin(Cli *cli) {
    if (cli->stdin_rules.data)
        return cli->stdin_rules;
    size_t limit = (size_t)STDIN_LIMIT_MB << 20;
    cli_claim_input(cli, "-");
    if (!input_read_whole(&cli->arena, NULL, limit, &cli->stdin_rules))
        context_fail(cli->context, STATUS_FILE, "can't read standard input: %s", strerror(errno));
    if (cli->stdin_rules.size >= limit)
        context_fail(cli->context, STATUS_FILE, "the rules on standard input pass %d MB",
                     STDIN_LIMIT_MB);
    return cli->stdin_rules;
}

static void set_target(Cli *cli, rwc_sources *sources) {
    const char *pack = cli_value(cli, "target");
    if (pack && strcmp(pack, "-") == 0) {
        Bytes text = cli_read_stdin(cli);
        rwc_sources_set_target_text(sources, "<stdin>", text.data, text.size);
    } else if (pack) {
        rwc_sources_set_target(sources, pack);
    }
}

const rwc_rules *cli_try_compile(Cli *cli, StringList packs, RulesUse use) {
    rwc_sources_free(cli->sources);
    rwc_sources *sources = cli->sources = rwc_sources_new();
    rwc_sources_set_search_path(sources, os_variable(&cli->arena, "RWC_PATH"));
    rwc_sources_set_keep_syntax(sources, use >= FOR_INSPECTING);
    rwc_sources_set_lint(sources, use == FOR_TESTING);
    for (size_t i = 0; i < packs.count; i++) {
        if (!packs.items[i]) {
            rwc_sources_then(sources);
        } else if (strcmp(packs.items[i], "-") == 0) {
            Bytes text = cli_read_stdin(cli);
            rwc_sources_add_text(sources, "<stdin>", text.data, text.size);
        } else {
            rwc_sources_add(sources, packs.items[i]);
        }
    }
    set_target(cli, sources);
    rwc_error_free(cli->error);
    cli->error = NULL;
    rwc_rules_free(cli->rules);
    cli->rules = rwc_compile(sources, &cli->error);
    if (!cli->rules && !rwc_error_diagnostic(cli->error, 0))
        cli_fail(cli);
    return cli->rules;
}

const rwc_rules *cli_compile(Cli *cli, StringList packs, RulesUse use) {
    if (!cli_try_compile(cli, packs, use))
        cli_fail(cli);
    return cli->rules;
}

rwc_model *cli_read_model(Cli *cli, const char *path) {
    rwc_model *model = cli->models[cli->models[0] ? 1 : 0] = rwc_model_read_file(path, &cli->error);
    if (!model)
        cli_fail(cli);
    return model;
}
