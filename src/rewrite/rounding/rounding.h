/* The guard of `rounds` rules: where a change in a float's last bit would become a large error.
 *
 * That takes an operator which magnifies the change, and a value that lies exactly where it does
 * so. Exact arithmetic puts values there: the mean of a flat image is a whole number, and a shifted
 * grey is 0. Trained weights move them off again. So each such operator is a hazard of some
 * strength, and makes the values upstream sensitive, as far as those that are inexact enough.
 *
 * Start at guard.c, which asks sensitivity.c about each value that a rule replaces. */
#ifndef RWC_REWRITE_ROUNDING_ROUNDING_H
#define RWC_REWRITE_ROUNDING_ROUNDING_H

#include "rewrite/run.h"

/* How far a value is from being the result of exact arithmetic. Between SOME and FULL, it counts
 * products with trained weights. */
typedef enum Inexactness {
    INEXACTNESS_NONE = 0,
    INEXACTNESS_SOME = 1,
    INEXACTNESS_FULL = 3, /* It meets a given number only by chance. */
} Inexactness;

/* The number of each is the least inexactness that makes it harmless. */
typedef enum Hazard {
    HAZARD_NONE = INEXACTNESS_NONE,
    /* Its users accept an odd step, but not a bias. */
    HAZARD_QUANTIZER = INEXACTNESS_SOME,
    /* A jump or a pole at a few places: Greater, Log, a divisor. */
    HAZARD_THRESHOLD = INEXACTNESS_FULL,
    /* A jump at every whole number: Floor, a Cast to an integer. The sine of a large angle is as
     * bad: no value is safe. */
    HAZARD_STEP = INEXACTNESS_FULL + 1,
} Hazard;

/* The strongest hazard downstream of a value, and the node that it comes from. */
typedef struct Sensitivity {
    Hazard hazard;
    const Node *cause;
} Sensitivity;

/* guard.c: notes where --allow-rounding may make a difference. The node may be NULL. */
void rounding_note_held(Run *run, Node *node);

/* sensitivity.c. The first question analyses the model, and later ones catch up with the edits. */

Sensitivity rounding_sensitivity(Run *run, const Value *value);
/* Tells of an input that is new, or reads another value. */
void rounding_note_input(Run *run, Node *node, size_t index);
/* Marks only grow. This starts afresh if one that may be gone has stopped something. */
void rounding_begin_round(Run *run);
void rounding_free(Run *run);

/* hazards.c */

/* What the node itself does with a change in the last bit of one input. */
Hazard hazard_of(const Node *node, size_t index);
/* The inputs, as bits, that the `means` of a declared operator's node takes to a step. */
uint64_t hazard_steps_within(Run *run, const Node *node);

/* inexactness.c */

/* By Value.id: 0 until its inexactness is known. */
typedef VECTOR(uint8_t) InexactnessMemo;

Inexactness inexactness_of(Context *context, InexactnessMemo *memo, const Value *value);
/* Whether two correct implementations may round the node's results differently. */
bool rounding_is_unspecified(const Node *node);

#endif
