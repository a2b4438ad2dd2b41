/* Compiled rules. A rule set never changes, so threads may share it. */
#ifndef RWC_COMPILE_RULESET_H
#define RWC_COMPILE_RULESET_H

#include "check/check.h"

typedef struct Code Code;

typedef struct RuleSet {
    Program *program;
    struct Compiled *compiled; /* By Decl.index. */
} RuleSet;

/* Compiles a program that has no errors, in its context. A rule that is too large adds an error
 * to the program's diagnostics. */
RuleSet *ruleset_compile(Program *program);

/* Lists the bytecode of a rule, `fn`, `define`, `param` or `op`, and nothing for other kinds. */
void ruleset_disassemble(const RuleSet *rules, const Decl *decl, Text *text);

#endif
