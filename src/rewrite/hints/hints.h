/* Finding the options that would let more rules fire, once a run has reached its end.
 *
 * A hint is never a guess. hints.c has those that a pass can tell by itself. For an option that
 * changes what rules know, suppositions.c pretends that it was given, and probe.c then tries the
 * rules, without committing, at a bounded number of the nodes that it bears on. */
#ifndef RWC_REWRITE_HINTS_HINTS_H
#define RWC_REWRITE_HINTS_HINTS_H

#include "rewrite/worklist.h"

/* A model repeats itself, so its first layers stand for the rest. */
#define MAX_PROBED_NODES 256

typedef struct Prober {
    Run *run;
    const Decl *folding; /* `fold_constants`, or NULL if it is off. */
    Worklist rules;      /* Only its index of rules by operator, which is made on first use. */
    bool has_rules;
} Prober;

/* An option that can be switched on and off again in a model that is already inferred. */
typedef struct Supposition {
    void (*set)(Run *run, void *data, bool is_on);
    void *data;
    NodeList nodes; /* Where to probe. */
} Supposition;

/* probe.c: a rule that fires only under the supposition, or NULL. The model stays as it is. */
const Decl *probe_supposing(Prober *prober, const Supposition *supposition);

/* suppositions.c: the same for one option each. */
const Decl *probe_frozen_initializers(Prober *prober);
const Decl *probe_same_dims(Prober *prober);
const Decl *probe_allowed_rounding(Prober *prober);

#endif
