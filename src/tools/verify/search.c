/* Choosing which variants to try.
 *
 * Most variants are invalid or don't fire, and finding that out is cheap. So each kind of mutation
 * in turn gets many attempts at one that reaches ONNX Runtime. At first each is applied once to a
 * test. Later they are piled on variants that are known to fire. */
#include "tools/verify/search.h"

#include "tools/verify/undefined.h"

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

static int64_t count_elements(const Sketch *sketch) {
    int64_t count = 0;
    for (size_t i = 0; i < sketch->items.count; i++)
        count += shape_size(&sketch->items.items[i].shape);
    return count;
}

bool sketch_has_empty_data(const Sketch *sketch) {
    for (int i = 0; i < (int)sketch->items.count; i++)
        if (shape_size(&sketch->items.items[i].shape) == 0 &&
            (item_is_data(sketch, i) || !item_is_leaf(&sketch->items.items[i])))
            return true;
    return false;
}

static bool is_undefined(const Search *search, const Sketch *sketch) {
    return sketch_is_doubtful(sketch, DOUBT_ALL, runtime_release(search->court.runtime));
}

typedef struct Checking {
    Context *context;
    const RuleSet *rules;
    Sketch *sketch;
    size_t valid_steps;
} Checking;

static void run_check(void *data) {
    Checking *checking = data;
    checking->valid_steps = sketch_check(checking->context, checking->rules, checking->sketch);
}

static size_t count_valid_steps(Search *search, Sketch *sketch) {
    Checking checking = {context_new(NULL), search->court.rules, sketch, 0};
    if (!checking.context)
        context_out_of_memory(search->court.arena->context);
    context_try(checking.context, run_check, &checking);
    context_free(checking.context);
    return checking.valid_steps;
}

/* Keeps each guess that gets further, until the mutator's sketch is valid. */
static bool make_valid(Search *search, int attempts) {
    Mutator *mutator = &search->mutator;
    size_t valid = count_valid_steps(search, mutator->sketch);
    for (; valid < mutator->sketch->steps.count && attempts > 0; attempts--) {
        Sketch *best = mutator->sketch;
        mutator->sketch = sketch_copy(mutator->arena, best);
        size_t further =
            mutate_repair(mutator, valid) ? count_valid_steps(search, mutator->sketch) : 0;
        if (further > valid)
            valid = further;
        else
            mutator->sketch = best;
    }
    return valid == mutator->sketch->steps.count &&
           count_elements(mutator->sketch) <= search->size_limit &&
           !is_undefined(search, mutator->sketch);
}

static bool is_any(const void *item, const void *key) {
    return item && key;
}

/* Only hashes are kept. */
static bool is_new(Search *search, const Sketch *sketch) {
    uint64_t hash = sketch_hash(sketch);
    if (table_find(&search->seen, hash, is_any, search))
        return false;
    table_add(search->court.arena->context, &search->seen, hash, search);
    return true;
}

Mutation search_pick_mutation(Search *search) {
    return PICK(&search->mutator, mutations);
}

Sketch *search_vary(Search *search, const Sketch *base, Mutation first, Mutation second) {
    Mutator *mutator = &search->mutator;
    mutator->sketch = sketch_copy(mutator->arena, base);
    if (!first(mutator) || (second && !second(mutator)))
        return NULL;
    /* Most of ONNX Runtime's optimizations need constant weights. */
    if (search->court.options->optimized && one_in(mutator, 2))
        mutate_freeze_weights(mutator);
    sketch_prune(mutator->arena, mutator->sketch);
    const Sketch *unrepaired = mutator->sketch;
    bool repairable = first != mutate_dtype && first != mutate_opset && one_in(mutator, 2);
    if (!is_new(search, unrepaired) || !make_valid(search, repairable ? REPAIR_ATTEMPTS : 0))
        return NULL;
    return mutator->sketch == unrepaired || is_new(search, mutator->sketch) ? mutator->sketch
                                                                            : NULL;
}

void search_keep(Search *search, const Sketch *sketch, Outcome outcome) {
    search->counterexample = sketch;
    search->outcome = outcome;
    search->reason = arena_strdup(search->court.arena, text_string(&search->court.reason));
}

