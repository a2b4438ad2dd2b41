/* The documents that the client has open, and which of them a change makes stale. */
#include "os/file.h"
#include "tools/lsp/lsp.h"

#include <jansson.h>

/* A client may spell one URI in several ways. */
Document *document_named(const LspCall *call) {
    const char *uri = member_string(call, call->params, "textDocument.uri").data;
    const char *path = uri_to_path(call->arena, uri);
    for (size_t i = 0; i < call->server->documents.count; i++) {
        Document *document = call->server->documents.items[i];
        if (path && document->path ? names_equal(path, document->path)
                                   : names_equal(uri, document->uri))
            return document;
    }
    return NULL;
}

static bool may_read(const Document *reader, const Document *document) {
    const CheckOutcome *outcome = &reader->outcome;
    for (size_t i = 0; i < outcome->reads.count; i++)
        if (outcome->reads.items[i] == document->serial)
            return true;
    return document->path && outcome->newest_serial < document->serial;
}

static void mark_readers(LanguageServer *server, const Document *document) {
    for (size_t i = 0; i < server->documents.count; i++)
        server->documents.items[i]->is_stale |= may_read(server->documents.items[i], document);
    server->needs_publishing = true;
}

static void set_text(const LspCall *call, Document *document, Bytes text) {
    const json_t *version = member_at(call->params, "textDocument.version");
    document->version = json_is_integer(version) ? json_integer_value(version) : document->version;
    text_free(&document->text);
    text_add_bytes(&document->text, text);
    document->is_stale = document->was_edited = call->server->needs_publishing = true;
}

static Document *document_new(LanguageServer *server, const char *uri) {
    Document *document = heap_zeroed(server->context, 1, sizeof *document);
    document->arena.context = document->text.context = server->context;
    document->outcome.arena.context = server->context;
    document->uri = arena_strdup(&document->arena, uri);
    document->path = uri_to_path(&document->arena, uri);
    document->serial = ++server->newest_serial;
    VECTOR_PUSH(server->context, &server->documents, document);
    return document;
}

static bool is_on_disk(Arena *arena, const char *path, Bytes text) {
    Bytes saved = {0};
    return path && file_info(path).kind == FILE_REGULAR && !disk_read(arena, path, &saved) &&
           bytes_equal(saved, text);
}

void lsp_did_open(LspCall *call) {
    Bytes text = member_string(call, call->params, "textDocument.text");
    Document *document = document_named(call);
    bool was_open = document != NULL;
    if (!was_open)
        document =
            document_new(call->server, member_string(call, call->params, "textDocument.uri").data);
    set_text(call, document, text);
    if (was_open || !is_on_disk(call->arena, document->path, text))
        mark_readers(call->server, document);
}

/* The server asks for whole texts, but takes a change of a range too. */
static void apply_change(const LspCall *call, const json_t *change, Text *text) {
    Bytes old = {text_string(text), text->size};
    size_t start = 0;
    size_t end = old.size;
    if (json_is_object(member_at(change, "range"))) {
        start = ruler_read((Ruler){.text = old}, call, change, "range.start");
        end = ruler_read((Ruler){.text = old}, call, change, "range.end");
    }
    if (end < start)
        context_fail(text->context, STATUS_USAGE, "a range ends before it starts");
    Text changed = {.context = text->context};
    text_add_bytes(&changed, (Bytes){old.data, start});
    text_add_bytes(&changed, member_string(call, change, "text"));
    text_add_bytes(&changed, (Bytes){old.data + end, old.size - end});
    text_free(text);
    *text = changed;
}

void lsp_did_change(LspCall *call) {
    Context *context = call->arena->context;
    Document *document = document_named(call);
    const json_t *changes = member_at(call->params, "contentChanges");
    if (!document || !json_is_array(changes))
        context_fail(context, STATUS_USAGE, "%s",
                     document ? "'contentChanges' must be an array" : "the document is not open");
    Text text = {.context = context};
    text_add_bytes(&text, document_ruler(document).text);
    for (size_t i = 0; i < json_array_size(changes); i++)
        apply_change(call, json_array_get(changes, i), &text);
    set_text(call, document, (Bytes){text.data, text.size});
    mark_readers(call->server, document);
}

void lsp_did_close(LspCall *call) {
    LanguageServer *server = call->server;
    Document *document = document_named(call);
    if (!document)
        return;
    mark_readers(server, document);
    publish_array(server, call->arena, document->uri, NULL, "[]");
    size_t kept = 0;
    for (size_t i = 0; i < server->documents.count; i++)
        if (server->documents.items[i] != document)
            server->documents.items[kept++] = server->documents.items[i];
    server->documents.count = kept;
    text_free(&document->text);
    arena_free(&document->outcome.arena);
    arena_free(&document->arena);
    heap_free(server->context, document);
}

void lsp_did_change_disk(LspCall *call) {
    for (size_t i = 0; i < call->server->documents.count; i++)
        call->server->documents.items[i]->is_stale = true;
    call->server->needs_publishing = true;
}
