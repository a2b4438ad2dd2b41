/* rwc's language server, as `rwc lsp` runs it. It is in the same library as rwc.h, whose
 * conventions hold here too.
 *
 * The server touches no stream. The caller feeds it the bytes that the client sends, in pieces of
 * any size, and passes on the bytes that come back:
 *
 *     rwc_lsp *server = rwc_lsp_new(NULL, NULL, &error);
 *     const rwc_lsp_reply *reply = rwc_lsp_feed(server, bytes, size, &error);
 *     fwrite(reply->bytes, 1, reply->size, to_client);
 *
 * Changes that follow each other in one piece are checked once, so feed it all that has arrived. */
#ifndef RWC_LSP_H
#define RWC_LSP_H

#include "rwc.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rwc_lsp rwc_lsp;

typedef struct rwc_lsp_reply {
    const char *bytes; /* Whole messages, with their headers. */
    size_t size;
    bool was_shut_down; /* The client has sent `shutdown`. */
    bool has_exited;    /* It has sent `exit`, and any later bytes are ignored. */
} rwc_lsp_reply;

/* `search_path` is as for rwc_sources_set_search_path. A definition in a shipped pack is shown in a
 * copy of that pack, which the server writes below `cache_folder`, making that if need be. Either
 * may be NULL. Without a folder the server writes nothing, and refuses to show those. */
RWC_API rwc_lsp *rwc_lsp_new(const char *search_path, const char *cache_folder, rwc_error **error);
/* The reply lasts until the next call. A faulty message is answered as the protocol says, so the
 * only error is RWC_ERROR_MEMORY. After that, the server can only be freed. */
RWC_API const rwc_lsp_reply *rwc_lsp_feed(rwc_lsp *server, const void *bytes, size_t size,
                                          rwc_error **error);
/* Accepts NULL. */
RWC_API void rwc_lsp_free(rwc_lsp *server);

#ifdef __cplusplus
}
#endif

#endif
