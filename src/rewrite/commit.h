/* Putting a rule's replacement into the graph, or declining it. */
#ifndef RWC_REWRITE_COMMIT_H
#define RWC_REWRITE_COMMIT_H

#include "rewrite/run.h"

typedef struct Commit {
    Run *run;
    /* What to count the firing under. NULL for an edit that is no rule's and counts as none. */
    const Decl *rule;
    Text *why;    /* Gets the reason for declining. May be NULL. */
    bool dry_run; /* Only judge the match. */
} Commit;

/* An OnMatch, whose data is a Commit. It changes nothing unless it accepts. */
Verdict commit_match(void *commit, const Match *match);

#endif
