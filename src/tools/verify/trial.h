/* A trial of one variant: it is rewritten, run before and after, and the results are compared. */
#ifndef RWC_TOOLS_VERIFY_TRIAL_H
#define RWC_TOOLS_VERIFY_TRIAL_H

#include "base/random.h"
#include "tools/verify/feeds.h"
#include "tools/verify/interpreter.h"
#include "tools/verify/verify.h"

typedef enum TrialOutcome {
    OUTCOME_INVALID,    /* The variant is not a valid model. */
    OUTCOME_UNCHANGED,  /* The rule did not fire. */
    OUTCOME_CANNOT_RUN, /* It fired, but ONNX Runtime can't tell whether rightly. */
    OUTCOME_AGREED,
    /* The rest are counterexamples. */
    OUTCOME_RULE_ERROR,
    OUTCOME_RESULT_REFUSED, /* It does not load. */
    OUTCOME_RESULT_FAILS,
    OUTCOME_OTHER_TYPE,
    OUTCOME_OTHER_VALUES,
    OUTCOME_OTHER_ON_NAN, /* Other values, and only for inputs with a NaN or an infinity. */
} TrialOutcome;

static inline bool outcome_refutes(TrialOutcome outcome) {
    return outcome > OUTCOME_AGREED;
}

/* A wrong shape shows as any of these, by when it is noticed. */
static inline bool outcome_is_misshapen(TrialOutcome outcome) {
    return outcome == OUTCOME_RULE_ERROR || outcome == OUTCOME_RESULT_FAILS ||
           outcome == OUTCOME_OTHER_TYPE;
}

/* What the trials of one subject share. */
typedef struct Verifier {
    Arena *arena;
    const RuleSet *rules;
    const VerifyOptions *options;
    const Subject *subject;
    Runtime *runtime;
    Expander expander;
    const Vocabulary *vocabulary;
    bool is_unvaried; /* The variant at hand is the test itself. */
    bool is_shrinking;
    bool is_stretching; /* It has a long axis, which the result may need the square of. */
    Text reason;        /* For the latest outcome, in lines. */
    /* For the latest difference in values: the element of the output, and of the first input. */
    size_t wrong_element;
    double wrong_input;
} Verifier;

Ops *verifier_infer(const Verifier *verifier, Model *model);

/* With `as_written`, the model is the test's own, and the test case gives only its inputs. */
TrialOutcome trial_run(Verifier *verifier, const TestCase *variant, bool as_written);

/* Whether the rule fires on it. Nothing is run. */
bool trial_fires(Verifier *verifier, const TestCase *variant);

/* What the files behind trial_run share. */

/* The two models, and their slots in the runtime. */
enum { SLOT_BEFORE, SLOT_AFTER, SLOT_LONE_NODES };

typedef struct VariantTrial {
    Verifier *verifier;
    const TestCase *variant;
    bool as_written;
    bool only_rewrites;
    Context *context;
    Arena arena;
    Random random;
    Model *models[2];
    Ops *ops[2]; /* Made on first need. */
    LoneNodes lone_nodes;
    size_t work;              /* Of its noisy runs. */
    uint32_t first_new_value; /* In the result, the id of the first that a rule made. */
    Type *input_types;        /* Of its inputs, as the rules left them. */
    double *steps;            /* For each output, the quantization step that it may be off by. */
    /* The last bit may depend on where an element lies, or on whether rwc or the runtime computes
     * it. */
    bool rounds_by_layout;
    /* What the rules that fired promise, taken together. */
    bool exact;
    bool finite;
    bool lossy;
    bool nonempty;          /* A rule that fired lets the result refuse empty inputs. */
    bool mishandles_nan;    /* The runtime is known to, or an infinity, in one of the models. */
    bool is_random;         /* Both models are, so their values can't be compared. */
    bool has_optimized[2];  /* Its slot with optimizations on has been loaded, or tried. */
    bool refuses_optimized; /* The result does not load with optimizations on. */
    int loading;            /* The slot of the latest load, */
    bool loaded;            /* and whether that succeeded. */
    size_t failing_run;     /* Among the original's, or 0. */
    TrialOutcome outcome;
    Text *reason; /* The verifier's. */
} VariantTrial;

Interpreter trial_interpreter(VariantTrial *trial, int side);
/* Sets the outcome, and the reason for it. */
void trial_decide(VariantTrial *trial, TrialOutcome outcome, const char *what, const char *detail);
/* Whether a result that does not load is no counterexample. */
bool trial_may_not_load(const VariantTrial *trial);

/* runs.c */

/* After a crash, it runs them one at a time up to the one that causes it. */
void trial_run_each(VariantTrial *trial, int side, bool optimized, RuntimeRun *runs, size_t count);
/* Runs the result on the inputs of each of these runs, and sets the outcome by the first that
 * differs. */
void trial_check_result(VariantTrial *trial, const RunList *before, bool optimized);

/* new_inputs.c. Call the first once the rules have run. The second gives what to feed the result,
 * with `element` in each input that a rule has added. */
void feeds_note_result(VariantTrial *trial);
Data feeds_for_result(VariantTrial *trial, const Data *fed, double element);

/* tolerance.c. Call the first before either model is loaded. It sets `steps` and
 * `rounds_by_layout`. */
void tolerance_prepare(VariantTrial *trial);
double tolerance_at(const VariantTrial *trial, size_t output, DType dtype, double scale);

/* accuracy.c */

/* Whether rwc's evaluator declines the original on these ordinary inputs, as it does a node that is
 * invalid or that runtimes disagree on. */
bool original_is_doubtful(VariantTrial *trial, const Data *inputs);
/* Whether the runtime gives the original other shapes than ONNX does. */
bool original_has_wrong_shapes(VariantTrial *trial, const Data *inputs, const Data *before);
/* Whether results of the same form agree as closely as rounding allows, or with `exactly`, are
 * equal. If not, says where. */
bool values_agree(VariantTrial *trial, const Data *inputs, const Data *before, const Data *after,
                  bool exactly);

#endif