static Outcome try_variant(Search *search, const Sketch *sketch, bool as_written) {
    Outcome outcome = trial_run(&search->court, sketch, as_written);
    search->tried += outcome != OUTCOME_INVALID;
    search->ran += outcome >= OUTCOME_AGREED;
    if (outcome >= OUTCOME_CANNOT_RUN)
        search->spent += 1 + (size_t)(count_elements(sketch) / ELEMENTS_PER_UNIT);
    if (outcome == OUTCOME_AGREED && !as_written && !sketch_has_empty_data(sketch))
        VECTOR_PUSH(search->court.arena->context, &search->agreed, sketch);
    if (outcome == OUTCOME_CANNOT_RUN && !search->obstacle)
        search->obstacle = arena_strdup(search->court.arena, text_string(&search->court.reason));
    if (outcome_refutes(outcome)) {
        search_keep(search, sketch, outcome);
        search->as_written = as_written;
    }
    return outcome;
}

/* Returns the variant if it reached ONNX Runtime, and otherwise frees it. */
static const Sketch *attempt(Search *search, const Sketch *base, Mutation first, Mutation second,
                             Outcome *outcome) {
    ArenaMark mark = arena_mark(search->court.arena);
    const Sketch *sketch = search_vary(search, base, first, second);
    *outcome = sketch ? try_variant(search, sketch, false) : OUTCOME_INVALID;
    /* Perhaps the rule would have gone wrong, had the engine not seen that it would. */
    if (*outcome == OUTCOME_UNCHANGED && one_in(&search->mutator, 3)) {
        sketch = search_vary(search, sketch, mutate_open_everything, NULL);
        *outcome = sketch ? try_variant(search, sketch, false) : OUTCOME_UNCHANGED;
    }
    if (*outcome >= OUTCOME_CANNOT_RUN)
        return sketch;
    arena_rewind(search->court.arena, mark);
    return NULL;
}

static void add_starting_point(Search *search, const Sketch *seed, Mutation mutation) {
    Outcome outcome = OUTCOME_INVALID;
    const Sketch *variant = NULL;
    for (int i = 0; i < REPAIR_ATTEMPTS && outcome < OUTCOME_AGREED; i++)
        variant = attempt(search, seed, mutation, NULL, &outcome);
    if (outcome == OUTCOME_AGREED)
        VECTOR_PUSH(search->court.arena->context, &search->firing, variant);
}

/* The sizes first given to open dimensions may not be ones at which the model runs. */
static const Sketch *find_sizes(Search *search, const Sketch *seed, Outcome *outcome) {
    Mutator *mutator = &search->mutator;
    for (int i = 0; i < SEED_ATTEMPTS; i++) {
        mutator->sketch = sketch_copy(mutator->arena, seed);
        if (!mutate_open_sizes(mutator) || !is_new(search, mutator->sketch) ||
            !make_valid(search, 0) || sketch_has_empty_data(mutator->sketch))
            continue;
        *outcome = try_variant(search, mutator->sketch, false);
        if (*outcome != OUTCOME_INVALID && *outcome != OUTCOME_CANNOT_RUN)
            return mutator->sketch;
    }
    return seed;
}

void search_add_seed(Search *search, Sketch *sketch, bool as_written) {
    Context *context = search->court.arena->context;
    if (as_written) {
        try_variant(search, sketch, true);
        return;
    }
    bool valid =
        count_valid_steps(search, sketch) == sketch->steps.count && !is_undefined(search, sketch);
    int64_t limit = 4 * count_elements(sketch) + INT64_C(4) * ELEMENTS_PER_UNIT;
    search->size_limit = limit > search->size_limit ? limit : search->size_limit;
    is_new(search, sketch);
    Outcome outcome = valid ? try_variant(search, sketch, false) : OUTCOME_INVALID;
    const Sketch *seed = sketch;
    if (outcome == OUTCOME_INVALID || outcome == OUTCOME_CANNOT_RUN)
        seed = find_sizes(search, sketch, &outcome);
    VECTOR_PUSH(context, &search->seeds, seed);
    if (outcome == OUTCOME_AGREED) {
        VECTOR_PUSH(context, &search->firing, seed);
        const Mutation first[] = {mutate_square, mutate_unit_sizes, mutate_open_everything};
        for (size_t i = 0; i < COUNT_OF(first) && !search->counterexample; i++)
            add_starting_point(search, seed, first[i]);
    }
}

