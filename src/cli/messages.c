/* Printing failures and diagnostics. */
#include "base/json.h"
#include "cli/cli.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

#define BOLD "\x1b[1m"
#define RED "\x1b[1;31m"
#define PLAIN "\x1b[0m"
#define ERROR_MARK ": error: "

static const char *const severity_names[] = {"error", "warning", "note"};

Format cli_format(Cli *cli) {
    static const char *const names[] = {"text", "json", "github"};
    const char *name = cli_value(cli, "format");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!name || strcmp(name, names[i]) == 0)
            return (Format)i;
    cli_usage_error(cli, "--format is text, json or github, not '%s'", name);
}

bool wants_colour(FILE *stream) {
    const char *refused = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return os_is_terminal(stream) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

DiagnosticList cli_diagnostics(Cli *cli, const rwc_rules *rules) {
    VECTOR(const rwc_diagnostic *) list = {0};
    for (;;) {
        const rwc_diagnostic *next = rules ? rwc_rules_diagnostic(rules, list.count)
                                           : rwc_error_diagnostic(cli->error, list.count);
        if (!next)
            return (DiagnosticList){list.items, list.count};
        ARENA_PUSH(&cli->arena, &list, next);
    }
}

DiagnosticList cli_illegal_diagnostics(Cli *cli, const rwc_report *report) {
    VECTOR(const rwc_diagnostic *) list = {0};
    for (const rwc_illegal *next; (next = rwc_report_illegal(report, list.count));)
        ARENA_PUSH(&cli->arena, &list, next->diagnostic);
    return (DiagnosticList){list.items, list.count};
}

size_t diagnostics_count(DiagnosticList list, rwc_severity severity) {
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        count += list.items[i]->severity == severity;
    return count;
}

static void add_json_diagnostic(JsonWriter *json, const rwc_diagnostic *diagnostic) {
    json_begin_object(json, NULL);
    json_add_string(json, "severity", severity_names[diagnostic->severity]);
    json_add_string(json, "file", diagnostic->file);
    json_add_unsigned(json, "line", diagnostic->line);
    json_add_unsigned(json, "column", diagnostic->column);
    json_add_unsigned(json, "end_line", diagnostic->end_line);
    json_add_unsigned(json, "end_column", diagnostic->end_column);
    json_add_string(json, "message", diagnostic->message);
    json_add_string(json, "help", diagnostic->help);
    json_end_object(json);
}

static void add_json(JsonWriter *json, DiagnosticList list) {
    json_begin_object(json, NULL);
    json_add_unsigned(json, "version", 1);
    json_add_unsigned(json, "errors", diagnostics_count(list, RWC_SEVERITY_ERROR));
    json_add_unsigned(json, "warnings", diagnostics_count(list, RWC_SEVERITY_WARNING));
    json_begin_array(json, "diagnostics");
    for (size_t i = 0; i < list.count; i++)
        add_json_diagnostic(json, list.items[i]);
    json_end_array(json);
    json_end_object(json);
}

static void add_percent_encoded(Text *text, const char *string, const char *special) {
    for (; *string; string++) {
        if (strchr(special, *string))
            text_printf(text, "%%%02X", (unsigned char)*string);
        else
            text_add_bytes(text, (Bytes){string, 1});
    }
}

static void add_annotation(Cli *cli, Text *text, const rwc_diagnostic *diagnostic) {
    static const char *const levels[] = {"error", "warning", "notice"};
    text_printf(text, "::%s", levels[diagnostic->severity]);
    if (diagnostic->file) {
        text_add(text, " file=");
        add_percent_encoded(text, arena_printable(&cli->arena, diagnostic->file), "%:,");
        text_printf(text, ",line=%u,endLine=%u", diagnostic->line, diagnostic->end_line);
        /* GitHub takes columns only for a place within one line. */
        if (diagnostic->line == diagnostic->end_line)
            text_printf(text, ",col=%u,endColumn=%u", diagnostic->column, diagnostic->end_column);
    }
    text_add(text, "::");
    add_percent_encoded(text, diagnostic->message, "%\r\n");
    if (diagnostic->help) {
        text_add(text, "%0Ahelp: ");
        add_percent_encoded(text, diagnostic->help, "%\r\n");
    }
    text_add(text, "\n");
}

void cli_print_diagnostics(Cli *cli, FILE *stream, Format format, DiagnosticList list) {
    Text text = {.context = cli->context};
    bool colour = wants_colour(stream);
    if (format == FORMAT_JSON)
        add_json(&(JsonWriter){.text = &text}, list);
    for (size_t i = 0; i < list.count; i++) {
        if (format == FORMAT_GITHUB)
            add_annotation(cli, &text, list.items[i]);
        else if (format == FORMAT_TEXT)
            text_add(&text, colour ? list.items[i]->color_text : list.items[i]->text);
    }
    fputs(text_string(&text), format == FORMAT_TEXT ? stream : stdout);
    text_free(&text);
}

/* Keeps line breaks and tabs, and escapes whatever else a terminal would act on. */
static void add_lines(Text *text, const char *lines) {
    while (*lines) {
        size_t size = strcspn(lines, "\n\t");
        size_t spaces = strspn(lines + size, "\n\t");
        text_add_printable(text, (Bytes){lines, size});
        text_add_bytes(text, (Bytes){lines + size, spaces});
        lines += size + spaces;
    }
}

void cli_print_failure(Cli *cli, const char *message) {
    if (!*message)
        return;
    Bytes place = bytes_of("rwc");
    const char *mark = bytes_find((Bytes){message, strcspn(message, "\n")}, bytes_of(ERROR_MARK));
    if (mark) {
        place = (Bytes){message, (size_t)(mark - message)};
        message = mark + strlen(ERROR_MARK);
    }
    bool colour = wants_colour(stderr);
    Text text = {.context = cli->context};
    text_add(&text, colour ? BOLD : "");
    text_add_printable(&text, place);
    text_add(&text, colour ? ": " RED "error: " PLAIN : ERROR_MARK);
    add_lines(&text, message);
    if (text.data[text.size - 1] != '\n')
        text_add(&text, "\n");
    fputs(text_string(&text), stderr);
    text_free(&text);
}

void cli_fail(Cli *cli) {
    DiagnosticList list = cli_diagnostics(cli, NULL);
    cli_print_diagnostics(cli, stderr, FORMAT_TEXT, list);
    context_fail(cli->context, (Status)rwc_error_status(cli->error), "%s",
                 list.count > 0 ? "" : rwc_error_message(cli->error));
}

void *cli_result(Cli *cli, void *result) {
    if (!result)
        cli_fail(cli);
    rwc_result_free(cli->result);
    return cli->result = result;
}
