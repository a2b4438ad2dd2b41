/* Finding what the names in a user's options refer to. */
#ifndef RWC_API_SELECT_H
#define RWC_API_SELECT_H

#include "api/api.h"
#include "tools/tools.h"

/* Whether the glob matches any rule of any stage. If not, `suggestion` has seen them all. */
bool rule_exists(Context *context, const rwc_rules *rules, const char *glob,
                 Suggestion *suggestion);

/* What each stage is to run and with which params, in the arena. Fails with STATUS_USAGE on a name
 * that matches nothing. */
RewriteOptions *select_stages(Arena *arena, const rwc_rules *rules, const rwc_options *options);

/* The domain that a rule file's word stands for, or else the word itself. */
const char *select_domain(const rwc_rules *rules, const char *word);
/* The last stage that declares operators of a domain, given by either name. Fails with
 * STATUS_USAGE when none does. */
size_t select_declarer(Context *context, const rwc_rules *rules, const char *word);
/* A program's rules, whatever `only` says. */
const DeclList *select_all_but_disabled(Arena *arena, const Program *program,
                                        const rwc_options *options);

#endif
