/* Handing ONNX Runtime a model that is in memory. */
#ifndef RWC_TOOLS_RUNTIME_MODELS_H
#define RWC_TOOLS_RUNTIME_MODELS_H

#include "rewrite/rewrite.h"
#include "tools/runtime/runtime.h"

/* Like runtime_load, for a model of any size. */
bool runtime_load_model(Runtime *runtime, int slot, Model *model);

/* Replaces, by their `means`, the declared operators that ONNX Runtime lacks. Those that it has
 * run natively. */
typedef struct Expander {
    Context *context;
    const RuleSet *rules;
    const Setting *settings;
    size_t setting_count;
    bool rounds_float16; /* By model_round_float16, inside each `means` too. */
    StringList lacking;  /* The domains that it has been found to lack. */
} Expander;

/* Changes the model. Fails in its context when an operator is lacking and can't be expanded. */
bool expander_load(Expander *expander, Runtime *runtime, int slot, Model *model);
/* Whether the latest load failed because the model's IR version or opset is too new. */
bool runtime_is_too_old(const Runtime *runtime);
/* Whether the latest run failed because ONNX Runtime planned one buffer for two values, taking axes
 * with one name as equal. Which values those are changes with any edit of the graph. */
bool runtime_trusted_names(const Runtime *runtime);
/* Whether the latest run failed in a node of this operator. */
bool runtime_failed_in(const Runtime *runtime, const char *op_type);
/* Whether the latest load failed for want of an operator. */
bool runtime_lacks_operator(const Runtime *runtime);
/* That operator, if the rules declare it outside ONNX Runtime's own domain, or NULL. */
const Signature *runtime_lacks(const Runtime *runtime, const RuleSet *rules);

/* Edits an inferred model so that, with optimizations off, each float16 result is rounded before
 * the next node reads it. Returns whether there was any to round. */
bool model_round_float16(Model *model);

/* Whether some node draws random numbers. The model must be linked to its operators. */
bool model_is_random(Ops *ops);

#endif
