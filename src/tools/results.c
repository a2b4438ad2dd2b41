/* From the engine's types to those of the public headers. */
#include "tools/results.h"

#include "rewrite/rewrite.h"

#define MAX_MESSAGE 4096

_Static_assert((int)RWC_SEVERITY_ERROR == SEVERITY_ERROR &&
                   (int)RWC_SEVERITY_WARNING == SEVERITY_WARNING &&
                   (int)RWC_SEVERITY_NOTE == SEVERITY_NOTE,
               "a Severity converts to an rwc_severity");

/* The list has room for the next power of two. */
void *result_list_add(Arena *arena, const void *list, size_t *count, const void *item) {
    const void **items = (const void **)list;
    if ((*count & (*count - 1)) == 0) {
        items = NEW_ARRAY(arena, const void *, *count ? 2 * *count : 1);
        if (*count > 0)
            memcpy((void *)items, list, *count * sizeof *items);
    }
    memcpy((void *)&items[(*count)++], (const void *)&item, sizeof item);
    return (void *)items;
}

const char *result_string(Arena *arena, const char *string) {
    if (!string)
        return NULL;
    return *string ? arena_strdup(arena, string) : "";
}

const char *result_text(Arena *arena, Text *text) {
    const char *string = result_string(arena, text_string(text));
    text_clear(text);
    return string;
}

rwc_node *result_node(Arena *arena, const Node *node) {
    rwc_node result = {result_string(arena, node->name ? node->name : ""),
                       result_string(arena, node->domain), result_string(arena, node->op_type)};
    return arena_copy(arena, &result, sizeof result);
}

static void add_rule_head(Arena *arena, rwc_declaration *result, const RuleHead *rule) {
    static const char *const words[] = {"once", "exact", "rounds", "lossy", "finite", "nonempty"};
    const bool has[] = {rule->once,  rule->exact,  rule->rounds,
                        rule->lossy, rule->finite, rule->nonempty};
    result->phase = phase_names[rule->phase];
    result->priority = rule->priority;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (has[i])
            RESULT_ADD(arena, result->modifiers, result->modifier_count, words[i]);
}

const rwc_declaration *result_declaration(Arena *arena, const Decl *decl) {
    rwc_declaration result = {.kind = RWC_DECLARATION_TEST,
                              .pack = decl->file->pack->name,
                              .name = decl->name,
                              .doc = decl->doc ? decl->doc : "",
                              .file = decl->file->source.path};
    if (decl->kind == DECL_RULE || decl->kind == DECL_BUILTIN) {
        result.kind = decl->kind == DECL_RULE ? RWC_DECLARATION_RULE : RWC_DECLARATION_BUILTIN;
        add_rule_head(arena, &result, &decl->rule);
    } else if (decl->kind == DECL_PARAM) {
        Bytes value = span_text(decl->body->span);
        result.kind = RWC_DECLARATION_PARAM;
        result.value = arena_string(arena, value.data, value.size);
    } else if (decl->kind == DECL_OP) {
        result.kind = RWC_DECLARATION_OP;
        result.name = decl->signature->name;
        result.domain = decl->signature->domain;
    } else if (decl->kind == DECL_TARGET) {
        result.kind = RWC_DECLARATION_TARGET;
    } else if (decl->kind != DECL_TEST) {
        return NULL;
    }
    Position position = span_position(decl->name_span);
    result.line = position.line;
    result.column = position.column;
    return arena_copy(arena, &result, sizeof result);
}

static const char *printed(Arena *arena, const Diagnostic *diagnostic, bool colour) {
    Text text = {.context = arena->context};
    diagnostic_print(&text, diagnostic, colour);
    const char *copy = result_text(arena, &text);
    text_free(&text);
    return copy;
}

rwc_diagnostic *result_diagnostic(Arena *arena, const Diagnostic *diagnostic) {
    rwc_diagnostic result = {
        .severity = (rwc_severity)diagnostic->severity,
        .message = diagnostic->message,
        .help = diagnostic->help,
        .text = printed(arena, diagnostic, false),
        .color_text = printed(arena, diagnostic, true),
    };
    Span span = diagnostic->span;
    if (span.source) {
        Position start = span_position(span);
        Position end = span_position((Span){span.source, span.end, span.end});
        result.file = span.source->path;
        result.line = start.line;
        result.column = start.column;
        result.end_line = end.line;
        result.end_column = end.column;
    }
    return arena_copy(arena, &result, sizeof result);
}

void findings_add(Findings *findings, Severity severity, Span span, const char *help,
                  const char *format, ...) {
    char message[MAX_MESSAGE];
    FORMAT_ARGUMENTS(message, format);
    Arena *arena = findings->arena;
    Diagnostic finding = {severity, span, arena_strdup(arena, message), result_string(arena, help)};
    ARENA_PUSH(arena, &findings->list, finding);
}
