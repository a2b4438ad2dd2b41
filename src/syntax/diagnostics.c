/* Collects messages, and prints each with its source line and a caret. */
#include "syntax/diagnostics.h"

#include "base/suggest.h"
#include "syntax/limits.h"

#include <stdio.h>
#include <string.h>

enum {
    MILESTONE_BYTES = 4096,
    MESSAGE_BYTES = 1024,
    TAB_WIDTH = 4,
    /* How much of a long line is shown, before and after the start of the span. */
    SHOWN_BEFORE = 100,
    SHOWN_AFTER = 120,
};

static bool is_repeat(const Diagnostics *diagnostics, Span span, const char *message) {
    for (size_t i = diagnostics->list.count; i-- > 0;) {
        const Diagnostic *old = &diagnostics->list.items[i];
        if (old->span.start == span.start && old->span.source == span.source &&
            !strcmp(old->message, message))
            return true;
    }
    return false;
}

__attribute__((format(PRINTF_FORMATS, 5, 0))) static void
report_list(Diagnostics *diagnostics, Severity severity, Span span, const char *help,
            const char *format, va_list arguments) {
    size_t *count =
        severity == SEVERITY_ERROR ? &diagnostics->error_count : &diagnostics->warning_count;
    diagnostics->errors_seen += severity == SEVERITY_ERROR;
    if (*count > MAX_MESSAGES)
        return;
    Arena *arena = diagnostics->arena;
    char buffer[MESSAGE_BYTES];
    (void)vsnprintf(buffer, sizeof buffer, format, arguments);
    const char *message = arena_printable(arena, buffer);
    if (is_repeat(diagnostics, span, message))
        return;
    Diagnostic diagnostic = {severity, span, message, help ? arena_printable(arena, help) : NULL};
    if (++*count > MAX_MESSAGES)
        diagnostic = (Diagnostic){
            .severity = severity,
            .message = arena_printf(arena, "only the first %d %s are shown", MAX_MESSAGES,
                                    severity == SEVERITY_ERROR ? "errors" : "warnings")};
    ARENA_PUSH(arena, &diagnostics->list, diagnostic);
}

void report_error(Diagnostics *diagnostics, Span span, const char *help, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_list(diagnostics, SEVERITY_ERROR, span, help, format, arguments);
    va_end(arguments);
}

void report_warning(Diagnostics *diagnostics, Span span, const char *help, const char *format,
                    ...) {
    va_list arguments;
    va_start(arguments, format);
    report_list(diagnostics, SEVERITY_WARNING, span, help, format, arguments);
    va_end(arguments);
}

size_t find_word(Diagnostics *diagnostics, Span span, Bytes word, const char *noun,
                 const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (bytes_is(word, words[i]))
            return i;
    Suggestion suggestion = {.word = word};
    const char *help = arena_printf(diagnostics->arena, "the %ss are", noun);
    for (size_t i = 0; i < count; i++) {
        suggest(&suggestion, words[i]);
        help = arena_printf(diagnostics->arena, "%s%s %s", help,
                            i == 0          ? ""
                            : i + 1 < count ? ","
                                            : " and",
                            words[i]);
    }
    report_error(diagnostics, span, suggestion_help(diagnostics->arena, &suggestion, help),
                 "unknown %s '%s'", noun, word.data);
    return count;
}

bool diagnostics_full(const Diagnostics *diagnostics) {
    return diagnostics->error_count > MAX_MESSAGES ||
           (diagnostics->error_count > 0 && diagnostics->errors_seen > MAX_ERRORS_SEEN);
}

bool diagnostics_has_error_at(const Diagnostics *diagnostics, Span span) {
    for (size_t i = 0; i < diagnostics->list.count; i++) {
        const Diagnostic *old = &diagnostics->list.items[i];
        if (old->span.start == span.start && old->span.end == span.end &&
            old->span.source == span.source && old->severity == SEVERITY_ERROR)
            return true;
    }
    return false;
}

static uint64_t sort_key(const Diagnostic *diagnostic) {
    Span span = diagnostic->span;
    return span.source ? (uint64_t)span.source->order << 32 | span.start : UINT64_MAX;
}

