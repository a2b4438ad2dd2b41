/* Running two models on the same inputs, and reporting each output's largest error. */
#include "author/compare/inputs.h"

#include "onnx/onnx.h"
#include "ops/infer.h"

#include <math.h>
#include <string.h>

#define WANTED_RUNS 2

/* One run of the first model. */
typedef struct Reference {
    const char *sizes;
    Data inputs;
    Data outputs;
} Reference;

struct Comparison {
    Context *context;
    Arena arena;
    const CompareOptions *options;
    Runtime *runtime;
    Contestant first;
    bool is_random;
    Reference runs[WANTED_RUNS];
    size_t run_count;
};

static bool load(Comparison *comparison, Contestant contestant) {
    Runtime *runtime = comparison->runtime;
    const CompareOptions *options = comparison->options;
    bool loaded = contestant.file ? runtime_load_file(runtime, 0, contestant.file)
                                  : runtime_load_model(runtime, 0, contestant.model);
    Model *copy = NULL;
    for (size_t i = options->rules_count; i-- > 0 && !loaded;) {
        if (!runtime_lacks(runtime, options->rules[i]))
            continue;
        Expander expander = {.context = contestant.model->context, .rules = options->rules[i]};
        if (!copy)
            copy = onnx_read_memory(expander.context, onnx_write_memory(contestant.model), NULL,
                                    contestant.label);
        loaded = expander_load(&expander, runtime, 0, copy);
    }
    return loaded;
}

static bool has_run_at(const Comparison *comparison, const char *sizes) {
    for (size_t i = 0; i < comparison->run_count; i++)
        if (strcmp(comparison->runs[i].sizes, sizes) == 0)
            return true;
    return false;
}

/* With `new_sizes`, a guess that repeats the sizes of an earlier run is passed over. */
static bool try_guess(Comparison *comparison, Guess guess, bool new_sizes) {
    Arena *arena = &comparison->arena;
    ArenaMark mark = arena_mark(arena);
    Text sizes = {.context = comparison->context};
    Reference run = {0};
    run.inputs = inputs_guess(arena, comparison->first.model, comparison->options, guess, &sizes);
    run.sizes = arena_strdup(arena, text_string(&sizes));
    text_free(&sizes);
    bool ran = !(new_sizes && has_run_at(comparison, run.sizes)) &&
               (runtime_is_loaded(comparison->runtime, 0) || load(comparison, comparison->first)) &&
               runtime_run(comparison->runtime, 0, &run.inputs, arena, &run.outputs);
    if (ran)
        comparison->runs[comparison->run_count++] = run;
    else
        arena_rewind(arena, mark);
    return ran;
}

static bool find_run(Comparison *comparison, bool new_sizes, Text *problem) {
    Guess guess = {.run = comparison->run_count};
    for (guess.sizes = 0; guess.sizes < GUESS_SIZES; guess.sizes++) {
        for (guess.integers = 0; guess.integers < GUESS_INTEGERS; guess.integers++) {
            if (try_guess(comparison, guess, new_sizes))
                return true;
            if (problem->size == 0)
                text_add(problem, runtime_problem(comparison->runtime));
            if (runtime_timed_out(comparison->runtime))
                return false;
        }
    }
    return false;
}

Comparison *comparison_new(Contestant first, const CompareOptions *options) {
    Context *context = first.model->context;
    inputs_check(first.model, options);
    Ops *ops = ops_new(first.model, NULL);
    infer_model(ops);
    Comparison *comparison = NEW(&first.model->arena, Comparison);
    *comparison =
        (Comparison){.context = context,
                     .arena = {.context = context},
                     .options = options,
                     .runtime = runtime_new(context, (RuntimeLimits){options->seconds, 0}),
                     .first = first,
                     .is_random = model_is_random(ops)};
    if (!load(comparison, first))
        context_fail(context, STATUS_FILE, "ONNX Runtime can't load %s: %s", first.label,
                     runtime_problem(comparison->runtime));
    Text problem = {.context = context};
    if (!find_run(comparison, false, &problem))
        context_fail(
            context, STATUS_FILE,
            "ONNX Runtime can't run %s on any inputs that rwc guessed: %s\n"
            "  help: give sizes with --dim NAME=SIZE, or inputs with --input NAME=FILE.npy",
            first.label, text_string(&problem));
    if (!*comparison->runs[0].sizes || !find_run(comparison, true, &problem))
        find_run(comparison, false, &problem);
    return comparison;
}

typedef struct Difference {
    double largest;
    size_t wrong;
    size_t count;
    /* The element furthest beyond the tolerance. */
    double excess;
    const Tensor *first;
    const Tensor *second;
    size_t index;
} Difference;

