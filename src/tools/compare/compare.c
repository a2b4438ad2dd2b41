/* Running a second model on the inputs of the first, telling its faults from the first one's own
 * instability, and reporting. */
#include "tools/compare/reference.h"

#include "ops/schema/schema.h"

#include <math.h>

/* An error may be this many times as large as the first model's own change. */
#define SAFETY_FACTOR 4
/* How many runs that differ are shown, besides the ordinary ones. */
#define SHOWN_RUNS 3

/* The failures to run that are not held against a model. */
typedef enum Refusal { REFUSAL_NONE, REFUSAL_EMPTY, REFUSAL_NAMES, REFUSAL_KINDS } Refusal;

/* What the second model did on the inputs of one run. */
typedef struct SecondRun {
    ReferenceRun *run;
    bool optimized;
    const char *failure; /* Lines about what is wrong with the run as a whole, or NULL. */
    Refusal refusal;
    /* For each output, unless the model did not run. */
    double *errors;
    rwc_difference *outputs;
} SecondRun;

typedef struct Candidate {
    Comparison *comparison;
    ComparedModel second;
    Arena *arena; /* The result's. */
    VECTOR(SecondRun) attempts;
} Candidate;

static bool is_concatenated(const Value *input) {
    for (const Use *use = input->uses; use; use = use->next)
        if (use->node->op == OP_Concat)
            return true;
    return false;
}

/* An empty cache does not count: it is what a decoder's first step is given. */
static bool has_empty_input(const Model *model, const Data *inputs) {
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        const Datum *datum = data_find(inputs, input->name);
        const Tensor *tensor = datum ? datum->tensors.items[0] : NULL;
        if (tensor && tensor->count == 0 && (tensor->dims[0] == 0 || !is_concatenated(input)))
            return true;
    }
    return false;
}

static bool may_refuse_empty(const Candidate *candidate) {
    const StringList *allowed = candidate->second.may_refuse_empty;
    for (size_t i = 0; allowed && i < allowed->count; i++)
        if (runtime_failed_in(candidate->comparison->runtime, allowed->items[i]))
            return true;
    return !allowed;
}

/* With optimizations on, which come second, the node that refused may be another operator. */
static bool was_refused_as_empty(const Candidate *candidate, const ReferenceRun *run) {
    for (size_t i = 0; i < candidate->attempts.count; i++) {
        const SecondRun *earlier = &candidate->attempts.items[i];
        if (earlier->run == run && earlier->refusal == REFUSAL_EMPTY)
            return true;
    }
    return false;
}

static Refusal classify_refusal(const Candidate *candidate, const SecondRun *attempt) {
    const Comparison *comparison = candidate->comparison;
    const ReferenceRun *run = attempt->run;
    if (run->is_ordinary || !comparison_is_loaded(comparison, attempt->optimized))
        return REFUSAL_NONE;
    if (was_refused_as_empty(candidate, run))
        return REFUSAL_EMPTY;
    if (may_refuse_empty(candidate) && has_empty_input(comparison->first.model, &run->inputs))
        return REFUSAL_EMPTY;
    return attempt->optimized && run->splits_name && runtime_trusted_names(comparison->runtime)
               ? REFUSAL_NAMES
               : REFUSAL_NONE;
}

static void measure_outputs(Candidate *candidate, SecondRun *attempt, const Data *outputs) {
    const Data *wanted = &attempt->run->outputs;
    Text line = {.context = candidate->comparison->context};
    attempt->errors = NEW_ARRAY(candidate->arena, double, wanted->count);
    attempt->outputs = NEW_ARRAY(candidate->arena, rwc_difference, wanted->count);
    for (size_t i = 0; i < wanted->count; i++)
        attempt->errors[i] =
            difference_measure(candidate->arena, candidate->comparison, attempt->run, i,
                               data_find(outputs, wanted->items[i].name), &attempt->outputs[i]);
    for (size_t i = 0; i < outputs->count; i++) {
        if (!data_find(wanted, outputs->items[i].name)) {
            difference_start_line(&line, &outputs->items[i]);
            text_add(&line, "  DIFFERS: the first model has no such output\n");
        }
    }
    attempt->failure = line.size ? result_text(candidate->arena, &line) : NULL;
    text_free(&line);
}

static void attempt_run(Candidate *candidate, ReferenceRun *run, bool optimized, bool loaded) {
    Comparison *comparison = candidate->comparison;
    const Runtime *runtime = comparison->runtime;
    ArenaMark mark = arena_mark(&comparison->arena);
    SecondRun attempt = {.run = run, .optimized = optimized};
    Data outputs;
    Data inputs = counterpart_inputs(comparison, candidate->second.model, run);
    if (comparison_run(comparison, optimized, &inputs, &outputs)) {
        outputs = counterpart_outputs(comparison, candidate->second.model, run, outputs);
        measure_outputs(candidate, &attempt, &outputs);
    } else {
        attempt.failure =
            arena_printf(candidate->arena, "  %s does not %s: %s\n", candidate->second.label,
                         loaded ? "run" : "load", runtime_problem(runtime));
        attempt.refusal = classify_refusal(candidate, &attempt);
    }
    arena_rewind(&comparison->arena, mark);
    ARENA_PUSH(candidate->arena, &candidate->attempts, attempt);
}

