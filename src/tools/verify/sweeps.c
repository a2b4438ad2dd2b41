/* Trying each operator, type, rank and notable size in turn, so that none is left to chance. */
#include "tools/verify/search.h"

#include <math.h>

#define ATTEMPTS 8
/* Random changes of rank reach those below this. */
#define FIRST_HIGH_RANK 5
/* Random changes of size reach those up to this. */
#define LAST_SMALL_SIZE 8
#define LARGEST_SIZE (1 << 20)

static uint64_t hash_operators(const TestCase *variant) {
    uint64_t hash = 0;
    FOR_EACH_STEP (step, variant)
        hash = hash_mix(hash, step->signature->op);
    return hash;
}

static bool has_kind(const TestCaseList *list, const TestCase *variant) {
    for (size_t i = 0; i < list->count; i++)
        if (hash_operators(list->items[i]) == hash_operators(variant))
            return true;
    return false;
}

TestCaseList search_list_kinds(VariantSearch *search) {
    TestCaseList kinds = {0};
    for (size_t i = 0; i < search->firing.count; i++)
        if (!has_kind(&kinds, search->firing.items[i]))
            ARENA_PUSH(search->verifier.arena, &kinds, search->firing.items[i]);
    return kinds;
}

/* A variant with another operator may be a case of the rule that has no test. It then deserves as
 * much attention as one that has. */
void sweep_operators(VariantSearch *search, size_t budget) {
    Mutator *mutator = &search->mutator;
    const Vocabulary *vocabulary = mutator->vocabulary;
    for (size_t i = 0; i < vocabulary->operators.count && search_can_spend(search, budget); i++) {
        mutator->wanted_operator = vocabulary->operators.items[i];
        for (int j = 0; j < ATTEMPTS && !search->must_stop; j++) {
            TrialOutcome outcome = OUTCOME_INVALID;
            const TestCase *base = PICK_FROM(mutator, search->seeds);
            const TestCase *found = search_attempt(search, base, mutate_operator, NULL, &outcome);
            if (outcome == OUTCOME_AGREED && !has_kind(&search->firing, found)) {
                VECTOR_PUSH(search->verifier.arena->context, &search->firing, found);
                break;
            }
        }
    }
    mutator->wanted_operator = NULL;
}

/* Returns whether one of the attempts reached ONNX Runtime. */
static bool reach_runtime(VariantSearch *search, const TestCase *base, Mutation mutation,
                          int attempts) {
    TrialOutcome outcome = OUTCOME_INVALID;
    for (; attempts > 0 && outcome < OUTCOME_CANNOT_RUN && !search->must_stop; attempts--)
        search_attempt(search, base, mutation, NULL, &outcome);
    return outcome >= OUTCOME_CANNOT_RUN;
}

/* Kernels exist for some types only, with no pattern to it. */
void sweep_dtypes(VariantSearch *search, size_t budget) {
    static const DType dtypes[] = {DTYPE_FLOAT16, DTYPE_DOUBLE, DTYPE_INT64,  DTYPE_INT8,
                                   DTYPE_UINT8,   DTYPE_INT32,  DTYPE_BOOL,   DTYPE_FLOAT,
                                   DTYPE_INT16,   DTYPE_UINT16, DTYPE_UINT32, DTYPE_UINT64,
                                   DTYPE_BFLOAT16};
    TestCaseList kinds = search_list_kinds(search);
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        search->mutator.wanted_dtype = dtypes[i];
        for (size_t j = 0; j < kinds.count && search_can_spend(search, budget); j++)
            reach_runtime(search, kinds.items[j], mutate_dtype, 3);
    }
    search->mutator.wanted_dtype = DTYPE_UNKNOWN;
}

/* The rule need not fire on it: it may do so once the axes are in another order. */
static const TestCase *raise_rank(VariantSearch *search, const TestCaseList *kinds) {
    const TestCase *raised = NULL;
    for (int i = 0; i < ATTEMPTS && !raised; i++)
        raised = search_vary(search, PICK_FROM(&search->mutator, *kinds), mutate_to_rank, NULL);
    if (raised)
        search_try(search, raised, mutate_to_rank);
    return raised;
}

void sweep_ranks(VariantSearch *search, size_t budget) {
    static const Mutation changes[] = {mutate_integers, mutate_attribute, mutate_integers,
                                       mutate_broadcast};
    TestCaseList kinds = search_list_kinds(search);
    const int ranks = CASE_MAX_RANK - FIRST_HIGH_RANK + 1;
    for (size_t turn = 0; kinds.count > 0 && turn < budget / 3 && search_can_spend(search, budget);
         turn++) {
        search->mutator.wanted_rank = CASE_MAX_RANK - (int)(turn % (size_t)ranks);
        const TestCase *raised = raise_rank(search, &kinds);
        for (size_t i = 0; raised && i < COUNT_OF(changes); i++)
            reach_runtime(search, raised, changes[i], i == 0 ? 3 * ATTEMPTS : ATTEMPTS / 2);
    }
}

static bool lengthen_in_float16(Mutator *mutator) {
    mutate_retype(mutator, DTYPE_FLOAT, DTYPE_FLOAT16);
    return mutate_to_size(mutator);
}

/* Gives that length to each axis in turn, until `count` variants have run. */
static void try_size(VariantSearch *search, const TestCaseList *kinds, Mutation mutation,
                     int64_t size, int count) {
    Mutator *mutator = &search->mutator;
    mutator->wanted_size = size;
    search->extra_size = size * 16;
    search->verifier.is_stretching = true;
    for (size_t i = 0; i < ATTEMPTS && count > 0; i++) {
        mutator->wanted_axis = i;
        count -= reach_runtime(
            search, kinds->items[one_in(mutator, 2) ? 0 : pick_below(mutator, kinds->count)],
            mutation, 3);
    }
    mutator->wanted_size = search->extra_size = 0;
    search->verifier.is_stretching = false;
}

/* Lengths just past each number in the rule come first, then at it and short of it. */
static void sweep_mentioned_sizes(VariantSearch *search, const TestCaseList *kinds, size_t budget) {
    const Vocabulary *vocabulary = search->mutator.vocabulary;
    for (int offset = 1; offset >= -1; offset--) {
        for (size_t i = 0; i < vocabulary->numbers.count && search_can_spend(search, budget); i++) {
            double number = fabs(vocabulary->numbers.items[i]);
            if (number >= LAST_SMALL_SIZE && number <= LARGEST_SIZE && number == floor(number))
                try_size(search, kinds, mutate_to_size, (int64_t)number + offset,
                         number > 4096 ? 2 : 4);
        }
    }
}

void sweep_sizes(VariantSearch *search, size_t budget) {
    static const struct {
        int64_t size;
        Mutation mutation;
        int count;
    } past_limits[] = {
        {0, mutate_to_size, ATTEMPTS},   /* Less than a kernel may expect. */
        {1000, mutate_to_size, 5},       /* More than 8 bits count. */
        {4099, lengthen_in_float16, 3},  /* More than float16 counts exactly. */
        {70000, lengthen_in_float16, 1}, /* More than float16 holds. */
        {70000, mutate_to_size, 1},      /* More than 16 bits count. */
    };
    TestCaseList kinds = search_list_kinds(search);
    if (kinds.count == 0)
        return;
    sweep_mentioned_sizes(search, &kinds, budget);
    search->spent = 0;
    for (size_t i = 0; i < COUNT_OF(past_limits); i++)
        if ((size_t)past_limits[i].size < budget * 1024 && search_can_spend(search, budget))
            try_size(search, &kinds, past_limits[i].mutation, past_limits[i].size,
                     past_limits[i].count);
}
