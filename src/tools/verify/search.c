/* Choosing which variants to try.
 *
 * Most variants are invalid or don't fire, and finding that out is cheap. So each kind of mutation
 * in turn gets many attempts at one that reaches ONNX Runtime. At first each is applied once to a
 * test. Later they are piled on variants that are known to fire. */
#include "tools/verify/search.h"

#include "tools/verify/test_case.h"

#define ATTEMPTS_PER_TURN 24
#define ATTEMPTS_PER_VARIANT 16
#define REPAIR_ATTEMPTS 8
#define SEED_ATTEMPTS 300
/* A variant of this many elements costs about as much again as a small one. */
#define ELEMENTS_PER_UNIT 4096

/* A kind that has more to explore is listed more often. */
static const Mutation mutations[] = {
    mutate_attribute, mutate_constant,        mutate_integers,        mutate_broadcast,
    mutate_dtype,     mutate_one_rank,        mutate_size_everywhere, mutate_operator,
    mutate_attribute, mutate_constant,        mutate_optional_input,  mutate_rank_everywhere,
    mutate_one_size,  mutate_operands,        mutate_integers,        mutate_constant_pair,
    mutate_opset,     mutate_users,           mutate_declaration,     mutate_broadcast,
    mutate_constness, mutate_drop_attribute,  mutate_open_sizes,      mutate_square,
    mutate_remove,    mutate_open_everything, mutate_dtype,
};

static int64_t count_elements(const TestCase *variant) {
    int64_t count = 0;
    FOR_EACH_ITEM (item, variant)
        count += shape_size(&item->shape);
    return count;
}

bool test_case_has_empty_data(const TestCase *variant) {
    for (int i = 0; i < (int)variant->items.count; i++)
        if (shape_size(&variant->items.items[i].shape) == 0 &&
            (item_is_data(variant, i) || !item_is_leaf(&variant->items.items[i])))
            return true;
    return false;
}

static bool is_undefined(const VariantSearch *search, const TestCase *variant) {
    return test_case_is_unreliable(variant, RUNS_ALL, runtime_release(search->verifier.runtime));
}

typedef struct Checking {
    Context *context;
    const RuleSet *rules;
    TestCase *variant;
    size_t valid_steps;
} Checking;

static void run_check(void *data) {
    Checking *checking = data;
    checking->valid_steps = test_case_check(checking->context, checking->rules, checking->variant);
}

static size_t count_valid_steps(VariantSearch *search, TestCase *variant) {
    Checking checking = {NULL, search->verifier.rules, variant, 0};
    const char *ignored = NULL;
    try_apart(search->verifier.arena, &checking.context, run_check, &checking, &ignored);
    return checking.valid_steps;
}

/* Keeps each guess that gets further, until the mutator's test case is valid. */
static bool make_valid(VariantSearch *search, int attempts) {
    Mutator *mutator = &search->mutator;
    size_t valid = count_valid_steps(search, mutator->variant);
    for (; valid < mutator->variant->steps.count && attempts > 0; attempts--) {
        TestCase *best = mutator->variant;
        mutator->variant = test_case_copy(mutator->arena, best);
        size_t further =
            mutate_repair(mutator, valid) ? count_valid_steps(search, mutator->variant) : 0;
        if (further > valid)
            valid = further;
        else
            mutator->variant = best;
    }
    return valid == mutator->variant->steps.count &&
           count_elements(mutator->variant) <= search->size_limit &&
           !is_undefined(search, mutator->variant);
}

static bool is_new(VariantSearch *search, const TestCase *variant) {
    return hash_is_new(search->verifier.arena->context, &search->seen, test_case_hash(variant));
}

Mutation search_pick_mutation(VariantSearch *search) {
    return PICK(&search->mutator, mutations);
}

TestCase *search_vary(VariantSearch *search, const TestCase *base, Mutation first,
                      Mutation second) {
    Mutator *mutator = &search->mutator;
    mutator->variant = test_case_copy(mutator->arena, base);
    if (!first(mutator) || (second && !second(mutator)))
        return NULL;
    /* Most of ONNX Runtime's optimizations need constant weights. */
    if (search->verifier.options->given.optimized && one_in(mutator, 2))
        mutate_freeze_weights(mutator);
    test_case_prune(mutator->arena, mutator->variant);
    const TestCase *unrepaired = mutator->variant;
    bool repairable = first != mutate_dtype && first != mutate_opset && one_in(mutator, 2);
    if (!is_new(search, unrepaired) || !make_valid(search, repairable ? REPAIR_ATTEMPTS : 0))
        return NULL;
    return mutator->variant == unrepaired || is_new(search, mutator->variant) ? mutator->variant
                                                                              : NULL;
}

