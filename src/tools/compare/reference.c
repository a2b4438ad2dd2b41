/* Finding inputs that the first model of a comparison accepts, ordinary ones and then hard ones. */
#include "tools/compare/reference.h"

#include "onnx/onnx.h"
#include "ops/infer/infer.h"
#include "os/os.h"
#include "tools/compare/inputs.h"

#include <math.h>
#include <string.h>

#define ORDINARY_RUNS 2
/* What the hard runs of the first model may take in all. Their inputs and outputs are kept. */
#define HARD_SECONDS 30
#define HARD_BYTES (UINT64_C(512) << 20)
/* An input may be a scale or a count, so that a hard one makes a run endless or vast. */
#define HARD_RUN_BYTES (UINT64_C(4) << 30)
/* Hard inputs are at most this large, or a few times as large as the ordinary ones. */
#define HARD_ELEMENTS 0x1p18
#define HARD_GROWTH 4
#define NUDGES 3

static const InputContents ordinary = {.deviation = 1};

/* Trained models meet all of these: flat and blank images, silence, and batches of uneven length.
 */
static const InputContents hard_contents[] = {
    {"padding on the left", .deviation = 1, .padding = PADDING_LEFT},
    {"padding on the right", .deviation = 1, .padding = PADDING_RIGHT},
    {"every element 255", .mean = 255},
    {"every element 0", .mean = 0},
    {"padding of -inf on the left", .deviation = 1, .padding = PADDING_LEFT,
     .hides_with_infinity = true},
    {"floats around 35", .mean = 35, .deviation = 3},
    {"floats around -25", .mean = -25, .deviation = 4},
    {"every element 1", .mean = 1},
    {"whole floats from 0 to 255", .mean = 128, .deviation = 64, .is_whole = true},
    {"every element 0.5", .mean = 0.5},
    {"floats around 0.5", .mean = 0.5, .deviation = 0.15},
    {"floats around 1000", .mean = 1000, .deviation = 1},
    {"floats with a deviation of 20", .deviation = 20},
    {"every element -1", .mean = -1},
    {"every element 127", .mean = 127},
};

typedef struct InputSearch {
    Comparison *comparison;
    OpenAxes axes;
    InputGuess base; /* The first that ran. */
    Table tried;     /* The hashes of inputs. */
    uint64_t bytes;  /* Of the runs that are kept. */
} InputSearch;

static uint64_t hash_data(const Data *data) {
    uint64_t hash = 0;
    for (size_t i = 0; i < data->count; i++) {
        for (size_t j = 0; j < data->items[i].tensors.count; j++) {
            const Tensor *tensor = data->items[i].tensors.items[j];
            hash = hash_bytes(tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims, hash);
            hash = hash_mix(hash, tensor_full_hash(tensor));
        }
    }
    return hash;
}

static uint64_t count_bytes(const Data *data) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < data->count; i++)
        for (size_t j = 0; j < data->items[i].tensors.count; j++)
            bytes += data->items[i].tensors.items[j]->size;
    return bytes;
}

static const char *describe(InputSearch *search, InputGuess guess) {
    Text text = {.context = search->comparison->context};
    sizes_print(&text, &search->axes, guess.sizes);
    if (guess.contents.name)
        text_printf(&text, "%s%s", text.size ? " and " : "", guess.contents.name);
    const char *description = arena_strdup(&search->comparison->arena, text_string(&text));
    text_free(&text);
    return description;
}

/* Keeps the run if the inputs are new and the model accepts them. */
static bool try_guess(InputSearch *search, InputGuess guess, bool is_ordinary) {
    Comparison *comparison = search->comparison;
    Arena *arena = &comparison->arena;
    ArenaMark mark = arena_mark(arena);
    ReferenceRun run = {.description = describe(search, guess),
                        .is_ordinary = is_ordinary,
                        .splits_name = sizes_split_a_name(&search->axes, guess.sizes)};
    run.inputs =
        inputs_guess(arena, comparison->first.model, comparison->options, &search->axes, guess);
    bool ran = hash_is_new(comparison->context, &search->tried, hash_data(&run.inputs)) &&
               (comparison_is_loaded(comparison, false) ||
                comparison_load(comparison, comparison->first, false)) &&
               comparison_run(comparison, false, &run.inputs, &run.outputs);
    if (!ran) {
        arena_rewind(arena, mark);
        return false;
    }
    if (comparison->runs.count == 0)
        search->base = guess;
    search->bytes += count_bytes(&run.inputs) + count_bytes(&run.outputs);
    run.computed = run.outputs;
    run.outputs.count -= comparison->options->feed_count;
    VECTOR_PUSH(comparison->context, &comparison->runs, run);
    return true;
}