/* Ends early if the model does not load, crashes or hangs. Returns whether it loaded. */
static bool attempt_runs(Candidate *candidate, bool optimized) {
    Comparison *comparison = candidate->comparison;
    if (comparison->is_narrowed && optimized != comparison->failed_optimized)
        return true;
    bool loaded = comparison_load(comparison, candidate->second, optimized);
    for (size_t i = 0; i < comparison->runs.count; i++) {
        if (comparison->is_narrowed && i != comparison->failed_run)
            continue;
        attempt_run(candidate, &comparison->runs.items[i], optimized, loaded);
        if (!comparison_is_loaded(comparison, optimized))
            break;
    }
    return loaded;
}

/* On ordinary inputs with optimizations off, only the tolerance counts. */
static bool is_strict(const SecondRun *attempt) {
    return attempt->run->is_ordinary && !attempt->optimized;
}

/* How far an output may be off because the first model is itself unstable, as far as is measured.
 * Only a first model that the optimizations break excuses a NaN or another shape. */
static double allowance(const SecondRun *attempt, size_t output) {
    const ReferenceRun *run = attempt->run;
    double optimized = run->optimized ? run->optimized[output] : 0;
    double nudged = run->nudged ? run->nudged[output] : 0;
    if (is_strict(attempt))
        return 0;
    if (run->is_erratic)
        return INFINITY;
    if (!attempt->optimized && isinf(optimized))
        optimized = 0;
    return SAFETY_FACTOR * fmax(optimized, isinf(nudged) ? 0 : nudged);
}

static bool output_differs(const SecondRun *attempt, size_t output) {
    double error = attempt->errors ? attempt->errors[output] : INFINITY;
    return error > allowance(attempt, output);
}

static bool differs(const SecondRun *attempt) {
    if (attempt->refusal)
        return false;
    for (size_t i = 0; i < attempt->run->outputs.count; i++)
        if (output_differs(attempt, i))
            return true;
    return attempt->errors && attempt->failure;
}

static ReferenceList list_differing(Candidate *candidate, bool strict_too) {
    ReferenceList runs = {0};
    for (size_t i = 0; i < candidate->attempts.count; i++) {
        const SecondRun *attempt = &candidate->attempts.items[i];
        if (differs(attempt) && (strict_too || (attempt->errors && !is_strict(attempt))))
            ARENA_PUSH(candidate->arena, &runs, attempt->run);
    }
    return runs;
}

static void print_movement(const Candidate *candidate, double change, Text *report) {
    const char *label = candidate->comparison->first.label;
    if (isinf(change))
        text_printf(report, "    ONNX Runtime's own optimizations break %s here\n", label);
    else
        text_printf(report, "    ONNX Runtime's own optimizations move %s by %.2g\n", label,
                    change);
}

static void print_attempt(const Candidate *candidate, const SecondRun *attempt, Text *report) {
    const ReferenceRun *run = attempt->run;
    text_printf(report, "run %zu%s%s%s\n", (size_t)(run - candidate->comparison->runs.items) + 1,
                *run->description ? ", with " : "", run->description,
                attempt->optimized ? ", optimizations on" : "");
    for (size_t i = 0; attempt->errors && i < run->outputs.count; i++) {
        if (is_strict(attempt) || output_differs(attempt, i))
            text_printf(report, "%s\n", attempt->outputs[i].text);
        if (output_differs(attempt, i))
            print_movement(candidate, run->optimized[i], report);
    }
    text_add(report, attempt->failure ? attempt->failure : "");
}

typedef struct RunCounts {
    size_t differing;
    size_t unstable; /* Beyond the tolerance, but within the allowance. */
    size_t refusals[REFUSAL_KINDS];
} RunCounts;

static bool is_beyond_tolerance(const SecondRun *attempt) {
    for (size_t i = 0; attempt->errors && i < attempt->run->outputs.count; i++)
        if (attempt->errors[i] > 0)
            return true;
    return attempt->failure != NULL;
}

