/* Parsing a command's arguments. Flags and operands may mix, a value may follow `=` or be the next
 * word, short flags may be joined, and `--` ends the flags. */
#include "base/suggest.h"
#include "cli/cli.h"
#include "os/path.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Words {
    char *const *items;
    size_t count;
    size_t next;
} Words;

void cli_usage_error(Cli *cli, const char *format, ...) {
    char problem[1024];
    FORMAT_ARGUMENTS(problem, format);
    const char *name = cli->command ? cli->command->name : "";
    context_fail(cli->context, STATUS_USAGE, "%s\n  help: see 'rwc %s%s--help'", problem, name,
                 *name ? " " : "");
}

static const Flag *find_long(Cli *cli, Bytes name) {
    Suggestion suggestion = {.word = name};
    const char *completion = NULL;
    for (const Flag *flag = cli->command->flags; flag && flag->name; flag++) {
        if (bytes_is(name, flag->name))
            return flag;
        suggest(&suggestion, flag->name);
        if (!completion && strncmp(flag->name, name.data, name.size) == 0)
            completion = flag->name;
    }
    const char *meant = suggestion.best ? suggestion.best : completion;
    if (meant)
        cli_usage_error(cli, "unknown flag '--%.*s'; did you mean '--%s'?", (int)name.size,
                        name.data, meant);
    cli_usage_error(cli, "unknown flag '--%.*s'", (int)name.size, name.data);
}

static const Flag *find_short(Cli *cli, char letter, const char *word) {
    for (const Flag *flag = cli->command->flags; flag && flag->name; flag++)
        if (flag->letter == letter)
            return flag;
    cli_usage_error(cli, "unknown flag '%s'", word);
}

/* `attached` is a value that came in the flag's own word, or NULL. */
static void add_flag(Cli *cli, const Flag *flag, const char *attached, Words *words) {
    const char *value = attached;
    if (!flag->value && value)
        cli_usage_error(cli, "--%s takes no value", flag->name);
    if (flag->value && !value && words->next < words->count)
        value = words->items[words->next++];
    /* A flag in a value's place means that the value was forgotten. */
    if (flag->value && (!value || (!attached && strncmp(value, "--", 2) == 0)))
        cli_usage_error(cli, "--%s needs a value: %s", flag->name, flag->value);
    if (flag->value && !flag->repeats && cli_has(cli, flag->name))
        cli_usage_error(cli, "--%s is given twice", flag->name);
    ARENA_PUSH(&cli->arena, &cli->arguments, (Argument){flag, value});
}

static void parse_long(Cli *cli, const char *word, Words *words) {
    Bytes name = {word + 2, strcspn(word + 2, "=")};
    const char *rest = name.data + name.size;
    add_flag(cli, find_long(cli, name), *rest ? rest + 1 : NULL, words);
}

static void parse_short(Cli *cli, const char *word, Words *words) {
    /* Otherwise `-opset 17` would write a model named "pset". */
    for (const Flag *flag = cli->command->flags; flag && flag->name; flag++)
        if (bytes_is((Bytes){word + 1, strcspn(word + 1, "=")}, flag->name))
            cli_usage_error(cli, "unknown flag '%s'; did you mean '-%s'?", word, word);
    for (const char *letter = word + 1; *letter; letter++) {
        const Flag *flag = find_short(cli, *letter, word);
        bool attached = flag->value && letter[1];
        add_flag(cli, flag, attached ? letter + 1 + (letter[1] == '=') : NULL, words);
        if (attached)
            return;
    }
}

static bool takes_flag(const Command *command, const char *name) {
    const Flag *flag = command->flags;
    while (flag && flag->name && strcmp(flag->name, name) != 0)
        flag++;
    return flag && flag->name;
}

