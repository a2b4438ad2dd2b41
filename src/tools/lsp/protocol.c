/* The base protocol: a header that gives a length, and then that many bytes of JSON. */
#include "tools/lsp/lsp.h"

#include <jansson.h>

enum { MAX_HEADER_BYTES = 4096, MAX_BODY_BYTES = 256 << 20 };

#define LENGTH_FIELD "content-length:"

/* The size up to and with the first empty line, or 0 if there is none yet. */
static size_t header_size(Bytes bytes) {
    for (size_t i = 1; i < bytes.size; i++)
        if (bytes.data[i] == '\n' &&
            (bytes.data[i - 1] == '\n' ||
             (i > 1 && bytes.data[i - 1] == '\r' && bytes.data[i - 2] == '\n')))
            return i + 1;
    return 0;
}

/* The field need not start a line. So the body that followed a faulty header is passed over, as
 * the start of the next header. Returns more than MAX_BODY_BYTES if there is no valid length. */
static size_t content_length(Bytes header) {
    const char *at = header.data + header.size - 1;
    while (at > header.data && !starts_with_any_case(at, LENGTH_FIELD))
        at--;
    if (!starts_with_any_case(at, LENGTH_FIELD))
        return SIZE_MAX;
    at += strlen(LENGTH_FIELD);
    at += strspn(at, " \t");
    const char *digits = at;
    size_t length = 0;
    for (; *at >= '0' && *at <= '9' && length <= MAX_BODY_BYTES; at++)
        length = length * 10 + (size_t)(*at - '0');
    char next = at[strspn(at, " \t")];
    return at > digits && (next == '\r' || next == '\n') ? length : SIZE_MAX;
}

static void skip(Bytes *bytes, size_t size) {
    *bytes = (Bytes){bytes->data + size, bytes->size - size};
}

FrameStatus frame_take(Bytes *rest, Bytes *body) {
    while (rest->size > 0 && (*rest->data == '\r' || *rest->data == '\n'))
        skip(rest, 1);
    size_t size = header_size(*rest);
    /* What is too long for a header is no header, though one may start near its end. */
    size_t seen = size > 0 ? size : rest->size;
    size_t excess = seen > MAX_HEADER_BYTES ? seen - MAX_HEADER_BYTES : 0;
    skip(rest, excess);
    if (size == 0)
        return FRAME_INCOMPLETE;
    size -= excess;
    size_t length = content_length((Bytes){rest->data, size});
    bool is_faulty = length > MAX_BODY_BYTES;
    if (!is_faulty && rest->size - size < length)
        return FRAME_INCOMPLETE;
    *body = is_faulty ? (Bytes){0} : (Bytes){rest->data + size, length};
    skip(rest, size + body->size);
    return is_faulty ? FRAME_FAULTY : FRAME_WHOLE;
}

JsonWriter message_begin(Arena *arena) {
    JsonWriter json = {.text = NEW(arena, Text), .holds_text = true};
    json.text->context = arena->context;
    json_begin_object(&json, NULL);
    json_add_string(&json, "jsonrpc", "2.0");
    return json;
}

void message_send(LanguageServer *server, JsonWriter *json) {
    json_end_object(json);
    text_printf(&server->output, "Content-Length: %zu\r\n\r\n", json->text->size);
    text_add_bytes(&server->output, (Bytes){json->text->data, json->text->size});
    text_free(json->text);
}

/* Whether an escape such as \uD83D is here, whose second digit is one of `digits`. */
static bool is_surrogate(const char *at, const char *digits) {
    return at[0] == '\\' && at[1] == 'u' && (at[2] == 'd' || at[2] == 'D') && at[3] &&
           strchr(digits, at[3]) && at[4] && at[5];
}

/* A buffer may hold half of a surrogate pair, or bytes that are not UTF-8, and Jansson would refuse
 * the whole message for one of them. The text is terminated. */
static void substitute_non_unicode(char *text, size_t size) {
    static const char high[] = "89abAB";
    static const char low[] = "cdefCDEF";
    static const char escaped_substitute[6] = {'\\', 'u', '0', '0', '7', 'f'};
    for (char *at = text; at < text + size;) {
        size_t step = *at == '\\' ? 2 : 1;
        if (*at & 0x80)
            step = utf8_character_size((Bytes){at, (size_t)(text + size - at)});
        if (step == 0)
            *at++ = LSP_SUBSTITUTE;
        else if (is_surrogate(at, high) && is_surrogate(at + 6, low))
            step = 12;
        else if (is_surrogate(at, high) || is_surrogate(at, low))
            memcpy(at, escaped_substitute, sizeof escaped_substitute);
        at += at + step <= text + size ? step : 1;
    }
}

static void free_json(void *value) {
    json_decref(*(json_t **)value);
}

json_t *message_parse(Arena *arena, Bytes body, const char **fault) {
    char *text = arena_string(arena, body.data, body.size);
    substitute_non_unicode(text, body.size);
    json_t **value = NEW(arena, json_t *);
    context_defer(arena->context, free_json, (void *)value);
    json_error_t error;
    *value = json_loadb(text, body.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!*value)
        *fault = arena_printf(arena, "the message is not JSON: %s", error.text);
    return *value;
}

const json_t *member_at(const json_t *value, const char *path) {
    char key[64];
    while (value && *path) {
        size_t size = strcspn(path, ".");
        (void)snprintf(key, sizeof key, "%.*s", (int)size, path);
        value = json_object_get(value, key);
        path += size + (path[size] == '.');
    }
    return value;
}

Bytes member_string(const LspCall *call, const json_t *value, const char *path) {
    value = member_at(value, path);
    if (!json_is_string(value))
        context_fail(call->arena->context, STATUS_USAGE, "'%s' must be a string", path);
    return (Bytes){json_string_value(value), json_string_length(value)};
}

uint64_t member_count(const LspCall *call, const json_t *value, const char *path) {
    value = member_at(value, path);
    if (!json_is_integer(value) || json_integer_value(value) < 0)
        context_fail(call->arena->context, STATUS_USAGE, "'%s' must be a whole number from 0 on",
                     path);
    return (uint64_t)json_integer_value(value);
}

bool member_lists(const json_t *value, const char *path, const char *string) {
    const json_t *array = member_at(value, path);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *item = json_string_value(json_array_get(array, i));
        if (item && names_equal(item, string))
            return true;
    }
    return false;
}
