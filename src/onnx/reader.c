/* What every part of the reader needs: failures, fields and names. */
#include "onnx/reader.h"

#include <string.h>

enum { MAX_SHOWN = 200, MAX_CAUSE = 4096 };

Reader reader_new(Model *model, const char *label, const char *subject, const char *folder) {
    return (Reader){
        .context = model->context,
        .model = model,
        .arena = &model->arena,
        .scratch = {.context = model->context},
        .label = label,
        .subject = subject,
        .folder = folder,
        .escaped = {.context = model->context},
    };
}

void reader_free(Reader *reader) {
    Context *context = reader->context;
    VECTOR_FREE(context, &reader->mentions);
    VECTOR_FREE(context, &reader->outputs);
    map_free(context, &reader->data_files);
    table_free(context, &reader->interned);
    table_free(context, &reader->functions);
    text_free(&reader->escaped);
    arena_free(&reader->scratch);
}

void reader_fail(Reader *reader, const char *format, ...) {
    char cause[MAX_CAUSE];
    FORMAT_ARGUMENTS(cause, format);
    context_fail(reader->context, STATUS_FILE, "%s is not a valid ONNX %s: %s", reader->label,
                 reader->subject, cause);
}

const char *reader_quote(Reader *reader, Bytes name) {
    Text text = {.context = reader->context};
    text_add(&text, "'");
    text_add_printable(&text, (Bytes){name.data, name.size < MAX_SHOWN ? name.size : MAX_SHOWN});
    text_add(&text, name.size > MAX_SHOWN ? "...'" : "'");
    return text_string(&text);
}

const char *reader_describe_node(Reader *reader, const Node *node) {
    const char *op_type = reader_quote(reader, bytes_of(node->op_type));
    const Value *output = node_output(node, 0);
    if (*node->name)
        return arena_printf(&reader->scratch, "the %s node %s", op_type,
                            reader_quote(reader, bytes_of(node->name)));
    if (output)
        return arena_printf(&reader->scratch, "the %s node that computes %s", op_type,
                            reader_quote(reader, bytes_of(output->name)));
    return arena_printf(&reader->scratch, "a %s node", op_type);
}

void reader_fail_at(Reader *reader, const char *damage) {
    Bytes file = reader->model->source->message;
    size_t offset = (uintptr_t)damage - (uintptr_t)file.data;
    if (offset < file.size)
        reader_fail(reader, "it is damaged at byte %zu", offset);
    reader_fail(reader, "it is damaged");
}

Bytes reader_submessage(Reader *reader, Bytes message, uint32_t tag) {
    Bytes last = {0};
    size_t size = 0;
    Field field;
    for (Bytes rest = message; reader_next(reader, &rest, &field);)
        if (field.tag == tag) {
            last = field.bytes;
            size += last.size;
        }
    if (size == last.size)
        return last;
    /* Merging messages is the same as joining their bytes. */
    char *joined = NEW_ARRAY(reader->arena, char, size);
    char *end = joined;
    while (wire_next(&message, &field))
        if (field.tag == tag) {
            memcpy(end, field.bytes.data, field.bytes.size);
            end += field.bytes.size;
        }
    return (Bytes){joined, size};
}

Bytes reader_key(Reader *reader, Bytes name) {
    if (name.size == 0)
        return (Bytes){"", 0};
    if (!memchr(name.data, 0, name.size) && !memchr(name.data, ESCAPE, name.size))
        return name;
    text_clear(&reader->escaped);
    for (size_t i = 0; i < name.size; i++) {
        char pair[] = {ESCAPE, name.data[i] ? ESCAPED_ESCAPE : ESCAPED_ZERO};
        bool plain = name.data[i] && name.data[i] != ESCAPE;
        text_add_bytes(&reader->escaped, plain ? (Bytes){name.data + i, 1} : (Bytes){pair, 2});
    }
    return (Bytes){reader->escaped.data, reader->escaped.size};
}

const char *reader_name(Reader *reader, Bytes name) {
    Bytes key = reader_key(reader, name);
    return key.size ? arena_string(reader->arena, key.data, key.size) : "";
}

static bool is_interned(const void *word, const void *key) {
    return bytes_is(*(const Bytes *)key, word);
}

const char *reader_intern(Reader *reader, Bytes name) {
    if (name.size == 0)
        return "";
    Bytes key = reader_key(reader, name);
    uint64_t hash = hash_bytes(key.data, key.size, 0);
    char *word = table_find(&reader->interned, hash, is_interned, &key);
    if (!word) {
        word = arena_string(reader->arena, key.data, key.size);
        table_add(reader->context, &reader->interned, hash, word);
    }
    return word;
}

const char *reader_domain(Reader *reader, Bytes name) {
    return bytes_is(name, "ai.onnx") ? "" : reader_intern(reader, name);
}

void field_lists_free(Context *context, FieldLists *fields) {
    for (size_t i = 0; i < COUNT_OF(fields->lists); i++)
        VECTOR_FREE(context, &fields->lists[i]);
}

static void *allocate_scratch(void *arena, size_t size) {
    return arena_alloc(arena, 1, size);
}

static void keep_scratch(void *arena, void *block) {
    (void)arena;
    (void)block;
}

void *reader_unpack(Reader *reader, Schema schema, Bytes message) {
    /* protobuf-c refuses some unknown fields, and the writer copies those from the source. */
    uint8_t *known = NEW_ARRAY(&reader->scratch, uint8_t, message.size);
    size_t size = 0;
    for (Field field; reader_next(reader, &message, &field);)
        if (protobuf_c_message_descriptor_get_field(schema, TAG_NUMBER(field.tag))) {
            memcpy(known + size, field.whole.data, field.whole.size);
            size += field.whole.size;
        }
    ProtobufCAllocator allocator = {allocate_scratch, keep_scratch, &reader->scratch};
    void *result = protobuf_c_message_unpack(schema, &allocator, size, known);
    if (!result)
        reader_fail(reader, "one of its %s messages is damaged", schema->short_name);
    return result;
}
