/* What rwc_apply does about a target, and about an opset below the model's.
 *
 * Rules are compiled before any model is known, so they have the pack `lower` only if they have a
 * target. For a lower opset alone, that pack is a stage of its own, which interrupts the last one.
 */
#ifndef RWC_API_TARGET_H
#define RWC_API_TARGET_H

#include "api/report.h"

/* The opset that the options ask for, if it is below the model's; or else 0. */
int64_t target_lower_opset(const Model *model, const rwc_options *options);
/* The stages of the rules, and then `lower`. The result has nothing else, and is no handle. */
const rwc_rules *target_add_lowerings(Arena *arena, const rwc_rules *rules);
/* Of the interrupted stage's rules, those to run before `lower`, and those to run after it. */
const DeclList *target_rules_before(Arena *arena, const DeclList *rules);
const DeclList *target_rules_after(Arena *arena, const DeclList *rules);
/* Fails with STATUS_RULES if the report lists anything illegal. */
void target_require_legal(Context *context, const rwc_report *report, const Target *target);

#endif
