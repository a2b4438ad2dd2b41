/* Keeping the record of a run. A report copies all that it holds, so it outlives the model and the
 * rules. These functions fail in the report's context. */
#ifndef RWC_API_REPORT_H
#define RWC_API_REPORT_H

#include "api/api.h"

/* A name in the report that is to be read again once the model's names are settled. */
typedef struct PendingName {
    const char **name;
    const Node *node;
    const Value *value; /* When there is no node. */
} PendingName;

struct rwc_report {
    Handle handle;
    rwc_totals totals;
    VECTOR(rwc_pack_info) packs;
    VECTOR(rwc_rule_info) rules;
    VECTOR(rwc_operator_info *) operators;
    Table operator_table;
    VECTOR(const rwc_firing *) firings;
    VECTOR(rwc_hint) hints;
    VECTOR(rwc_illegal) illegal;
    VECTOR(PendingName) pending;
    const char *json;
};

void report_add_packs(rwc_report *report, const Program *program, size_t stage);
void report_add_rule(rwc_report *report, const Decl *rule, size_t stage, RuleTally tally);
/* Of several for one option, the first stays. */
void report_add_hint(rwc_report *report, const Hint *hint);
void report_add_illegal(rwc_report *report, const Illegality *illegality, Severity severity);
/* Shows the firing to the options' trace, and keeps it unless they ask for a brief report. */
void report_add_firing(rwc_report *report, const Firing *firing, const rwc_options *options);
/* Counts the model's nodes, before any change. */
void report_begin(rwc_report *report, Model *model);
/* Counts them again, and reads the final names. */
void report_end(rwc_report *report, Model *model);

#endif