/* With `new_sizes`, the sizes of the first run are passed over. */
static bool find_ordinary_run(InputSearch *search, bool new_sizes, Text *problem) {
    Comparison *comparison = search->comparison;
    InputGuess guess = {.contents = ordinary, .turn = comparison->runs.count};
    for (size_t plan = 0; plan < (search->axes.count ? SIZE_PLANS : 1); plan++) {
        guess.sizes = sizes_plan(&comparison->arena, &search->axes, plan);
        if (new_sizes &&
            memcmp(guess.sizes, search->base.sizes, search->axes.count * sizeof *guess.sizes) == 0)
            continue;
        for (guess.integers = 0; guess.integers < INTEGER_RANGES; guess.integers++) {
            if (try_guess(search, guess, true))
                return true;
            if (problem->size == 0)
                text_add(problem, runtime_problem(comparison->runtime));
            if (runtime_timed_out(comparison->runtime))
                return false;
        }
    }
    return false;
}

static void find_ordinary_runs(InputSearch *search) {
    Comparison *comparison = search->comparison;
    Text problem = {.context = comparison->context};
    if (!find_ordinary_run(search, false, &problem))
        context_fail(
            comparison->context, STATUS_FILE,
            "%s can't run %s on any inputs that rwc guessed: %s\n"
            "  help: give sizes with --dim NAME=SIZE, or inputs with --input NAME=FILE.npy",
            runtime_name(comparison->runtime), comparison->first.label, text_string(&problem));
    if (!find_ordinary_run(search, true, &problem))
        find_ordinary_run(search, false, &problem);
    text_free(&problem);
}

/* A fused attention may assume that its mask does not enlarge the queries. */
static bool sizes_are_worth_trying(const InputSearch *search, Sizes sizes) {
    const Model *model = search->comparison->first.model;
    double most = HARD_GROWTH * inputs_count(model, &search->axes, search->base.sizes);
    return inputs_count(model, &search->axes, sizes) <= fmax(most, HARD_ELEMENTS) &&
           !(search->comparison->has_attention && sizes_mask_enlarges(&search->axes, sizes));
}

static bool has_lone_boolean(const Data *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        const Tensor *tensor = inputs->items[i].tensors.items[0];
        if (tensor->dtype == DTYPE_BOOL && tensor->count == 1)
            return true;
    }
    return false;
}

static void try_hard_guess(InputSearch *search, Sizes sizes, InputContents contents) {
    InputGuess guess = {sizes, contents, search->base.integers, ORDINARY_RUNS};
    if (!sizes_are_worth_trying(search, sizes))
        return;
    try_guess(search, guess, false);
    guess.turn++;
    if (has_lone_boolean(&search->comparison->runs.items[0].inputs))
        try_guess(search, guess, false);
}

enum { SIZES_SPLIT, SIZES_VARIED, SIZES_ODD, SIZES_KINDS };

/* A model that needs equal sizes may accept distinct ones once an axis is empty, so those are
 * varied too. */
static void list_hard_sizes(InputSearch *search, SizesList lists[SIZES_KINDS]) {
    Arena *arena = &search->comparison->arena;
    const OpenAxes *axes = &search->axes;
    bool same_dims = search->comparison->options->same_dims;
    Sizes bases[] = {search->base.sizes, sizes_plan(arena, axes, 0)};
    for (size_t i = 0; i < COUNT_OF(bases) && axes->count > 0; i++) {
        sizes_split(arena, axes, bases[i], same_dims, &lists[SIZES_SPLIT]);
        sizes_vary_names(arena, axes, bases[i], &lists[SIZES_VARIED]);
    }
    if (axes->count > 0)
        sizes_make_odd(arena, axes, search->base.sizes, &lists[SIZES_ODD]);
}

/* The kinds take turns, so that a slow model gets some of each. */
static void find_hard_runs(InputSearch *search) {
    Comparison *comparison = search->comparison;
    SizesList lists[SIZES_KINDS] = {0};
    list_hard_sizes(search, lists);
    size_t rounds = COUNT_OF(hard_contents);
    for (int kind = 0; kind < SIZES_KINDS; kind++)
        rounds = lists[kind].count > rounds ? lists[kind].count : rounds;
    uint64_t seconds = comparison->options->given.timeout;
    runtime_set_limits(
        comparison->runtime,
        (RuntimeLimits){seconds < HARD_SECONDS ? seconds : HARD_SECONDS, HARD_RUN_BYTES});
    double deadline = os_seconds() + HARD_SECONDS;
    uint64_t most_bytes = search->bytes + HARD_BYTES;
    for (size_t i = 0; i < rounds && !comparison->is_cut_short; i++) {
        if (i < COUNT_OF(hard_contents))
            try_hard_guess(search, search->base.sizes, hard_contents[i]);
        for (int kind = 0; kind < SIZES_KINDS; kind++)
            if (i < lists[kind].count)
                try_hard_guess(search, lists[kind].items[i], ordinary);
        comparison->is_cut_short =
            i + 1 < rounds && (os_seconds() > deadline || search->bytes > most_bytes);
    }
    runtime_set_limits(comparison->runtime, (RuntimeLimits){seconds, 0});
}

static bool has_attention(Model *model) {
    NodeList nodes = model_list_nodes(&model->arena, model);
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i]->op == OP_Softmax || nodes.items[i]->op == OP_Attention)
            return true;
    return false;
}

