/* Maps or reads the files of a model. */
#include "os/input.h"

#include "base/vector.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

enum {
    SMALL_FILE = 16 * 1024,            /* Read, since a process may have only so many mappings. */
    MAX_HEAP_BYTES = 16 * 1024 * 1024, /* For the small data files of one model. */
    MAX_DESCRIPTORS = 16,              /* Some models have a file for each tensor. */
    RESIDENT_SIZE = 8 * 1024 * 1024,   /* What a file's payloads may keep in memory. */
    SMALL_PAYLOAD = 4096,
    MAPPED_BY_A_TOUCH = 64 * 1024,
    MOST_MAPPED_BY_A_TOUCH = 2 * 1024 * 1024, /* Where the file is cached in huge pages. */
    LARGE_PAYLOAD = 128 * 1024,
};

static void close_descriptor(Input *input) {
    int cause = errno;
    if (input->descriptor >= 0)
        system_close(input->descriptor);
    input->descriptor = -1;
    errno = cause;
}

void input_close(Input *input) {
    mapping_close(&input->mapping);
    close_descriptor(input);
}

static void release(void *input) {
    input_close(input);
}

static bool map_file(Input *input, size_t size, bool populate) {
    input->is_mapped = mapping_open(&input->mapping, input->descriptor, 0, size, populate);
    input->bytes = input->mapping.bytes;
    return input->is_mapped;
}

static bool read_to_end(Context *context, Input *input, size_t limit) {
    VECTOR(char) bytes = {0};
    size_t expected = input->info.kind == FILE_REGULAR ? input->info.size : 0;
    VECTOR_RESERVE(context, &bytes, (expected < limit ? expected : limit) + 1);
    while (bytes.count <= limit) {
        VECTOR_RESERVE(context, &bytes, bytes.count + 1);
        int64_t got =
            system_read(input->descriptor, bytes.items + bytes.count, bytes.capacity - bytes.count);
        if (got < 0)
            return false;
        if (got == 0)
            break;
        bytes.count += (size_t)got;
    }
    VECTOR_PUSH(context, &bytes, 0);
    input->bytes = (Bytes){bytes.items, bytes.count - 1};
    return true;
}

static Input *input_new(Arena *arena, const char *path) {
    Input *input = NEW(arena, Input);
    input->descriptor = -1;
    input->path = path ? arena_strdup(arena, path) : NULL;
    input->mapping.context = arena->context;
    input->mapping.label = path ? arena_printable(arena, path) : "standard input";
    input->cleanup = context_defer(arena->context, release, input);
    return input;
}

static bool open_file(Input *input, OpenMode mode) {
    input->descriptor =
        input->path ? system_open(input->path, mode) : system_duplicate(STANDARD_INPUT);
    if (input->descriptor >= 0)
        input->info = file_handle_info(input->descriptor);
    if (input->info.kind == FILE_FOLDER)
        errno = EISDIR;
    return input->info.kind != FILE_NONE && input->info.kind != FILE_FOLDER;
}

bool input_read_whole(Arena *arena, const char *path, size_t limit, Bytes *bytes) {
    Input *input = input_new(arena, path);
    bool is_read = open_file(input, OPEN_TO_READ) && read_to_end(arena->context, input, limit);
    int cause = errno;
    context_release(arena->context, input->cleanup);
    errno = cause;
    *bytes = input->bytes;
    return is_read;
}

bool input_read_arrived(char *buffer, size_t capacity, size_t *size) {
    *size = 0;
    do {
        int64_t got = system_read(STANDARD_INPUT, buffer + *size, capacity - *size);
        if (got <= 0)
            return got == 0 || *size > 0;
        *size += (size_t)got;
    } while (*size < capacity && system_has_input(STANDARD_INPUT));
    return true;
}

bool input_read_part(const Input *input, uint64_t offset, char *buffer, size_t size) {
    return system_read_at(input->descriptor, buffer, size, offset) == (int64_t)size;
}

static bool load_model(Context *context, Input *input) {
    size_t size = input->info.kind == FILE_REGULAR ? input->info.size : 0;
    return (size > SMALL_FILE && system_position(input->descriptor) == 0 &&
            map_file(input, size, size <= RESIDENT_SIZE)) ||
           read_to_end(context, input, SIZE_MAX);
}

Input *input_open(Arena *arena, const char *path) {
    Input *input = input_new(arena, strcmp(path, "-") == 0 ? NULL : path);
    if (!open_file(input, OPEN_TO_READ) || !load_model(arena->context, input))
        context_fail(arena->context, STATUS_FILE, "can't read %s: %s", input->mapping.label,
                     errno == EISDIR ? "it is a folder" : strerror(errno));
    /* While a file is open, no other can take its inode number. */
    if (input->info.kind != FILE_REGULAR)
        close_descriptor(input);
    return input;
}

