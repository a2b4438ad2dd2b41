/* The search among a subject's variants, and the sorting of what it finds into causes. */
#ifndef RWC_TOOLS_VERIFY_SEARCH_H
#define RWC_TOOLS_VERIFY_SEARCH_H

#include "tools/verify/mutate.h"
#include "tools/verify/trial.h"

typedef VECTOR(const TestCase *) TestCaseList;

typedef struct Counterexample {
    const TestCase *variant;
    bool as_written;
    TrialOutcome outcome;
    const char *reason;
    Mutation trigger; /* The change that led to it, or NULL. */
} Counterexample;

typedef VECTOR(Counterexample) CounterexampleList;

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
    int64_t extra_size;   /* What a sweep of long axes adds to that. */
    const char *obstacle; /* Why the first variant that fired could not be run. */
    uint64_t exhausted;   /* As bits: the types of which every value agreed. */

    CounterexampleList found; /* One of each kind; see causes.c. */
    size_t failures;          /* Of any kind. */
    bool must_stop;
} VariantSearch;

/* Tries a test's own model, and keeps it to vary unless it is `as_written`. */
void search_add_seed(VariantSearch *search, TestCase *variant, bool as_written);
/* Varies the seeds until the budget is spent. */
void search_run(VariantSearch *search);
/* causes.c. A shrunk counterexample for each distinct cause, in the arena. */
CounterexampleList search_list_causes(VariantSearch *search);

/* What the files of the search share. */

Mutation search_pick_mutation(VariantSearch *search);
/* NULL unless that gives a valid variant that has not been tried. `second` may be NULL. */
TestCase *search_vary(VariantSearch *search, const TestCase *base, Mutation first, Mutation second);
/* Runs a valid variant, and keeps count of what came of it. */
TrialOutcome search_try(VariantSearch *search, const TestCase *variant, Mutation trigger);
/* Both of those. Returns the variant if it reached ONNX Runtime, and otherwise frees it. */
const TestCase *search_attempt(VariantSearch *search, const TestCase *base, Mutation first,
                               Mutation second, TrialOutcome *outcome);
bool search_can_spend(const VariantSearch *search, size_t budget);
/* The firing starting points that have other operators than each earlier one, in the arena. */
TestCaseList search_list_kinds(VariantSearch *search);
bool test_case_has_empty_data(const TestCase *variant);

/* Sweeps try in turn what chance would seldom reach. Each stops once `spent` reaches its budget. */
void sweep_operators(VariantSearch *search, size_t budget);
void sweep_dtypes(VariantSearch *search, size_t budget);
void sweep_ranks(VariantSearch *search, size_t budget);
void sweep_sizes(VariantSearch *search, size_t budget);
void sweep_edges(VariantSearch *search, size_t budget);  /* edges.c */
void sweep_pairs(VariantSearch *search, size_t budget);  /* pairs.c */
void sweep_values(VariantSearch *search, size_t budget); /* exhaustive.c */

/* causes.c. Notes that the latest trial refuted the rule. */
void search_note_failure(VariantSearch *search, Counterexample failure);
/* shrink.c. The simplest that fails in the same way. */
Counterexample search_shrink(VariantSearch *search, Counterexample found);

#endif
