/* Quick fixes: the help of a diagnostic as an edit, where it says exactly what to write. The help
 * is read as a user reads it, so the two can't disagree. tests/cli/test_lsp.py has each form. */
#include "tools/lsp/lsp.h"

#include <jansson.h>

typedef enum FixAction { FIX_RESPELL, FIX_REPLACE, FIX_REMOVE, FIX_IMPORT } FixAction;

typedef struct FixForm {
    const char *message; /* A glob. */
    const char *before;  /* The help is these two, with the text of the fix between them. */
    const char *after;
    FixAction action;
    const char *text; /* For a help that does not hold it. */
} FixForm;

static const FixForm forms[] = {
    {"*", "did you mean '", "'?", FIX_RESPELL, NULL},
    {"*", "the standard operator is just '", "'", FIX_RESPELL, NULL},
    {"*", "here it matches anything; the element type is '", "'", FIX_RESPELL, NULL},
    {"*", "write '_' or '", "' if that is intended", FIX_RESPELL, NULL},
    {"unknown pack *", "a file is named by its path: ", "", FIX_REPLACE, NULL},
    {"*", "the shipped pack is named without quotes: ", "", FIX_REPLACE, NULL},
    {"* is not an operator of this language", "write '", "'", FIX_REPLACE, NULL},
    {"*", "write '", "' to compare", FIX_REPLACE, NULL},
    {"'//' divides*", "comments start with '", "'", FIX_REPLACE, NULL},
    {"unexpected *", "remove it", "", FIX_REMOVE, NULL},
    {"* closes nothing", "remove it", "", FIX_REMOVE, NULL},
    {"* can be private", "remove it", "", FIX_REMOVE, NULL},
    {"*", "another file declares it: add '", "'", FIX_IMPORT, NULL},
    {"*", "a shipped pack declares it: add '", "'", FIX_IMPORT, NULL},
    {"unknown domain 'ms'", "'use' a pack that declares it", "", FIX_IMPORT, "use contrib"},
};

/* The text of the fix, or NULL if the diagnostic is not of that form. */
static const char *read_form(Arena *arena, const FixForm *form, const Diagnostic *diagnostic) {
    size_t size = strlen(diagnostic->help);
    size_t before = strlen(form->before);
    size_t after = strlen(form->after);
    if (size < before + after || strncmp(diagnostic->help, form->before, before) != 0 ||
        strcmp(diagnostic->help + size - after, form->after) != 0 ||
        !glob_matches(bytes_of(form->message), bytes_of(diagnostic->message)))
        return NULL;
    return form->text ? form->text
                      : arena_string(arena, diagnostic->help + before, size - before - after);
}

