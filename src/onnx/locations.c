/* Walks the wire format of a file through a small buffer. The file is not mapped, since it is
 * somebody else's: it may be huge, and may change at any time. */
#include "onnx/locations.h"

#include "base/map.h"
#include "onnx/source.h"

enum {
    MAX_HEADER = 20,               /* A tag and a varint. */
    MAX_ENTRY = MAX_LOCATION + 64, /* One that holds a location. It fits in a FileView. */
    /* Weights that repeat one byte may pass for an endless list of fields. */
    MAX_PLAIN_FIELDS = 65536,
};

typedef struct LocationSearch {
    FileView file;
    Arena *arena;
    StringList *locations;
    Map seen;
} LocationSearch;

/* A field, whose value lies from `start` to `end` in the file. */
typedef struct FieldSpan {
    uint32_t tag;
    uint64_t start;
    uint64_t end;
} FieldSpan;

/* Moves on to the field after `field`. False at `end`, which that field then ends at, and on
 * damage. The fields inside a group, which no known field is, pass for the message's own. */
static bool next_field(FileView *file, FieldSpan *field, uint64_t end) {
    Bytes header = field->end < end ? file_view_read(file, field->end, MAX_HEADER) : (Bytes){0};
    Bytes rest = header;
    uint64_t tag = 0;
    uint64_t number = 0;
    if (!wire_varint(&rest, &tag) || tag > UINT32_MAX || TAG_NUMBER(tag) == 0)
        return false;
    WireType type = TAG_TYPE(tag);
    if (type > WIRE_FIXED32 ||
        ((type == WIRE_VARINT || type == WIRE_BYTES) && !wire_varint(&rest, &number)))
        return false;
    uint64_t start = field->end + (header.size - rest.size);
    uint64_t size = type == WIRE_FIXED64 ? 8 : type == WIRE_FIXED32 ? 4 : 0;
    size = type == WIRE_BYTES ? number : size;
    if (start > end || size > end - start)
        return false;
    *field = (FieldSpan){(uint32_t)tag, start, start + size};
    return true;
}

static void note_location(LocationSearch *search, Bytes value) {
    ArenaMark mark = arena_mark(search->arena);
    char *location = arena_string(search->arena, value.data, value.size);
    if (map_get_text(&search->seen, location)) {
        arena_rewind(search->arena, mark);
        return;
    }
    map_put_text(search->arena->context, &search->seen, location, location);
    ARENA_PUSH(search->arena, search->locations, location);
}

static void note_entry(LocationSearch *search, FieldSpan field) {
    if (field.end - field.start > MAX_ENTRY)
        return;
    Bytes entry = file_view_read(&search->file, field.start, (size_t)(field.end - field.start));
    Bytes value = wire_find(entry, PB_STRING_STRING_ENTRY_VALUE);
    if (value.size > 0 && bytes_is(wire_find(entry, PB_STRING_STRING_ENTRY_KEY), "location"))
        note_location(search, value);
}

/* The schema of a field's message if there may be a tensor in it, or else NULL. */
static Schema tensor_holder(Schema schema, uint32_t tag) {
    static const Schema holders[] = {
        &onnx__node_proto__descriptor,          &onnx__attribute_proto__descriptor,
        &onnx__tensor_proto__descriptor,        &onnx__graph_proto__descriptor,
        &onnx__function_proto__descriptor,      &onnx__sparse_tensor_proto__descriptor,
        &onnx__training_info_proto__descriptor,
    };
    const ProtobufCFieldDescriptor *known =
        TAG_TYPE(tag) == WIRE_BYTES
            ? protobuf_c_message_descriptor_get_field(schema, TAG_NUMBER(tag))
            : NULL;
    for (size_t i = 0; known && known->descriptor && i < COUNT_OF(holders); i++)
        if (known->descriptor == holders[i])
            return holders[i];
    return NULL;
}

static bool walk_message(LocationSearch *search, Schema schema, FieldSpan message, int depth) {
    FieldSpan field = {.end = message.start};
    for (size_t plain = 0; next_field(&search->file, &field, message.end);) {
        Schema inner = tensor_holder(schema, field.tag);
        if (inner && (depth == MAX_MESSAGE_DEPTH || !walk_message(search, inner, field, depth + 1)))
            return false;
        if (!inner && depth == 0 && ++plain > MAX_PLAIN_FIELDS)
            return false;
        if (schema == &onnx__tensor_proto__descriptor && field.tag == PB_TENSOR_EXTERNAL_DATA)
            note_entry(search, field);
    }
    return field.end == message.end;
}

bool file_holds_model(const char *path) {
    FileView file;
    if (!file_view_open(&file, path))
        return false;
    bool has_graph = false;
    bool has_version = false;
    FieldSpan field = {0};
    for (size_t count = 0; count < MAX_PLAIN_FIELDS && next_field(&file, &field, file.size);) {
        has_graph |= field.tag == PB_MODEL_GRAPH;
        has_version |= field.tag == PB_MODEL_IR_VERSION;
        count += field.tag != PB_MODEL_FUNCTIONS;
    }
    file_view_close(&file);
    return has_graph && has_version && field.end == file.size;
}

static void walk_model(void *data) {
    LocationSearch *search = data;
    FieldSpan whole = {.end = search->file.size};
    bool may_be_text = text_starts_model(file_view_read(&search->file, 0, FILE_VIEW_SIZE));
    if (walk_message(search, &onnx__model_proto__descriptor, whole, 0) || !may_be_text)
        return;
    char location[MAX_LOCATION];
    for (TextCursor cursor = {.file = &search->file}; text_next_location(&cursor, location);)
        note_location(search, bytes_of(location));
}

bool file_list_locations(Arena *arena, const char *path, StringList *locations) {
    LocationSearch search = {.arena = arena, .locations = locations, .seen = {.arena = arena}};
    if (file_view_open(&search.file, path)) {
        Status status = context_try(arena->context, walk_model, &search);
        file_view_close(&search.file);
        if (status != STATUS_OK)
            context_out_of_memory(arena->context);
    }
    return search.file.error == 0;
}
