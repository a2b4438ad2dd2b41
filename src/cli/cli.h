/* The rwc command: a client of the public headers, which parses arguments and prints results.
 *
 * Start with main.c. Each command is a Command in a file of its name, and main.c lists them. */
#ifndef RWC_CLI_CLI_H
#define RWC_CLI_CLI_H

#include <stdio.h>

#include "base/text.h"
#include "base/vector.h"
#include "rwc/tools.h"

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
    Status failure_status; /* If set, the exit status of every failure. */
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
    bool stdin_taken;
    Bytes stdin_rules; /* The pack that was read from there, if any. */
    /* The latest of each that the library gave. main frees them. */
    rwc_error *error;
    rwc_sources *sources;
    rwc_rules *rules;
    rwc_options *options;
    rwc_model *models[2];
    rwc_report *report;
    void *result;
};

/* ---- arguments.c ---- */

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
/* A finite number of 0 or more, which need not be whole; or NULL when the flag is absent. */
const double *cli_real(Cli *cli, const char *name);
/* Splits a flag's NAME=VALUE at the first `=`, and returns the name. */
const char *cli_split(Cli *cli, Argument argument, const char **value);
/* Call it with each path to be read: only one of them may be "-". */
void cli_claim_input(Cli *cli, const char *path);

/* Fails with STATUS_USAGE, pointing to the help. */
_Noreturn void cli_usage_error(Cli *cli, const char *format, ...) PRINTF_LIKE(2);

/* ---- options.c: the library's options, as flags ---- */

#define THEN_FLAG \
    { "then", 0, NULL, "Runs the later packs after the earlier ones finish.", true }

/* An entry of a command's flags with one of these names stands for a flag for each of the library's
 * options, or for each that is not `apply_only`. */
#define ALL_OPTIONS "(all options)"
#define MATCHING_OPTIONS "(matching options)"

/* A copy of the command, with such an entry replaced by its flags. */
const Command *cli_expand_options(Cli *cli, const Command *command);
/* The options that the flags ask for. */
rwc_options *cli_options(Cli *cli);

/* ---- inputs.c: packs and models ---- */

#define RULES_FLAG \
    { "rules", 'r', "PACK", "Loads a pack. Without it, 'default' is loaded.", true }

#define TARGET_FLAG \
    { "target", 0, "PACK", "Loads the pack that declares what the model has to run on.", false }

/* The packs of RULES_FLAG, or without that or TARGET_FLAG, `default`. A NULL among them stands for
 * `--then`. */
StringList cli_packs(Cli *cli);
/* The packs of `-r` and `contrib`, for a command that wants only declarations. */
StringList cli_declaring_packs(Cli *cli);

/* The rules on standard input. It is read once, however often it is named. */
Bytes cli_read_stdin(Cli *cli);

/* What rules are compiled for. Each keeps more of them than the one before. */
typedef enum RulesUse { FOR_APPLYING, FOR_INSPECTING, FOR_TESTING } RulesUse;

/* Names are looked for in RWC_PATH, and "-" reads standard input. Returns NULL with cli->error set
 * when the rules have errors, and fails on any other fault. */
const rwc_rules *cli_try_compile(Cli *cli, StringList packs, RulesUse use);
/* The same, but prints errors in the rules and fails. */
const rwc_rules *cli_compile(Cli *cli, StringList packs, RulesUse use);
rwc_model *cli_read_model(Cli *cli, const char *path);

/* ---- messages.c: failures and diagnostics, on a terminal, as JSON or as GitHub's annotations ----
 */

#define FORMAT_FLAG \
    { "format", 0, "FORMAT", "Prints as text, json or github.", false }

typedef enum Format { FORMAT_TEXT, FORMAT_JSON, FORMAT_GITHUB } Format;

typedef struct DiagnosticList {
    const rwc_diagnostic *const *items;
    size_t count;
} DiagnosticList;

/* What FORMAT_FLAG asks for. */
Format cli_format(Cli *cli);
/* Whether the stream is a terminal that wants colour. */
bool wants_colour(FILE *stream);
/* Those of the rules, or when that is NULL, of cli->error. */
DiagnosticList cli_diagnostics(Cli *cli, const rwc_rules *rules);
size_t diagnostics_count(DiagnosticList list, rwc_severity severity);
/* One for each rwc_report_illegal. */
DiagnosticList cli_illegal_diagnostics(Cli *cli, const rwc_report *report);
/* Text goes to `stream`, and the other formats to standard output. JSON is one document. */
void cli_print_diagnostics(Cli *cli, FILE *stream, Format format, DiagnosticList list);
/* Writes a failure's message to standard error: a whole diagnostic as it is, an empty message not
 * at all, and any other after "rwc: error:". */
void cli_print_failure(Cli *cli, const char *message);
/* Fails with cli->error. */
_Noreturn void cli_fail(Cli *cli);
/* Keeps what a tool returned as cli->result; or for NULL, fails with cli->error. */
void *cli_result(Cli *cli, void *result);

/* ---- compare.c: what `rwc compare` and `rwc apply --check` share ---- */

/* A command that has these also has `--dim` and `--same-dims`. */
/* clang-format off */
#define COMPARE_FLAGS                                                                        \
    {"input", 0, "[NAME=]PATH", "Feeds a .npy or .pb file, or a test_data_set folder.", true}, \
    {"rtol", 0, "X", "Relative tolerance for each element.", false},                        \
    {"atol", 0, "X", "Absolute tolerance, which is added to the relative one.", false},     \
    {"seed", 0, "N", "Random seed for the generated inputs.", false},                       \
    {"quick", 0, NULL, "Compares on two ordinary sets of inputs, and no edge cases.", false}, \
    {"intermediate", 0, NULL, "Names the first inner tensor that differs.", false},          \
    {"strict-float16", 0, NULL, "Rounds float16 after each node, as accelerators do.", false}, \
    {"timeout", 0, "SECONDS", "Seconds before a run counts as hung. The default is 600.", false}
/* clang-format on */

rwc_compare_settings cli_compare_settings(Cli *cli);

/* ---- summary.c: what `rwc apply` tells a person about a run ---- */

/* As in `pack.rule`, safe to print. An empty scope needs no separator. */
void add_qualified(Text *text, const char *scope, const char *separator, const char *name);
/* The rules that fired, the operators whose counts changed, the totals, and any notes. `raised_to`
 * is the value of `--opset`, or 0. */
void summary_add(Text *text, const rwc_report *report, uint64_t bytes_after, int64_t raised_to);
/* One line. */
void summary_add_firing(Text *text, size_t number, const rwc_firing *firing);

/* ---- help.c and generate.c ---- */

/* Every command takes this one, though no table lists it. */
extern const Flag help_flag;

void help_print_overview(FILE *stream, const Command *const *commands, size_t count);
void help_print_command(const Command *command);
/* Prints the man page or a shell's completions: `kind` is "man", "bash" or "zsh". */
void generate_print(Cli *cli, const char *kind, const Command *const *commands, size_t count);

#endif
