/* Formatting, as one edit that leaves what `rwc fmt` would. */
#include "syntax/format/format.h"
#include "tools/lsp/lsp.h"

/* The size of the whole lines that both texts start with. */
static size_t common_start(Bytes a, Bytes b) {
    size_t size = 0;
    for (size_t i = 0; i < a.size && i < b.size && a.data[i] == b.data[i]; i++)
        size = a.data[i] == '\n' ? i + 1 : size;
    return size;
}

/* The same for their ends, after the first `start` bytes. */
static size_t common_end(Bytes a, Bytes b, size_t start) {
    size_t size = 0;
    for (size_t i = 1; start + i <= a.size && start + i <= b.size; i++) {
        if (a.data[a.size - i] != b.data[b.size - i])
            break;
        size = a.data[a.size - i] == '\n' ? i - 1 : size;
    }
    return size;
}

static void add_edit(const LspCall *call, Bytes before, Bytes after) {
    size_t start = common_start(before, after);
    size_t end = common_end(before, after, start);
    json_begin_object(call->json, NULL);
    ruler_add_range(&(Ruler){.text = before}, call->json, "range", start, before.size - end);
    json_add_string(call->json, "newText",
                    arena_string(call->arena, after.data + start, after.size - start - end));
    json_end_object(call->json);
}

/* A syntax error is no failure: the editor shows it already, and may format at every save. */
void lsp_formatting(LspCall *call) {
    Bytes before = document_ruler(call->document).text;
    if (memchr(before.data, LSP_SUBSTITUTE, before.size))
        context_fail(
            call->arena->context, STATUS_FILE,
            "the document holds a DEL, or bytes that are not UTF-8, which an edit might lose");
    const File *file = file_of_text(call->arena, "the document", before);
    Bytes after = format_text(&file->source, &(Diagnostics){.arena = call->arena});
    json_begin_array(call->json, "result");
    if (after.data && !bytes_equal(before, after))
        add_edit(call, before, after);
    json_end_array(call->json);
}
