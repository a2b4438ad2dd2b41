/* Diagnostics. An open document has those of its own pack's check. A file that is not open has
 * those that the check of an open one found in it. */
#include "compile/compile.h"
#include "tools/lsp/lsp.h"

#include <inttypes.h>

void add_diagnostic(Arena *arena, JsonWriter *json, Ruler *ruler, const Diagnostic *diagnostic) {
    json_begin_object(json, NULL);
    ruler_add_range(ruler, json, "range", diagnostic->span.start, diagnostic->span.end);
    json_add_unsigned(json, "severity", diagnostic->severity + 1U);
    json_add_string(json, "source", "rwc");
    json_add_string(json, "message",
                    diagnostic->help
                        ? arena_printf(arena, "%s\nhelp: %s", diagnostic->message, diagnostic->help)
                        : diagnostic->message);
    json_end_object(json);
}

void publish_array(LanguageServer *server, Arena *arena, const char *uri, const int64_t *version,
                   const char *array) {
    JsonWriter json = message_begin(arena);
    json_add_string(&json, "method", "textDocument/publishDiagnostics");
    json_begin_object(&json, "params");
    json_add_string(&json, "uri", uri);
    if (version)
        json_add_literal(&json, "version", arena_printf(arena, "%" PRId64, *version));
    json_add_literal(&json, "diagnostics", array);
    json_end_object(&json);
    message_send(server, &json);
}

/* The diagnostics that have no file to be shown in. They go at the top of the document. */
static void add_homeless(const Analysis *analysis, JsonWriter *json, Ruler *ruler) {
    Arena *arena = analysis->arena;
    if (analysis->failure)
        add_diagnostic(arena, json, ruler, &(Diagnostic){.message = analysis->failure});
    const Program *program = analysis->program;
    for (size_t i = 0; program && i < program->diagnostics.list.count; i++) {
        Diagnostic moved = program->diagnostics.list.items[i];
        const Source *source = moved.span.source;
        if (source && !program->checker->loader.files.items[source->order]->scope->embedded)
            continue;
        if (source)
            moved.message =
                arena_printf(arena, "%s: %s", span_string(arena, moved.span), moved.message);
        moved.span = (Span){0};
        add_diagnostic(arena, json, ruler, &moved);
    }
}

/* The array for a file, in the arena of `outcome`. `file` is NULL if none could be loaded. */
static const char *list_diagnostics(const Analysis *analysis, const File *file,
                                    CheckOutcome *outcome) {
    Arena *arena = analysis->arena;
    const Document *document = file ? analysis_document(analysis, file) : analysis->document;
    Ruler ruler = file ? analysis_ruler(analysis, file) : document_ruler(document);
    Text text = {.context = arena->context};
    JsonWriter json = {.text = &text, .depth = 2, .holds_text = true};
    json_begin_array(&json, NULL);
    if (document)
        add_homeless(analysis, &json, &ruler);
    const Program *program = analysis->program;
    for (size_t i = 0; program && file && i < program->diagnostics.list.count; i++) {
        const Diagnostic *diagnostic = &program->diagnostics.list.items[i];
        if (diagnostic->span.source != &file->source)
            continue;
        add_diagnostic(arena, &json, &ruler, diagnostic);
        if (document && !outcome->has_fixes)
            outcome->has_fixes = quick_fix(arena, file, diagnostic).title != NULL;
    }
    json_end_array(&json);
    return arena_strdup(&outcome->arena, text.data);
}

static bool has_diagnostics(const Program *program, const File *file) {
    for (size_t i = 0; i < program->diagnostics.list.count; i++)
        if (program->diagnostics.list.items[i].span.source == &file->source)
            return true;
    return false;
}

