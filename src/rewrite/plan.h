/* A replacement on its way into the graph: first checked, then carried out. */
#ifndef RWC_REWRITE_PLAN_H
#define RWC_REWRITE_PLAN_H

#include "rewrite/commit.h"

typedef struct Plan {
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
    /* What to list just after `anchor`, in order: the staged nodes, and the real ones that they
     * need and that came later. */
    Node *anchor;
    NodeList order;
} Plan;

/* Gives the reason for declining, and returns false. */
bool plan_decline(Plan *plan, const char *format, ...) PRINTF_LIKE(2);
/* A name from the model, made safe to print, for a reason. */
const char *plan_name(Plan *plan, const char *name);
/* The rule's own variable for a value, or else its name. */
const char *plan_value(Plan *plan, const Value *value);

/* sharing.c: whether every matched node either goes with the rewrite or is allowed to stay. */
bool plan_owns_its_nodes(Plan *plan);
/* sameness.c: whether the new value is the old one over again. */
bool plan_changes_nothing(Plan *plan, const Replacement *replacement);
/* placement.c: fills in `anchor` and `order`, unless the graph would gain a cycle. */
bool plan_order(Plan *plan);
/* rounding/guard.c, for a `rounds` rule: whether nothing downstream magnifies a last bit, and
 * whether the constants that it has computed are as accurate as their type allows. */
bool plan_may_round(Plan *plan);
bool plan_keeps_digits(Plan *plan);
/* parameters.c */
bool plan_allows_parameter(Plan *plan, const Value *staged);
Value *plan_add_parameter(Plan *plan, const Value *staged);
/* carry_out.c */
void plan_carry_out(Plan *plan);

#endif