static const Sketch *pick_base(Search *search, bool piling) {
    Mutator *mutator = &search->mutator;
    const SketchList *list = piling && !one_in(mutator, 4) ? &search->agreed : &search->firing;
    if (list->count == 0 || one_in(mutator, 4))
        list = &search->seeds;
    return list->items[pick_below(mutator, list->count)];
}

static uint64_t hash_operators(const Sketch *sketch) {
    uint64_t hash = 0;
    for (size_t i = 0; i < sketch->steps.count; i++)
        hash = hash_mix(hash, sketch->steps.items[i].signature->op);
    return hash;
}

/* Whether no earlier starting point has the same operators. */
static bool is_first_of_its_kind(const SketchList *list, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (hash_operators(list->items[i]) == hash_operators(list->items[index]))
            return false;
    return true;
}

/* A variant with another operator may be a case of the rule that has no test. It then deserves as
 * much attention as one that has. */
static void sweep_operators(Search *search, size_t budget) {
    Mutator *mutator = &search->mutator;
    const Vocabulary *vocabulary = mutator->vocabulary;
    for (size_t i = 0; i < vocabulary->operators.count && search->spent < budget; i++) {
        mutator->wanted_operator = vocabulary->operators.items[i];
        for (int j = 0; j < REPAIR_ATTEMPTS && !search->counterexample; j++) {
            Outcome outcome = OUTCOME_INVALID;
            const Sketch *base = search->seeds.items[pick_below(mutator, search->seeds.count)];
            const Sketch *variant = attempt(search, base, mutate_operator, NULL, &outcome);
            if (outcome != OUTCOME_AGREED)
                continue;
            VECTOR_PUSH(search->court.arena->context, &search->firing, variant);
            if (is_first_of_its_kind(&search->firing, search->firing.count - 1))
                break;
            search->firing.count--;
        }
    }
    mutator->wanted_operator = NULL;
}

/* Kernels exist for some types only, with no pattern to it, so none is left to chance. */
static void sweep_dtypes(Search *search, size_t budget) {
    static const DType dtypes[] = {DTYPE_FLOAT16, DTYPE_DOUBLE, DTYPE_INT64,  DTYPE_INT8,
                                   DTYPE_UINT8,   DTYPE_INT32,  DTYPE_BOOL,   DTYPE_FLOAT,
                                   DTYPE_INT16,   DTYPE_UINT16, DTYPE_UINT32, DTYPE_UINT64,
                                   DTYPE_BFLOAT16};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        search->mutator.wanted_dtype = dtypes[i];
        for (size_t j = 0; j < search->firing.count && search->spent < budget; j++) {
            Outcome outcome = OUTCOME_INVALID;
            bool wanted = is_first_of_its_kind(&search->firing, j);
            for (int k = 0;
                 wanted && k < 3 && outcome < OUTCOME_CANNOT_RUN && !search->counterexample; k++)
                attempt(search, search->firing.items[j], mutate_dtype, NULL, &outcome);
        }
    }
    search->mutator.wanted_dtype = DTYPE_UNKNOWN;
}

void search_run(Search *search) {
    Mutator *mutator = &search->mutator;
    size_t budget = search->court.options->variants;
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
        Outcome outcome = OUTCOME_INVALID;
        for (int i = 0; i < ATTEMPTS_PER_TURN && outcome < OUTCOME_CANNOT_RUN; i++, attempts++) {
            Mutation second = piling && one_in(mutator, 3) ? search_pick_mutation(search) : NULL;
            Mutation first = mutations[turn % COUNT_OF(mutations)];
            attempt(search, pick_base(search, piling), first, second, &outcome);
        }
    }
}
