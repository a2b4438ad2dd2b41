/* `test` blocks: building their models, and judging what the rules made of them. */
#ifndef RWC_AUTHOR_TESTS_H
#define RWC_AUTHOR_TESTS_H

#include "rewrite/rewrite.h"

#define TEST_DEFAULT_OPSET 21

/* Builds or loads a test's model at one of its opsets, ready to write or to rewrite. The same
 * test always gives the same model. Fails with STATUS_RULES when it can't be built. */
Model *test_build(Context *context, const RuleSet *rules, const Decl *test, int64_t opset);

/* Builds the model, runs the test's rules and checks `expect`. Fails with STATUS_RULES and a
 * whole diagnostic when the test does. `observer` may be NULL. */
void test_run(Context *context, const RuleSet *rules, const Decl *test, int64_t opset,
              const Observer *observer);

/* Fails with STATUS_RULES and a diagnostic. `help` may be NULL. */
_Noreturn void test_fail(Context *context, Span span, const char *help, const char *format, ...)
    PRINTF_LIKE(4);

#endif
