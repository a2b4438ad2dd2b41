/* The functions of rwc/lsp.h. */
#include "tools/lsp/lsp.h"
#include "api/api.h"

struct rwc_lsp {
    Handle handle;
    LanguageServer server;
    rwc_lsp_reply reply;
};

static void copy_settings(void *data) {
    rwc_lsp *lsp = data;
    LanguageServer *server = &lsp->server;
    if (server->search_path)
        server->search_path = arena_strdup(&lsp->handle.arena, server->search_path);
    if (server->cache_folder)
        server->cache_folder = arena_strdup(&lsp->handle.arena, server->cache_folder);
}

rwc_lsp *lsp_new_with(const Allocator *allocator, const char *search_path, const char *cache_folder,
                      rwc_error **error) {
    rwc_lsp *lsp = handle_new(allocator, sizeof *lsp);
    if (lsp)
        lsp->server = (LanguageServer){.context = lsp->handle.context,
                                       .allocator = allocator ? &lsp->handle.allocator : NULL,
                                       .version = rwc_version(),
                                       .search_path = search_path,
                                       .cache_folder = cache_folder,
                                       .input = {.context = lsp->handle.context},
                                       .output = {.context = lsp->handle.context}};
    if (handle_try((Handle *)lsp, copy_settings, lsp, error))
        return lsp;
    rwc_lsp_free(lsp);
    return NULL;
}

rwc_lsp *rwc_lsp_new(const char *search_path, const char *cache_folder, rwc_error **error) {
    return lsp_new_with(NULL, search_path, cache_folder, error);
}

typedef struct Delivery {
    LanguageServer *server;
    Bytes bytes;
} Delivery;

static void deliver(void *data) {
    const Delivery *delivery = data;
    lsp_feed(delivery->server, delivery->bytes);
}

const rwc_lsp_reply *rwc_lsp_feed(rwc_lsp *server, const void *bytes, size_t size,
                                  rwc_error **error) {
    LanguageServer *inner = &server->server;
    if (!handle_try(&server->handle, deliver, &(Delivery){inner, {bytes, size}}, error)) {
        server->handle.incomplete = true;
        return NULL;
    }
    server->reply = (rwc_lsp_reply){text_string(&inner->output), inner->output.size,
                                    inner->stage == LSP_SHUT_DOWN, inner->has_exited};
    return &server->reply;
}

void rwc_lsp_free(rwc_lsp *server) {
    handle_free((Handle *)server);
}
