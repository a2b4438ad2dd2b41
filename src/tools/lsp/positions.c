/* Between byte offsets and the protocol's positions. A line ends in \n, \r\n or \r. */
#include "tools/lsp/lsp.h"

Ruler document_ruler(const Document *document) {
    Bytes text = {text_string(&document->text), document->text.size};
    return (Ruler){.text = text, .skipped = utf8_mark_size(text)};
}

static bool is_at_line_end(const Ruler *ruler) {
    return ruler->text.data[ruler->at] == '\n' || ruler->text.data[ruler->at] == '\r';
}

/* Moves over one character or line ending. A byte that is not UTF-8 counts as a character. */
static void step(Ruler *ruler) {
    Bytes rest = {ruler->text.data + ruler->at, ruler->text.size - ruler->at};
    if (is_at_line_end(ruler)) {
        ruler->at += rest.size > 1 && rest.data[0] == '\r' && rest.data[1] == '\n' ? 2 : 1;
        ruler->line++;
        ruler->character = 0;
        return;
    }
    size_t size = *rest.data & 0x80 ? utf8_character_size(rest) : 1;
    ruler->at += size > 0 ? size : 1;
    ruler->character += size == 4 ? 2 : 1;
}

static void add_position(Ruler *ruler, JsonWriter *json, const char *key, size_t offset) {
    offset += ruler->skipped;
    if (offset < ruler->at)
        *ruler = (Ruler){.text = ruler->text, .skipped = ruler->skipped};
    while (ruler->at < offset && ruler->at < ruler->text.size)
        step(ruler);
    json_begin_object(json, key);
    json_add_unsigned(json, "line", ruler->line);
    json_add_unsigned(json, "character", ruler->character);
    json_end_object(json);
}

void ruler_add_range(Ruler *ruler, JsonWriter *json, const char *key, size_t start, size_t end) {
    json_begin_object(json, key);
    add_position(ruler, json, "start", start);
    Ruler onward = *ruler; /* The next range may start within this one. */
    add_position(&onward, json, "end", end);
    json_end_object(json);
}

size_t ruler_read(Ruler ruler, const LspCall *call, const struct json_t *value, const char *path) {
    uint64_t line = member_count(call, value, arena_printf(call->arena, "%s.line", path));
    uint64_t character = member_count(call, value, arena_printf(call->arena, "%s.character", path));
    ruler = (Ruler){.text = ruler.text, .skipped = ruler.skipped};
    while (ruler.at < ruler.text.size &&
           (ruler.line < line || (ruler.character < character && !is_at_line_end(&ruler))))
        step(&ruler);
    return ruler.at > ruler.skipped ? ruler.at - ruler.skipped : 0;
}
