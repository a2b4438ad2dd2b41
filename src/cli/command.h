/* What a command is, and the arguments that it is given. To add one, define a Command in a file of
 * its own and name it in main.c. */
#ifndef RWC_CLI_COMMAND_H
#define RWC_CLI_COMMAND_H

#include <stdio.h>

#include "api/handles.h"

typedef struct Cli Cli;

typedef struct Flag {
    const char *name;  /* Without its dashes. */
    char letter;       /* The short form, or 0. */
    const char *value; /* What the help calls its value, or NULL when it takes none. */
    const char *help;
    bool repeats; /* Otherwise a second value is refused. */
} Flag;

typedef struct Command {
    const char *name;
    const char *usage; /* What follows the name. */
    const char *summary;
    const char *examples; /* Indented lines. */
    const Flag *flags;    /* Ends with an entry that has no name. May be NULL. */
    size_t fewest_operands;
    size_t most_operands;
    /* Returns the exit status, having said why if it is not 0; or fails in the Cli's context. */
    Status (*run)(Cli *cli);
} Command;

typedef struct Argument {
    const Flag *flag;
    const char *value;
} Argument;

struct Cli {
    Context *context;
    Arena arena;
    const Command *command;
    VECTOR(Argument) arguments; /* The flags, in the order given. */
    StringList operands;
    rwc_error *error; /* Of the latest call of the library. */
    bool stdin_taken;
    Bytes stdin_rules; /* The pack that was read from there, if any. */
};

/* Fills in the arguments and operands for cli->command. Returns false if they ask for help. */
bool cli_parse(Cli *cli, char *const *words, size_t count);

/* These take a flag's long name. */
bool cli_has(const Cli *cli, const char *name);
/* NULL when the flag is absent. */
const char *cli_value(const Cli *cli, const char *name);
StringList cli_values(Cli *cli, const char *name);
/* A whole number from `least` to INT64_MAX; or `fallback` when the flag is absent. */
uint64_t cli_number(Cli *cli, const char *name, uint64_t least, uint64_t fallback);
uint64_t cli_parse_number(Cli *cli, const char *name, const char *text, uint64_t least);
/* A finite number of 0 or more, which need not be whole. */
double cli_real(Cli *cli, const char *name, double fallback);
/* Splits a flag's NAME=VALUE at the first `=`, and returns the name. */
const char *cli_split(Cli *cli, Argument argument, const char **value);
/* Call it with each path to be read: only one of them may be "-". */
void cli_claim_input(Cli *cli, const char *path);

/* Fails with STATUS_USAGE, pointing to the help. */
_Noreturn void cli_usage_error(Cli *cli, const char *format, ...) PRINTF_LIKE(2);

/* Every command takes this one, though no table lists it. */
extern const Flag help_flag;

void help_print_overview(FILE *stream, const Command *const *commands, size_t count);
void help_print_command(const Command *command);
/* Prints the man page or a shell's completions: `kind` is "man", "bash" or "zsh". */
void generate_print(Cli *cli, const char *kind, const Command *const *commands, size_t count);

#endif
