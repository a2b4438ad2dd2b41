/* The life of a session, and which handler takes which message. */
#include "tools/lsp/lsp.h"

#include <jansson.h>

/* The error codes of JSON-RPC and of the protocol. */
enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    NOT_INITIALIZED = -32002,
    REQUEST_FAILED = -32803,
};

/* Changes come as whole texts. Rule files are small, and a lost message then does no harm. */
#define CAPABILITIES                                                               \
    "{\"positionEncoding\": \"utf-16\","                                           \
    " \"textDocumentSync\": {\"openClose\": true, \"change\": 1, \"save\": true}," \
    " \"hoverProvider\": true, \"definitionProvider\": true,"                      \
    " \"completionProvider\": {\"triggerCharacters\": [\":\"]},"                   \
    " \"codeActionProvider\": {\"codeActionKinds\": [\"quickfix\"]},"              \
    " \"documentSymbolProvider\": true, \"documentFormattingProvider\": true}"

static void initialize(LspCall *call) {
    LanguageServer *server = call->server;
    const json_t *client = member_at(call->params, "capabilities.textDocument");
    server->takes_markdown = member_lists(client, "hover.contentFormat", "markdown");
    server->takes_markdown_in_completions =
        member_lists(client, "completion.completionItem.documentationFormat", "markdown");
    server->takes_symbol_trees =
        json_is_true(member_at(client, "documentSymbol.hierarchicalDocumentSymbolSupport"));
    server->stage = LSP_RUNNING;
    json_begin_object(call->json, "result");
    json_add_literal(call->json, "capabilities", CAPABILITIES);
    json_begin_object(call->json, "serverInfo");
    json_add_string(call->json, "name", "rwc");
    json_add_string(call->json, "version", server->version);
    json_end_object(call->json);
    json_end_object(call->json);
}

static void shut_down(LspCall *call) {
    call->server->stage = LSP_SHUT_DOWN;
    json_add_literal(call->json, "result", "null");
}

static void leave(LspCall *call) {
    call->server->has_exited = true;
}

typedef enum MethodKind {
    METHOD_NOTIFICATION,
    METHOD_REQUEST,
    METHOD_ON_DOCUMENT, /* A request whose result is null if the document is not open. */
} MethodKind;

typedef struct Method {
    const char *name;
    MethodKind kind;
    void (*handle)(LspCall *call);
} Method;

static const Method methods[] = {
    {"initialize", METHOD_REQUEST, initialize},
    {"shutdown", METHOD_REQUEST, shut_down},
    {"exit", METHOD_NOTIFICATION, leave},
    {"textDocument/didOpen", METHOD_NOTIFICATION, lsp_did_open},
    {"textDocument/didChange", METHOD_NOTIFICATION, lsp_did_change},
    {"textDocument/didClose", METHOD_NOTIFICATION, lsp_did_close},
    {"textDocument/didSave", METHOD_NOTIFICATION, lsp_did_change_disk},
    {"workspace/didChangeWatchedFiles", METHOD_NOTIFICATION, lsp_did_change_disk},
    {"textDocument/hover", METHOD_ON_DOCUMENT, lsp_hover},
    {"textDocument/definition", METHOD_ON_DOCUMENT, lsp_definition},
    {"textDocument/completion", METHOD_ON_DOCUMENT, lsp_completion},
    {"textDocument/codeAction", METHOD_ON_DOCUMENT, lsp_code_action},
    {"textDocument/documentSymbol", METHOD_ON_DOCUMENT, lsp_symbols},
    {"textDocument/formatting", METHOD_ON_DOCUMENT, lsp_formatting},
};

static const Method *method_named(const char *name, bool is_request) {
    for (const Method *method = methods; method < methods + COUNT_OF(methods); method++)
        if (names_equal(method->name, name) && (method->kind != METHOD_NOTIFICATION) == is_request)
            return method;
    return NULL;
}

typedef struct Scratch {
    Context *context;
    void (*body)(Arena *arena, void *data);
    void *data;
} Scratch;

static void free_scratch(void *scratch) {
    context_free(((Scratch *)scratch)->context);
}

static void run_scratch(void *data) {
    const Scratch *scratch = data;
    scratch->body(&(Arena){.context = scratch->context}, scratch->data);
}

/* The body may fail in the server's context too, so that one owns the new one meanwhile. */
void lsp_with_scratch(LanguageServer *server, void (*body)(Arena *arena, void *data), void *data) {
    Scratch *scratch = heap_zeroed(server->context, 1, sizeof *scratch);
    Cleanup *cleanup = context_defer(server->context, free_scratch, scratch);
    *scratch = (Scratch){context_new(server->allocator), body, data};
    if (!scratch->context)
        context_out_of_memory(server->context);
    context_try_within(server->context, scratch->context, run_scratch, scratch);
    context_release(server->context, cleanup);
    heap_free(server->context, scratch);
}

/* One message from the client. */
typedef struct Incoming {
    LspCall call;
    Bytes body;     /* It has no data after a faulty header. */
    const char *id; /* As JSON. NULL for a notification. */
    const Method *method;
} Incoming;

