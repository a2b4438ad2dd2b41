/* One temporary file for the contents of many, when a process may map no more of them. */
#include "os/mapping.h"

#include "os/system.h"

#include <errno.h>

enum { WINDOW_SIZE = 64 * 1024 * 1024, COPY_SIZE = 16 * 1024 };

typedef struct Spill {
    FileHandle file;
    uint64_t size; /* A whole number of pages. */
    Bytes room;    /* What is left of the latest window, which maps the file from `size` on. */
} Spill;

static void close_file(void *data) {
    const Spill *spill = data;
    if (spill->file >= 0)
        system_close(spill->file);
}

static void close_window(void *window) {
    mapping_close(window);
}

static bool open_window(Arena *arena, Spill *spill, size_t size) {
    Mapping *window = NEW(arena, Mapping);
    *window = (Mapping){.context = arena->context, .label = "a temporary file"};
    context_defer(window->context, close_window, window);
    bool opened = mapping_open(window, spill->file, spill->size, size, false);
    spill->room = window->bytes;
    return opened;
}

/* Adds zeroes after the copy, so that it takes `taken` bytes. */
static bool append(const Spill *spill, FileHandle file, size_t size, size_t taken) {
    char buffer[COPY_SIZE];
    for (size_t done = 0; done < size;) {
        size_t wanted = size - done < sizeof buffer ? size - done : sizeof buffer;
        int64_t got = system_read_at(file, buffer, wanted, done);
        if (got == 0)
            errno = ENODATA;
        int64_t written = got > 0 ? system_write(spill->file, buffer, (size_t)got) : -1;
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return system_append_zeroes(spill->file, taken - size);
}

Bytes spill_add(Arena *arena, Spill **shared, FileHandle file, size_t size) {
    if (!*shared) {
        *shared = NEW(arena, Spill);
        (*shared)->file = -1;
        context_defer(arena->context, close_file, *shared);
        (*shared)->file = system_create_scratch();
    }
    Spill *spill = *shared;
    size_t page = system_page_size();
    size_t taken = (size + page - 1) / page * page;
    size_t window = taken > WINDOW_SIZE ? taken : WINDOW_SIZE;
    if (spill->file < 0 || (taken > spill->room.size && !open_window(arena, spill, window)) ||
        !append(spill, file, size, taken))
        return (Bytes){0};
    Bytes copy = {spill->room.data, size};
    spill->room = (Bytes){copy.data + taken, spill->room.size - taken};
    spill->size += taken;
    return copy;
}
