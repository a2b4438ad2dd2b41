/* `rwc fmt`: gives a rule file the one layout, by changing only the space between its tokens.
 *
 * marks.c reads from the syntax tree what each token is there for, breaks.c decides where lines
 * start, and lines.c indents and writes them. format.c then parses the result, to confirm that it
 * says the same. */
#ifndef RWC_SYNTAX_FORMAT_FORMAT_H
#define RWC_SYNTAX_FORMAT_FORMAT_H

#include "syntax/diagnostics.h"

/* The source's text must be terminated, and have no byte-order mark. Returns terminated text in
 * the arena of the diagnostics; or no data, after adding the errors that prevent it. */
Bytes format_text(const Source *source, Diagnostics *diagnostics);
/* An error at the first place where the source differs from its formatted text. */
Diagnostic format_difference(Arena *arena, const Source *source, Bytes formatted);

#endif
