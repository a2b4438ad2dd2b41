/* From flags to the library's options. */
#include "cli/options.h"

#include <string.h>

static void pass_on(Cli *cli, rwc_options *options, Argument argument) {
    static const struct {
        const char *flag;
        void (*store)(rwc_options *, const char *);
    } strings[] = {
        {"only", rwc_options_add_only},     {"disable", rwc_options_add_disable},
        {"keep", rwc_options_add_keep},     {"expect", rwc_options_add_expect},
        {"expand", rwc_options_add_expand}, {"functions", rwc_options_add_functions},
    };
    const char *flag = argument.flag->name;
    const char *value = NULL;
    if (strcmp(flag, "set") == 0) {
        const char *name = cli_split(cli, argument, &value);
        rwc_options_add_param(options, name, value);
    } else if (strcmp(flag, "dim") == 0) {
        const char *name = cli_split(cli, argument, &value);
        rwc_options_add_dim(options, name, (int64_t)cli_parse_number(cli, flag, value, 0));
    }
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (strcmp(flag, strings[i].flag) == 0)
            strings[i].store(options, argument.value);
}

static void release(void *owned) {
    rwc_options_free(*(rwc_options **)owned);
}

rwc_options *cli_options(Cli *cli) {
    rwc_options **owned = NEW(&cli->arena, rwc_options *);
    context_defer(cli->context, release, (void *)owned);
    rwc_options *options = *owned = rwc_options_new();
    for (size_t i = 0; i < cli->arguments.count; i++)
        pass_on(cli, options, cli->arguments.items[i]);
    if (cli_has(cli, "fold-limit"))
        rwc_options_set_fold_limit(options, cli_number(cli, "fold-limit", 0, 0));
    rwc_options_set_opset(options, (int64_t)cli_number(cli, "opset", 1, 0));
    rwc_options_set_max_rewrites(options, cli_number(cli, "max-rewrites", 1, 0));
    rwc_options_set_stop_after(options, cli_number(cli, "stop-after", 0, SIZE_MAX));
    rwc_options_set_freeze_initializers(options, cli_has(cli, "freeze-initializers"));
    rwc_options_set_same_dims(options, cli_has(cli, "same-dims"));
    rwc_options_set_allow_rounding(options, cli_has(cli, "allow-rounding"));
    return options;
}
