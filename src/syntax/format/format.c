/* Runs the formatter's steps, and confirms that the result says what the source did. */
#include "syntax/format/format.h"

#include "syntax/format/layout.h"
#include "syntax/limits.h"

typedef struct ParsedText {
    const Source *source;
    const AstFile *file;
    TokenList tokens;
} ParsedText;

static bool parse(ParsedText *parsed, Diagnostics *diagnostics) {
    size_t errors = diagnostics->errors_seen;
    parsed->file = parse_with_tokens(parsed->source, diagnostics, &parsed->tokens);
    return diagnostics->errors_seen == errors;
}

static Bytes token_text(const ParsedText *parsed, size_t index) {
    const Token *token = &parsed->tokens.items[index];
    return span_text((Span){parsed->source, token->start, token->end});
}

/* The grammar sees nothing but tokens, so the same ones make the same tree. */
static bool same_tokens(const ParsedText *a, const ParsedText *b) {
    bool same = a->tokens.count == b->tokens.count;
    for (size_t i = 0; same && i < a->tokens.count; i++)
        same = a->tokens.items[i].kind == b->tokens.items[i].kind &&
               bytes_equal(token_text(a, i), token_text(b, i));
    return same;
}

static bool same_comments(const AstFile *a, const AstFile *b) {
    bool same = a->comments.count == b->comments.count && a->decls.count == b->decls.count &&
                names_equal(a->doc, b->doc);
    for (size_t i = 0; same && i < a->comments.count; i++)
        same =
            bytes_equal(comment_text(&a->comments.items[i]), comment_text(&b->comments.items[i]));
    for (size_t i = 0; same && i < a->decls.count; i++)
        same = names_equal(a->decls.items[i]->doc, b->decls.items[i]->doc);
    return same;
}

static bool says_the_same(Arena *scratch, const ParsedText *before, Bytes text) {
    ParsedText after = {.source = &(Source){.path = before->source->path, .text = text}};
    bool same = parse(&after, &(Diagnostics){.arena = scratch}) && same_tokens(before, &after) &&
                same_comments(before->file, after.file);
    VECTOR_FREE(scratch->context, &after.tokens);
    return same;
}

static void lay_out(Arena *scratch, const ParsedText *parsed, Text *text) {
    /* Of the three tokens at the end, one is enough. */
    PageLayout layout = {parsed->source, parsed->file, NULL, (uint32_t)parsed->tokens.count - 2};
    layout.atoms = NEW_ARRAY(scratch, Atom, layout.count);
    for (uint32_t i = 0; i < layout.count; i++)
        layout.atoms[i].token = &parsed->tokens.items[i];
    layout_mark(scratch, &layout);
    layout_break(&layout);
    layout_write(&layout, text, MAX_FILE_BYTES);
}

static Bytes format_parsed(const ParsedText *parsed, Diagnostics *diagnostics) {
    Arena scratch = {.context = diagnostics->arena->context};
    Text text = {.context = scratch.context};
    lay_out(&scratch, parsed, &text);
    arena_free(&scratch);
    Bytes result = {0};
    if (text.size > MAX_FILE_BYTES)
        report_error(diagnostics, (Span){0}, "split it into several files",
                     "once formatted, %s would be too large for a rule file: the limit is %d MB",
                     parsed->source->path, MAX_FILE_BYTES >> 20);
    else if (!says_the_same(&scratch, parsed, (Bytes){text_string(&text), text.size}))
        report_error(diagnostics, (Span){0}, "this is a fault in rwc; please report it",
                     "formatting would change what %s says", parsed->source->path);
    else
        result =
            (Bytes){arena_string(diagnostics->arena, text_string(&text), text.size), text.size};
    arena_free(&scratch);
    text_free(&text);
    return result;
}

Bytes format_text(const Source *source, Diagnostics *diagnostics) {
    ParsedText parsed = {.source = source};
    Bytes result = parse(&parsed, diagnostics) ? format_parsed(&parsed, diagnostics) : (Bytes){0};
    VECTOR_FREE(diagnostics->arena->context, &parsed.tokens);
    return result;
}

/* What to do at `at`, the first byte that differs. `line` is where its line starts. */
static const char *difference_help(Arena *arena, Bytes old, Bytes formatted, size_t line,
                                   size_t at) {
    enum { SHOWN = 200 };
    size_t size = strcspn(formatted.data + line, "\n");
    if (old.data[at] == '\r')
        return "lines end in LF alone";
    if (at == old.size)
        return "the last line needs a line break";
    if (size == 0 && at < formatted.size)
        return "a blank line comes here";
    if (at == line && strchr("\r\n", old.data[at + strspn(old.data + at, " \t\f")]))
        return "no blank line comes here";
    if (size > SHOWN)
        return NULL;
    return arena_printable(arena,
                           arena_printf(arena, "write '%.*s'", (int)size, formatted.data + line));
}

Diagnostic format_difference(Arena *arena, const Source *source, Bytes formatted) {
    Bytes old = source->text;
    uint32_t line = 0;
    uint32_t at = 0;
    for (; at < old.size && old.data[at] == formatted.data[at]; at++)
        if (old.data[at] == '\n')
            line = at + 1;
    /* Then only a byte-order mark, which the source has lost, can be the difference. */
    if (bytes_equal(old, formatted))
        return (Diagnostic){SEVERITY_ERROR,
                            {source, 0, 0},
                            "this file is not formatted",
                            "it starts with a byte-order mark"};
    return (Diagnostic){SEVERITY_ERROR,
                        {source, at, at},
                        "this file is not formatted",
                        difference_help(arena, old, formatted, line, at)};
}