Comparison *comparison_new(Context *context, ComparedModel first, const CompareOptions *options) {
    inputs_check(first.model, options);
    Ops *ops = ops_new(first.model, NULL);
    infer_model(ops);
    Comparison *comparison = heap_alloc(context, sizeof *comparison);
    *comparison =
        (Comparison){.context = context,
                     .arena = {.context = context},
                     .options = options,
                     .runtime = runtime_new(context, (RuntimeLimits){options->given.timeout, 0},
                                            options->given.onnxruntime),
                     .first = first,
                     .is_random = model_is_random(ops),
                     .has_attention = has_attention(first.model)};
    if (!comparison_load(comparison, first, false))
        context_fail(context, STATUS_FILE, "ONNX Runtime can't load %s: %s\n  note: this is %s",
                     first.label, runtime_problem(comparison->runtime),
                     runtime_name(comparison->runtime));
    InputSearch search = {.comparison = comparison,
                          .axes = sizes_list_axes(&comparison->arena, first.model, options)};
    find_ordinary_runs(&search);
    if (!options->given.quick)
        find_hard_runs(&search);
    table_free(context, &search.tried);
    return comparison;
}

/* Where the run's own output is not finite, nothing is measured. */
static double largest_change(const Datum *from, const Datum *to) {
    if (!data_same_type(from, to))
        return INFINITY;
    double largest = 0;
    for (size_t i = 0; i < from->tensors.count; i++) {
        const Tensor *tensor = from->tensors.items[i];
        for (size_t j = 0; j < tensor->count; j++)
            if (!dtype_is_float(tensor->dtype) || isfinite(tensor_float(tensor, j)))
                largest = fmax(largest, data_distance(tensor, to->tensors.items[i], j));
    }
    return largest;
}

/* Raises each of `changes` to how far the loaded model is from the run on these inputs. */
static void add_changes(Comparison *comparison, const ReferenceRun *run, bool optimized,
                        const Data *inputs, double *changes) {
    ArenaMark mark = arena_mark(&comparison->arena);
    Data outputs;
    bool ran = comparison_run(comparison, optimized, inputs, &outputs);
    for (size_t i = 0; i < run->outputs.count; i++)
        changes[i] = fmax(
            changes[i], ran ? largest_change(&run->outputs.items[i], &outputs.items[i]) : INFINITY);
    arena_rewind(&comparison->arena, mark);
}

/* A kernel that is given an empty operand may leave its result unwritten. Then the result depends
 * on what the memory held, which this measures with another fill than the usual one. */
static double *changes_with_other_fill(Comparison *comparison, const ReferenceRun *run,
                                       bool optimized) {
    double *changes = NEW_ARRAY(&comparison->arena, double, run->outputs.count);
    runtime_set_fill(comparison->runtime, FILL_OTHER);
    add_changes(comparison, run, optimized, &run->inputs, changes);
    runtime_set_fill(comparison->runtime, FILL_USUAL);
    return changes;
}

/* An output that the optimizations leave unwritten is broken, and says nothing of stability. */
static void measure_optimized(Comparison *comparison, ReferenceRun *run) {
    run->optimized = NEW_ARRAY(&comparison->arena, double, run->outputs.count);
    add_changes(comparison, run, true, &run->inputs, run->optimized);
    if (comparison->is_random)
        return;
    const double *again = changes_with_other_fill(comparison, run, true);
    for (size_t i = 0; i < run->outputs.count; i++)
        if (again[i] != run->optimized[i])
            run->optimized[i] = INFINITY;
}

static bool is_repeatable(Comparison *comparison, const ReferenceRun *run) {
    const double *changes = changes_with_other_fill(comparison, run, false);
    for (size_t i = 0; i < run->outputs.count; i++)
        if (changes[i] > 0)
            return false;
    return true;
}

/* A result that lies exactly on a step, as a whole number before a Floor does, moves in only one
 * direction, and is no less certain for that. So the more stable direction counts. */
static void measure_nudged(Comparison *comparison, ReferenceRun *run) {
    Arena *arena = &comparison->arena;
    Random random = {comparison->options->given.seed};
    run->is_erratic = !comparison->is_random && !is_repeatable(comparison, run);
    run->nudged = NEW_ARRAY(arena, double, run->outputs.count);
    ArenaMark mark = arena_mark(arena);
    double *lowered = NEW_ARRAY(arena, double, run->outputs.count);
    for (int i = 0; i < 2 * NUDGES; i++) {
        Data inputs = inputs_nudge(arena, &run->inputs, i % 2 ? -1 : 1, &random);
        add_changes(comparison, run, false, &inputs, i % 2 ? lowered : run->nudged);
    }
    for (size_t i = 0; i < run->outputs.count; i++)
        run->nudged[i] = fmin(run->nudged[i], lowered[i]);
    arena_rewind(arena, mark);
}

void references_measure(Comparison *comparison, ReferenceList runs, bool optimized) {
    bool loaded = false;
    for (size_t i = 0; i < runs.count; i++) {
        if (optimized ? runs.items[i]->optimized : runs.items[i]->nudged)
            continue;
        if (!loaded || !comparison_is_loaded(comparison, optimized))
            loaded = comparison_load(comparison, comparison->first, optimized);
        (optimized ? measure_optimized : measure_nudged)(comparison, runs.items[i]);
    }
}
