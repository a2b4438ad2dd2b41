/* Expectations: how often rules must fire, or how many nodes must remain. */
#ifndef RWC_API_EXPECT_H
#define RWC_API_EXPECT_H

#include "api/api.h"

typedef struct Expectation {
    const char *text;
    const char *name;   /* A glob of rules, or an operator. */
    const char *domain; /* Of an operator; NULL for any. */
    bool counts_nodes;
    size_t fewest;
    size_t most;
} Expectation;

/* Fails in the arena's context with STATUS_USAGE. A misspelled `Sofmax=0` would always hold, so an
 * operator must be standard, declared or in the model, which the report has counted. */
Expectation expectation_read(Arena *arena, const char *text, const rwc_rules *rules,
                             const rwc_options *options, const rwc_report *report);
/* Fails with STATUS_RULES, naming each one that the finished report does not meet. */
void expectations_check(Context *context, const Expectation *expectations, size_t count,
                        const rwc_report *report);

#endif
