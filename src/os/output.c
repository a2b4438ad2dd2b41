/* Files that appear whole or not at all.
 *
 * Where the file system allows, the file has no name until it is committed. Elsewhere it has a
 * temporary one, and interrupts are held back, and polled, for as long as that name exists. */
#include "os/output.h"

#include "os/interrupts.h"
#include "os/path.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

enum {
    /* The file is written in whole, aligned blocks of this size. A system caches those in large
     * pieces, which takes a third less time than ragged writes do. */
    BUFFER_SIZE = 256 * 1024,
    SHARED_BLOCK = 4096,             /* The least that a file system shares between files. */
    MAX_TRANSFER = 16 * 1024 * 1024, /* Between two looks for an interrupt or a hole. */
    NEW_FILE_MODE = 0666,
};

struct Output {
    Arena arena;
    Cleanup *cleanup;
    const char *label;
    const char *path;      /* NULL for a stream. */
    const char *temporary; /* The name that the file has for now, if any. */
    Interrupts interrupts;
    FileHandle descriptor;
    FileMode mode; /* To create it with. */
    bool kernel_copy_failed;
    uint64_t size;
    size_t buffered;
    char buffer[];
};

static _Noreturn void fail_because(Output *output, const char *cause) {
    context_fail(output->arena.context, STATUS_FILE, "can't write %s: %s", output->label, cause);
}

static _Noreturn void fail(Output *output) {
    fail_because(output, strerror(errno));
}

static void release(void *data) {
    Output *output = data;
    if (output->descriptor >= 0)
        system_close(output->descriptor);
    if (output->temporary)
        file_remove(output->temporary);
    interrupts_resume(&output->interrupts);
    arena_free(&output->arena);
    heap_free(output->arena.context, output);
}

static Output *output_new(Context *context, const char *path, FileMode limit) {
    Output *output = heap_alloc(context, sizeof *output + BUFFER_SIZE);
    *output =
        (Output){.arena = {.context = context}, .descriptor = -1, .mode = NEW_FILE_MODE & limit};
    output->cleanup = context_defer(context, release, output);
    output->label = arena_printable(&output->arena, path);
    return output;
}

/* Gives the nameless file a name that is not taken. */
static bool link_as(Output *output, const char *name) {
    return system_give_name(output->descriptor, name);
}

static bool create_as(Output *output, const char *name) {
    output->descriptor = system_create(name, output->mode);
    return output->descriptor >= 0;
}

/* What a write to the path would land on. */
static FileInfo output_info(const char *path) {
    return strcmp(path, "-") == 0 ? file_handle_info(STANDARD_OUTPUT) : file_info(path);
}

bool outputs_collide(Arena *arena, const char *a, const char *b) {
    if (!a || !b)
        return false;
    FileInfo first = output_info(a);
    FileInfo second = output_info(b);
    if (first.kind == FILE_NONE || second.kind == FILE_NONE)
        return path_leads_to(arena, a, b) || path_leads_to(arena, b, a);
    return file_is_same(first, second) && first.kind != FILE_DEVICE;
}

bool output_is_temporary(const char *name) {
    return glob_matches(bytes_of(".rwc-*.tmp"), bytes_of(name));
}

static void take_temporary_name(Output *output, bool (*take)(Output *, const char *)) {
    const char *folder = path_parent(&output->arena, output->path);
    interrupts_hold(&output->interrupts);
    for (unsigned attempt = 0; !output->temporary; attempt++) {
        const char *name = arena_printf(&output->arena, "%s/.rwc-%lu-%u.tmp", folder,
                                        system_process_id(), attempt);
        if (take(output, name))
            output->temporary = name;
        else if (errno != EEXIST)
            fail(output);
    }
}

static void create_file(Output *output, const char *path) {
    output->path = arena_strdup(&output->arena, path);
    output->descriptor = system_create_nameless(path_parent(&output->arena, path), output->mode);
    if (output->descriptor < 0)
        take_temporary_name(output, create_as);
}

static void start_file(Output *output, const char *path, FileMode limit) {
    FileKind old = file_link_info(path).kind;
    if (old == FILE_NONE && (errno != ENOENT || !*path))
        fail(output);
    if (old == FILE_FOLDER)
        fail_because(output, "it is a folder");
    if (old == FILE_REGULAR && !file_is_writable(path))
        fail(output);
    create_file(output, path);
    if (old != FILE_NONE)
        access_inherit(output->descriptor, path, old == FILE_REGULAR ? ACCESS_ANY : limit);
}

static bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_is_stream(const char *path) {
    return is_standard_output(path) || strcmp(path, "/dev/stderr") == 0 ||
           glob_matches(bytes_of("/dev/fd/*"), bytes_of(path)) ||
           glob_matches(bytes_of("/proc/self/fd/*"), bytes_of(path)) || file_is_special(path);
}

Output *output_open(Context *context, const char *path, FileMode limit) {
    Output *output = output_new(context, path, limit);
    if (is_standard_output(path)) {
        output->label = "to standard output";
        output->descriptor = system_duplicate(STANDARD_OUTPUT);
    } else if (output_is_stream(path)) {
        output->descriptor = system_open(path, OPEN_TO_APPEND);
    } else {
        start_file(output, path, limit);
    }
    if (output->descriptor < 0)
        fail(output);
    return output;
}

Output *output_open_beside(Context *context, const char *path, FileMode limit) {
    Output *output = output_new(context, path, limit);
    create_file(output, path);
    return output;
}

