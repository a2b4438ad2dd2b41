/* `test` blocks: building their models, and judging what the rules made of them. */
#ifndef RWC_TOOLS_TESTS_H
#define RWC_TOOLS_TESTS_H

#include "tools/coverage.h"

#define TEST_DEFAULT_OPSET 21

/* Builds or loads a test's model at one of its opsets, ready to write or to rewrite. The same
 * test always gives the same model. Fails with STATUS_RULES when it can't be built. */
Model *test_build(Context *context, const RuleSet *rules, const Decl *test, int64_t opset);

/* Runs a test at each of its opsets, up to the first where it fails, and adds to `findings` why.
 * The test has a context of its own, so nothing else is left behind. `coverage` may be NULL. */
bool test_passes(const RuleSet *rules, const Decl *test, Coverage *coverage, Findings *findings);

#endif
