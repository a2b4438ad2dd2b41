/* Copies of data files in a temporary file. */
#include "os/mapping.h"

#include <errno.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { WINDOW_SIZE = 64 * 1024 * 1024 };

typedef struct Spill {
    Arena *arena;
    FILE *file;
    uint64_t size; /* A whole number of pages. */
    Bytes room;    /* What is left of the latest window, which maps the file from `size` on. */
} Spill;

static void close_file(void *data) {
    const Spill *spill = data;
    if (spill->file)
        fclose(spill->file);
}

static Spill *spill_new(Arena *arena) {
    Spill *spill = NEW(arena, Spill);
    spill->arena = arena;
    context_defer(arena->context, close_file, spill);
    spill->file = tmpfile();
    return spill->file ? spill : NULL;
}

static void close_window(void *window) {
    mapping_close(window);
}

static bool open_window(Spill *spill, size_t size) {
    Mapping *window = NEW(spill->arena, Mapping);
    *window = (Mapping){.context = spill->arena->context, .label = "a temporary file"};
    context_defer(window->context, close_window, window);
    bool opened = mapping_open(window, fileno(spill->file), spill->size, size, false);
    spill->room = window->bytes;
    return opened;
}

static bool append(const Spill *spill, FileHandle file, size_t size) {
    if (lseek(fileno(spill->file), (off_t)spill->size, SEEK_SET) < 0)
        return false;
    for (off_t done = 0; (size_t)done < size;) {
        ssize_t sent = sendfile(fileno(spill->file), file, &done, size - (size_t)done);
        if (sent == 0)
            errno = ENODATA;
        if (sent <= 0 && errno != EINTR)
            return false;
    }
    return true;
}

Bytes spill_add(Arena *arena, Spill **shared, FileHandle file, size_t size) {
    Spill *spill = *shared = *shared ? *shared : spill_new(arena);
    if (!spill)
        return (Bytes){0};
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t taken = (size + page - 1) / page * page;
    if (taken > spill->room.size && !open_window(spill, taken > WINDOW_SIZE ? taken : WINDOW_SIZE))
        return (Bytes){0};
    if (!append(spill, file, size))
        return (Bytes){0};
    Bytes copy = {spill->room.data, size};
    spill->room = (Bytes){copy.data + taken, spill->room.size - taken};
    spill->size += taken;
    return copy;
}
