/* Compiling the packs that a command line names. All results are freed with the Cli's context. */
#ifndef RWC_CLI_PACKS_H
#define RWC_CLI_PACKS_H

#include "cli/command.h"

#define RULES_FLAG \
    { "rules", 'r', "PACK", "Loads a pack. Without it, 'default' is loaded.", true }

/* The packs of RULES_FLAG, or else `default`. A NULL among them stands for `--then`. */
StringList cli_packs(Cli *cli);

/* The packs of `-r` and `contrib`, for a command that wants only declarations. */
StringList cli_declaring_packs(Cli *cli);
/* Reads standard input for "-". */
PackRequest cli_request(Cli *cli, const char *pack);

/* Names are looked for in RWC_PATH, and "-" reads standard input. `lint` is LoadOptions.authoring.
 * Returns NULL with cli->error set when the rules have errors, and fails on any other fault. */
const rwc_rules *cli_try_compile(Cli *cli, StringList packs, bool lint);
/* The same, but prints errors in the rules and fails. */
const rwc_rules *cli_compile(Cli *cli, StringList packs, bool lint);
/* The same, for rwc_apply alone: the rules may lack their syntax trees. */
const rwc_rules *cli_compile_to_apply(Cli *cli, StringList packs);
/* The same, for a command that looks inside the rules. */
const RuleSet *cli_load_rules(Cli *cli, StringList packs, bool lint);

#endif