static void spill_file(Arena *arena, Input *input, DataBudget *budget) {
    input->bytes = spill_add(arena, &budget->spill, input->descriptor, input->info.size);
    if (!input->bytes.data)
        context_fail(arena->context, STATUS_FILE,
                     "can't read %s: there are too many data files to map, and copying it to "
                     "/tmp failed: %s",
                     input->mapping.label, strerror(errno));
    input->is_mapped = true;
}

static bool load_data(Arena *arena, Input *input, DataBudget *budget) {
    size_t size = input->info.size;
    bool is_small = size <= SMALL_FILE && budget->heap_bytes < MAX_HEAP_BYTES;
    if (is_small || size < SMALL_PAYLOAD) {
        budget->heap_bytes += size;
        return read_to_end(arena->context, input, SIZE_MAX);
    }
    if (!mappings_are_scarce())
        return map_file(input, size, false) || read_to_end(arena->context, input, SIZE_MAX);
    spill_file(arena, input, budget);
    return true;
}

Input *input_open_data(Arena *arena, const char *path, DataBudget *budget) {
    Input *input = input_new(arena, path);
    input->is_data = true;
    /* A model chooses its data files, so opening one must not wait for a pipe's other end. */
    if (!open_file(input, OPEN_TO_READ_NOW) || input->info.kind != FILE_REGULAR)
        return NULL;
    bool loaded = load_data(arena, input, budget);
    if (input->mapping.bytes.data && budget->descriptors < MAX_DESCRIPTORS)
        budget->descriptors++;
    else
        close_descriptor(input);
    return loaded ? input : NULL;
}

/* The inode number of a file that was closed and removed may have gone to another. */
bool input_is_file(const Input *input, FileInfo info) {
    return file_is_same(input->info, info) && info.size == input->info.size &&
           info.modified.tv_sec == input->info.modified.tv_sec &&
           info.modified.tv_nsec == input->info.modified.tv_nsec;
}

bool input_was_replaced(const Input *input) {
    if (!input->path || input->descriptor < 0)
        return false;
    FileInfo now = file_info(input->path);
    return now.kind != FILE_NONE && !file_is_same(input->info, now);
}

void input_require_unchanged(const Input *input) {
    if (!input || !input->mapping.bytes.data)
        return;
    FileInfo now =
        input->descriptor >= 0 ? file_handle_info(input->descriptor) : file_info(input->path);
    if (file_is_same(input->info, now) && !input_is_file(input, now))
        context_fail(input->mapping.context, STATUS_FILE, "can't read %s: it was %s while in use",
                     input->mapping.label,
                     now.size < input->info.size ? "cut short or overwritten" : "overwritten");
}

bool input_holds(const Input *input, Bytes bytes) {
    return input && (uintptr_t)bytes.data - (uintptr_t)input->bytes.data < input->bytes.size;
}

bool input_is_resident(const Input *input) {
    return !input->is_mapped || (!input->is_data && input->bytes.size <= RESIDENT_SIZE);
}

/* Advice costs time for each page, mapped or not, so it covers only what was skipped. */
static void release_pages(Input *input) {
    size_t start = input->skipped_from / MOST_MAPPED_BY_A_TOUCH * MOST_MAPPED_BY_A_TOUCH;
    start -= start > 0 ? MOST_MAPPED_BY_A_TOUCH : 0;
    size_t end = input->skipped_to + MOST_MAPPED_BY_A_TOUCH;
    end = end < input->bytes.size ? end : input->bytes.size;
    system_release_pages((Bytes){input->bytes.data + start, end - start});
    input->skipped = 0;
}

void input_skip(Input *input, Bytes payload) {
    /* In a model, a small payload shares its pages with what must be read anyway. */
    if (!input_holds(input, payload) || input_is_resident(input) ||
        (!input->is_data && payload.size < SMALL_PAYLOAD))
        return;
    size_t offset = (size_t)(payload.data - input->bytes.data);
    if (input->skipped == 0 || offset < input->skipped_from)
        input->skipped_from = offset;
    if (input->skipped == 0 || offset + payload.size > input->skipped_to)
        input->skipped_to = offset + payload.size;
    input->skipped += payload.size + MAPPED_BY_A_TOUCH;
    /* A file that is not kept open is one of very many, so it keeps nothing. */
    if (input->skipped > RESIDENT_SIZE || input->descriptor < 0)
        release_pages(input);
}

bool input_isolate(Input *input, Bytes payload) {
    if (payload.size < LARGE_PAYLOAD || !input_holds(input, payload) || input_is_resident(input))
        return false;
    size_t page = system_page_size();
    size_t offset = (size_t)(payload.data - input->bytes.data);
    size_t start = (offset / page + 2) * page;
    size_t end = (offset + payload.size) / page * page;
    return start < end && system_isolate_pages((Bytes){input->bytes.data + start, end - start});
}
