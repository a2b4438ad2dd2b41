/* Rule files and folders on disk. Each function returns NULL, or why it failed. */
#ifndef RWC_CHECK_DISK_H
#define RWC_CHECK_DISK_H

#include "base/text.h"
#include "os/path.h"

typedef struct DiskEntry {
    const char *path;
    const char *identity; /* The same for every path to one file. */
    bool is_folder;
    bool is_regular;
} DiskEntry;

typedef VECTOR(DiskEntry) DiskEntries;

const char *disk_find(Arena *arena, const char *path, DiskEntry *entry);
/* The .rw files in and below a folder, sorted by path. Names that start with a dot are skipped. */
const char *disk_list(Arena *arena, const DiskEntry *folder, DiskEntries *files);
/* The text is terminated. */
const char *disk_read(Arena *arena, const char *path, Bytes *text);
const char *disk_check_size(Arena *arena, const char *path, Bytes text);

/* By path. */
void disk_sort(DiskEntries *files);
/* The last part, without `.rw`. */
const char *path_stem(Arena *arena, const char *path);

#endif
