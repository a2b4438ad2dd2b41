/* Walks the wire format of a file through a small buffer. The file is not mapped, since it is
 * somebody else's: it may be huge, and may change at any time. */
#include "onnx/locations.h"

#include "base/map.h"
#include "graph/graph.h"
#include "onnx/fields.h"
#include "onnx/text_locations.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <onnx.pb-c.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_HEADING = 20,           /* A tag and a varint. */
    MAX_ENTRY = PATH_MAX + 64,  /* One that holds a location. */
    BUFFER_SIZE = 2 * PATH_MAX, /* At least MAX_ENTRY. */
    MAX_DEPTH = 4 * GRAPH_MAX_DEPTH,
    /* Weights that repeat one byte may pass for an endless list of fields. */
    MAX_PLAIN_FIELDS = 65536,
};

typedef const ProtobufCMessageDescriptor *Schema;

typedef struct Walk {
    const char *path;
    int descriptor;
    FILE *text; /* Owns the descriptor, once the file is read as text. */
    int error;  /* The errno of a call that failed, or 0. */
    uint64_t size;
    uint64_t buffer_start;
    size_t buffered;
    Arena *arena;
    PathList *locations;
    Map seen;
    char buffer[BUFFER_SIZE];
} Walk;

/* A field, whose value lies from `start` to `end` in the file. */
typedef struct Span {
    uint32_t tag;
    uint64_t start;
    uint64_t end;
} Span;

/* Up to `size` bytes, which last until the next call. */
static Bytes peek(Walk *walk, uint64_t offset, size_t size) {
    size = size < walk->size - offset ? size : (size_t)(walk->size - offset);
    if (offset < walk->buffer_start || offset + size > walk->buffer_start + walk->buffered) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(walk->descriptor, walk->buffer, sizeof walk->buffer, (off_t)offset));
        walk->error = got < 0 ? errno : walk->error;
        walk->buffer_start = offset;
        walk->buffered = got > 0 ? (size_t)got : 0;
        size = size < walk->buffered ? size : walk->buffered;
    }
    return (Bytes){walk->buffer + (offset - walk->buffer_start), size};
}

/* Moves on to the field after `field`. False at `end`, which that field then ends at, and on
 * damage. The fields inside a group, which no known field is, pass for the message's own. */
static bool next_field(Walk *walk, Span *field, uint64_t end) {
    Bytes heading = field->end < end ? peek(walk, field->end, MAX_HEADING) : (Bytes){0};
    Bytes rest = heading;
    uint64_t tag = 0;
    uint64_t number = 0;
    if (!wire_varint(&rest, &tag) || tag > UINT32_MAX || TAG_NUMBER(tag) == 0)
        return false;
    WireType type = TAG_TYPE(tag);
    if (type > WIRE_FIXED32 ||
        ((type == WIRE_VARINT || type == WIRE_BYTES) && !wire_varint(&rest, &number)))
        return false;
    uint64_t start = field->end + (heading.size - rest.size);
    uint64_t size = type == WIRE_FIXED64 ? 8 : type == WIRE_FIXED32 ? 4 : 0;
    size = type == WIRE_BYTES ? number : size;
    if (start > end || size > end - start)
        return false;
    *field = (Span){(uint32_t)tag, start, start + size};
    return true;
}

static void note_location(Walk *walk, Bytes value) {
    ArenaMark mark = arena_mark(walk->arena);
    char *location = arena_string(walk->arena, value.data, value.size);
    if (map_get_text(&walk->seen, location)) {
        arena_rewind(walk->arena, mark);
        return;
    }
    map_put_text(walk->arena->context, &walk->seen, location, location);
    ARENA_PUSH(walk->arena, walk->locations, location);
}

static void note_entry(Walk *walk, Span field) {
    if (field.end - field.start > MAX_ENTRY)
        return;
    Bytes entry = peek(walk, field.start, (size_t)(field.end - field.start));
    Bytes value = wire_find(entry, PB_ENTRY_VALUE);
    if (value.size > 0 && bytes_is(wire_find(entry, PB_ENTRY_KEY), "location"))
        note_location(walk, value);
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

static bool walk_message(Walk *walk, Schema schema, Span message, int depth) {
    Span field = {.end = message.start};
    for (size_t plain = 0; next_field(walk, &field, message.end);) {
        Schema inner = tensor_holder(schema, field.tag);
        if (inner && (depth == MAX_DEPTH || !walk_message(walk, inner, field, depth + 1)))
            return false;
        if (!inner && depth == 0 && ++plain > MAX_PLAIN_FIELDS)
            return false;
        if (schema == &onnx__tensor_proto__descriptor && field.tag == PB_TENSOR_EXTERNAL)
            note_entry(walk, field);
    }
    return field.end == message.end;
}

/* Opening a device or a pipe may have effects of its own, so only a regular file is opened. */
static bool walk_open(Walk *walk) {
    struct stat status;
    if (stat(walk->path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    walk->size = (uint64_t)status.st_size;
    walk->descriptor = open(walk->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    walk->error = walk->descriptor < 0 && errno != ENOENT ? errno : 0;
    return walk->descriptor >= 0;
}

bool file_holds_model(const char *path) {
    Walk walk = {.path = path};
    if (!walk_open(&walk))
        return false;
    bool has_graph = false;
    bool has_version = false;
    Span field = {0};
    for (size_t count = 0; count < MAX_PLAIN_FIELDS && next_field(&walk, &field, walk.size);) {
        has_graph |= field.tag == PB_MODEL_GRAPH;
        has_version |= field.tag == PB_MODEL_IR_VERSION;
        count += field.tag != PB_MODEL_FUNCTION;
    }
    close(walk.descriptor);
    return has_graph && has_version && field.end == walk.size;
}

static void walk_text(Walk *walk) {
    char location[PATH_MAX];
    walk->text = fdopen(walk->descriptor, "r");
    while (walk->text && text_next_location(walk->text, location))
        note_location(walk, bytes_of(location));
    if (!walk->text || ferror(walk->text))
        walk->error = errno;
}

static void walk_model(void *data) {
    Walk *walk = data;
    bool may_be_text = text_starts_model(peek(walk, 0, BUFFER_SIZE));
    if (!walk_message(walk, &onnx__model_proto__descriptor, (Span){.end = walk->size}, 0) &&
        may_be_text)
        walk_text(walk);
}

bool file_list_locations(Arena *arena, const char *path, PathList *locations) {
    Walk walk = {.path = path, .arena = arena, .locations = locations, .seen = {.arena = arena}};
    if (walk_open(&walk)) {
        Status status = context_try(arena->context, walk_model, &walk);
        if (walk.text)
            fclose(walk.text);
        else
            close(walk.descriptor);
        if (status != STATUS_OK)
            context_out_of_memory(arena->context);
    }
    errno = walk.error;
    return walk.error == 0;
}
