/* Trying every value, where a variant is an element-wise function of one tensor. */
#include "tools/verify/search.h"

/* The numbers in one run: those of one sign and exponent in float16. */
#define RUN_LENGTH 1024
/* A variant that has to keep a smaller shape takes too many runs. */
#define MOST_RUNS 16384

static bool is_elementwise(const CaseStep *step) {
    static const OpId others[] = {OP_BitwiseNot,     OP_CastLike, OP_DequantizeLinear,
                                  OP_QuantizeLinear, OP_Shrink,   OP_ThresholdedRelu};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (step->signature->op == others[i])
            return true;
    return op_is_elementwise(step->signature->op);
}

/* The one input, if each element of the outputs is the same function of it; or NO_ITEM. */
static int find_sole_input(const TestCase *variant) {
    int input = NO_ITEM;
    FOR_EACH_STEP (step, variant)
        if (!is_elementwise(step))
            return NO_ITEM;
    for (int i = 0; i < (int)variant->items.count; i++) {
        const CaseItem *item = &variant->items.items[i];
        if (item_is_fed(item) && (item->contents || input != NO_ITEM))
            return NO_ITEM;
        if (item->contents && !tensor_is_uniform(item->contents))
            return NO_ITEM;
        input = item_is_fed(item) ? i : input;
    }
    return input;
}

static bool lengthen_input(Mutator *mutator) {
    CaseItem *input = item_at(mutator, find_sole_input(mutator->variant));
    CaseShape shape = {.rank = input->shape.rank > 0 ? input->shape.rank : 1};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis + 1 < shape.rank ? 1 : RUN_LENGTH;
    mutator->variant->is_exhaustive = true;
    return item_reshape(mutator, input, shape);
}

static bool keep_input(Mutator *mutator) {
    const CaseItem *input = item_at(mutator, find_sole_input(mutator->variant));
    mutator->variant->is_exhaustive = true;
    return (int64_t)feeds_count_values(input->dtype) <= MOST_RUNS * shape_size(&input->shape);
}

/* An ordinary variant that is fed only the value at fault, so that it can be shrunk and printed. */
static TestCase *pin_input(VariantSearch *search, const TestCase *variant) {
    TestCase *pinned = test_case_copy(search->verifier.arena, variant);
    CaseItem *input = &pinned->items.items[find_sole_input(pinned)];
    pinned->is_exhaustive = false;
    input->bounded = search->verifier.wrong_input == search->verifier.wrong_input;
    input->low = input->high = search->verifier.wrong_input;
    return pinned;
}

static TrialOutcome try_every_value(VariantSearch *search, const TestCase *base) {
    const Mutation ways[] = {lengthen_input, keep_input};
    TrialOutcome outcome = OUTCOME_INVALID;
    for (size_t i = 0; i < COUNT_OF(ways) && outcome < OUTCOME_AGREED; i++) {
        const TestCase *variant = search_vary(search, base, ways[i], NULL);
        outcome = variant ? trial_run(&search->verifier, variant, false) : OUTCOME_INVALID;
        if (!outcome_refutes(outcome))
            continue;
        Counterexample whole = {
            variant, false, outcome,
            arena_strdup(search->verifier.arena, text_string(&search->verifier.reason)), ways[i]};
        if (!outcome_refutes(search_try(search, pin_input(search, variant), ways[i])))
            search_note_failure(search, whole);
    }
    return outcome;
}

/* The variants that agreed are in order: the tests, then their other operators and types. */
void sweep_values(VariantSearch *search, size_t budget) {
    size_t runs[DTYPE_COUNT] = {0};
    size_t count = search->agreed.count;
    for (size_t i = 0;
         i < count && !search->must_stop && !search->verifier.subject->decl->rule.lossy; i++) {
        const TestCase *base = search->agreed.items[i];
        int index = find_sole_input(base);
        const CaseItem *input = index == NO_ITEM ? NULL : &base->items.items[index];
        if (!input || !feeds_count_values(input->dtype) || runs[input->dtype] >= budget)
            continue;
        runs[input->dtype]++;
        if (try_every_value(search, base) == OUTCOME_AGREED)
            search->exhausted |= UINT64_C(1) << input->dtype;
    }
}
