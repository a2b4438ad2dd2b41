/* From the library's options to flags, and from the arguments back to options. */
#include "cli/cli.h"

#include <string.h>

const Command *cli_expand_options(Cli *cli, const Command *command) {
    VECTOR(Flag) flags = {0};
    for (const Flag *flag = command->flags; flag && flag->name; flag++) {
        bool all = strcmp(flag->name, ALL_OPTIONS) == 0;
        if (!all && strcmp(flag->name, MATCHING_OPTIONS) != 0) {
            ARENA_PUSH(&cli->arena, &flags, *flag);
            continue;
        }
        for (size_t i = 0; rwc_option(i); i++) {
            const rwc_option_info *option = rwc_option(i);
            bool is_list = option->kind != RWC_OPTION_SWITCH && option->kind != RWC_OPTION_NUMBER;
            if (all || !option->apply_only)
                ARENA_PUSH(&cli->arena, &flags,
                           (Flag){option->name, 0, option->placeholder, option->help, is_list});
        }
    }
    ARENA_PUSH(&cli->arena, &flags, (Flag){0});
    Command *expanded = arena_copy(&cli->arena, command, sizeof *command);
    expanded->flags = flags.items;
    return expanded;
}

static void set_option(Cli *cli, rwc_options *options, const rwc_option_info *option,
                       Argument argument) {
    const char *key = NULL;
    const char *value = option->kind == RWC_OPTION_SWITCH ? "true" : argument.value;
    if (option->kind == RWC_OPTION_KEYED_STRINGS || option->kind == RWC_OPTION_KEYED_NUMBERS)
        key = cli_split(cli, argument, &value);
    /* The library checks numbers too, but its message names no flag. */
    if (option->kind == RWC_OPTION_NUMBER || option->kind == RWC_OPTION_KEYED_NUMBERS)
        cli_parse_number(cli, option->name, value, option->least);
    if (!rwc_options_set(options, option->name, key, value, &cli->error))
        cli_fail(cli);
}

rwc_options *cli_options(Cli *cli) {
    rwc_options *options = cli->options = rwc_options_new();
    for (size_t i = 0; i < cli->arguments.count; i++)
        for (size_t j = 0; rwc_option(j); j++)
            if (strcmp(cli->arguments.items[i].flag->name, rwc_option(j)->name) == 0)
                set_option(cli, options, rwc_option(j), cli->arguments.items[i]);
    return options;
}
