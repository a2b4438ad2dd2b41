/* The flags that decide what a run of the rules does. */
#ifndef RWC_CLI_OPTIONS_H
#define RWC_CLI_OPTIONS_H

#include "cli/command.h"

/* clang-format off */
#define REWRITE_FLAGS \
    {"then", 0, NULL, "Runs the later packs after the earlier ones finish.", true}, \
    {"only", 0, "GLOB", "Runs only these rules, named as NAME or PACK.NAME.", true}, \
    {"disable", 0, "GLOB", "Does not run these rules.", true}, \
    {"set", 0, "NAME=VALUE", "Sets a param.", true}, \
    {"keep", 0, "GLOB", "Leaves these nodes and values untouched.", true}, \
    {"dim", 0, "NAME=SIZE", "Fixes a symbolic dimension of the inputs.", true}, \
    {"same-dims", 0, NULL, "Promises that input axes with one name have one size.", false}, \
    {"allow-rounding", 0, NULL, "Lets last bits change even where the model magnifies them.", false}, \
    {"opset", 0, "N", "Raises the model's opset first.", false}, \
    {"freeze-initializers", 0, NULL, "Treats overridable initializers as constants.", false}, \
    {"fold-limit", 0, "BYTES", "Limits what one constant fold may add to the file.", false}, \
    {"max-rewrites", 0, "N", "Fails when one phase fires more often.", false}
/* clang-format on */

/* What these flags, and any others of `rwc apply`, ask for. It is freed with the Cli's context. */
rwc_options *cli_options(Cli *cli);

#endif
