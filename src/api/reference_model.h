/* What --check runs in the place of an input whose interface the options change. */
#ifndef RWC_API_REFERENCE_MODEL_H
#define RWC_API_REFERENCE_MODEL_H

#include "api/api.h"
#include "tools/compare/compare.h"

typedef struct ModelCopier {
    Model *(*copy)(void *data); /* Reads the input anew. */
    void *data;
} ModelCopier;

/* Also tells `options` how the result's inputs and outputs correspond to the reference's. `rules`
 * may be NULL. Fails as the `edits` would. */
Model *reference_model_new(Arena *arena, ModelCopier copier, const rwc_rules *rules,
                           const rwc_options *edits, CompareOptions *options);
/* Keeps the given inputs that the first model lacks for the second, to which a rule may add them.
 */
void reference_set_aside_inputs(Arena *arena, const Model *first, CompareOptions *options);

#endif
