/* Shrinking a counterexample: any mutation is kept that makes it simpler and leaves it failing. */
#include "tools/verify/search.h"

#include "tools/tests.h"

#include <math.h>

#define SHRINK_ATTEMPTS 4000
#define SHRINK_TRIALS 300

static double leaf_complexity(const CaseItem *item) {
    bool usual_type = item->dtype == DTYPE_FLOAT || item->dtype == DTYPE_INT64;
    double complexity = 4 + 2 * item->shape.rank + 4 * (item->dtype != DTYPE_FLOAT) +
                        4 * !usual_type + 8 * item->hides_rank +
                        2 * sqrt((double)shape_size(&item->shape));
    for (int axis = 0; axis < item->shape.rank; axis++)
        complexity += 4 * (item->shape.declared[axis] != DECLARED_SIZE);
    if (!item->contents || item->dtype == DTYPE_STRING)
        return complexity;
    complexity += 2 + 8 * (item->role != ROLE_CONSTANT) + !tensor_is_uniform(item->contents);
    for (size_t i = 0; i < item->contents->count; i++) {
        double number = fabs(tensor_float(item->contents, i));
        bool is_short = fabs(number * 10 - round(number * 10)) < 1e-4;
        complexity += 0.25 * ((number != floor(number)) + 2 * !is_short + (number > 9));
    }
    return complexity;
}

/* One leaf in two roles is shorter, but hides which of them matters. */
static int count_rereadings(const TestCase *variant, int index) {
    int uses = 0;
    FOR_EACH_STEP (step, variant)
        for (int j = 0; j < step->input_count; j++)
            uses += step->inputs[j] == index;
    return uses > 0 ? uses - 1 : 0;
}

/* Roughly, how hard the case is to read. */
static double complexity_of(const TestCase *variant) {
    double complexity = 16.0 * (double)variant->outputs.count +
                        100 * test_case_has_empty_data(variant) +
                        4 * (variant->opset != test_opset(variant->test, 0));
    FOR_EACH_STEP (step, variant)
        complexity += 32 + 4 * step->attr_count;
    for (size_t i = 0; i < variant->items.count; i++)
        if (item_is_leaf(&variant->items.items[i]))
            complexity +=
                leaf_complexity(&variant->items.items[i]) + 24 * count_rereadings(variant, (int)i);
    return complexity;
}

void search_shrink(VariantSearch *search) {
    Mutator *mutator = &search->mutator;
    Arena *arena = search->verifier.arena;
    table_free(arena->context, &search->seen);
    for (int i = 0, trials = 0; i < SHRINK_ATTEMPTS && trials < SHRINK_TRIALS; i++) {
        if (search->as_written || runtime_timed_out(search->verifier.runtime))
            return;
        ArenaMark mark = arena_mark(arena);
        Mutation mutation =
            one_in(mutator, 8) ? mutate_round_constant : search_pick_mutation(search);
        const TestCase *variant = search_vary(search, search->counterexample, mutation, NULL);
        TrialOutcome outcome = OUTCOME_INVALID;
        if (variant && complexity_of(variant) < complexity_of(search->counterexample))
            outcome = trial_run(&search->verifier, variant, false);
        trials += outcome >= OUTCOME_CANNOT_RUN;
        if (outcome == search->outcome)
            search_keep(search, variant, outcome);
        else
            arena_rewind(arena, mark);
    }
}
