/* `rwc explain`: where a rule fires in a run, and what stops it elsewhere. Start with explain.c,
 * which follows the run. recorder.h keeps the furthest failure of an attempt, wording.h puts it
 * into words, and causes.c groups the failures. */
#ifndef RWC_TOOLS_EXPLAIN_EXPLAIN_H
#define RWC_TOOLS_EXPLAIN_EXPLAIN_H

#include "rewrite/rewrite.h"
#include "tools/explain/recorder.h"
#include "tools/results.h"

/* A place where the rule came near to firing. */
typedef struct NearMiss {
    const char *place;
    Cause cause;
} NearMiss;

typedef VECTOR(NearMiss) NearMissList;

typedef struct Explanation {
    const Decl *rule;
    StringList firings;  /* The nodes of each. */
    NearMissList misses; /* In the order first met. */
    const char *absence; /* Why there was no place to try it, or NULL. */
    bool is_brief;       /* See explain.c. */
} Explanation;

/* Makes a run with these options explain some of its rules. Returns an explanation for each, in the
 * model's arena, which is complete once run_phases has returned. */
Explanation *explain_attach(RewriteOptions *options, const RuleSet *rules, Model *model,
                            const DeclList *subjects);

/* causes.c */

const rwc_explanation *explanation_export(Arena *arena, const Explanation *explanation);
/* For a test: a note for each of the nearest causes of all the rules that never fired. */
void explanations_add_notes(Findings *findings, const Explanation *explanations, size_t count,
                            size_t most);
void cause_add_note(Findings *findings, const char *subject, const Cause *cause);

#endif