static void print_tally(const Candidate *candidate, RunCounts tally, Text *report) {
    const Comparison *comparison = candidate->comparison;
    text_printf(report, "%zu runs in all, on %zu set%s of inputs: %zu differ%s",
                candidate->attempts.count, comparison->runs.count, plural(comparison->runs.count),
                tally.differing, tally.differing == 1 ? "s" : "");
    if (tally.unstable > 0)
        text_printf(report, "; in %zu, %s is too numerically unstable to compare", tally.unstable,
                    comparison->first.label);
    if (tally.refusals[REFUSAL_EMPTY] > 0)
        text_printf(report, "; in %zu, %s refuses an empty input", tally.refusals[REFUSAL_EMPTY],
                    candidate->second.label);
    if (tally.refusals[REFUSAL_NAMES] > 0)
        text_printf(report, "; in %zu, ONNX Runtime itself needs axes of one name to be equal",
                    tally.refusals[REFUSAL_NAMES]);
    text_add(report, comparison->is_cut_short
                         ? "; other edge cases were skipped, to save time or memory\n"
                         : "\n");
}

/* Returns whether none differs. */
static bool print_attempts(const Candidate *candidate, Text *report) {
    Comparison *comparison = candidate->comparison;
    RunCounts tally = {0};
    for (size_t i = 0; i < candidate->attempts.count; i++) {
        const SecondRun *attempt = &candidate->attempts.items[i];
        bool wrong = differs(attempt);
        if (is_strict(attempt) || (wrong && tally.differing < SHOWN_RUNS))
            print_attempt(candidate, attempt, report);
        if (wrong && tally.differing++ == 0) {
            comparison->failed_run = (size_t)(attempt->run - comparison->runs.items);
            comparison->failed_optimized = attempt->optimized;
        }
        tally.refusals[attempt->refusal]++;
        tally.unstable += !wrong && !attempt->refusal && is_beyond_tolerance(attempt);
    }
    print_tally(candidate, tally, report);
    return tally.differing == 0;
}

static void print_load_failure(const Candidate *candidate, Text *report) {
    const Comparison *comparison = candidate->comparison;
    text_printf(report, "%s does not load: %s\n", candidate->second.label,
                runtime_problem(comparison->runtime));
    if (comparison->options->rules_count == 0 && runtime_lacks_operator(comparison->runtime))
        text_add(report, "  help: if a pack declares the operator, add -r PACK\n");
}

static const rwc_compared_run *export_run(const Candidate *candidate, const SecondRun *attempt) {
    Arena *arena = candidate->arena;
    rwc_compared_run run = {.input_set =
                                (size_t)(attempt->run - candidate->comparison->runs.items) + 1,
                            .inputs = result_string(arena, attempt->run->description),
                            .optimized = attempt->optimized,
                            .differs = differs(attempt),
                            .failure = attempt->failure};
    for (size_t i = 0; attempt->errors && i < attempt->run->outputs.count; i++) {
        attempt->outputs[i].differs = output_differs(attempt, i);
        RESULT_ADD(arena, run.outputs, run.output_count, &attempt->outputs[i]);
    }
    return arena_copy(arena, &run, sizeof run);
}

/* Looks into the first run that differs, or else the first. One that failed has no tensors, and
 * ONNX Runtime's error names the node. */
static const rwc_intermediate *look_inside(const Candidate *candidate, Text *report) {
    const SecondRun *chosen = NULL;
    for (size_t i = 0; i < candidate->attempts.count; i++) {
        const SecondRun *attempt = &candidate->attempts.items[i];
        if (attempt->errors && (!chosen || (differs(attempt) && !differs(chosen))))
            chosen = attempt;
    }
    if (!chosen)
        return NULL;
    bool *outputs = NEW_ARRAY(candidate->arena, bool, chosen->run->outputs.count);
    for (size_t i = 0; i < chosen->run->outputs.count; i++)
        outputs[i] = output_differs(chosen, i);
    return intermediate_find(candidate->comparison, candidate->second,
                             &(DifferingRun){chosen->run, chosen->optimized, outputs},
                             candidate->arena, report);
}

/* Each step loads a model, so the later ones are taken only while something differs. */
rwc_comparison comparison_check(Comparison *comparison, ComparedModel second, Arena *arena) {
    Candidate candidate = {comparison, second, arena, {0}};
    rwc_comparison result = {.runtime = result_string(arena, runtime_name(comparison->runtime))};
    Text report = {.context = comparison->context};
    text_printf(&report, "%s\n", result.runtime);
    if (attempt_runs(&candidate, false)) {
        attempt_runs(&candidate, true);
        references_measure(comparison, list_differing(&candidate, true), true);
        references_measure(comparison, list_differing(&candidate, false), false);
        result.agree = print_attempts(&candidate, &report);
        for (size_t i = 0; i < candidate.attempts.count; i++)
            RESULT_ADD(arena, result.runs, result.run_count,
                       export_run(&candidate, &candidate.attempts.items[i]));
        if (comparison->options->given.intermediate && !comparison->is_narrowed)
            result.intermediate = look_inside(&candidate, &report);
    } else {
        print_load_failure(&candidate, &report);
    }
    result.text = result_text(arena, &report);
    return result;
}

void comparison_narrow(Comparison *comparison) {
    comparison->is_narrowed = true;
}
