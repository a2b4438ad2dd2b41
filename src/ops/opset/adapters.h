/* What particular steps between versions need, beyond what steps.c does for every adapted one. */
#ifndef RWC_OPS_OPSET_ADAPTERS_H
#define RWC_OPS_OPSET_ADAPTERS_H

#include "ops/opset/opset.h"

/* Either direction may be NULL. One that refuses leaves the node's meaning as it was. */
typedef bool (*Adapt)(NodeEdit *edit);
typedef struct Adapter {
    Adapt raise;
    Adapt lower;
} Adapter;

/* For steps where the same thing is spelled another way, and for those where the meaning or the
 * choices changed. A change is in at most one of the two. */
extern const Adapter spelling_adapters[CHANGE_COUNT];
extern const Adapter meaning_adapters[CHANGE_COUNT];

/* Respells Upsample 9 or Resize 10, which measure from the first element's corner, with the inputs
 * and attributes of Resize 11. `rounding` is the nearest_mode, or NULL. */
void spell_asymmetric(NodeEdit *edit, const char *rounding);

#endif
