/* Source text, places in it, and messages about them. */
#ifndef RWC_SYNTAX_DIAGNOSTICS_H
#define RWC_SYNTAX_DIAGNOSTICS_H

#include "base/text.h"
#include "base/vector.h"

#include <stdarg.h>

typedef struct Source {
    const char *path; /* As shown in messages. */
    Bytes text;
    uint32_t order;                    /* Messages are sorted by this. */
    const struct Position *milestones; /* From source_index, or NULL. */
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
    size_t errors_seen; /* With the repeats that are not in the list. */
} Diagnostics;

/* The arguments for a `%.*s` that quotes a span, or the start of a long one. */
#define SPAN_ARGS(span)                                                     \
    (int)((span).end - (span).start < 80 ? (span).end - (span).start : 80), \
        (span).source->text.data + (span).start

/* Add a message, unless the same one is there already or the list is full. `help` may be NULL. */
void report_error(Diagnostics *diagnostics, Span span, const char *help, const char *format, ...)
    PRINTF_LIKE(4);
void report_warning(Diagnostics *diagnostics, Span span, const char *help, const char *format, ...)
    PRINTF_LIKE(4);
/* The place of `word` among the words. If it is not there, reports an unknown `noun` and returns
 * `count`. */
size_t find_word(Diagnostics *diagnostics, Span span, Bytes word, const char *noun,
                 const char *const *words, size_t count);
/* Whether there are so many errors that looking for more is a waste. */
bool diagnostics_full(const Diagnostics *diagnostics);
bool diagnostics_has_error_at(const Diagnostics *diagnostics, Span span);
/* By file and place, keeping the order of messages about one place. */
void diagnostics_sort(Diagnostics *diagnostics);

/* Makes span_position take constant time in a large source. */
void source_index(Arena *arena, Source *source);
Position span_position(Span span);
Bytes span_text(Span span);
/* As `file:line:col`. */
void span_print(Text *text, Span span);
const char *span_string(Arena *arena, Span span);
/* The whole message: place, source line, caret and help, ending in a newline. */
void diagnostic_print(Text *text, const Diagnostic *diagnostic, bool colour);

#endif