void search_keep(VariantSearch *search, const TestCase *variant, TrialOutcome outcome) {
    search->counterexample = variant;
    search->outcome = outcome;
    search->reason = arena_strdup(search->verifier.arena, text_string(&search->verifier.reason));
}

static TrialOutcome try_variant(VariantSearch *search, const TestCase *variant, bool as_written) {
    TrialOutcome outcome = trial_run(&search->verifier, variant, as_written);
    search->tried += outcome != OUTCOME_INVALID;
    search->ran += outcome >= OUTCOME_AGREED;
    if (outcome >= OUTCOME_CANNOT_RUN)
        search->spent += 1 + (size_t)(count_elements(variant) / ELEMENTS_PER_UNIT);
    if (outcome == OUTCOME_AGREED && !as_written && !test_case_has_empty_data(variant))
        VECTOR_PUSH(search->verifier.arena->context, &search->agreed, variant);
    if (outcome == OUTCOME_CANNOT_RUN && !search->obstacle)
        search->obstacle =
            arena_strdup(search->verifier.arena, text_string(&search->verifier.reason));
    if (outcome_refutes(outcome)) {
        search_keep(search, variant, outcome);
        search->as_written = as_written;
    }
    return outcome;
}

/* Returns the variant if it reached ONNX Runtime, and otherwise frees it. */
static const TestCase *attempt(VariantSearch *search, const TestCase *base, Mutation first,
                               Mutation second, TrialOutcome *outcome) {
    ArenaMark mark = arena_mark(search->verifier.arena);
    const TestCase *variant = search_vary(search, base, first, second);
    *outcome = variant ? try_variant(search, variant, false) : OUTCOME_INVALID;
    /* Perhaps the rule would have gone wrong, had the engine not seen that it would. */
    if (*outcome == OUTCOME_UNCHANGED && one_in(&search->mutator, 3)) {
        variant = search_vary(search, variant, mutate_open_everything, NULL);
        *outcome = variant ? try_variant(search, variant, false) : OUTCOME_UNCHANGED;
    }
    if (*outcome >= OUTCOME_CANNOT_RUN)
        return variant;
    arena_rewind(search->verifier.arena, mark);
    return NULL;
}

static void add_starting_point(VariantSearch *search, const TestCase *seed, Mutation mutation) {
    TrialOutcome outcome = OUTCOME_INVALID;
    const TestCase *found = NULL;
    for (int i = 0; i < REPAIR_ATTEMPTS && outcome < OUTCOME_AGREED; i++)
        found = attempt(search, seed, mutation, NULL, &outcome);
    if (outcome == OUTCOME_AGREED)
        VECTOR_PUSH(search->verifier.arena->context, &search->firing, found);
}

/* The sizes first given to open dimensions may not be ones at which the model runs. */
static const TestCase *find_sizes(VariantSearch *search, const TestCase *seed,
                                  TrialOutcome *outcome) {
    Mutator *mutator = &search->mutator;
    for (int i = 0; i < SEED_ATTEMPTS; i++) {
        mutator->variant = test_case_copy(mutator->arena, seed);
        if (!mutate_open_sizes(mutator) || !is_new(search, mutator->variant) ||
            !make_valid(search, 0) || test_case_has_empty_data(mutator->variant))
            continue;
        *outcome = try_variant(search, mutator->variant, false);
        if (*outcome != OUTCOME_INVALID && *outcome != OUTCOME_CANNOT_RUN)
            return mutator->variant;
    }
    return seed;
}

void search_add_seed(VariantSearch *search, TestCase *variant, bool as_written) {
    Context *context = search->verifier.arena->context;
    if (as_written) {
        try_variant(search, variant, true);
        return;
    }
    bool valid = count_valid_steps(search, variant) == variant->steps.count &&
                 !is_undefined(search, variant);
    int64_t limit = 4 * count_elements(variant) + INT64_C(4) * ELEMENTS_PER_UNIT;
    search->size_limit = limit > search->size_limit ? limit : search->size_limit;
    is_new(search, variant);
    search->verifier.is_unvaried = true;
    TrialOutcome outcome = valid ? try_variant(search, variant, false) : OUTCOME_INVALID;
    search->verifier.is_unvaried = false;
    const TestCase *seed = variant;
    if (outcome == OUTCOME_INVALID || outcome == OUTCOME_CANNOT_RUN)
        seed = find_sizes(search, variant, &outcome);
    VECTOR_PUSH(context, &search->seeds, seed);
    if (outcome == OUTCOME_AGREED) {
        VECTOR_PUSH(context, &search->firing, seed);
        const Mutation first[] = {mutate_square, mutate_unit_sizes, mutate_open_everything};
        for (size_t i = 0; i < COUNT_OF(first) && !search->counterexample; i++)
            add_starting_point(search, seed, first[i]);
    }
}

