/* Choosing which variants to try.
 *
 * Most variants are invalid or don't fire, and finding that out is cheap. So each kind of mutation
 * in turn gets many attempts at one that reaches ONNX Runtime. At first each is applied once to a
 * test. Later they are piled on variants that are known to fire. The sweeps come before both. */
#include "tools/verify/search.h"

#include "tools/verify/test_case.h"

#define ATTEMPTS_PER_TURN 24
#define ATTEMPTS_PER_VARIANT 16
#define REPAIR_ATTEMPTS 8
#define SEED_ATTEMPTS 300
/* Computing this many elements costs about as much again as a small variant. */
#define ELEMENTS_PER_UNIT 32768
/* A variant may have this many elements, beyond four times as many as the largest test. */
#define SPARE_ELEMENTS 16384

/* A kind that has more to explore is listed more often. */
static const Mutation mutations[] = {
    mutate_attribute, mutate_constant,        mutate_integers,        mutate_broadcast,
    mutate_dtype,     mutate_one_rank,        mutate_size_everywhere, mutate_operator,
    mutate_attribute, mutate_constant,        mutate_optional_input,  mutate_rank_everywhere,
    mutate_one_size,  mutate_operands,        mutate_integers,        mutate_constant_pair,
    mutate_opset,     mutate_users,           mutate_declaration,     mutate_broadcast,
    mutate_constness, mutate_drop_attribute,  mutate_open_sizes,      mutate_square,
    mutate_remove,    mutate_open_everything, mutate_dtype,           mutate_to_number,
    mutate_to_number,
};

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
           test_case_size(mutator->variant) <= search->size_limit + search->extra_size &&
           test_case_has_types(mutator->variant, search->verifier.options->types) &&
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

static TrialOutcome run_variant(VariantSearch *search, const TestCase *variant, bool as_written,
                                Mutation trigger) {
    Arena *arena = search->verifier.arena;
    TrialOutcome outcome = trial_run(&search->verifier, variant, as_written);
    const char *reason = text_string(&search->verifier.reason);
    search->tried += outcome != OUTCOME_INVALID;
    search->ran += outcome >= OUTCOME_AGREED;
    if (outcome >= OUTCOME_CANNOT_RUN)
        search->spent += 1 + (size_t)(feeds_cost(variant) / ELEMENTS_PER_UNIT);
    if (outcome == OUTCOME_AGREED && !as_written && !test_case_has_empty_data(variant) &&
        test_case_size(variant) <= search->size_limit)
        VECTOR_PUSH(arena->context, &search->agreed, variant);
    if (outcome == OUTCOME_CANNOT_RUN && !search->obstacle)
        search->obstacle = arena_strdup(arena, reason);
    if (outcome_refutes(outcome))
        search_note_failure(search, (Counterexample){variant, as_written, outcome,
                                                     arena_strdup(arena, reason), trigger});
    return outcome;
}

TrialOutcome search_try(VariantSearch *search, const TestCase *variant, Mutation trigger) {
    return run_variant(search, variant, false, trigger);
}

const TestCase *search_attempt(VariantSearch *search, const TestCase *base, Mutation first,
                               Mutation second, TrialOutcome *outcome) {
    ArenaMark mark = arena_mark(search->verifier.arena);
    const TestCase *variant = search_vary(search, base, first, second);
    *outcome = variant ? search_try(search, variant, first) : OUTCOME_INVALID;
    /* Perhaps the rule would have gone wrong, had the engine not seen that it would. */
    if (*outcome == OUTCOME_UNCHANGED && one_in(&search->mutator, 3)) {
        variant = search_vary(search, variant, mutate_open_everything, NULL);
        *outcome = variant ? search_try(search, variant, first) : OUTCOME_UNCHANGED;
    }
    if (*outcome >= OUTCOME_CANNOT_RUN)
        return variant;
    arena_rewind(search->verifier.arena, mark);
    return NULL;
}

bool search_can_spend(const VariantSearch *search, size_t budget) {
    return !search->must_stop && search->spent < budget;
}

static void add_starting_point(VariantSearch *search, const TestCase *seed, Mutation mutation) {
    TrialOutcome outcome = OUTCOME_INVALID;
    const TestCase *found = NULL;
    for (int i = 0; i < REPAIR_ATTEMPTS && outcome < OUTCOME_AGREED; i++)
        found = search_attempt(search, seed, mutation, NULL, &outcome);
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
        *outcome = search_try(search, mutator->variant, NULL);
        if (*outcome != OUTCOME_INVALID && *outcome != OUTCOME_CANNOT_RUN)
            return mutator->variant;
    }
    return seed;
}

