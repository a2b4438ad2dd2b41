/* The inputs and outputs that a lossy rule adds, on their way through a commit. */
#ifndef RWC_REWRITE_INTERFACE_FROM_RULES_H
#define RWC_REWRITE_INTERFACE_FROM_RULES_H

#include "rewrite/builder.h"
#include "rewrite/plan.h"

/* Notes a staged value that the replacement reads, if `input` or `output` gave it. */
void plan_note_end(RewritePlan *plan, Value *staged);
/* Whether the model can have them, under those names. */
bool plan_allows_ends(RewritePlan *plan);

bool plan_adds_output(const RewritePlan *plan);
/* Whether all that it does is make outputs of values, so that every matched node stays. */
bool plan_only_exposes(const RewritePlan *plan);
/* Whether a staged node is the Identity of an `output`, and will not stay in the graph. */
bool only_names_output(const Node *staged);

/* The steps of plan_materialize. Each does nothing for a rule that adds neither. */

/* Both lists are in the run's scratch. */
typedef struct InputsBefore {
    ValueList were_read;
    ValueList added;
} InputsBefore;

/* Before anything is built. */
InputsBefore plan_add_inputs(RewritePlan *plan, Builder *builder);
/* Once the new nodes are there, and before they replace anything. */
void plan_add_outputs(RewritePlan *plan, Builder *builder);
/* After the replacing: takes out each Identity whose operand can have the output's name itself. */
void plan_settle_outputs(RewritePlan *plan, Builder *builder, NodeList *built);
/* After the edit has ended: removes those of the inputs that it has left unread. */
void plan_drop_inputs(RewritePlan *plan, const InputsBefore *before);

#endif
