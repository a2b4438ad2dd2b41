/* A replacement on its way into the graph: first checked for legality, then materialized. */
#ifndef RWC_REWRITE_PLAN_H
#define RWC_REWRITE_PLAN_H

#include "rewrite/run.h"

typedef struct RewritePlan {
    Run *run;
    const Decl *rule;
    const Match *match;
    Graph *graph;
    Text *why; /* NULL when nobody asks. */
    Obstacle obstacle;
    VECTOR(Replacement) changes; /* The replacements of values that are used, and differ. */
    Map replaced;                /* From each old value to its Replacement. */
    NodeList staged;             /* To build. Node.id is the place in this list. */
    const Node **lowered;        /* Each of those, spelled for the opset. */
    ValueList reads;             /* The real values that they, or the replacements, read. */
    ValueList parameters;        /* The staged parameters that they read. */
    ValueList ends;              /* What they read that `input` or `output` gave. */
    /* What to list just after `anchor`, in order: the staged nodes, and the real ones that they
     * need and that came later. */
    Node *anchor;
    NodeList order;
} RewritePlan;

/* Gives the reason for declining, and returns false. */
bool plan_decline(RewritePlan *plan, const char *format, ...) PRINTF_LIKE(2);
/* A name from the model, made safe to print, for a reason. */
const char *plan_name(RewritePlan *plan, const char *name);
/* The rule's own variable for a value, or else its name. */
const char *plan_value(RewritePlan *plan, const Value *value);

/* For a match at a staged node: lists the changes and what they build, and returns whether the
 * checks that need no graph would let it fire once the node is real. */
bool plan_look_ahead(RewritePlan *plan);
/* Gives each new value what is known of the one that it replaces, as the edit will. */
void plan_pass_types(RewritePlan *plan);
bool plan_reads_result_of(const RewritePlan *plan, const Node *node);

/* external_uses.c: whether every matched node either goes with the rewrite or is allowed to stay.
 */
bool plan_has_no_external_uses(RewritePlan *plan);
/* growth.c: whether the model may gain the nodes that the rewrite adds. */
bool plan_has_room(RewritePlan *plan);
/* identity.c: whether the new value is computed exactly as the old one is. */
bool plan_is_identity(RewritePlan *plan, const Replacement *replacement);
/* placement.c: fills in `anchor` and `order`, unless the graph would gain a cycle. */
bool plan_order(RewritePlan *plan);
/* rounding/guard.c, for a `rounds` rule: whether nothing downstream magnifies a last bit, and
 * whether the constants that it has computed are as accurate as their type allows. */
bool plan_may_round(RewritePlan *plan);
bool plan_avoids_underflow(RewritePlan *plan);
/* devices.c: whether the new nodes can take over the device configurations of the replaced ones.
 * Constants must have been computed, since a weight that is made anew inherits no sharding. */
bool plan_keeps_devices(RewritePlan *plan);
void plan_pass_devices(const RewritePlan *plan, Node *node);
/* parameters.c */
bool plan_allows_parameter(RewritePlan *plan, const Value *staged);
Value *plan_add_parameter(RewritePlan *plan, const Value *staged);
/* materialize.c: changes the graph. */
void plan_materialize(RewritePlan *plan);

#endif
