/* What `rwc compare` and `rwc apply --check` share, and the work of the latter. */
#ifndef RWC_CLI_COMPARE_H
#define RWC_CLI_COMPARE_H

#include "cli/command.h"
#include "tools/compare/compare.h"

/* A command that has these also has `--dim` and `--same-dims`. */
/* clang-format off */
#define COMPARE_FLAGS                                                                     \
    {"input", 0, "NAME=FILE.npy", "Compares on this input, not on a made-up one.", true}, \
    {"rtol", 0, "X", "Allows an error of X times an element.", false},                    \
    {"atol", 0, "X", "Allows an error of X on top of that.", false},                      \
    {"seed", 0, "N", "Chooses the made-up inputs.", false},                               \
    {"quick", 0, NULL, "Compares on two ordinary sets of inputs only.", false},           \
    {"timeout", 0, "SECONDS", "Seconds before a run counts as hung. The default is 600.", false}
/* clang-format on */

/* `rules` may be NULL. */
CompareOptions *cli_compare_options(Cli *cli, const rwc_rules *rules);
/* The path if it can be read again, as a pipe can't; or else NULL. */
const char *cli_rereadable(const char *path);

typedef struct Check Check;

/* Runs the model as it is before the rewrite. NULL unless `--check` was given. */
Check *check_begin(Cli *cli, const rwc_rules *rules, const char *path, rwc_model *model);
/* Returns a line for the summary if the rewritten model agrees. Otherwise prints the difference,
 * and fails naming the first firing that causes one. */
const char *check_finish(Check *check, const rwc_options *options, rwc_model *model,
                         const rwc_report *report);

#endif
