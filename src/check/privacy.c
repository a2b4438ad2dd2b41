/* Which files see a `private` declaration: those of its own pack.
 *
 * A file that is loaded by itself is a pack by itself, even if it has siblings. So that one file of
 * a folder can still be checked alone, a folder that holds `pack.rw` is always one pack.
 *
 * The shipped packs change together, so they count as one. A copy of one on disk, which is known by
 * its name, belongs with them: that is how they are edited. */
#include "check/checker.h"
#include "check/disk.h"
#include "syntax/limits.h"

#include <string.h>

#define SHIPPED "shipped"

/* Of the `pack.rw` in a folder, or NULL. */
static const char *marker_identity(Arena *arena, const char *folder) {
    DiskEntry entry = {0};
    return disk_find(arena, arena_printf(arena, "%spack.rw", folder), &entry) ? NULL
                                                                              : entry.identity;
}

/* What tells the nearest folder with a `pack.rw` from any other, or "". */
static const char *marked_folder(Arena *arena, const char *folder) {
    const char *identity = marker_identity(arena, folder);
    for (int depth = 0; !identity && depth < MAX_FOLDER_DEPTH; depth++) {
        folder = arena_printf(arena, "%s../", folder);
        identity = marker_identity(arena, folder);
    }
    for (size_t i = 0; identity && shipped_pack_name(i); i++) {
        const char *namesake =
            marker_identity(arena, arena_printf(arena, "%s../%s/", folder, shipped_pack_name(i)));
        if (namesake && !strcmp(namesake, identity))
            return SHIPPED;
    }
    return identity ? identity : "";
}

static const char *pack_root(Arena *arena, const File *file) {
    FileScope *scope = file->scope;
    if (!scope->pack_root)
        scope->pack_root = scope->embedded ? SHIPPED : marked_folder(arena, scope->folder);
    return scope->pack_root;
}

bool sees_private(Checker *checker, const File *viewer, const File *owner) {
    if (viewer == owner || (viewer->scope->is_query && !owner->scope->embedded))
        return true;
    const char *ours = pack_root(checker->arena, viewer);
    const char *theirs = pack_root(checker->arena, owner);
    if (*ours || *theirs)
        return !strcmp(ours, theirs);
    for (size_t i = 0; i < viewer->scope->folders.count; i++)
        for (size_t j = 0; j < owner->scope->folders.count; j++)
            if (viewer->scope->folders.items[i] == owner->scope->folders.items[j])
                return true;
    return false;
}
