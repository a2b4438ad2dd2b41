/* Filling in the structs of rwc/tools.h. They may point into the rules, which a result keeps alive,
 * but what they take from a model is copied. */
#ifndef RWC_TOOLS_RESULTS_H
#define RWC_TOOLS_RESULTS_H

#include "rwc/tools.h"
#include "tools/tools.h"

/* Appends a pointer to one of a result's lists. `list` and `count` are the fields themselves. */
#define RESULT_ADD(arena, list, count, item) \
    ((list) = result_list_add(arena, (const void *)(list), &(count), item))
void *result_list_add(Arena *arena, const void *list, size_t *count, const void *item);

/* Accepts NULL. */
const char *result_string(Arena *arena, const char *string);
/* Moves the text's contents to the arena, and leaves it empty. */
const char *result_text(Arena *arena, Text *text);
rwc_node *result_node(Arena *arena, const Node *node);
/* NULL for a kind that rwc_declaration_kind lacks. */
const rwc_declaration *result_declaration(Arena *arena, const Decl *decl);
/* The message and the help are borrowed. */
rwc_diagnostic *result_diagnostic(Arena *arena, const Diagnostic *diagnostic);

/* Messages about places in the rules, in the order given. */
typedef struct Findings {
    Arena *arena;
    VECTOR(Diagnostic) list;
} Findings;

/* `help` may be NULL. It is copied. */
void findings_add(Findings *findings, Severity severity, Span span, const char *help,
                  const char *format, ...) PRINTF_LIKE(5);

#endif
