/* Go to definition. Editors open only files, so the shipped packs are copied out of the library. */
#include "check/shipped.h"
#include "os/folder.h"
#include "os/output.h"
#include "tools/lsp/site.h"

#include <errno.h>
#include <inttypes.h>

enum { READ_ONLY = 0444 };

static void write_copy(Arena *arena, const char *path, Bytes text) {
    Bytes saved = {0};
    if (file_info(path).kind == FILE_REGULAR && !disk_read(arena, path, &saved) &&
        bytes_equal(saved, text))
        return;
    const char *folder = path_parent(arena, path);
    if (!folder_make(arena, folder))
        context_fail(arena->context, STATUS_FILE, "can't make %s, for a copy of a shipped pack: %s",
                     folder, strerror(errno));
    Output *output = output_open(arena->context, path, READ_ONLY);
    output_write(output, text);
    output_commit(output);
    output_close(output);
}

/* All the files are copied, so that their imports lead on. The folder is named for their text, so
 * that two releases of rwc don't share one. */
static const char *copy_shipped(const LspCall *call) {
    Arena *arena = call->arena;
    if (!call->server->cache_folder)
        context_fail(arena->context, STATUS_FILE,
                     "this is in a shipped pack, and there is no cache folder for a copy of it");
    uint64_t hash = 0;
    for (const ShippedFile *file = shipped_files; file->path; file++)
        hash = hash_bytes(file->text.data, file->text.size, hash);
    const char *folder =
        arena_printf(arena, "%s/packs-%016" PRIx64, call->server->cache_folder, hash);
    for (const ShippedFile *file = shipped_files; file->path; file++)
        write_copy(arena, path_join(arena, folder, file->path), file->text);
    return folder;
}

static const char *file_uri(const LspCall *call, const Analysis *analysis, const File *file) {
    const Document *document = analysis_document(analysis, file);
    const char *path = file->source.path;
    if (file->scope->embedded)
        path = path_join(call->arena, copy_shipped(call), path);
    return document ? document->uri : uri_of_path(call->arena, path);
}

static void add_location(const LspCall *call, const char *uri, Ruler *ruler, Span span) {
    json_begin_object(call->json, NULL);
    json_add_string(call->json, "uri", uri);
    ruler_add_range(ruler, call->json, "range", span.start, span.end);
    json_end_object(call->json);
}

/* Its own pack.rw, or else its first file. */
static const File *front_file(const Unit *unit) {
    const File *front = unit->files.items[0];
    for (size_t i = 0; i < unit->files.count; i++) {
        const char *path = unit->files.items[i]->source.path;
        if (names_equal(path_leaf(path), "pack.rw") &&
            (!names_equal(path_leaf(front->source.path), "pack.rw") ||
             strlen(path) < strlen(front->source.path)))
            front = unit->files.items[i];
    }
    return front;
}

static Span defining_span(Meaning meaning) {
    if (!meaning.decl)
        return meaning.span;
    if (meaning.kind != MEANS_ATTRIBUTE)
        return meaning.decl->name_span;
    size_t at = meaning.signature->input_count + (size_t)(meaning.attr - meaning.signature->attrs);
    return ast_target_name(meaning.decl->state->ast->op_params.items[at].name)->span;
}

void lsp_definition(LspCall *call) {
    const Site *site = site_of_call(call);
    Meaning meaning = site ? site_meaning(site) : (Meaning){0};
    const File *file = meaning.decl                     ? meaning.decl->file
                       : meaning.unit                   ? front_file(meaning.unit)
                       : meaning.kind == MEANS_VARIABLE ? site->file
                                                        : NULL;
    if (!site || !file) {
        json_add_literal(call->json, "result", "null");
        return;
    }
    const char *uri = file_uri(call, site->analysis, file);
    Ruler ruler = analysis_ruler(site->analysis, file);
    json_begin_array(call->json, "result");
    add_location(call, uri, &ruler, defining_span(meaning));
    for (const Decl *decl = meaning.decl; decl && (decl = decl->state->next_definition);)
        add_location(call, uri, &ruler, decl->name_span);
    json_end_array(call->json);
}
