/* Lays drafts over the files on disk. */
#include "check/drafts.h"

/* One spelling for every path to a file that does not exist. */
static const char *whole_path(Arena *arena, const char *path) {
    const char *folder = path_real(arena, path_parent(arena, path));
    if (folder)
        return path_join(arena, folder, path_leaf(path));
    return path_is_absolute(path) ? path_join(arena, "/", path_simplify(arena, path)) : path;
}

Drafts drafts_index(Arena *arena, const Draft *drafts, size_t count) {
    Drafts index = {.arena = arena, .by_identity = {.arena = arena}};
    for (const Draft *draft = drafts; count > 0; draft++, count--) {
        DiskEntry entry = {0};
        bool is_unsaved = disk_find(arena, draft->path, &entry) != NULL;
        if (is_unsaved)
            entry = (DiskEntry){draft->path, whole_path(arena, draft->path), false, true};
        if (drafts_get(&index, &entry))
            continue;
        map_put_text(arena->context, &index.by_identity, entry.identity, (void *)draft);
        if (is_unsaved)
            ARENA_PUSH(arena, &index.unsaved, entry);
    }
    return index;
}

const Draft *drafts_get(const Drafts *drafts, const DiskEntry *entry) {
    return map_get_text(&drafts->by_identity, entry->identity);
}

const char *drafts_find(const Drafts *drafts, const char *path, DiskEntry *entry) {
    const char *failure = disk_find(drafts->arena, path, entry);
    if (!failure || drafts->unsaved.count == 0)
        return failure;
    DiskEntry unsaved = {path, whole_path(drafts->arena, path), false, true};
    if (!drafts_get(drafts, &unsaved))
        return failure;
    *entry = unsaved;
    return NULL;
}

const char *drafts_list(const Drafts *drafts, const DiskEntry *folder, DiskEntries *files) {
    const char *failure = disk_list(drafts->arena, folder, files);
    const char *real = drafts->unsaved.count > 0 ? path_real(drafts->arena, folder->path) : NULL;
    if (failure || !real)
        return failure;
    for (size_t i = 0; i < drafts->unsaved.count; i++) {
        DiskEntry entry = drafts->unsaved.items[i];
        if (!path_is_under(entry.identity, real) || !path_is_rule_file(entry.identity) ||
            strstr(entry.identity + strlen(real), "/."))
            continue;
        ARENA_PUSH(drafts->arena, files, entry);
    }
    disk_sort(files);
    return NULL;
}
