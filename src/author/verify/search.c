/* Choosing which variants to try.
 *
 * Most variants are invalid or don't fire, and finding that out is cheap. So each kind of mutation
 * in turn gets many attempts at one that reaches ONNX Runtime. At first each is applied once to a
 * test. Later they are piled on variants that are known to fire. */
#include "author/verify/search.h"

#include "author/tests.h"

#include <math.h>

#define ATTEMPTS_PER_TURN 24
#define ATTEMPTS_PER_VARIANT 16
#define REPAIR_ATTEMPTS 8
#define SEED_ATTEMPTS 300
#define SHRINK_ATTEMPTS 4000
#define SHRINK_TRIALS 300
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

static bool has_empty_data(const Sketch *sketch) {
    for (int i = 0; i < (int)sketch->items.count; i++)
        if (shape_size(&sketch->items.items[i].shape) == 0 &&
            (item_is_data(sketch, i) || !item_is_leaf(&sketch->items.items[i])))
            return true;
    return false;
}

/* Inference takes a symbolic extent that is given to Reshape not to be 0, as the manual says. */
static bool breaks_assumption(const Sketch *sketch) {
    for (size_t i = 0; i < sketch->steps.count; i++) {
        const Step *step = &sketch->steps.items[i];
        if (step->signature->op == OP_Reshape && !sketch->items.items[step->inputs[1]].contents)
            return has_empty_data(sketch);
    }
    return false;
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
           !breaks_assumption(mutator->sketch);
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

/* NULL unless it gives a valid variant that has not been tried. */
static Sketch *vary(Search *search, const Sketch *base, Mutation first, Mutation second) {
    Mutator *mutator = &search->mutator;
    mutator->sketch = sketch_copy(mutator->arena, base);
    if (!first(mutator) || (second && !second(mutator)))
        return NULL;
    sketch_prune(mutator->arena, mutator->sketch);
    const Sketch *unrepaired = mutator->sketch;
    bool repairable = first != mutate_dtype && first != mutate_opset && one_in(mutator, 2);
    if (!is_new(search, unrepaired) || !make_valid(search, repairable ? REPAIR_ATTEMPTS : 0))
        return NULL;
    return mutator->sketch == unrepaired || is_new(search, mutator->sketch) ? mutator->sketch
                                                                            : NULL;
}

static void keep_counterexample(Search *search, const Sketch *sketch, Outcome outcome) {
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
    if (outcome == OUTCOME_AGREED && !as_written && !has_empty_data(sketch))
        VECTOR_PUSH(search->court.arena->context, &search->agreed, sketch);
    if (outcome == OUTCOME_CANNOT_RUN && !search->obstacle)
        search->obstacle = arena_strdup(search->court.arena, text_string(&search->court.reason));
    if (outcome_refutes(outcome)) {
        keep_counterexample(search, sketch, outcome);
        search->as_written = as_written;
    }
    return outcome;
}

/* Returns the variant if it reached ONNX Runtime, and otherwise frees it. */
static const Sketch *attempt(Search *search, const Sketch *base, Mutation first, Mutation second,
                             Outcome *outcome) {
    ArenaMark mark = arena_mark(search->court.arena);
    const Sketch *sketch = vary(search, base, first, second);
    *outcome = sketch ? try_variant(search, sketch, false) : OUTCOME_INVALID;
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
            !make_valid(search, 0) || has_empty_data(mutator->sketch))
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
    bool valid = count_valid_steps(search, sketch) == sketch->steps.count;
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
        add_starting_point(search, seed, mutate_square);
        if (!search->counterexample)
            add_starting_point(search, seed, mutate_open_everything);
    }
}

static const Sketch *pick_base(Search *search, bool piling) {
    Mutator *mutator = &search->mutator;
    const SketchList *list = piling && !one_in(mutator, 4) ? &search->agreed : &search->firing;
    if (list->count == 0 || one_in(mutator, 4))
        list = &search->seeds;
    return list->items[pick_below(mutator, list->count)];
}

void search_run(Search *search) {
    Mutator *mutator = &search->mutator;
    size_t budget = search->court.options->variants;
    size_t attempts = 0;
    search->spent = 0;
    for (size_t turn = 0; search->seeds.count > 0 && !search->counterexample; turn++) {
        size_t progress = attempts / ATTEMPTS_PER_VARIANT;
        progress = search->spent > progress ? search->spent : progress;
        if (progress >= budget)
            return;
        bool piling = progress >= budget * 2 / 5;
        Outcome outcome = OUTCOME_INVALID;
        for (int i = 0; i < ATTEMPTS_PER_TURN && outcome < OUTCOME_CANNOT_RUN; i++, attempts++) {
            Mutation second = piling && one_in(mutator, 3) ? PICK(mutator, mutations) : NULL;
            Mutation first = mutations[turn % COUNT_OF(mutations)];
            const Sketch *variant =
                attempt(search, pick_base(search, piling), first, second, &outcome);
            /* It may be a case of the rule that has no test, and deserves as much as one that has.
             */
            if (outcome == OUTCOME_AGREED && first == mutate_operator && !piling)
                VECTOR_PUSH(search->court.arena->context, &search->firing, variant);
        }
    }
}

static double leaf_complexity(const Item *item) {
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
static int count_rereadings(const Sketch *sketch, int index) {
    int uses = 0;
    for (size_t i = 0; i < sketch->steps.count; i++)
        for (int j = 0; j < sketch->steps.items[i].input_count; j++)
            uses += sketch->steps.items[i].inputs[j] == index;
    return uses > 0 ? uses - 1 : 0;
}

/* Roughly, how hard the case is to read. */
static double complexity_of(const Sketch *sketch) {
    const Decl *test = sketch->test;
    int64_t usual_opset = test->test.opsets.count ? test->test.opsets.items[0] : TEST_DEFAULT_OPSET;
    double complexity = 16.0 * (double)sketch->outputs.count + 100 * has_empty_data(sketch) +
                        4 * (sketch->opset != usual_opset);
    for (size_t i = 0; i < sketch->steps.count; i++)
        complexity += 32 + 4 * sketch->steps.items[i].attr_count;
    for (size_t i = 0; i < sketch->items.count; i++)
        if (item_is_leaf(&sketch->items.items[i]))
            complexity +=
                leaf_complexity(&sketch->items.items[i]) + 24 * count_rereadings(sketch, (int)i);
    return complexity;
}

void search_shrink(Search *search) {
    Mutator *mutator = &search->mutator;
    Arena *arena = search->court.arena;
    table_free(arena->context, &search->seen);
    for (int i = 0, trials = 0; i < SHRINK_ATTEMPTS && trials < SHRINK_TRIALS; i++) {
        if (search->as_written || runtime_timed_out(search->court.runtime))
            return;
        ArenaMark mark = arena_mark(arena);
        Mutation mutation = one_in(mutator, 8) ? mutate_round_constant : PICK(mutator, mutations);
        const Sketch *sketch = vary(search, search->counterexample, mutation, NULL);
        Outcome outcome = OUTCOME_INVALID;
        if (sketch && complexity_of(sketch) < complexity_of(search->counterexample))
            outcome = trial_run(&search->court, sketch, false);
        trials += outcome >= OUTCOME_CANNOT_RUN;
        if (outcome == search->outcome)
            keep_counterexample(search, sketch, outcome);
        else
            arena_rewind(arena, mark);
    }
}
