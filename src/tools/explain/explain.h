/* Finding out where a rule fires in a run, and what stops it elsewhere. */
#ifndef RWC_TOOLS_EXPLAIN_EXPLAIN_H
#define RWC_TOOLS_EXPLAIN_EXPLAIN_H

#include "rewrite/rewrite.h"
#include "tools/explain/recorder.h"
#include "tools/findings.h"

/* A place where the rule came near to firing. */
typedef struct NearMiss {
    const char *place;
    Cause cause;
} NearMiss;

typedef VECTOR(NearMiss) NearMissList;

typedef struct Explanation {
    const Decl *rule;
    VECTOR(const char *) firings; /* The nodes of each. */
    NearMissList misses;          /* In the order first met. */
    const char *absence;          /* Why there was no place to try it, or NULL. */
} Explanation;

/* Rewrites the model, and returns an explanation for each subject, in the model's arena. The
 * subjects are among the rules of the options. */
Explanation *explain_run(const RuleSet *rules, Model *model, RewriteOptions options,
                         const DeclList *subjects);

/* report.c */

/* The firings, and then the near misses by cause, nearest first. Lists are cut short unless `all`.
 */
void explanation_print(Text *text, const Explanation *explanation, bool all, bool colour);
/* For a test: a note for each of the nearest causes of all the rules that never fired. */
void explanations_add_notes(Findings *findings, const Explanation *explanations, size_t count,
                            size_t most);
void cause_add_note(Findings *findings, const char *subject, const Cause *cause);

#endif
