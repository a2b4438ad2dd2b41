/* Finds the external data that the models in a folder name. */
#include "onnx/folder_scan.h"

#include "os/folder.h"
#include "os/output.h"

#include <errno.h>

/* A look into each of so many takes about as long as the rest of a small run. */
enum { FEW_FILES = 256 };
enum { LEVELS_ABOVE = 2 };

static bool is_named_like_model(const FolderScan *scan, const char *name) {
    const char *leaf = scan->outgoing ? path_leaf(scan->outgoing) : NULL;
    return strstr(name, ".onnx") || (leaf && starts_with_any_case(name, leaf));
}

/* A hard link keeps a model alive, perhaps in another folder, and a symbolic link does not. */
static bool is_outgoing_model(const FolderScan *scan, const char *path) {
    if (!scan->outgoing || !path_leads_to(scan->arena, path, scan->outgoing))
        return false;
    FileInfo info = file_link_info(scan->outgoing);
    return info.kind == FILE_LINK || info.name_count == 1;
}

static void add_references(FolderScan *scan, const char *model, const StringList *locations) {
    bool is_outgoing = is_outgoing_model(scan, model);
    for (size_t i = 0; i < locations->count; i++) {
        const char *path = path_join(scan->arena, scan->path, locations->items[i]);
        ARENA_PUSH(scan->arena, &scan->references,
                   (DataReference){model, locations->items[i], path, file_info(path), is_outgoing});
    }
}

static void scan_file(FolderScan *scan, const char *name) {
    Arena *arena = scan->arena;
    ArenaMark mark = arena_mark(arena);
    const char *path = path_join(arena, scan->path, name);
    StringList locations = {0};
    FileInfo unreadable =
        file_list_locations(arena, path, &locations) ? (FileInfo){0} : file_info(path);
    if (unreadable.kind != FILE_NONE)
        ARENA_PUSH(arena, &scan->unreadable,
                   (UnreadableFile){path, unreadable, is_named_like_model(scan, name)});
    if (locations.count > 0)
        add_references(scan, path, &locations);
    else if (unreadable.kind == FILE_NONE)
        arena_rewind(arena, mark);
}

bool scan_start(FolderScan *scan) {
    FolderEntries entries = {0};
    FolderStatus status = folder_list(scan->arena, scan->path, &entries);
    if (status == FOLDER_READ_FAILED) {
        const char *cause = strerror(errno);
        context_fail(scan->arena->context, STATUS_FILE, "can't write in the folder %s: %s",
                     arena_printable(scan->arena, scan->path), cause);
    }
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++)
        if (entries.items[i].kind != FILE_FOLDER && !output_is_temporary(entries.items[i].name))
            entries.items[count++] = entries.items[i];
    for (size_t i = 0; i < count; i++) {
        const char *name = entries.items[i].name;
        if (count <= FEW_FILES || is_named_like_model(scan, name))
            scan_file(scan, name);
        else
            ARENA_PUSH(scan->arena, &scan->unseen, name);
    }
    return status == FOLDER_LISTED;
}

void scan_finish(FolderScan *scan) {
    for (size_t i = 0; i < scan->unseen.count; i++)
        scan_file(scan, scan->unseen.items[i]);
    scan->unseen.count = 0;
    const char *path = scan->path;
    for (int level = 0; level < LEVELS_ABOVE; level++) {
        path = path_join(scan->arena, path, "..");
        FolderScan above = {.arena = scan->arena, .path = path};
        scan_start(&above);
        for (size_t i = 0; i < above.references.count; i++)
            if (strpbrk(above.references.items[i].location, PATH_SEPARATORS))
                ARENA_PUSH(scan->arena, &scan->references, above.references.items[i]);
    }
}

const DataReference *scan_find_reference(const FolderScan *scan, const char *path,
                                         bool is_outgoing) {
    FileInfo info = file_info(path);
    bool exists = info.kind != FILE_NONE;
    for (size_t i = 0; i < scan->references.count; i++) {
        const DataReference *reference = &scan->references.items[i];
        if (reference->is_outgoing != is_outgoing || (reference->info.kind != FILE_NONE) != exists)
            continue;
        if (exists ? file_is_same(reference->info, info)
                   : path_leads_to(scan->arena, reference->path, path))
            return reference;
    }
    return NULL;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A shared folder is full of other users' logs and scratch files, which keep changing. If those
 * counted, every run would leave its data behind. */
static bool may_read(const UnreadableFile *reader, const char *path, const FileInfo *data) {
    bool is_older = is_later(data->modified, reader->info.changed);
    if (reader->info.owner != data->owner)
        return reader->is_named_like_model && !is_older;
    /* A model is often copied ahead of its data, so only rwc's own data is cleared by its age. */
    return !is_older || access_origin(path) == ORIGIN_OTHER;
}

const char *scan_find_unreadable(const FolderScan *scan, const char *path) {
    FileInfo data = file_info(path);
    for (size_t i = 0; data.kind != FILE_NONE && i < scan->unreadable.count; i++) {
        const UnreadableFile *reader = &scan->unreadable.items[i];
        if (may_read(reader, path, &data) && !path_same_file(reader->path, path))
            return reader->path;
    }
    return NULL;
}