static const TestCase *pick_base(VariantSearch *search, bool piling) {
    Mutator *mutator = &search->mutator;
    const TestCaseList *list = piling && !one_in(mutator, 4) ? &search->agreed : &search->firing;
    if (list->count == 0 || one_in(mutator, 4))
        list = &search->seeds;
    return list->items[pick_below(mutator, list->count)];
}

static uint64_t hash_operators(const TestCase *variant) {
    uint64_t hash = 0;
    FOR_EACH_STEP (step, variant)
        hash = hash_mix(hash, step->signature->op);
    return hash;
}

/* Whether no earlier starting point has the same operators. */
static bool is_first_of_its_kind(const TestCaseList *list, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (hash_operators(list->items[i]) == hash_operators(list->items[index]))
            return false;
    return true;
}

/* A variant with another operator may be a case of the rule that has no test. It then deserves as
 * much attention as one that has. */
static void sweep_operators(VariantSearch *search, size_t budget) {
    Mutator *mutator = &search->mutator;
    const Vocabulary *vocabulary = mutator->vocabulary;
    for (size_t i = 0; i < vocabulary->operators.count && search->spent < budget; i++) {
        mutator->wanted_operator = vocabulary->operators.items[i];
        for (int j = 0; j < REPAIR_ATTEMPTS && !search->counterexample; j++) {
            TrialOutcome outcome = OUTCOME_INVALID;
            const TestCase *base = PICK_FROM(mutator, search->seeds);
            const TestCase *found = attempt(search, base, mutate_operator, NULL, &outcome);
            if (outcome != OUTCOME_AGREED)
                continue;
            VECTOR_PUSH(search->verifier.arena->context, &search->firing, found);
            if (is_first_of_its_kind(&search->firing, search->firing.count - 1))
                break;
            search->firing.count--;
        }
    }
    mutator->wanted_operator = NULL;
}

/* Kernels exist for some types only, with no pattern to it, so none is left to chance. */
static void sweep_dtypes(VariantSearch *search, size_t budget) {
    static const DType dtypes[] = {DTYPE_FLOAT16, DTYPE_DOUBLE, DTYPE_INT64,  DTYPE_INT8,
                                   DTYPE_UINT8,   DTYPE_INT32,  DTYPE_BOOL,   DTYPE_FLOAT,
                                   DTYPE_INT16,   DTYPE_UINT16, DTYPE_UINT32, DTYPE_UINT64,
                                   DTYPE_BFLOAT16};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        search->mutator.wanted_dtype = dtypes[i];
        for (size_t j = 0; j < search->firing.count && search->spent < budget; j++) {
            TrialOutcome outcome = OUTCOME_INVALID;
            bool wanted = is_first_of_its_kind(&search->firing, j);
            for (int k = 0;
                 wanted && k < 3 && outcome < OUTCOME_CANNOT_RUN && !search->counterexample; k++)
                attempt(search, search->firing.items[j], mutate_dtype, NULL, &outcome);
        }
    }
    search->mutator.wanted_dtype = DTYPE_UNKNOWN;
}

void search_run(VariantSearch *search) {
    Mutator *mutator = &search->mutator;
    size_t budget = search->verifier.options->variants;
    size_t attempts = 0;
    if (search->seeds.count == 0)
        return;
    search->spent = 0;
    sweep_operators(search, budget / 8);
    sweep_dtypes(search, budget / 3);
    search->spent = 0;
    for (size_t turn = 0; !search->counterexample; turn++) {
        size_t progress = attempts / ATTEMPTS_PER_VARIANT;
        progress = search->spent > progress ? search->spent : progress;
        if (progress >= budget)
            return;
        bool piling = progress >= budget * 2 / 5;
        TrialOutcome outcome = OUTCOME_INVALID;
        for (int i = 0; i < ATTEMPTS_PER_TURN && outcome < OUTCOME_CANNOT_RUN; i++, attempts++) {
            Mutation second = piling && one_in(mutator, 3) ? search_pick_mutation(search) : NULL;
            Mutation first = mutations[turn % COUNT_OF(mutations)];
            attempt(search, pick_base(search, piling), first, second, &outcome);
        }
    }
}
