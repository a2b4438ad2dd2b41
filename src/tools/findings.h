/* What the authoring tools have to say about places in the rules, in the order said. */
#ifndef RWC_TOOLS_FINDINGS_H
#define RWC_TOOLS_FINDINGS_H

#include "check/core.h"

typedef struct Findings {
    Arena *arena;
    VECTOR(Diagnostic) list;
} Findings;

/* `help` may be NULL. It is copied. */
void findings_add(Findings *findings, Severity severity, Span span, const char *help,
                  const char *format, ...) PRINTF_LIKE(5);
/* Says that a test could not be run to its end, because of a context's failure. */
void findings_add_failure(Findings *findings, const Decl *test, const char *failure);

#endif
