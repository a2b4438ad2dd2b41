/* Source text, places in it, and messages about them. */
#ifndef RWC_LANG_DIAGNOSTICS_H
#define RWC_LANG_DIAGNOSTICS_H

#include "base/text.h"
#include "base/vector.h"

typedef struct Source {
    const char *path; /* As shown in messages. */
    Bytes text;
} Source;

/* Byte offsets, the end excluded. `source` is NULL for a message about no place. */
typedef struct Span {
    const Source *source;
    uint32_t start;
    uint32_t end;
} Span;

/* Both count from 1, and columns in characters. */
typedef struct Position {
    uint32_t line;
    uint32_t column;
} Position;

typedef enum Severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

typedef struct Diagnostic {
    Severity severity;
    Span span;
    const char *message;
    const char *help; /* What to do about it, or NULL. */
} Diagnostic;

typedef struct Diagnostics {
    Arena *arena;
    VECTOR(Diagnostic) list;
    size_t error_count;
    size_t warning_count;
} Diagnostics;

Position span_position(Span span);
Bytes span_text(Span span);
/* As `file:line:col`. */
void span_print(Text *text, Span span);
/* The whole message: place, source line, caret and help, ending in a newline. */
void diagnostic_print(Text *text, const Diagnostic *diagnostic, bool colour);

#endif