static void record(const Analysis *analysis, Document *document, const File *own) {
    CheckOutcome *outcome = &document->outcome;
    Arena *arena = &outcome->arena;
    arena_free(arena);
    *outcome = (CheckOutcome){.arena = *arena, .newest_serial = analysis->server->newest_serial};
    outcome->json = list_diagnostics(analysis, own, outcome);
    document->is_stale = false;
    const Program *program = analysis->program;
    for (size_t i = 0; program && i < program->checker->loader.files.count; i++) {
        const File *file = program->checker->loader.files.items[i];
        const Document *open = analysis_document(analysis, file);
        if (open) {
            ARENA_PUSH(arena, &outcome->reads, open->serial);
        } else if (!file->scope->embedded && has_diagnostics(program, file)) {
            Publication found = {
                arena_strdup(arena, uri_of_path(analysis->arena, file->source.path)),
                arena_strdup(arena, file->source.path), list_diagnostics(analysis, file, outcome)};
            ARENA_PUSH(arena, &outcome->elsewhere, found);
        }
    }
}

/* One check serves every stale document of the pack. */
static void check(Arena *arena, void *data) {
    const LspCall *call = data;
    const Analysis *analysis = analysis_new(call->server, arena, call->document);
    Program *program = analysis->program;
    if (program && program->diagnostics.error_count == 0)
        ruleset_compile(program);
    record(analysis, call->document, analysis->file);
    for (size_t i = 0; program && analysis->root && i < program->checker->loader.files.count; i++) {
        const File *file = program->checker->loader.files.items[i];
        Document *other = analysis_document(analysis, file);
        if (other && other->is_stale && names_equal(document_root(arena, other), analysis->root))
            record(analysis, other, file);
    }
}

static const Publication *find_publication(const PublicationList *list, const char *uri) {
    for (size_t i = 0; i < list->count; i++)
        if (names_equal(list->items[i].uri, uri))
            return &list->items[i];
    return NULL;
}

static bool is_open(const LanguageServer *server, const char *path) {
    for (size_t i = 0; i < server->documents.count; i++) {
        const char *open = server->documents.items[i]->path;
        if (open && path_same_file(open, path))
            return true;
    }
    return false;
}

static PublicationList list_closed(const LanguageServer *server, Arena *arena) {
    PublicationList closed = {0};
    for (size_t i = 0; i < server->documents.count; i++) {
        const PublicationList *found = &server->documents.items[i]->outcome.elsewhere;
        for (size_t j = 0; j < found->count; j++) {
            const Publication *each = &found->items[j];
            if (find_publication(&closed, each->uri) || is_open(server, each->path))
                continue;
            Publication copy = {arena_strdup(arena, each->uri), NULL,
                                arena_strdup(arena, each->json)};
            ARENA_PUSH(arena, &closed, copy);
        }
    }
    return closed;
}

static void send_documents(LanguageServer *server, Arena *arena, bool only_edited) {
    for (size_t i = 0; i < server->documents.count; i++) {
        Document *document = server->documents.items[i];
        const char *json = document->outcome.json;
        uint64_t hash = hash_bytes(json, strlen(json), 0);
        if (!document->was_edited && (only_edited || hash == document->sent_hash))
            continue;
        publish_array(server, arena, document->uri, &document->version, json);
        document->sent_hash = hash;
        document->was_edited = false;
    }
}

/* Clearing comes first, since a file that has just been opened is cleared as a closed one. */
static void send_changes(Arena *arena, void *data) {
    LanguageServer *server = data;
    Arena kept = {.context = server->context};
    PublicationList closed = list_closed(server, &kept);
    for (size_t i = 0; i < server->closed.count; i++)
        if (!find_publication(&closed, server->closed.items[i].uri))
            publish_array(server, arena, server->closed.items[i].uri, NULL, "[]");
    send_documents(server, arena, true);
    send_documents(server, arena, false);
    for (size_t i = 0; i < closed.count; i++) {
        const Publication *old = find_publication(&server->closed, closed.items[i].uri);
        if (!old || !names_equal(old->json, closed.items[i].json))
            publish_array(server, arena, closed.items[i].uri, NULL, closed.items[i].json);
    }
    arena_free(&server->closed_arena);
    server->closed_arena = kept;
    server->closed = closed;
}

void lsp_publish(LanguageServer *server) {
    if (!server->needs_publishing)
        return;
    server->needs_publishing = false;
    for (size_t i = 0; i < server->documents.count; i++)
        if (server->documents.items[i]->is_stale)
            lsp_with_scratch(server, check,
                             &(LspCall){.server = server, .document = server->documents.items[i]});
    lsp_with_scratch(server, send_changes, server);
}
