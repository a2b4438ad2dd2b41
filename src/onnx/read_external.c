/* Finds external data. A model may name only files that lie in its own folder. */
#include "onnx/reader.h"
#include "os/path.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

typedef struct DataRange {
    const char *location;
    uint64_t offset;
    uint64_t length; /* 0 when it is not given. */
} DataRange;

static uint64_t parse_size(Reader *reader, const char *text, Bytes name) {
    uint64_t size = 0;
    const char *at = text;
    for (; *at >= '0' && *at <= '9' && size <= INT64_MAX / 10; at++)
        size = size * 10 + (uint64_t)(*at - '0');
    if (*at || at == text)
        reader_fail(reader, "the external tensor %s gives %s as an offset or a length",
                    reader_quote(reader, name), reader_quote(reader, bytes_of(text)));
    return size;
}

static DataRange read_data_range(Reader *reader, Bytes message, Bytes name) {
    DataRange place = {.location = ""};
    for (Field field; wire_next(&message, &field);) {
        if (field.tag != PB_TENSOR_EXTERNAL_DATA)
            continue;
        const Onnx__StringStringEntryProto *entry =
            reader_unpack(reader, &onnx__string_string_entry_proto__descriptor, field.bytes);
        if (!entry->key || !entry->value)
            continue;
        if (strcmp(entry->key, "location") == 0)
            place.location = entry->value;
        else if (strcmp(entry->key, "offset") == 0)
            place.offset = parse_size(reader, entry->value, name);
        else if (strcmp(entry->key, "length") == 0)
            place.length = parse_size(reader, entry->value, name);
    }
    if (!*place.location)
        reader_fail(reader, "the external tensor %s has no location", reader_quote(reader, name));
    return place;
}

static _Noreturn void fail_file(Reader *reader, const char *location, const char *cause) {
    context_fail(reader->context, STATUS_FILE, "can't read the external data %s of %s: %s",
                 reader_quote(reader, bytes_of(location)), reader->label, cause);
}

/* A download cache links both the model and its data into one other folder. */
static bool belongs_to_model(Reader *reader, const char *real) {
    Arena *scratch = &reader->scratch;
    if (path_is_under(real, path_real(scratch, reader->folder)))
        return true;
    const Input *file = reader->model->source->file;
    const char *model = file && file->path ? path_real(scratch, file->path) : NULL;
    return model && path_is_under(real, path_parent(scratch, model));
}

static const char *locate(Reader *reader, const char *location) {
    if (!reader->folder)
        fail_file(reader, location, "the model was not read from a file, so it has no folder");
    if (!path_stays_inside(&reader->scratch, location))
        fail_file(reader, location,
                  "a location must be a relative path with no '..', drive or device");
    const char *real =
        path_real(reader->arena, path_join(&reader->scratch, reader->folder, location));
    if (!real)
        fail_file(reader, location, strerror(errno));
    if (!belongs_to_model(reader, real))
        fail_file(reader, location, "it is a link to something outside the model's folder");
    return real;
}

static Input *open_data(Reader *reader, const char *location) {
    /* Real paths are absolute, so a location that is must not be looked up. */
    Input *file = path_is_absolute(location) ? NULL : map_get_text(&reader->data_files, location);
    if (file)
        return file;
    ModelSource *source = reader->model->source;
    source->names_data = true;
    const char *real = locate(reader, location);
    file = map_get_text(&reader->data_files, real);
    if (!file) {
        file = input_open_data(reader->arena, real, &reader->budget);
        if (!file)
            fail_file(reader, location,
                      file_is_special(real) ? "it is not a regular file" : strerror(errno));
        ARENA_PUSH(reader->arena, &source->data_files, file);
        source->size_read += file->bytes.size;
        map_put_text(reader->context, &reader->data_files, real, file);
    }
    if (file_is_lfs_pointer(file->bytes))
        fail_file(reader, location, file_other_format(file->bytes));
    map_put_text(reader->context, &reader->data_files, arena_strdup(reader->arena, location), file);
    return file;
}

Bytes read_external(Reader *reader, TensorSource *source, Bytes name, size_t size) {
    ArenaMark mark = arena_mark(&reader->scratch);
    DataRange place = read_data_range(reader, source->message, name);
    source->file = open_data(reader, place.location);
    Bytes file = source->file->bytes;
    uint64_t available = place.offset <= file.size ? file.size - place.offset : 0;
    if (size == SIZE_MAX)
        size = (size_t)(place.length ? place.length : available);
    if (place.length && place.length != size)
        reader_fail(reader,
                    "the external tensor %s has a length of %" PRIu64
                    " bytes, but its type and shape call for %zu",
                    reader_quote(reader, name), place.length, size);
    if (place.offset > file.size || size > available)
        fail_file(
            reader, place.location,
            arena_printf(&reader->scratch,
                         "it is cut short: it has %zu bytes, and %s takes %zu from byte %" PRIu64,
                         file.size, reader_quote(reader, name), size, place.offset));
    arena_rewind(&reader->scratch, mark);
    return (Bytes){file.data + place.offset, size};
}
