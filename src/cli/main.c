/* The rwc command: picks a command from the table, runs it, and reports how it ended. */
#include "base/suggest.h"
#include "cli/cli.h"
#include "os/os.h"

#include <errno.h>
#include <string.h>

/* In the order of the help. X(name) stands for `name_command`, in name.c. */
#define COMMANDS(X) \
    X(apply)        \
    X(audit)        \
    X(check)        \
    X(fmt) X(test) X(find) X(explain) X(verify) X(compare) X(diff) X(show) X(list) X(disasm) X(lsp)

#define X(name) extern const Command name##_command;
COMMANDS(X)
#undef X

#define X(name) &name##_command,
static const Command *const commands[] = {COMMANDS(X)};
#undef X

typedef struct Invocation {
    Cli cli;
    char **argv;
    Status status;
} Invocation;

static const Command *command_named(Cli *cli, const char *name) {
    Suggestion suggestion = {.word = bytes_of(name)};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return cli_expand_options(cli, commands[i]);
        suggest(&suggestion, commands[i]->name);
    }
    suggest(&suggestion, "--help");
    suggest(&suggestion, "--version");
    suggest(&suggestion, "--generate");
    if (suggestion.best)
        cli_usage_error(cli, "unknown command '%s'; did you mean '%s'?", name, suggestion.best);
    if (name[0] == '-')
        cli_usage_error(cli, "a command must come before '%s'", name);
    cli_usage_error(cli, "unknown command '%s'", name);
}

static Status dispatch(Cli *cli, char **words, size_t count) {
    if (count == 0) {
        help_print_overview(stderr, commands, COUNT_OF(commands));
        return STATUS_USAGE;
    }
    Bytes first = bytes_of(words[0]);
    if (bytes_is(first, "--version") || bytes_is(first, "-V")) {
        printf("rwc %s\n", rwc_version());
    } else if (bytes_is(first, "--generate")) {
        const Command *expanded[COUNT_OF(commands)];
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            expanded[i] = cli_expand_options(cli, commands[i]);
        generate_print(cli, count == 2 ? words[1] : "", expanded, COUNT_OF(commands));
    } else if (bytes_is(first, "--help") || bytes_is(first, "-h") || bytes_is(first, "help")) {
        if (count > 1)
            help_print_command(command_named(cli, words[1]));
        else
            help_print_overview(stdout, commands, COUNT_OF(commands));
    } else {
        cli->command = command_named(cli, words[0]);
        if (cli_parse(cli, words + 1, count - 1))
            return cli->command->run(cli);
        help_print_command(cli->command);
    }
    return STATUS_OK;
}

static void run(void *data) {
    Invocation *invocation = data;
    Cli *cli = &invocation->cli;
    char **words = os_arguments(&cli->arena, invocation->argv);
    words += *words != NULL; /* The program's name. */
    size_t count = 0;
    while (words[count])
        count++;
    invocation->status = dispatch(cli, words, count);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    /* A reader that has seen enough, as `head` has, needs no message. */
    if (os_pipe_was_closed())
        context_fail(cli->context, STATUS_FILE, "%s", "");
    context_fail(cli->context, STATUS_FILE, "can't write standard output: %s", strerror(errno));
}

static void print_failure(void *data) {
    Cli *cli = data;
    fflush(stdout);
    cli_print_failure(cli, context_message(cli->context));
}

static void free_handles(const Cli *cli) {
    rwc_result_free(cli->result);
    rwc_report_free(cli->report);
    rwc_model_free(cli->models[0]);
    rwc_model_free(cli->models[1]);
    rwc_options_free(cli->options);
    rwc_rules_free(cli->rules);
    rwc_sources_free(cli->sources);
    rwc_error_free(cli->error);
}

int main(MAYBE_UNUSED int argc, char **argv) {
    os_tune_heap();
    os_prepare_streams();

    Context *context = context_new(NULL);
    Invocation invocation = {
        .cli = {.context = context, .arena = {.context = context}},
        .argv = argv,
    };
    Status status = context ? context_try(context, run, &invocation) : STATUS_MEMORY;
    const Command *command = invocation.cli.command;
    if (status != STATUS_OK && command && command->failure_status)
        status = command->failure_status;
    if (status == STATUS_OK)
        status = invocation.status;
    else if (!context || context_try(context, print_failure, &invocation.cli) != STATUS_OK)
        fputs("rwc: error: out of memory\n", stderr);
    free_handles(&invocation.cli);
    context_free(context);
    return (int)(status == STATUS_MEMORY ? STATUS_FILE : status);
}
