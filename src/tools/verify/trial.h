/* A trial of one variant: it is rewritten, run before and after, and the results are compared. */
#ifndef RWC_TOOLS_VERIFY_TRIAL_H
#define RWC_TOOLS_VERIFY_TRIAL_H

#include "base/random.h"
#include "tools/runtime/models.h"
#include "tools/verify/test_case.h"
#include "tools/verify/verify.h"

typedef enum TrialOutcome {
    OUTCOME_INVALID,    /* The variant is not a valid model. */
    OUTCOME_UNCHANGED,  /* The rule did not fire. */
    OUTCOME_CANNOT_RUN, /* It fired, but ONNX Runtime can't tell whether rightly. */
    OUTCOME_AGREED,
    /* The rest are counterexamples. */
    OUTCOME_RULE_ERROR,
    OUTCOME_RESULT_FAILS,
    OUTCOME_OTHER_TYPE,
    OUTCOME_OTHER_VALUES,
} TrialOutcome;

static inline bool outcome_refutes(TrialOutcome outcome) {
    return outcome > OUTCOME_AGREED;
}

/* What the trials of one subject share. */
typedef struct Verifier {
    Arena *arena;
    const RuleSet *rules;
    const VerifyOptions *options;
    const Subject *subject;
    Runtime *runtime;
    Expander expander;
    bool is_unvaried; /* The variant at hand is the test itself. */
    Text reason;      /* For the latest outcome, in lines. */
} Verifier;

Ops *verifier_infer(const Verifier *verifier, Model *model);

/* With `as_written`, the model is the test's own, and the test case gives only its inputs. */
TrialOutcome trial_run(Verifier *verifier, const TestCase *variant, bool as_written);

/* For trial.c and tolerance.c. */

enum { SLOT_BEFORE, SLOT_AFTER, SLOT_PROBE_BEFORE, SLOT_PROBE_AFTER };

typedef struct VariantTrial {
    Verifier *verifier;
    const TestCase *variant;
    bool as_written;
    Context *context;
    Arena arena;
    Random random;
    Model *before;
    Model *after;
    uint32_t first_new_value; /* In `after`, the id of the first that a rule made. */
    Type *input_types;        /* Of its inputs, as the rules left them. */
    struct Probe *probes[2];  /* Made on first need, out of those two. */
    double *steps;            /* For each output, the quantization step that it may be off by. */
    /* What the rules that fired promise, taken together. */
    bool exact;
    bool finite;
    bool lossy;
    bool nonempty;  /* A rule that fired lets the result refuse empty inputs. */
    bool is_random; /* Both models are, so their values can't be compared. */
    /* Before and after, as they were loaded. A probe changes the models themselves. */
    Bytes written[2];
    bool refuses_optimized; /* The result does not load with optimizations on. */
    int loading;            /* The slot of the latest load, */
    bool loaded;            /* and whether that succeeded. */
    TrialOutcome outcome;
    Text *reason; /* The verifier's. */
} VariantTrial;

/* new_inputs.c. Call the first once the rules have run. The second gives what to feed the result,
 * with `element` in each input that a rule has added. */
void feeds_note_result(VariantTrial *trial);
Data feeds_for_result(VariantTrial *trial, const Data *fed, double element);

/* Sets VariantTrial.steps, and clears VariantTrial.exact where no rule could keep the last bit.
 * Call it before either model is probed. */
void tolerance_prepare(VariantTrial *trial);
/* Whether results of the same form agree as closely as rounding allows, or with `exactly`, are
 * equal. If not, says where. */
bool values_agree(VariantTrial *trial, const Data *inputs, const Data *before, const Data *after,
                  bool exactly);

#endif