FileHandle output_handle(const Output *output) {
    return output->descriptor;
}

/* How much of `size` to move in the next system call. */
static size_t next_transfer(Output *output, uint64_t size) {
    if (output->temporary && interrupts_pending())
        fail_because(output, "interrupted");
    return size < MAX_TRANSFER ? (size_t)size : MAX_TRANSFER;
}

static void write_through(Output *output, const char *data, size_t size) {
    while (size > 0) {
        int64_t written = system_write(output->descriptor, data, next_transfer(output, size));
        if (written < 0)
            fail(output);
        data += written;
        size -= (size_t)written;
    }
}

void output_flush(Output *output) {
    write_through(output, output->buffer, output->buffered);
    output->buffered = 0;
}

void output_sync(Output *output) {
    output_flush(output);
    if (output->path && !system_sync(output->descriptor))
        fail(output);
}

/* How much more the buffer takes before the file's next block starts. Never 0. */
static size_t room_in_block(const Output *output) {
    return BUFFER_SIZE - (size_t)(output->size % BUFFER_SIZE);
}

static void count_buffered(Output *output, size_t size) {
    output->buffered += size;
    output->size += size;
    if (output->size % BUFFER_SIZE == 0)
        output_flush(output);
}

void output_write(Output *output, Bytes bytes) {
    while (bytes.size > 0) {
        size_t room = room_in_block(output);
        size_t size = bytes.size < room ? bytes.size : room;
        if (size == BUFFER_SIZE) {
            write_through(output, bytes.data, size);
            output->size += size;
        } else {
            memcpy(output->buffer + output->buffered, bytes.data, size);
            count_buffered(output, size);
        }
        bytes = (Bytes){bytes.data + size, bytes.size - size};
    }
}

/* Each of these three copies some bytes, and returns how many. */

/* Where the pages of both files line up, a file system may share them instead of copying. */
static size_t copy_in_kernel(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    output_flush(output);
    int64_t copied = system_copy(output->descriptor, file, offset, next_transfer(output, size));
    /* If the cause is more than a lack of support, the plain copy will meet it and name it. */
    output->kernel_copy_failed = copied <= 0;
    output->size += copied > 0 ? (size_t)copied : 0;
    return copied > 0 ? (size_t)copied : 0;
}

static size_t copy_through_buffer(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    size_t room = room_in_block(output);
    int64_t got = system_read_at(file, output->buffer + output->buffered,
                                 size < room ? (size_t)size : room, offset);
    if (got <= 0)
        fail_because(output, got < 0 ? strerror(errno) : "the input shrank while it was in use");
    count_buffered(output, (size_t)got);
    return (size_t)got;
}

/* A hole in a sparse file stays one. */
static uint64_t copy_hole(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    if (!output->path || size < MAX_TRANSFER)
        return 0;
    uint64_t hole = system_hole_size(file, offset);
    if (hole == 0)
        return 0;
    hole = hole < size ? hole : size;
    output_flush(output);
    if (!system_append_zeroes(output->descriptor, hole))
        fail(output);
    output->size += hole;
    return hole;
}

void output_copy(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    bool lines_up = offset % SHARED_BLOCK == 0 && output->size % SHARED_BLOCK == 0;
    for (uint64_t end = offset + size, next_look = offset; offset < end;) {
        if (offset >= next_look) {
            offset += copy_hole(output, file, offset, end - offset);
            next_look = offset + MAX_TRANSFER;
        } else if (lines_up && !output->kernel_copy_failed) {
            offset += copy_in_kernel(output, file, offset, end - offset);
        } else {
            offset += copy_through_buffer(output, file, offset, end - offset);
        }
    }
}

uint64_t output_size(const Output *output) {
    return output->size;
}

static bool has_bytes_of(Output *output, FileHandle other) {
    size_t half = BUFFER_SIZE / 2;
    for (uint64_t offset = 0; offset < output->size; offset += half) {
        size_t size = output->size - offset < half ? (size_t)(output->size - offset) : half;
        if (system_read_at(output->descriptor, output->buffer, size, offset) != (int64_t)size ||
            system_read_at(other, output->buffer + half, size, offset) != (int64_t)size ||
            memcmp(output->buffer, output->buffer + half, size) != 0)
            return false;
    }
    return true;
}

bool output_equals(Output *output, const char *path) {
    output_flush(output);
    FileView other;
    if (!file_view_open(&other, path))
        return false;
    bool is_equal = other.size == output->size && has_bytes_of(output, other.handle);
    file_view_close(&other);
    return is_equal;
}

void output_commit(Output *output) {
    output_flush(output);
    if (!output->path || (!output->temporary && link_as(output, output->path)))
        return;
    /* A link can't replace a file, so that takes a second name and a rename. */
    if (!output->temporary)
        take_temporary_name(output, link_as);
    /* Network file systems report a full disk here. */
    bool is_closed = system_close(output->descriptor);
    output->descriptor = -1;
    if (!is_closed || !system_rename(output->temporary, output->path))
        fail(output);
    output->temporary = NULL;
}

void output_commit_as(Output *output, const char *path) {
    output->path = arena_strdup(&output->arena, path);
    output->label = arena_printable(&output->arena, path);
    output_commit(output);
}

void output_close(Output *output) {
    if (output)
        context_release(output->arena.context, output->cleanup);
}
