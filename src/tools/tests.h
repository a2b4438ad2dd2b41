/* `test` blocks: building their models, and judging what the rules made of them. */
#ifndef RWC_TOOLS_TESTS_H
#define RWC_TOOLS_TESTS_H

#include "rewrite/rewrite.h"
#include "tools/results.h"

#define TEST_DEFAULT_OPSET 21

/* Builds or loads a test's model at one of its opsets, ready to write or to rewrite. The same
 * test always gives the same model. Fails with STATUS_RULES when it can't be built. */
Model *test_build(Context *context, const RuleSet *rules, const Decl *test, int64_t opset);

/* The rules, settings and target that it runs with. */
RewriteOptions test_options(const Decl *test);
/* Runs the phases, and lowers the opset if the target asks for that. */
void test_rewrite(Run *run);

/* Those that it names, or else the default. */
size_t test_opset_count(const Decl *test);
int64_t test_opset(const Decl *test, size_t index);

/* Runs the tests that the globs choose. Each has a context of its own, so only the result is left
 * in the arena. */
void tests_run(Arena *arena, const RuleSet *rules, StringList globs, bool with_coverage,
               rwc_test_result *result);

/* coverage.c: which parts of the rules the tests reach. A part is known by its place in the source,
 * so the instances of a `for` rule, and the uses of a named pattern, count together. */

typedef struct Coverage Coverage;

Coverage *coverage_new(Arena *arena);
/* A run that counts is given the observer, and tells of each firing. */
const Observer *coverage_observer(const Coverage *coverage);
void coverage_note_firing(Coverage *coverage, const Decl *rule);

/* Whether it is a pass that fires only on subgraphs or functions, which a test can't spell. */
bool needs_model_file(const Decl *rule);

/* Adds a warning for each of the rules that never fired. For the others, and the named patterns of
 * requested packs that they use, it adds one for each alternative that no firing took and each
 * `where` that never failed. */
void coverage_list_gaps(Coverage *coverage, const DeclList *rules, Findings *gaps);

#endif
