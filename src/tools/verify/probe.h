/* Measuring how far rounding can move a model's results, for given inputs.
 *
 * A probe is the model with a little noise added to the operands and results of every operator
 * that rounds. Operators that only move, pick or compare elements get none, and nor do numbers so
 * round that arithmetic on them is exact: a wrong answer at a tie is not put down to rounding. */
#ifndef RWC_TOOLS_VERIFY_PROBE_H
#define RWC_TOOLS_VERIFY_PROBE_H

#include "base/random.h"
#include "graph/graph.h"
#include "tools/runtime/runtime.h"

typedef struct Probe Probe;

typedef struct ProbeReading {
    bool undefined;     /* The results mean little, as after an overflow or a cast out of range. */
    bool near_overflow; /* The square of some operand would overflow. */
    double peak;        /* The largest magnitude that any arithmetic met. */
    /* For each output that is one tensor, how far each element moved; otherwise NULL. */
    double **movement;
} ProbeReading;

/* Turns an inferred model into its probe, and loads that into a slot. Lives in the model's arena.
 */
Probe *probe_new(Runtime *runtime, int slot, Model *model);
/* A probe that ONNX Runtime can't run reads as no movement. */
ProbeReading probe_read(Probe *probe, const Data *inputs, Random *random);

#endif
