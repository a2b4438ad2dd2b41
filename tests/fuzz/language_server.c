/* Fuzzes the language server. The start of an input says what the rest is:
 *
 *     #bytes      what the client sends, which arrives in pieces
 *     #messages   a message on each line, which is given its header here
 *     #editor     a document, in which an editor asks about a few places and makes a change */
#include "base/random.h"
#include "fuzz.h"
#include "rwc/lsp.h"

#include <jansson.h>

enum { INVALID_PARAMS = -32602, LONGEST_PIECE = 200 };

#define HEADER "Content-Length: "

typedef struct Client {
    Arena arena;
    rwc_lsp *server;
    Random random;
    const char *uri;
    /* Since the latest request of the editor's. */
    size_t responses;
    size_t refusals;
} Client;

static void check_message(Client *client, Bytes body) {
    json_error_t error;
    json_t *message = json_loadb(body.data, body.size, JSON_ALLOW_NUL, &error);
    const json_t *failure = json_object_get(message, "error");
    bool has_result = json_object_get(message, "result") != NULL;
    if (has_result + (failure != NULL) + (json_object_get(message, "method") != NULL) != 1)
        finding(message ? "this is no response or notification" : error.text, body.data);
    client->responses += has_result || failure;
    client->refusals += json_integer_value(json_object_get(failure, "code")) == INVALID_PARAMS;
    json_decref(message);
}

/* Whatever it is fed, the server must send whole messages. */
static void feed(Client *client, Bytes bytes) {
    const rwc_lsp_reply *reply = rwc_lsp_feed(client->server, bytes.data, bytes.size, NULL);
    if (!reply)
        context_out_of_memory(client->arena.context);
    for (const char *at = reply->bytes, *end = at + reply->size; at < end;) {
        char *after = NULL;
        if (strncmp(at, HEADER, strlen(HEADER)) != 0)
            finding("a message has no header", at);
        size_t size = strtoul(at + strlen(HEADER), &after, 10);
        if (strncmp(after, "\r\n\r\n", 4) != 0 || size > (size_t)(end - after - 4))
            finding("a message has a wrong header", at);
        check_message(client, (Bytes){after + 4, size});
        at = after + 4 + size;
    }
}

static void feed_in_pieces(Client *client, Bytes rest) {
    while (rest.size > 0) {
        size_t size = (size_t)random_between(&client->random, 1, LONGEST_PIECE);
        size = size < rest.size ? size : rest.size;
        feed(client, (Bytes){rest.data, size});
        rest = (Bytes){rest.data + size, rest.size - size};
    }
}

static void send_message(Client *client, Bytes body) {
    Text message = {.context = client->arena.context};
    text_printf(&message, HEADER "%zu\r\n\r\n", body.size);
    text_add_bytes(&message, body);
    feed(client, (Bytes){message.data, message.size});
}

static void send_lines(Client *client, Bytes rest) {
    for (const char *end; (end = memchr(rest.data, '\n', rest.size));) {
        size_t size = (size_t)(end - rest.data);
        send_message(client, (Bytes){rest.data, size});
        rest = (Bytes){end + 1, rest.size - size - 1};
    }
}

/* `document` and `params` are further members of those objects, each after a comma. */
static void call(Client *client, bool is_request, const char *method, const char *document,
                 const char *params) {
    client->responses = client->refusals = 0;
    const char *message = arena_printf(
        &client->arena, "{%s\"method\":\"%s\",\"params\":{\"textDocument\":{\"uri\":\"%s\"%s}%s}}",
        is_request ? "\"id\":1," : "", method, client->uri, document, params);
    send_message(client, bytes_of(message));
    if (client->responses != is_request || client->refusals > 0)
        finding("a valid message is not answered as it should be", message);
}

