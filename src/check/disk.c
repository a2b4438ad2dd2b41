/* Finds, lists and reads rule files. */
#include "check/disk.h"

#include "base/map.h"
#include "os/folder.h"
#include "os/input.h"
#include "os/path.h"
#include "syntax/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *path_stem(Arena *arena, const char *path) {
    size_t end = strlen(path) - (path_is_rule_file(path) ? 3 : 0);
    while (end > 1 && path_is_separator(path[end - 1]))
        end--;
    return path_leaf(arena_string(arena, path, end));
}

static const char *system_failure(Arena *arena, const char *path) {
    return arena_printf(arena, "can't read %s: %s", path, strerror(errno));
}

const char *disk_find(Arena *arena, const char *path, DiskEntry *entry) {
    FileInfo info = file_info(path);
    if (info.kind == FILE_NONE)
        return system_failure(arena, path);
    const char *identity = arena_printf(arena, "%" PRIx64 ":%" PRIx64, info.device, info.inode);
    *entry = (DiskEntry){path, identity, info.kind == FILE_FOLDER, info.kind == FILE_REGULAR};
    return NULL;
}

const char *disk_check_size(Arena *arena, const char *path, Bytes text) {
    if (text.size > MAX_FILE_BYTES)
        return arena_printf(arena, "%s is too large for a rule file: the limit is %d MB", path,
                            MAX_FILE_BYTES >> 20);
    return NULL;
}

const char *disk_read(Arena *arena, const char *path, Bytes *text) {
    return input_read_whole(arena, path, MAX_FILE_BYTES, text) ? disk_check_size(arena, path, *text)
                                                               : system_failure(arena, path);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const DiskEntry *)a)->path, ((const DiskEntry *)b)->path);
}

void disk_sort(DiskEntries *files) {
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, compare_entries);
}

typedef struct FolderWalk {
    Arena *arena;
    DiskEntries *files;
    Map folders; /* By identity: a bool that is true while the walk is inside it. */
} FolderWalk;

static const char *walk_folder(FolderWalk *walk, const DiskEntry *folder, int depth);

static const char *walk_entry(FolderWalk *walk, const char *folder, FolderEntry listed, int depth) {
    if (listed.name[0] == '.' || (listed.kind == FILE_REGULAR && !path_is_rule_file(listed.name)))
        return NULL;
    const char *path =
        path_join(walk->arena, strcmp(folder, ".") == 0 ? "./" : folder, listed.name);
    DiskEntry entry = {0};
    const char *failure = disk_find(walk->arena, path, &entry);
    if (entry.is_folder)
        return walk_folder(walk, &entry, depth + 1);
    if (!path_is_rule_file(path))
        return NULL;
    if (!failure && !entry.is_regular)
        failure = arena_printf(walk->arena, "%s is not a regular file", path);
    if (!failure)
        ARENA_PUSH(walk->arena, walk->files, entry);
    return failure;
}

static const char *walk_folder(FolderWalk *walk, const DiskEntry *folder, int depth) {
    Arena *arena = walk->arena;
    bool *inside = map_get_text(&walk->folders, folder->identity);
    if (inside && *inside)
        return arena_printf(arena, "%s is a link to a folder that holds it", folder->path);
    if (inside)
        return NULL;
    if (depth > MAX_FOLDER_DEPTH)
        return arena_printf(arena, "%s is more than %d folders deep", folder->path,
                            MAX_FOLDER_DEPTH);
    if (walk->folders.count >= MAX_FILES)
        return arena_printf(arena, "a pack may hold at most %d folders; %s is one more", MAX_FILES,
                            folder->path);
    inside = NEW(arena, bool);
    *inside = true;
    map_put_text(arena->context, &walk->folders, folder->identity, inside);
    FolderEntries entries = {0};
    if (folder_list(arena, folder->path, &entries) != FOLDER_LISTED)
        return system_failure(arena, folder->path);
    folder_sort(&entries);
    const char *failure = NULL;
    for (size_t i = 0; i < entries.count && !failure; i++)
        failure = walk_entry(walk, folder->path, entries.items[i], depth);
    *inside = false;
    return failure;
}

const char *disk_list(Arena *arena, const DiskEntry *folder, DiskEntries *files) {
    FolderWalk walk = {.arena = arena, .files = files, .folders = {.arena = arena}};
    const char *failure = walk_folder(&walk, folder, 0);
    disk_sort(files);
    return failure;
}
