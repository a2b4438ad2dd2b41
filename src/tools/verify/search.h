/* The search among a subject's variants, and the shrinking of what it finds. */
#ifndef RWC_TOOLS_VERIFY_SEARCH_H
#define RWC_TOOLS_VERIFY_SEARCH_H

#include "tools/verify/mutate.h"
#include "tools/verify/trial.h"

typedef VECTOR(const TestCase *) TestCaseList;

/* Its lists are on the heap, since the arena is rewound after each variant that is not kept. */
typedef struct VariantSearch {
    Verifier verifier;
    Mutator mutator;
    Table seen;
    TestCaseList seeds;  /* The tests, whether or not the rule fires on them. */
    TestCaseList firing; /* Those on which it does, and their square, unit and symbolic versions. */
    TestCaseList agreed; /* Every variant that fired and agreed. */
    size_t tried;
    size_t ran;           /* How many fired and were compared. */
    size_t spent;         /* On ONNX Runtime, in small variants. */
    int64_t size_limit;   /* On a variant's elements. */
    const char *obstacle; /* Why the first variant that fired could not be run. */

    const TestCase *counterexample;
    bool as_written;
    TrialOutcome outcome;
    const char *reason;
} VariantSearch;

/* Tries a test's own model, and keeps it to vary unless it is `as_written`. */
void search_add_seed(VariantSearch *search, TestCase *variant, bool as_written);
/* Varies the seeds until there is a counterexample or the budget is spent. */
void search_run(VariantSearch *search);
/* Replaces the counterexample by the simplest that fails in the same way. */
void search_shrink(VariantSearch *search);

/* What searching and shrinking share. */

Mutation search_pick_mutation(VariantSearch *search);
/* NULL unless that gives a valid variant that has not been tried. `second` may be NULL. */
TestCase *search_vary(VariantSearch *search, const TestCase *base, Mutation first, Mutation second);
/* Makes it the counterexample, for the reason of the latest trial. */
void search_keep(VariantSearch *search, const TestCase *variant, TrialOutcome outcome);
bool test_case_has_empty_data(const TestCase *variant);

#endif