static bool is_word_character(char c) {
    char lower = (char)(c | ' ');
    return (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

/* The span of a name may take in brackets around it, and both parts of `pack.rule`. */
static Span misspelt_part(const Diagnostic *diagnostic) {
    Span span = diagnostic->span;
    const char *text = span.source->text.data;
    span.start += (uint32_t)strspn(text + span.start, "( \t\r\n");
    if (text[span.start] == '"')
        return span;
    uint32_t end = span.start;
    while (is_word_character(text[end]))
        end++;
    bool is_first = glob_matches(bytes_of("unknown pack *"), bytes_of(diagnostic->message)) ||
                    glob_matches(bytes_of("unknown domain *"), bytes_of(diagnostic->message));
    if (is_first)
        span.end = end;
    else if (text[end] == '.' && end < span.end)
        span.start = end + 1;
    while (span.end > span.start && strchr(") \t\r\n", text[span.end - 1]))
        span.end--;
    return span;
}

/* With the spaces that keep a word apart from its neighbours, as in `a&&b`. */
static const char *spaced(Arena *arena, Span span, const char *word) {
    const char *text = span.source->text.data;
    if (!is_word_character(*word))
        return word;
    bool before = span.start > 0 && !strchr(" \t\r\n([,", text[span.start - 1]);
    return arena_printf(arena, "%s%s%s", before ? " " : "", word,
                        strchr(" \t\r\n", text[span.end]) ? "" : " ");
}

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

/* Where the line of the first declaration starts, or the run of comments just above it. */
static uint32_t top_of_declarations(const File *file) {
    const char *text = file->source.text.data;
    uint32_t top = file->decls.count > 0 ? file->decls.items[0]->span.start : 0;
    for (size_t i = file->syntax->comments.count; i-- > 0;) {
        Span comment = file->syntax->comments.items[i].span;
        if (comment.end > top)
            continue;
        uint32_t below = comment.end + (text[comment.end] == '\r' && text[comment.end + 1] == '\n');
        if (below + 1 + strspn(text + below + 1, " \t") == top)
            top = comment.start;
    }
    while (top > 0 && !ends_line(text[top - 1]))
        top--;
    return top;
}

/* Above the first declaration, which is below the `##` lines of the file. */
static QuickFix import_fix(Arena *arena, const File *file, const char *line) {
    const char *first_end = strpbrk(file->source.text.data, "\r\n");
    const char *newline = !first_end || *first_end == '\n' ? "\n"
                          : first_end[1] == '\n'           ? "\r\n"
                                                           : "\r";
    bool joins_imports = file->decls.count > 0 && file->decls.items[0]->kind <= DECL_INCLUDE;
    uint32_t top = top_of_declarations(file);
    return (QuickFix){arena_printf(arena, "Add '%s'", line),
                      {&file->source, top, top},
                      arena_printf(arena, "%s%s%s", line, newline, joins_imports ? "" : newline)};
}

static QuickFix make_fix(Arena *arena, const File *file, const Diagnostic *diagnostic,
                         FixAction action, const char *text) {
    Span span = action == FIX_RESPELL ? misspelt_part(diagnostic) : diagnostic->span;
    if (action == FIX_IMPORT)
        return import_fix(arena, file, text);
    if (action != FIX_REMOVE)
        return (QuickFix){arena_printf(arena, "Change to '%s'", text), span,
                          action == FIX_REPLACE ? spaced(arena, span, text) : text};
    const char *title = arena_printf(arena, "Remove '%.*s'", SPAN_ARGS(span));
    if (is_word_character(*span_text(span).data))
        span.end += (uint32_t)strspn(file->source.text.data + span.end, " \t");
    bool joins_words = span.start > 0 &&
                       is_word_character(file->source.text.data[span.start - 1]) &&
                       is_word_character(file->source.text.data[span.end]);
    return (QuickFix){title, span, joins_words ? " " : ""};
}

QuickFix quick_fix(Arena *arena, const File *file, const Diagnostic *diagnostic) {
    for (size_t i = 0; diagnostic->help && i < COUNT_OF(forms); i++) {
        const char *text = read_form(arena, &forms[i], diagnostic);
        if (text)
            return make_fix(arena, file, diagnostic, forms[i].action, text);
    }
    return (QuickFix){0};
}

static void add_action(const LspCall *call, Ruler *ruler, const Diagnostic *diagnostic,
                       QuickFix fix) {
    JsonWriter *json = call->json;
    json_begin_object(json, NULL);
    json_add_string(json, "title", fix.title);
    json_add_string(json, "kind", "quickfix");
    json_add_bool(json, "isPreferred", true);
    json_begin_array(json, "diagnostics");
    add_diagnostic(call->arena, json, ruler, diagnostic);
    json_end_array(json);
    json_begin_object(json, "edit");
    json_begin_object(json, "changes");
    json_begin_array(json, call->document->uri);
    json_begin_object(json, NULL);
    Ruler apart = *ruler;
    ruler_add_range(&apart, json, "range", fix.span.start, fix.span.end);
    json_add_string(json, "newText", fix.text);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

/* Some editors ask whenever the cursor moves, so a document with no fix is not checked again. */
void lsp_code_action(LspCall *call) {
    Ruler ruler = document_ruler(call->document);
    size_t start = ruler_read(ruler, call, call->params, "range.start");
    size_t end = ruler_read(ruler, call, call->params, "range.end");
    bool is_wanted = !json_is_array(member_at(call->params, "context.only")) ||
                     member_lists(call->params, "context.only", "quickfix") ||
                     member_lists(call->params, "context.only", "");
    const Analysis *analysis = is_wanted && call->document->outcome.has_fixes
                                   ? analysis_new(call->server, call->arena, call->document)
                                   : NULL;
    const File *file = analysis ? analysis->file : NULL;
    json_begin_array(call->json, "result");
    for (size_t i = 0; file && i < analysis->program->diagnostics.list.count; i++) {
        const Diagnostic *diagnostic = &analysis->program->diagnostics.list.items[i];
        Span span = diagnostic->span;
        if (span.source != &file->source || span.end < start || span.start > end)
            continue;
        QuickFix fix = quick_fix(call->arena, file, diagnostic);
        if (fix.title)
            add_action(call, &ruler, diagnostic, fix);
    }
    json_end_array(call->json);
}