static void send_error(const Incoming *incoming, int code, const char *message) {
    JsonWriter json = message_begin(incoming->call.arena);
    json_add_literal(&json, "id", incoming->id ? incoming->id : "null");
    json_begin_object(&json, "error");
    json_add_literal(&json, "code", arena_printf(incoming->call.arena, "%d", code));
    json_add_string(&json, "message", message);
    json_end_object(&json);
    message_send(incoming->call.server, &json);
}

/* A notification has no response, so its fault goes to the client's log. */
static void send_log(const Incoming *incoming, const char *message) {
    Arena *arena = incoming->call.arena;
    JsonWriter json = message_begin(arena);
    json_add_string(&json, "method", "window/logMessage");
    json_begin_object(&json, "params");
    json_add_unsigned(&json, "type", 1);
    json_add_string(&json, "message",
                    arena_printf(arena, "%s: %s", incoming->method->name, message));
    json_end_object(&json);
    message_send(incoming->call.server, &json);
}

static void run_handler(void *data) {
    Incoming *incoming = data;
    LspCall *call = &incoming->call;
    if (incoming->method->kind == METHOD_ON_DOCUMENT)
        call->document = document_named(call);
    if (incoming->method->kind == METHOD_ON_DOCUMENT && !call->document)
        json_add_literal(call->json, "result", "null");
    else
        incoming->method->handle(call);
}

static void handle(Incoming *incoming) {
    LspCall *call = &incoming->call;
    Context *context = call->arena->context;
    call->json = NEW(call->arena, JsonWriter);
    *call->json = message_begin(call->arena);
    if (incoming->id)
        json_add_literal(call->json, "id", incoming->id);
    Status status = context_try(context, run_handler, incoming);
    if (status == STATUS_MEMORY)
        context_out_of_memory(context);
    if (status == STATUS_OK && incoming->id)
        message_send(call->server, call->json);
    else if (incoming->id)
        send_error(incoming, status == STATUS_USAGE ? INVALID_PARAMS : REQUEST_FAILED,
                   context_message(context));
    else if (status != STATUS_OK)
        send_log(incoming, context_message(context));
}

static void dispatch(Incoming *incoming, const char *name) {
    LanguageServer *server = incoming->call.server;
    const Method *method = incoming->method = method_named(name, incoming->id != NULL);
    bool initializes = method && method->handle == initialize;
    if (method && method->handle != lsp_did_change)
        lsp_publish(server);
    if (!incoming->id) {
        if (method && (server->stage == LSP_RUNNING || method->handle == leave))
            handle(incoming);
    } else if (server->stage == LSP_NEW && !initializes) {
        send_error(incoming, NOT_INITIALIZED, "the first request must be 'initialize'");
    } else if (server->stage == LSP_SHUT_DOWN) {
        send_error(incoming, INVALID_REQUEST, "the server has been shut down");
    } else if (server->stage == LSP_RUNNING && initializes) {
        send_error(incoming, INVALID_REQUEST, "the server is initialized already");
    } else if (!method) {
        send_error(incoming, METHOD_NOT_FOUND,
                   arena_printf(incoming->call.arena, "unknown request '%.100s'", name));
    } else {
        handle(incoming);
    }
}

/* NULL unless it is a number or a string. */
static const char *spell_id(Arena *arena, const json_t *id) {
    if (!json_is_number(id) && !json_is_string(id))
        return NULL;
    size_t size = json_dumpb(id, NULL, 0, JSON_ENCODE_ANY);
    char *spelling = arena_alloc(arena, size + 1, 1);
    if (json_dumpb(id, spelling, size, JSON_ENCODE_ANY) == 0)
        context_out_of_memory(arena->context);
    return spelling;
}

static void receive(Arena *arena, void *data) {
    Incoming *incoming = data;
    incoming->call.arena = arena;
    const char *fault = "the header has no valid Content-Length";
    const json_t *message =
        incoming->body.data ? message_parse(arena, incoming->body, &fault) : NULL;
    const json_t *id = member_at(message, "id");
    const json_t *method = member_at(message, "method");
    incoming->id = spell_id(arena, id);
    incoming->call.params = member_at(message, "params");
    if (!message)
        send_error(incoming, PARSE_ERROR, fault);
    else if (json_is_string(method) && (!id || incoming->id))
        dispatch(incoming, json_string_value(method));
    else if (method || !(member_at(message, "result") || member_at(message, "error")))
        send_error(incoming, INVALID_REQUEST,
                   "a message is an object with a 'method', and a number or string as any 'id'");
}

void lsp_feed(LanguageServer *server, Bytes bytes) {
    Text *input = &server->input;
    text_free(&server->output);
    if (server->has_exited)
        return;
    text_add_bytes(input, bytes);
    Bytes rest = {input->data, input->size};
    Bytes body = {0};
    while (!server->has_exited && frame_take(&rest, &body) != FRAME_INCOMPLETE)
        lsp_with_scratch(server, receive, &(Incoming){.call.server = server, .body = body});
    if (rest.size < input->size)
        memmove(input->data, rest.data, rest.size);
    input->size = rest.size;
    lsp_publish(server);
}
