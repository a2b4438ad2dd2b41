/* Runs the checker on a document's pack, with the open documents in the place of their files. */
#include "os/file.h"
#include "syntax/limits.h"
#include "tools/lsp/lsp.h"

const char *document_root(Arena *arena, const Document *document) {
    const char *folder = document->path;
    for (int depth = 0; folder && depth <= MAX_FOLDER_DEPTH; depth++) {
        folder = path_parent(arena, folder);
        if (file_info(path_join(arena, folder, "pack.rw")).kind == FILE_REGULAR)
            return folder;
    }
    return document->path;
}

/* The document's own draft is first, in case another is open under a link to its file. */
static size_t list_drafts(Analysis *analysis) {
    const LanguageServer *server = analysis->server;
    analysis->drafts = NEW_ARRAY(analysis->arena, Draft, server->documents.count + 1);
    analysis->owners = NEW_ARRAY(analysis->arena, Document *, server->documents.count + 1);
    size_t count = 0;
    for (size_t i = 0; i <= server->documents.count; i++) {
        Document *document = i == 0 ? analysis->document : server->documents.items[i - 1];
        if (!document->path)
            continue;
        analysis->owners[count] = document;
        analysis->drafts[count++] = (Draft){document->path, document_ruler(document).text};
    }
    return count;
}

/* The file is named after its folder too, which leaves out one whose name starts with a dot. */
static void load(void *data) {
    Analysis *analysis = data;
    const Document *document = analysis->document;
    LoadOptions options = {.search_path = analysis->server->search_path, .authoring = true};
    options.draft_count = list_drafts(analysis);
    options.drafts = analysis->drafts;
    PackRequest requests[] = {{.name = analysis->root}, {.name = document->path}};
    if (!document->path)
        requests[0] = (PackRequest){.name = "untitled", .text = document_ruler(document).text};
    size_t count = analysis->root == document->path ? 1 : 2;
    Program *program = program_load(analysis->arena->context, requests, count, &options);
    File *file = program->checker->requested.items[count - 1]->files.items[0];
    if (document->path && file->scope->draft != analysis->drafts)
        context_fail(program->context, STATUS_FILE, "%s is a folder", document->path);
    analysis->program = program;
    analysis->file = file;
}

static bool try_load(Analysis *analysis) {
    Context *context = analysis->arena->context;
    Status status = context_try(context, load, analysis);
    if (status == STATUS_MEMORY)
        context_out_of_memory(context);
    if (status != STATUS_OK)
        analysis->failure = arena_strdup(analysis->arena, context_message(context));
    return status == STATUS_OK;
}

Analysis *analysis_new(LanguageServer *server, Arena *arena, Document *document) {
    Analysis *analysis = NEW(arena, Analysis);
    *analysis = (Analysis){server, arena, document, .root = document_root(arena, document)};
    if (!try_load(analysis) && analysis->root != document->path) {
        analysis->root = document->path;
        try_load(analysis);
    }
    return analysis;
}

Document *analysis_document(const Analysis *analysis, const File *file) {
    if (file == analysis->file)
        return analysis->document;
    return file->scope->draft ? analysis->owners[file->scope->draft - analysis->drafts] : NULL;
}

/* An editor drops a byte-order mark when it opens a file, as the checker does. */
Ruler analysis_ruler(const Analysis *analysis, const File *file) {
    const Document *document = analysis_document(analysis, file);
    return document ? document_ruler(document) : (Ruler){.text = file->source.text};
}
