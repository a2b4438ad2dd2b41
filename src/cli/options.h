/* The library's options, as flags. */
#ifndef RWC_CLI_OPTIONS_H
#define RWC_CLI_OPTIONS_H

#include "cli/command.h"

#define THEN_FLAG \
    { "then", 0, NULL, "Runs the later packs after the earlier ones finish.", true }

/* An entry of a command's flags with one of these names stands for a flag for each of the library's
 * options, or for each that is not `apply_only`. */
#define ALL_OPTIONS "(all options)"
#define MATCHING_OPTIONS "(matching options)"

/* A copy of the command, with such an entry replaced by its flags. */
const Command *cli_expand_options(Cli *cli, const Command *command);
/* The options that the flags ask for. They are freed with the Cli's context. */
rwc_options *cli_options(Cli *cli);

#endif
