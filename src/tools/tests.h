/* `test` blocks: building their models, and judging what the rules made of them. */
#ifndef RWC_TOOLS_TESTS_H
#define RWC_TOOLS_TESTS_H

#include "tools/coverage.h"

#define TEST_DEFAULT_OPSET 21

/* Builds or loads a test's model at one of its opsets, ready to write or to rewrite. The same
 * test always gives the same model. Fails with STATUS_RULES when it can't be built. */
Model *test_build(Context *context, const RuleSet *rules, const Decl *test, int64_t opset);

/* Those that it names, or else the default. */
size_t test_opset_count(const Decl *test);
int64_t test_opset(const Decl *test, size_t index);

/* Runs the tests that the globs choose. Each has a context of its own, so only the result is left
 * in the arena. */
void tests_run(Arena *arena, const RuleSet *rules, StringList globs, bool with_coverage,
               rwc_test_result *result);

#endif
