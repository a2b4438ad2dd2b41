/* Files that appear whole or not at all.
 *
 * Where the file system allows, the file has no name until it is committed. Elsewhere it has a
 * temporary one, and interrupts are held back, and polled, for as long as that name exists. */
#include "os/output.h"

#include "os/interrupts.h"
#include "os/path.h"
#include "os/spool.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

enum {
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
    uint64_t expected_size; /* 0 if it is not known. */
    uint64_t reserved;      /* Where the latest reservation on the disk ends. */
    Spool *spool;
};

static _Noreturn void fail_because(Output *output, const char *cause) {
    context_fail(output->arena.context, STATUS_FILE, "can't write %s: %s", output->label, cause);
}

static _Noreturn void fail(Output *output) {
    fail_because(output, strerror(errno));
}

static void release(void *data) {
    Output *output = data;
    spool_free(output->spool);
    if (output->descriptor >= 0)
        system_close(output->descriptor);
    if (output->temporary)
        file_remove(output->temporary);
    interrupts_resume(&output->interrupts);
    arena_free(&output->arena);
    heap_free(output->arena.context, output);
}

static Output *output_new(Context *context, const char *path, FileMode limit) {
    Output *output = heap_alloc(context, sizeof *output);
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
        const char *name = path_join(
            &output->arena, folder,
            arena_printf(&output->arena, ".rwc-%lu-%u.tmp", system_process_id(), attempt));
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
    output->spool = spool_new(context, output->descriptor, !output->path);
    return output;
}

Output *output_open_beside(Context *context, const char *path, FileMode limit) {
    Output *output = output_new(context, path, limit);
    create_file(output, path);
    output->spool = spool_new(context, output->descriptor, false);
    return output;
}

FileHandle output_handle(const Output *output) {
    return output->descriptor;
}

void output_expect(Output *output, uint64_t size) {
    output->expected_size = size;
}

static void heed_interrupts(Output *output) {
    if (output->temporary && interrupts_pending())
        fail_because(output, "interrupted");
}

static void require_written(Output *output, int failure) {
    if (failure)
        fail_because(output, failure == SPOOL_INPUT_SHRANK ? "the input shrank while it was in use"
                                                           : strerror(failure));
}

/* Space that is taken in long stretches makes writing a quarter quicker. They are no longer than a
 * hole that is worth keeping. */
static void reserve_from(Output *output, uint64_t offset) {
    if (!output->path || offset < output->reserved || offset >= output->expected_size)
        return;
    uint64_t rest = output->expected_size - offset;
    output->reserved = offset + (rest < MAX_TRANSFER ? rest : MAX_TRANSFER);
    system_reserve(output->descriptor, offset, output->reserved - offset);
}

static void submit(Output *output) {
    SpoolBlock *block = spool_block(output->spool);
    if (block->size == 0)
        return;
    heed_interrupts(output);
    block->offset = output->size - block->size;
    if (block->size == SPOOL_BLOCK_SIZE)
        reserve_from(output, block->offset);
    require_written(output, spool_submit(output->spool));
}

void output_flush(Output *output) {
    submit(output);
    require_written(output, spool_wait(output->spool));
}

void output_sync(Output *output) {
    output_flush(output);
    if (output->path && !system_sync(output->descriptor))
        fail(output);
}

/* How much of `size` fits before the file's next block starts. */
static size_t fitting_in_block(const Output *output, uint64_t size) {
    size_t room = SPOOL_BLOCK_SIZE - (size_t)(output->size % SPOOL_BLOCK_SIZE);
    return size < room ? (size_t)size : room;
}

static void count_added(Output *output, SpoolBlock *block, size_t size) {
    block->size += size;
    output->size += size;
    if (output->size % SPOOL_BLOCK_SIZE == 0 || block->read_count == SPOOL_MAX_READS)
        submit(output);
}

void output_write(Output *output, Bytes bytes) {
    while (bytes.size > 0) {
        SpoolBlock *block = spool_block(output->spool);
        size_t size = fitting_in_block(output, bytes.size);
        memcpy(block->bytes + block->size, bytes.data, size);
        count_added(output, block, size);
        bytes = (Bytes){bytes.data + size, bytes.size - size};
    }
}

/* Each of these three copies some bytes, and returns how many. */

/* Where the pages of both files line up, a file system may share them instead of copying. */
static size_t copy_in_kernel(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    submit(output);
    heed_interrupts(output);
    reserve_from(output, output->size);
    uint64_t most =
        output->reserved > output->size ? output->reserved - output->size : MAX_TRANSFER;
    int64_t copied = system_copy(output->descriptor, output->size, file, offset,
                                 (size_t)(size < most ? size : most));
    /* If the cause is more than a lack of support, the plain copy will meet it and name it. */
    output->kernel_copy_failed = copied <= 0;
    output->size += copied > 0 ? (size_t)copied : 0;
    return copied > 0 ? (size_t)copied : 0;
}

static size_t copy_through_block(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    SpoolBlock *block = spool_block(output->spool);
    size_t taken = fitting_in_block(output, size);
    block->reads[block->read_count++] = (SpoolRead){file, offset, block->size, taken};
    count_added(output, block, taken);
    return taken;
}

/* A hole in a sparse file stays one. Its last byte is written, so that the file is that long. */
static uint64_t copy_hole(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    uint64_t hole = output->path && size >= MAX_TRANSFER ? system_hole_size(file, offset) : 0;
    if (hole == 0)
        return 0;
    hole = hole < size ? hole : size;
    submit(output);
    output->size += hole - 1;
    output_write(output, (Bytes){"", 1});
    return hole;
}

void output_copy(Output *output, FileHandle file, uint64_t offset, uint64_t size) {
    bool lines_up = output->path && offset % SHARED_BLOCK == 0 && output->size % SHARED_BLOCK == 0;
    for (uint64_t end = offset + size, next_look = offset; offset < end;) {
        if (offset >= next_look) {
            offset += copy_hole(output, file, offset, end - offset);
            next_look = offset + MAX_TRANSFER;
        } else if (lines_up && !output->kernel_copy_failed) {
            offset += copy_in_kernel(output, file, offset, end - offset);
        } else {
            offset += copy_through_block(output, file, offset, end - offset);
        }
    }
}

uint64_t output_size(const Output *output) {
    return output->size;
}

static bool has_bytes_of(Output *output, FileHandle other) {
    char *buffer = spool_block(output->spool)->bytes;
    size_t half = SPOOL_BLOCK_SIZE / 2;
    for (uint64_t offset = 0; offset < output->size; offset += half) {
        size_t size = output->size - offset < half ? (size_t)(output->size - offset) : half;
        if (system_read_at(output->descriptor, buffer, size, offset) != (int64_t)size ||
            system_read_at(other, buffer + half, size, offset) != (int64_t)size ||
            memcmp(buffer, buffer + half, size) != 0)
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
