/* One variant on trial: rewritten, run before and after, and judged. */
#ifndef RWC_TOOLS_VERIFY_TRIAL_H
#define RWC_TOOLS_VERIFY_TRIAL_H

#include "base/random.h"
#include "tools/runtime/models.h"
#include "tools/verify/sketch.h"
#include "tools/verify/verify.h"

typedef enum Outcome {
    OUTCOME_INVALID,    /* The variant is not a valid model. */
    OUTCOME_UNCHANGED,  /* The rule did not fire. */
    OUTCOME_CANNOT_RUN, /* It fired, but ONNX Runtime can't tell whether rightly. */
    OUTCOME_AGREED,
    /* The rest are counterexamples. */
    OUTCOME_RULE_ERROR,
    OUTCOME_RESULT_FAILS,
    OUTCOME_OTHER_FORM,
    OUTCOME_OTHER_VALUES,
} Outcome;

static inline bool outcome_refutes(Outcome outcome) {
    return outcome > OUTCOME_AGREED;
}

/* What the trials of one subject share. */
typedef struct Court {
    Arena *arena;
    const RuleSet *rules;
    const VerifyOptions *options;
    const Subject *subject;
    Runtime *runtime;
    Expander expander;
    Text reason; /* For the latest outcome, in lines. */
} Court;

Ops *court_infer(const Court *court, Model *model);

/* With `as_written`, the model is the test's own, and the sketch gives only its inputs. */
Outcome trial_run(Court *court, const Sketch *sketch, bool as_written);

/* For trial.c and judge.c. */

enum { SLOT_BEFORE, SLOT_AFTER, SLOT_PROBE_BEFORE, SLOT_PROBE_AFTER };

typedef struct Trial {
    Court *court;
    const Sketch *sketch;
    bool as_written;
    Context *context;
    Arena arena;
    Random random;
    Model *before;
    Model *after;
    struct Probe *probes[2]; /* Made on first need, out of those two. */
    double *steps;           /* For each output, the quantization step that it may be off by. */
    /* What the rules that fired promise, taken together. */
    bool exact;
    bool finite;
    bool lossy;
    bool nonempty;  /* A rule that fired lets the result refuse empty inputs. */
    bool is_random; /* Both models are, so their values can't be compared. */
    /* Before and after, as they were loaded. A probe changes the models themselves. */
    Bytes written[2];
    bool refuses_optimized; /* The result does not load with optimizations on. */
    Outcome outcome;
    Text reason;
} Trial;

/* Sets Trial.steps, and clears Trial.exact where no rule could keep the last bit. Call it before
 * either model is probed. */
void judge_prepare(Trial *trial);
/* Whether results of the same form agree as closely as rounding allows, or with `exactly`, are
 * equal. If not, says where. */
bool judge_values(Trial *trial, const Data *inputs, const Data *before, const Data *after,
                  bool exactly);

#endif
