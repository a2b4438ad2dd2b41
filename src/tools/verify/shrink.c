/* Shrinking a counterexample: any mutation is kept that makes it simpler and leaves it failing. */
#include "tools/verify/search.h"

#include "tools/tests.h"

#include <math.h>

#define SHRINK_ATTEMPTS 4000
#define SHRINK_TRIALS 300
#define SQUARE_ATTEMPTS 4
/* Of a small variant, in elements computed. */
#define TRIAL_COST INT64_C(32768)

/* These are tried more often than the search tries them. */
static const Mutation simplifiers[] = {mutate_round_constant, mutate_round_constant,
                                       mutate_to_positive,    mutate_drop_attribute,
                                       mutate_to_float,       mutate_unit_sizes};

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
        bool is_positive = tensor_float(item->contents, i) > 0;
        complexity +=
            0.25 * ((number != floor(number)) + 2 * !is_short + (number > 9)) + !is_positive;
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

/* Makes the variant the counterexample if it has that outcome. Returns what the trial cost. */
static int64_t try_instead(VariantSearch *search, Counterexample *found, const TestCase *variant,
                           TrialOutcome wanted) {
    TrialOutcome outcome = trial_run(&search->verifier, variant, false);
    if (outcome == wanted) {
        found->variant = variant;
        found->outcome = outcome;
        found->reason = arena_strdup(search->verifier.arena, text_string(&search->verifier.reason));
    }
    return outcome >= OUTCOME_CANNOT_RUN ? TRIAL_COST + feeds_cost(variant) : 0;
}

/* One mistake may show in several ways. Axes that are mixed up give a wrong shape, but wrong values
 * once they are equally long. A tie may be met first among infinities. */
static void prefer_wrong_values(VariantSearch *search, Counterexample *found) {
    if (found->outcome == OUTCOME_OTHER_ON_NAN)
        try_instead(search, found, found->variant, OUTCOME_OTHER_VALUES);
    for (int i = 0; i < SQUARE_ATTEMPTS && outcome_is_misshapen(found->outcome); i++) {
        const TestCase *square = search_vary(search, found->variant, mutate_square, NULL);
        if (square)
            try_instead(search, found, square, OUTCOME_OTHER_VALUES);
    }
}

static void simplify(VariantSearch *search, Counterexample *found) {
    Mutator *mutator = &search->mutator;
    int64_t cost = 0;
    for (int i = 0; i < SHRINK_ATTEMPTS && cost < SHRINK_TRIALS * TRIAL_COST; i++) {
        ArenaMark mark = arena_mark(mutator->arena);
        Mutation mutation =
            one_in(mutator, 4) ? PICK(mutator, simplifiers) : search_pick_mutation(search);
        const TestCase *variant = search_vary(search, found->variant, mutation, NULL);
        if (variant && complexity_of(variant) < complexity_of(found->variant))
            cost += try_instead(search, found, variant, found->outcome);
        if (found->variant != variant)
            arena_rewind(mutator->arena, mark);
        if (runtime_timed_out(search->verifier.runtime))
            return;
    }
}

Counterexample search_shrink(VariantSearch *search, Counterexample found) {
    if (found.as_written || runtime_timed_out(search->verifier.runtime))
        return found;
    table_free(search->verifier.arena->context, &search->seen);
    search->extra_size = test_case_size(found.variant);
    search->verifier.is_shrinking = true;
    prefer_wrong_values(search, &found);
    simplify(search, &found);
    return found;
}
