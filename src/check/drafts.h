/* The disk as it would be if an editor saved its drafts. Without drafts, this is disk.h. */
#ifndef RWC_CHECK_DRAFTS_H
#define RWC_CHECK_DRAFTS_H

#include "base/map.h"
#include "check/check.h"
#include "check/disk.h"

typedef struct Drafts {
    Arena *arena;
    Map by_identity;
    DiskEntries unsaved; /* Those that have no file yet. The identity of each is its whole path. */
} Drafts;

Drafts drafts_index(Arena *arena, const Draft *drafts, size_t count);
/* As disk_find and disk_list. */
const char *drafts_find(const Drafts *drafts, const char *path, DiskEntry *entry);
const char *drafts_list(const Drafts *drafts, const DiskEntry *folder, DiskEntries *files);
/* NULL if the file is to be read from the disk. */
const Draft *drafts_get(const Drafts *drafts, const DiskEntry *entry);

#endif
