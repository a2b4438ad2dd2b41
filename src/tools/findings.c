/* Collecting messages about the rules. */
#include "tools/findings.h"

#define MAX_MESSAGE 4096

void findings_add(Findings *findings, Severity severity, Span span, const char *help,
                  const char *format, ...) {
    char message[MAX_MESSAGE];
    FORMAT_ARGUMENTS(message, format);
    Arena *arena = findings->arena;
    Diagnostic finding = {severity, span, arena_strdup(arena, message),
                          help ? arena_strdup(arena, help) : NULL};
    ARENA_PUSH(arena, &findings->list, finding);
}

void findings_add_failure(Findings *findings, const Decl *test, const char *failure) {
    findings_add(findings, SEVERITY_ERROR, test->name_span, NULL,
                 "this test stops on an error:\n%s", failure);
}
