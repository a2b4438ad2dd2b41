/* src/compile: from the core form to bytecode (bytecode.h).
 *
 * clauses.c, patterns.c, nodes.c and expressions.c emit the instructions. Each rule also gets a
 * prefilter (prefilter.h). image.h stores a compiled pack, and disasm.c lists one. A rule set never
 * changes, so threads may share it. */
#ifndef RWC_COMPILE_COMPILE_H
#define RWC_COMPILE_COMPILE_H

#include "check/check.h"

typedef struct Code Code;

typedef struct RuleSet {
    Program *program;
    struct Compiled *compiled; /* By Decl.index. */
} RuleSet;

/* Compiles a program that has no errors, in its context. A rule that is too large adds an error
 * to the program's diagnostics. */
RuleSet *ruleset_compile(Program *program);

/* For a program that was loaded with LoadOptions.base. It can't be linked if it runs rules that
 * the base has too, as by including it. */
bool program_can_link(const Program *program, const Program *base);
/* Puts the rules of the base ahead of its own, as if they had been loaded together. */
void ruleset_link(RuleSet *rules, const RuleSet *first);

/* How many nodes deep a pattern reaches, at most. */
uint32_t pattern_height(const Expr *pattern);

/* Lists the bytecode of a rule, `fn`, `define`, `param` or `op`, and nothing for other kinds. */
void ruleset_disassemble(const RuleSet *rules, const Decl *decl, Text *text);

#endif
