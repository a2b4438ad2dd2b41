/* The three text forms of the onnx package. rwc reads and writes none of them, and says which line
 * of Python converts one. */
#include "onnx/onnx.h"
#include "onnx/reader.h"
#include "os/path.h"

#include <ctype.h>

enum { LONGEST_FIELD = 32 };

typedef struct TextForm {
    const char *format; /* As onnx.load names it. */
    const char *description;
    const char *extensions[5];
} TextForm;

static const TextForm syntax = {"onnxtxt", "ONNX's text syntax", {".onnxtxt", ".onnxtext"}};
static const TextForm json = {"json", "JSON", {".json", ".onnxjson"}};
static const TextForm textproto = {
    "textproto", "protobuf's text format", {".textproto", ".txtpb", ".prototxt", ".pbtxt"}};

static const TextForm *form_by_name(const char *path) {
    static const TextForm *const forms[] = {&syntax, &json, &textproto};
    const char *extension = path_extension(path);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        for (const char *const *each = forms[i]->extensions; *each; each++)
            if (strlen(extension) == strlen(*each) && starts_with_any_case(extension, *each))
                return forms[i];
    return NULL;
}

static bool take(Bytes *rest, const char *word) {
    size_t size = strlen(word);
    if (rest->size < size || memcmp(rest->data, word, size) != 0)
        return false;
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

static void skip_spaces_and_comments(Bytes *rest) {
    for (bool in_comment = false; rest->size > 0; rest->data++, rest->size--) {
        char c = *rest->data;
        in_comment = c == '#' || (in_comment && c != '\n');
        if (!in_comment && !isspace((unsigned char)c))
            return;
    }
}

/* This tells ONNX from Caffe and TensorFlow, whose text files have the same extensions. */
static bool starts_with_model_field(Bytes rest) {
    char word[LONGEST_FIELD + 1] = "";
    skip_spaces_and_comments(&rest);
    for (size_t i = 0; i < LONGEST_FIELD && i < rest.size; i++) {
        if (!isalnum((unsigned char)rest.data[i]) && rest.data[i] != '_')
            break;
        word[i] = rest.data[i];
    }
    return protobuf_c_message_descriptor_get_field_by_name(&onnx__model_proto__descriptor, word);
}

static bool holds(Bytes bytes, const char *word) {
    return bytes_find(bytes, bytes_of(word)) != NULL;
}

static const TextForm *form_by_contents(Bytes rest) {
    skip_spaces_and_comments(&rest);
    if (take(&rest, "{"))
        return holds(rest, "\"ir_version\"") || holds(rest, "\"irVersion\"") ? &json : NULL;
    const TextForm *form = take(&rest, "<") ? &syntax : &textproto;
    return starts_with_model_field(rest) && holds(rest, "ir_version") ? form : NULL;
}

/* Drops a byte-order mark, and returns the encoding that it stands for, as Python names it; or
 * NULL. Of UTF-16, which PowerShell's `>` writes, only the ASCII characters are kept. */
static const char *decode_marked(Arena *arena, Bytes *text) {
    size_t mark = utf8_mark_size(*text);
    if (mark > 0) {
        *text = (Bytes){text->data + mark, text->size - mark};
        return "utf-8-sig";
    }
    if (!has_utf16_mark(*text))
        return NULL;
    const unsigned char *bytes = (const unsigned char *)text->data;
    size_t low = bytes[0] == 0xFE ? 1 : 0;
    char *ascii = arena_alloc(arena, text->size / 2, 1);
    size_t size = 0;
    for (size_t i = 2; i + 1 < text->size; i += 2)
        if (bytes[i + 1 - low] == 0 && bytes[i + low] < 0x80)
            ascii[size++] = (char)bytes[i + low];
    *text = (Bytes){ascii, size};
    return "utf-16";
}

/* The copy goes beside the text, where any external data that it names lies. */
void refuse_text_model(Reader *reader, Bytes bytes) {
    Arena *arena = reader->arena;
    const char *encoding = decode_marked(arena, &bytes);
    if (!file_is_text(bytes))
        return;
    const Input *file = reader->model->source->file;
    const char *path = file && file->path && path_is_shareable(file->path) ? file->path : NULL;
    const TextForm *form = form_by_contents(bytes);
    if (!form && path && form_by_name(path) == &syntax) /* Its header is optional. */
        form = &syntax;
    if (!form)
        return;
    const char *text = path ? path : "model.txt";
    const char *from = arena_python_string(arena, text);
    const char *load =
        encoding
            ? arena_printf(arena, "load_from_string(open(%s, encoding='%s').read(), '%s')", from,
                           encoding, form->format)
            : arena_printf(arena, "load(%s, '%s', load_external_data=False)", from, form->format);
    context_fail(reader->context, STATUS_FILE,
                 "%s is a model in %s, and rwc reads only binary ones\n"
                 "  help: %sconvert it with\n"
                 "    python3 -c \"import onnx; onnx.save(onnx.%s, %s)\"",
                 reader->label, form->description, path ? "" : "save it as model.txt, and ", load,
                 arena_python_string(arena, path_unused(arena, text, ".onnx")));
}

void onnx_check_output_name(Arena *arena, const char *path) {
    const TextForm *form = form_by_name(path);
    if (!form)
        return;
    const char *binary = path_unused(arena, path, ".onnx");
    context_fail(arena->context, STATUS_USAGE,
                 "can't write %s: that name promises a model in %s, and rwc writes only binary "
                 "ones\n"
                 "  help: write %s, and convert it with\n"
                 "    python3 -c \"import onnx; onnx.save(onnx.load(%s), %s, '%s')\"",
                 arena_printable(arena, path), form->description, arena_printable(arena, binary),
                 arena_python_string(arena, binary), arena_python_string(arena, path),
                 form->format);
}
