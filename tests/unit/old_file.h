/* A file to replace, on a system that has neither nameless files nor copying in the kernel. The
 * command's tests cover a system that has both. */
#ifndef RWC_TESTS_OLD_FILE_H
#define RWC_TESTS_OLD_FILE_H

#include "unit.h"

#include "os/folder.h"
#include "os/input.h"
#include "os/output.h"

#ifdef __linux__
#include <errno.h>
#include <unistd.h>

/* These two take the place of the C library's. */
int access(UNIT_UNUSED const char *name, UNIT_UNUSED int type) {
    errno = ENOENT;
    return -1;
}

long syscall(UNIT_UNUSED long sysno, ...) {
    errno = ENOSYS;
    return -1;
}
#endif

typedef struct Place {
    Arena *arena;
    const char *folder;
    const char *path; /* Holds "old". */
} Place;

static inline void save(Context *context, const char *path, Bytes contents) {
    Output *output = output_open(context, path, ACCESS_ANY);
    output_write(output, contents);
    output_commit(output);
    output_close(output);
}

static inline Place place_new(Arena *arena) {
    Place place = {arena, temporary_folder_new(arena).path, NULL};
    place.path = arena_printf(arena, "%s/out", place.folder);
    save(arena->context, place.path, bytes_of("old"));
    return place;
}

static inline size_t count_files(const Place *place) {
    FolderEntries entries = {0};
    ck_assert_int_eq(folder_list(place->arena, place->folder, &entries), FOLDER_LISTED);
    return entries.count;
}

static inline bool holds(const Place *place, Bytes contents) {
    Bytes found;
    return input_read_whole(place->arena, place->path, SIZE_MAX, &found) &&
           bytes_equal(found, contents);
}

static inline void place_end(const Place *place, Bytes contents) {
    ck_assert(holds(place, contents));
    ck_assert_uint_eq(count_files(place), 1);
}

#endif