static void add_seed(VariantSearch *search, TestCase *variant, bool is_unvaried) {
    Context *context = search->verifier.arena->context;
    bool valid = count_valid_steps(search, variant) == variant->steps.count;
    if (valid && is_undefined(search, variant)) {
        valid = false;
        if (!search->obstacle && trial_fires(&search->verifier, variant))
            search->obstacle = "its test has a node that ONNX leaves undefined, or that this "
                               "release of ONNX Runtime computes wrongly\n";
    }
    int64_t limit = 4 * test_case_size(variant) + SPARE_ELEMENTS;
    search->size_limit = limit > search->size_limit ? limit : search->size_limit;
    is_new(search, variant);
    search->verifier.is_unvaried = is_unvaried;
    TrialOutcome outcome = valid ? search_try(search, variant, NULL) : OUTCOME_INVALID;
    search->verifier.is_unvaried = false;
    const TestCase *seed = variant;
    if (outcome == OUTCOME_INVALID || outcome == OUTCOME_CANNOT_RUN)
        seed = find_sizes(search, variant, &outcome);
    VECTOR_PUSH(context, &search->seeds, seed);
    if (outcome >= OUTCOME_AGREED) {
        VECTOR_PUSH(context, &search->firing, seed);
        const Mutation first[] = {mutate_square, mutate_unit_sizes, mutate_open_everything};
        for (size_t i = 0; i < COUNT_OF(first) && !search->must_stop; i++)
            add_starting_point(search, seed, first[i]);
    }
}

void search_add_seed(VariantSearch *search, TestCase *variant, bool as_written) {
    uint64_t types = search->verifier.options->types;
    DType main = test_case_note_types(variant);
    bool is_allowed = test_case_has_types(variant, types);
    if (is_allowed && as_written)
        run_variant(search, variant, true, NULL);
    else if (is_allowed)
        add_seed(search, variant, true);
    for (DType dtype = 0; !is_allowed && !as_written && dtype < DTYPE_COUNT; dtype++) {
        if (types >> dtype & 1) {
            search->mutator.variant = test_case_copy(search->verifier.arena, variant);
            mutate_retype(&search->mutator, main, dtype);
            add_seed(search, search->mutator.variant, false);
        }
    }
}

static const TestCase *pick_base(VariantSearch *search, bool piling) {
    Mutator *mutator = &search->mutator;
    const TestCaseList *list = piling && !one_in(mutator, 4) ? &search->agreed : &search->firing;
    if (list->count == 0 || one_in(mutator, 4))
        list = &search->seeds;
    return list->items[pick_below(mutator, list->count)];
}

static void run_sweep(VariantSearch *search, void (*sweep)(VariantSearch *, size_t),
                      size_t budget) {
    search->spent = 0;
    sweep(search, budget);
}

static void run_mutations(VariantSearch *search, size_t budget) {
    Mutator *mutator = &search->mutator;
    size_t attempts = 0;
    for (size_t turn = 0; !search->must_stop; turn++) {
        size_t progress = attempts / ATTEMPTS_PER_VARIANT;
        progress = search->spent > progress ? search->spent : progress;
        if (progress >= budget)
            return;
        bool piling = progress >= budget * 2 / 5;
        TrialOutcome outcome = OUTCOME_INVALID;
        for (int i = 0; i < ATTEMPTS_PER_TURN && outcome < OUTCOME_CANNOT_RUN; i++, attempts++) {
            Mutation second = piling && one_in(mutator, 3) ? search_pick_mutation(search) : NULL;
            Mutation first = mutations[turn % COUNT_OF(mutations)];
            search_attempt(search, pick_base(search, piling), first, second, &outcome);
        }
    }
}

void search_run(VariantSearch *search) {
    size_t budget = search->verifier.options->variants;
    if (search->seeds.count == 0)
        return;
    run_sweep(search, sweep_operators, budget / 8);
    run_sweep(search, sweep_dtypes, budget / 4);
    run_sweep(search, sweep_values, (budget + 99) / 100);
    run_sweep(search, sweep_ranks, budget / 8);
    run_sweep(search, sweep_sizes, budget / 5);
    run_sweep(search, sweep_edges, budget / 12);
    run_sweep(search, sweep_pairs, budget * 2 / 3);
    run_sweep(search, run_mutations, budget);
}