/* Bytes that are not UTF-8 stay as they are, as some editors send them. */
static const char *quote(Arena *arena, Bytes text) {
    Text quoted = {.context = arena->context};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        text_printf(&quoted, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    return arena_printf(arena, "\"%s\"", text_string(&quoted));
}

/* It counts bytes, so after other characters than ASCII it may lie past the end of its line. */
static const char *position_of(Arena *arena, Bytes text, size_t offset) {
    size_t line = 0;
    size_t column = 0;
    for (size_t i = 0; i < offset; i++) {
        line += text.data[i] == '\n';
        column = text.data[i] == '\n' ? 0 : column + 1;
    }
    return arena_printf(arena, "{\"line\":%zu,\"character\":%zu}", line, column);
}

static const char *range_of(Arena *arena, Bytes text, size_t start, size_t end) {
    return arena_printf(arena, "\"range\":{\"start\":%s,\"end\":%s}",
                        position_of(arena, text, start), position_of(arena, text, end));
}

static size_t pick_offset(Client *client, Bytes text) {
    return (size_t)random_between(&client->random, 0, (int64_t)text.size);
}

static void ask_at(Client *client, const char *method, Bytes text, size_t offset) {
    Arena *arena = &client->arena;
    call(client, true, method, "",
         arena_printf(arena, ",\"position\":%s", position_of(arena, text, offset)));
}

/* Completion mostly meets a line that is half typed. */
static void complete_half_line(Client *client, Bytes text) {
    Arena *arena = &client->arena;
    size_t start = pick_offset(client, text);
    const char *newline = memchr(text.data + start, '\n', text.size - start);
    const char *range =
        range_of(arena, text, start, newline ? (size_t)(newline - text.data) : text.size);
    call(client, false, "textDocument/didChange", ",\"version\":2",
         arena_printf(arena, ",\"contentChanges\":[{%s,\"text\":\"\"}]", range));
    ask_at(client, "textDocument/completion", text, start);
    call(client, true, "textDocument/codeAction", "",
         arena_printf(arena, ",%s", range_of(arena, text, 0, text.size)));
}

static void edit_document(Client *client, Bytes text) {
    static const char capabilities[] =
        ",\"capabilities\":{\"textDocument\":{\"hover\":{\"contentFormat\":[\"markdown\"]},"
        "\"documentSymbol\":{\"hierarchicalDocumentSymbolSupport\":true}}}";
    client->uri = text.size % 2 ? "file:///fuzz/pack.rw" : "untitled:1";
    call(client, true, "initialize", "", text.size % 3 ? capabilities : "");
    call(client, false, "textDocument/didOpen",
         arena_printf(&client->arena, ",\"version\":1,\"text\":%s", quote(&client->arena, text)),
         "");
    ask_at(client, "textDocument/hover", text, pick_offset(client, text));
    ask_at(client, "textDocument/definition", text, pick_offset(client, text));
    call(client, true, "textDocument/formatting", "", "");
    complete_half_line(client, text);
    call(client, true, "textDocument/documentSymbol", "", "");
    call(client, false, "textDocument/didClose", "", "");
}

typedef struct Conversation {
    Client client;
    void (*hold)(Client *client, Bytes rest);
    Bytes rest;
} Conversation;

static void converse(void *data) {
    Conversation *conversation = data;
    conversation->hold(&conversation->client, conversation->rest);
}

/* With no cache folder, the server writes no file. */
static void run(void (*hold)(Client *client, Bytes rest), Bytes rest) {
    Context *context = context_new(NULL);
    Conversation conversation = {{.arena = {.context = context},
                                  .server = rwc_lsp_new(NULL, NULL, NULL),
                                  .random = {hash_bytes(rest.data, rest.size, 0)}},
                                 hold,
                                 rest};
    context_try(context, converse, &conversation);
    rwc_lsp_free(conversation.client.server);
    context_free(context);
}

bool fuzz_language_server(Bytes input) {
    static const struct {
        const char *start;
        void (*hold)(Client *client, Bytes rest);
    } kinds[] = {
        {"#bytes\n", feed_in_pieces}, {"#messages\n", send_lines}, {"#editor\n", edit_document}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t size = strlen(kinds[i].start);
        if (input.size >= size && memcmp(input.data, kinds[i].start, size) == 0) {
            run(kinds[i].hold, (Bytes){input.data + size, input.size - size});
            return true;
        }
    }
    return false;
}