/* Names the flag that was likely forgotten, where there are too many operands. */
static void suggest_flag(Cli *cli) {
    const StringList *operands = &cli->operands;
    for (size_t i = 0; i < operands->count; i++)
        if (path_is_rule_file(operands->items[i]) && takes_flag(cli->command, "rules"))
            cli_usage_error(cli, "a pack needs its flag: -r %s", operands->items[i]);
    if (operands->count == cli->command->most_operands + 1 && takes_flag(cli->command, "output") &&
        !cli_has(cli, "output") && path_is_model(operands->items[0]))
        cli_usage_error(cli, "the result needs its flag: -o %s",
                        operands->items[operands->count - 1]);
}

static void check_operands(Cli *cli) {
    const Command *command = cli->command;
    if (cli->operands.count > command->most_operands)
        suggest_flag(cli);
    if (cli->operands.count < command->fewest_operands)
        cli_usage_error(cli, "too few arguments: rwc %s %s", command->name, command->usage);
    if (cli->operands.count > command->most_operands)
        cli_usage_error(cli, "unexpected argument '%s': rwc %s %s",
                        cli->operands.items[command->most_operands], command->name, command->usage);
}

bool cli_parse(Cli *cli, char *const *words, size_t count) {
    Words rest = {words, count, 0};
    bool flags_ended = false;
    while (rest.next < count) {
        const char *word = words[rest.next++];
        if (flags_ended || word[0] != '-' || !word[1])
            ARENA_PUSH(&cli->arena, &cli->operands, word);
        else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            return false;
        else if (strcmp(word, "--") == 0)
            flags_ended = true;
        else if (word[1] == '-')
            parse_long(cli, word, &rest);
        else
            parse_short(cli, word, &rest);
    }
    check_operands(cli);
    return true;
}

static const Argument *find_argument(const Cli *cli, const char *name) {
    for (size_t i = 0; i < cli->arguments.count; i++)
        if (strcmp(cli->arguments.items[i].flag->name, name) == 0)
            return &cli->arguments.items[i];
    return NULL;
}

bool cli_has(const Cli *cli, const char *name) {
    return find_argument(cli, name) != NULL;
}

const char *cli_value(const Cli *cli, const char *name) {
    const Argument *argument = find_argument(cli, name);
    return argument ? argument->value : NULL;
}

StringList cli_values(Cli *cli, const char *name) {
    StringList values = {0};
    for (size_t i = 0; i < cli->arguments.count; i++)
        if (strcmp(cli->arguments.items[i].flag->name, name) == 0)
            ARENA_PUSH(&cli->arena, &values, cli->arguments.items[i].value);
    return values;
}

uint64_t cli_parse_number(Cli *cli, const char *name, const char *text, uint64_t least) {
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || number < least)
        cli_usage_error(cli, "--%s needs a whole number of at least %" PRIu64 ", not '%s'", name,
                        least, text);
    if (errno != 0 || number > INT64_MAX)
        cli_usage_error(cli, "%s is too large for --%s", text, name);
    return number;
}

uint64_t cli_number(Cli *cli, const char *name, uint64_t least, uint64_t fallback) {
    const char *text = cli_value(cli, name);
    return text ? cli_parse_number(cli, name, text, least) : fallback;
}

const double *cli_real(Cli *cli, const char *name) {
    const char *text = cli_value(cli, name);
    if (!text)
        return NULL;
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || *end || !isfinite(number) || number < 0)
        cli_usage_error(cli, "--%s takes a number of 0 or more, not '%s'", name, text);
    return arena_copy(&cli->arena, &number, sizeof number);
}

const char *cli_split(Cli *cli, Argument argument, const char **value) {
    const char *equals = strchr(argument.value, '=');
    if (!equals || equals == argument.value)
        cli_usage_error(cli, "--%s needs %s, not '%s'", argument.flag->name, argument.flag->value,
                        argument.value);
    *value = equals + 1;
    return arena_string(&cli->arena, argument.value, (size_t)(equals - argument.value));
}

void cli_claim_input(Cli *cli, const char *path) {
    if (strcmp(path, "-") != 0)
        return;
    if (cli->stdin_taken)
        cli_usage_error(cli, "only one argument can read standard input");
    cli->stdin_taken = true;
}
