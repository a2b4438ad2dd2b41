/* lsp.h as an embedder sees it. tests/cli/test_lsp.py has what the server says. */
#include "allocation_sweep.h"

#define DOCUMENT "\"textDocument\": {\"uri\": \"file:///no/such/a.rw\""
#define AT "{\"line\": 0, \"character\": 14}"
#define ASK(method)                                                                     \
    "{\"id\": 1, \"method\": \"textDocument/" method "\", \"params\": {" DOCUMENT "}, " \
    "\"position\": " AT ", \"range\": {\"start\": " AT ", \"end\": " AT "}}}"

static const char *const start[] = {"{\"id\": 0, \"method\": \"initialize\"}", NULL};
static const char *const edits[] = {
    "{\"method\": \"textDocument/didOpen\", \"params\": {" DOCUMENT ", \"text\": \"\"}}}",
    "{\"method\": \"textDocument/didChange\", \"params\": {" DOCUMENT "}, "
    "\"contentChanges\": [{\"text\": \"fn f(xyz) = xzy\"}]}}",
    ASK("codeAction"),
    ASK("hover"),
    ASK("documentSymbol"),
    ASK("formatting"),
    "{\"method\": \"textDocument/didClose\", \"params\": {" DOCUMENT "}}}",
    "not JSON",
    NULL,
};

static Bytes framed(Context *context, const char *const *bodies) {
    Text text = {.context = context};
    for (; *bodies; bodies++)
        text_printf(&text, "Content-Length: %zu\r\n\r\n%s", strlen(*bodies), *bodies);
    return (Bytes){text.data, text.size};
}

static const rwc_lsp_reply *feed(rwc_lsp *server, Bytes bytes) {
    const rwc_lsp_reply *reply = rwc_lsp_feed(server, bytes.data, bytes.size, NULL);
    ck_assert_ptr_nonnull(reply);
    return reply;
}

TEST(bytes_may_arrive_one_by_one) {
    rwc_lsp *server = rwc_lsp_new(NULL, NULL, NULL);
    feed(server, framed(context, start));
    Bytes input = framed(context, edits);
    const char *at_once = arena_strdup(arena, feed(server, input)->bytes);
    ASSERT_CONTAINS(at_once, "Change to 'xyz'");
    Text in_pieces = {.context = context};
    for (size_t i = 0; i < input.size; i++)
        text_add(&in_pieces, feed(server, (Bytes){input.data + i, 1})->bytes);
    ASSERT_CONTAINS(text_string(&in_pieces), at_once);
    rwc_lsp_free(server);
}

TEST(edits_leave_no_memory_behind) {
    FaultyHeap heap = {.until_failure = INT32_MAX};
    rwc_lsp *server = lsp_new_with(&(Allocator){faulty_resize, &heap}, NULL, NULL, NULL);
    const Context *its_context = ((const Handle *)server)->context;
    feed(server, framed(context, start));
    Bytes input = framed(context, edits);
    feed(server, input);
    feed(server, input);
    size_t held = context_bytes_held(its_context);
    int64_t blocks = heap.live;
    for (int i = 0; i < 50; i++)
        feed(server, input);
    ck_assert_uint_eq(context_bytes_held(its_context), held);
    ck_assert_int_eq(heap.live, blocks);
    rwc_lsp_free(server);
}

static rwc_status serve(const Allocator *allocator, Bytes input) {
    rwc_error *error = NULL;
    rwc_lsp *server = lsp_new_with(allocator, "packs", NULL, &error);
    bool done = server && rwc_lsp_feed(server, input.data, input.size, &error);
    rwc_status status = done ? RWC_OK : rwc_error_status(error);
    rwc_error_free(error);
    rwc_lsp_free(server);
    return status;
}

TEST(any_allocation_may_fail) {
    Text input = {.context = context};
    text_add_bytes(&input, framed(context, start));
    text_add_bytes(&input, framed(context, edits));
    refuse_each_allocation(serve, (Bytes){input.data, input.size});
}