static void measure(const Comparison *comparison, const Tensor *first, const Tensor *second,
                    Difference *difference) {
    double relative = comparison->options->relative_tolerance;
    double absolute = comparison->options->absolute_tolerance;
    relative = relative < 0 ? data_default_tolerance(first->dtype) : relative;
    if (absolute < 0)
        absolute = data_default_tolerance(first->dtype) *
                   fmax(1, data_typical_magnitude(comparison->context, first));
    difference->count += first->count;
    for (size_t i = 0; i < first->count; i++) {
        double distance = data_distance(first, second, i);
        double excess = distance;
        if (distance > 0 && isfinite(distance))
            excess -= absolute + relative * fabs(tensor_float(first, i));
        difference->largest = fmax(difference->largest, distance);
        difference->wrong += excess > 0;
        if (excess > difference->excess) {
            difference->excess = excess;
            difference->first = first;
            difference->second = second;
            difference->index = i;
        }
    }
}

static bool has_numbers(const Datum *datum) {
    for (size_t i = 0; i < datum->tensors.count; i++) {
        const Tensor *tensor = datum->tensors.items[i];
        for (size_t j = 0; j < tensor->count; j++)
            if (!dtype_is_float(tensor->dtype) || !isnan(tensor_float(tensor, j)))
                return true;
    }
    return false;
}

static bool judge_values(const Comparison *comparison, const Datum *first, const Datum *second,
                         Text *report) {
    Difference difference = {0};
    for (size_t i = 0; i < first->tensors.count; i++)
        measure(comparison, first->tensors.items[i], second->tensors.items[i], &difference);
    if (difference.largest == 0)
        text_add(report, difference.count == 0 || has_numbers(first)
                             ? "  identical"
                             : "  all NaN in both, which shows nothing: try --input");
    else
        text_printf(report, "  largest error %.2g", difference.largest);
    if (difference.wrong == 0)
        return true;
    text_printf(report, "  DIFFERS in %zu of %zu: ", difference.wrong, difference.count);
    data_print_element(report, difference.first, difference.index);
    text_add(report, " against ");
    data_print_element(report, difference.second, difference.index);
    text_add(report, " at ");
    data_print_position(report, difference.first, difference.index);
    return false;
}

static void start_line(Text *report, const Datum *output) {
    text_add(report, "  ");
    text_add_printable(report, bytes_of(output->name));
    text_add(report, ": ");
    data_print_form(report, output);
}

static bool judge_output(const Comparison *comparison, const Datum *first, const Datum *second,
                         Text *report) {
    bool agrees = second && data_same_form(first, second);
    start_line(report, first);
    if (!second) {
        text_add(report, "  DIFFERS: the second model has no such output");
    } else if (!agrees) {
        text_add(report, "  DIFFERS: the second model gives ");
        data_print_form(report, second);
    } else if (comparison->is_random) {
        text_add(report, "  same shape; values are not compared, since the model is random");
    } else {
        agrees = judge_values(comparison, first, second, report);
    }
    text_add(report, "\n");
    return agrees;
}

static bool judge_run(Comparison *comparison, const Reference *run, Contestant second,
                      Text *report) {
    Data outputs;
    if (!runtime_run(comparison->runtime, 0, &run->inputs, &comparison->arena, &outputs)) {
        text_printf(report, "  %s does not run: %s\n", second.label,
                    runtime_problem(comparison->runtime));
        return false;
    }
    bool agrees = true;
    for (size_t i = 0; i < run->outputs.count; i++) {
        const Datum *output = &run->outputs.items[i];
        agrees &= judge_output(comparison, output, data_find(&outputs, output->name), report);
    }
    for (size_t i = 0; i < outputs.count; i++) {
        if (!data_find(&run->outputs, outputs.items[i].name)) {
            start_line(report, &outputs.items[i]);
            text_add(report, "  DIFFERS: the first model has no such output\n");
            agrees = false;
        }
    }
    return agrees;
}

bool comparison_judge(Comparison *comparison, Contestant second, Text *report) {
    if (!load(comparison, second)) {
        text_printf(report, "%s does not load: %s\n", second.label,
                    runtime_problem(comparison->runtime));
        if (comparison->options->rules_count == 0 && runtime_lacks_operator(comparison->runtime))
            text_add(report, "  help: if a pack declares the operator, add -r PACK\n");
        return false;
    }
    bool agrees = true;
    for (size_t i = 0; i < comparison->run_count; i++) {
        const Reference *run = &comparison->runs[i];
        ArenaMark mark = arena_mark(&comparison->arena);
        text_printf(report, "run %zu%s%s\n", i + 1, *run->sizes ? ", with " : "", run->sizes);
        agrees &= judge_run(comparison, run, second, report);
        arena_rewind(&comparison->arena, mark);
    }
    return agrees;
}
