/* The guard of `rounds` rules: where a change in a float's last bit would become a large error.
 *
 * That takes an operator which magnifies the change, and a value that lies exactly where it does
 * so. Exact arithmetic puts values there: the mean of a flat image is a whole number, and a shifted
 * grey is 0. Trained weights move them off again. So each such operator is a hazard of some
 * strength, each value has some noise, and a hazard reaches upstream while it outweighs the noise.
 */
#ifndef RWC_REWRITE_ROUNDING_ROUNDING_H
#define RWC_REWRITE_ROUNDING_ROUNDING_H

#include "rewrite/run.h"

/* How far a value is from being the result of exact arithmetic. Between SOME and FULL, it counts
 * products with trained weights. */
typedef enum Noise {
    NOISE_NONE = 0,
    NOISE_SOME = 1,
    NOISE_FULL = 3, /* It meets a given number only by chance. */
} Noise;

/* The number of each is the least noise that makes it harmless. */
typedef enum Hazard {
    HAZARD_NONE = NOISE_NONE,
    HAZARD_QUANTIZER = NOISE_SOME, /* Its users accept an odd step, but not a bias. */
    HAZARD_THRESHOLD = NOISE_FULL, /* A jump or a pole at a few places: Greater, Log, a divisor. */
    HAZARD_STEP = NOISE_FULL + 1,  /* A jump at every whole number: Floor, a Cast to an integer. */
} Hazard;

/* A hazard downstream, and the node that it comes from. */
typedef struct Threat {
    Hazard hazard;
    const Node *cause;
} Threat;

/* threats.c. The first question analyses the model, and later ones catch up with the edits. */

Threat rounding_threat(Run *run, const Value *value);
/* Tells of an input that is new, or reads another value. */
void rounding_note_input(Run *run, Node *node, size_t index);
/* Threats are never withdrawn. This starts afresh if one that may be gone has stopped something. */
void rounding_begin_round(Run *run);
void rounding_free(Run *run);

/* hazards.c */

/* What the node itself does with a change in the last bit of one input. */
Hazard hazard_of(const Node *node, size_t index);
/* The inputs, as bits, that the `means` of a declared operator's node takes to a step. */
uint64_t hazard_steps_within(Run *run, const Node *node);

/* noise.c */

/* By Value.id: 0 until its noise is known. */
typedef VECTOR(uint8_t) NoiseMemo;

Noise noise_of(Context *context, NoiseMemo *memo, const Value *value);
/* Whether two correct implementations may round the node's results differently. */
bool rounding_is_unspecified(const Node *node);

static inline bool may_be_float(const Value *value) {
    return value && (value->type.dtype == DTYPE_UNKNOWN || dtype_is_float(value->type.dtype));
}

#endif