/* By insertion, which is stable; the list is short. */
void diagnostics_sort(Diagnostics *diagnostics) {
    Diagnostic *items = diagnostics->list.items;
    for (size_t i = 1; i < diagnostics->list.count; i++) {
        Diagnostic moved = items[i];
        size_t at = i;
        for (; at > 0 && sort_key(&items[at - 1]) > sort_key(&moved); at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

static Position advance(Position position, Bytes text, size_t from, size_t to) {
    for (size_t i = from; i < to; i++) {
        if (text.data[i] == '\n' && i > 0 && text.data[i - 1] == '\r')
            continue;
        if (ends_line(text.data[i]))
            position = (Position){position.line + 1, 1};
        else if (!continues_character(text.data[i]))
            position.column++;
    }
    return position;
}

void source_index(Arena *arena, Source *source) {
    size_t count = source->text.size / MILESTONE_BYTES + 1;
    if (count < 16)
        return;
    Position *milestones = NEW_ARRAY(arena, Position, count);
    milestones[0] = (Position){1, 1};
    for (size_t i = 1; i < count; i++)
        milestones[i] = advance(milestones[i - 1], source->text, (i - 1) * MILESTONE_BYTES,
                                i * MILESTONE_BYTES);
    source->milestones = milestones;
}

Position span_position(Span span) {
    if (!span.source)
        return (Position){0, 0};
    if (!span.source->milestones)
        return advance((Position){1, 1}, span.source->text, 0, span.start);
    size_t milestone = span.start / MILESTONE_BYTES;
    return advance(span.source->milestones[milestone], span.source->text,
                   milestone * MILESTONE_BYTES, span.start);
}

Bytes span_text(Span span) {
    if (!span.source)
        return bytes_of("");
    return (Bytes){span.source->text.data + span.start, span.end - span.start};
}

void span_print(Text *text, Span span) {
    if (!span.source)
        return;
    Position position = span_position(span);
    text_add_printable(text, bytes_of(span.source->path));
    text_printf(text, ":%u:%u", position.line, position.column);
}

const char *span_string(Arena *arena, Span span) {
    Text text = {.context = arena->context};
    span_print(&text, span);
    const char *copy = arena_strdup(arena, text_string(&text));
    text_free(&text);
    return copy;
}

/* The columns that a terminal gives a valid character. wcwidth would need the process's locale. */
static size_t character_width(Bytes character) {
    static const struct {
        uint32_t first, last, width;
    } ranges[] = {
        {0x0300, 0x036F, 0}, {0x1100, 0x115F, 2},   {0x200B, 0x200F, 0},   {0x2E80, 0xA4CF, 2},
        {0xAC00, 0xD7A3, 2}, {0xF900, 0xFAFF, 2},   {0xFE00, 0xFE0F, 0},   {0xFE30, 0xFE6F, 2},
        {0xFF00, 0xFF60, 2}, {0x1F300, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2},
    };
    uint32_t code = (unsigned char)character.data[0] & (0x7FU >> character.size);
    for (size_t i = 1; i < character.size; i++)
        code = code << 6 | ((unsigned char)character.data[i] & 0x3FU);
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return ranges[i].width;
    return 1;
}

/* Adds part of a line, and returns how many columns it takes. */
static size_t add_source(Text *text, const char *from, const char *to) {
    size_t width = 0;
    while (from < to) {
        Bytes character = {from++, 1};
        for (; from < to && character.size < 4 && continues_character(*from); from++)
            character.size++;
        size_t before = text->size;
        if (bytes_is(character, "\t"))
            text_printf(text, "%*s", TAB_WIDTH, "");
        else
            text_add_printable(text, character);
        size_t added = text->size - before;
        width += added == character.size ? character_width(character) : added;
    }
    return width;
}

/* Moves back to the start of a character. */
static const char *character_start(const char *at, const char *limit) {
    while (at > limit && continues_character(*at))
        at--;
    return at;
}

static void add_excerpt(Text *text, Span span, const char *paint, const char *reset) {
    Bytes all = span.source->text;
    const char *start = all.data + span.start;
    const char *from = start;
    const char *to = start;
    while (
        from > all.data && !ends_line(from[-1]) &&
        (start - from < SHOWN_BEFORE || (start - from < SHOWN_AFTER && continues_character(*from))))
        from--;
    while (to < all.data + all.size && !ends_line(*to) && to - start < SHOWN_AFTER)
        to++;
    bool cut_before = from > all.data && !ends_line(from[-1]);
    bool cut_after = to < all.data + all.size && !ends_line(*to);
    if (cut_after)
        to = character_start(to, start);
    const char *end = all.data + span.end < to ? all.data + span.end : to;

    text_add(text, cut_before ? "..." : "");
    size_t indent = (cut_before ? 3 : 0) + add_source(text, from, start);
    size_t width = add_source(text, start, end);
    add_source(text, end, to);
    text_printf(text, "%s\n%*s%s^", cut_after ? "..." : "", (int)indent, "", paint);
    for (size_t i = 1; i < width; i++)
        text_add(text, "~");
    text_printf(text, "%s\n", reset);
}

static void add_lines(Text *text, const char *lines) {
    for (;;) {
        size_t size = strcspn(lines, "\n");
        text_add_printable(text, (Bytes){lines, size});
        text_add(text, "\n");
        if (!lines[size])
            return;
        lines += size + 1;
    }
}

void diagnostic_print(Text *text, const Diagnostic *diagnostic, bool colour) {
    static const char *const labels[] = {"error", "warning", "note"};
    static const char *const paints[] = {"\033[1;31m", "\033[1;35m", "\033[1;36m"};
    const char *paint = colour ? paints[diagnostic->severity] : "";
    const char *reset = colour ? "\033[0m" : "";
    if (diagnostic->span.source) {
        text_add(text, colour ? "\033[1m" : "");
        span_print(text, diagnostic->span);
        text_printf(text, ":%s ", reset);
    }
    text_printf(text, "%s%s:%s ", paint, labels[diagnostic->severity], reset);
    add_lines(text, diagnostic->message);
    if (diagnostic->span.source)
        add_excerpt(text, diagnostic->span, paint, reset);
    if (diagnostic->help) {
        text_printf(text, "  %shelp:%s ", colour ? paints[SEVERITY_NOTE] : "", reset);
        add_lines(text, diagnostic->help);
    }
}
