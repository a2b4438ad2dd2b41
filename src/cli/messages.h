/* Telling the user what went wrong: on a terminal, as JSON, or as GitHub's annotations. */
#ifndef RWC_CLI_MESSAGES_H
#define RWC_CLI_MESSAGES_H

#include "cli/command.h"

#define FORMAT_FLAG \
    { "format", 0, "FORMAT", "Prints as text, json or github.", false }

typedef enum Format { FORMAT_TEXT, FORMAT_JSON, FORMAT_GITHUB } Format;

typedef VECTOR(const rwc_diagnostic *) DiagnosticList;

/* What FORMAT_FLAG asks for. */
Format cli_format(Cli *cli);
/* Whether the stream is a terminal that wants colour. */
bool wants_colour(FILE *stream);
/* "" for one, and "s" otherwise. */
const char *plural(size_t count);

/* Those of the rules, or when that is NULL, of cli->error. */
DiagnosticList cli_diagnostics(Cli *cli, const rwc_rules *rules);
DiagnosticList cli_export(Cli *cli, const Diagnostic *diagnostics, size_t count);
size_t diagnostics_count(DiagnosticList list, rwc_severity severity);
/* Text goes to standard error, and the other formats to standard output. JSON is one document. */
void cli_print_diagnostics(Cli *cli, Format format, DiagnosticList list);

/* Writes a failure's message to standard error: a whole diagnostic as it is, an empty message not
 * at all, and any other after "rwc: error:". */
void cli_print_failure(Cli *cli, const char *message);
/* Fails with cli->error. */
_Noreturn void cli_fail(Cli *cli);

#endif
