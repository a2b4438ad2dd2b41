/* Locks a folder, and finds what its models read. */
#include "onnx/folder.h"

#include "onnx/output.h"
#include "os/interrupts.h"
#include "os/path.h"

#include <errno.h>
#include <poll.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

/* A run holds the lock only while it changes names, but another program may hold it for good. */
enum { MAX_WAIT_MS = 120 * 1000, MAX_PAUSE_MS = 32 };
/* A look into each of so many takes about as long as the rest of a small run. */
enum { FEW_FILES = 256 };
enum { LEVELS_ABOVE = 2 };

static _Noreturn void fail(const Folder *folder, const char *cause) {
    context_fail(folder->arena->context, STATUS_FILE, "can't write in the folder %s: %s",
                 path_printable(folder->arena, folder->path), cause);
}

bool folder_open(Folder *folder) {
    folder->entries = opendir(folder->path);
    return folder->entries != NULL;
}

/* The folder itself is locked, so a kill leaves no lock file behind. A file system that has no
 * locks gives another error, and is written without one. */
void folder_lock(Folder *folder) {
    int pause = 1;
    for (int waited = 0; flock(dirfd(folder->entries), LOCK_EX | LOCK_NB) != 0; waited += pause) {
        if (errno != EWOULDBLOCK)
            return;
        if (interrupts_pending())
            fail(folder, "interrupted");
        if (waited > MAX_WAIT_MS)
            fail(folder, "another program keeps it locked");
        poll(NULL, 0, pause);
        pause += pause < MAX_PAUSE_MS;
    }
}

void folder_sync(const Folder *folder) {
    fsync(dirfd(folder->entries));
}

void folder_close(Folder *folder) {
    if (folder->parent)
        folder_close(folder->parent);
    if (!folder->entries)
        return;
    /* Closing is not enough if another thread has forked. */
    flock(dirfd(folder->entries), LOCK_UN);
    closedir(folder->entries);
    folder->entries = NULL;
}

static bool is_named_like_model(const char *name, const char *outgoing) {
    const char *leaf = outgoing ? path_leaf(outgoing) : NULL;
    return strstr(name, ".onnx") || (leaf && strncasecmp(name, leaf, strlen(leaf)) == 0);
}

/* A hard link keeps a model alive, perhaps in another folder, and a symbolic link does not. */
static bool goes_with(Arena *arena, const char *path, const char *outgoing) {
    struct stat status;
    return outgoing && path_leads_to(arena, path, outgoing) && lstat(outgoing, &status) == 0 &&
           (S_ISLNK(status.st_mode) || status.st_nlink == 1);
}

static void add_claims(Folder *folder, const char *model, const PathList *locations,
                       bool is_outgoing) {
    for (size_t i = 0; i < locations->count; i++) {
        const char *location = locations->items[i];
        const char *path =
            location[0] == '/' ? location : path_in_folder(folder->arena, folder->path, location);
        struct stat status = {0};
        bool exists = stat(path, &status) == 0;
        ARENA_PUSH(
            folder->arena, &folder->claims,
            (Claim){model, location, path, exists, is_outgoing, status.st_dev, status.st_ino});
    }
}

static void survey_file(Folder *folder, const char *name, const char *outgoing) {
    Arena *arena = folder->arena;
    ArenaMark mark = arena_mark(arena);
    const char *path = path_in_folder(arena, folder->path, name);
    PathList locations = {0};
    struct stat status;
    bool is_unreadable = !file_list_locations(arena, path, &locations) && stat(path, &status) == 0;
    if (is_unreadable)
        ARENA_PUSH(arena, &folder->unreadable,
                   (Unreadable){path, status, is_named_like_model(name, outgoing)});
    if (locations.count > 0)
        add_claims(folder, path, &locations, goes_with(arena, path, outgoing));
    else if (!is_unreadable)
        arena_rewind(arena, mark);
}

static void list_names(Folder *folder) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder->entries);
        if (!entry && errno != 0)
            fail(folder, strerror(errno));
        if (!entry)
            return;
        if (entry->d_type != DT_DIR && !output_is_temporary(entry->d_name))
            ARENA_PUSH(folder->arena, &folder->unseen, arena_strdup(folder->arena, entry->d_name));
    }
}

void folder_survey(Folder *folder, const char *outgoing) {
    list_names(folder);
    PathList *names = &folder->unseen;
    size_t left = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (names->count <= FEW_FILES || is_named_like_model(names->items[i], outgoing))
            survey_file(folder, names->items[i], outgoing);
        else
            names->items[left++] = names->items[i];
    }
    names->count = left;
}

void folder_survey_rest(Folder *folder, const char *outgoing) {
    for (size_t i = 0; i < folder->unseen.count; i++)
        survey_file(folder, folder->unseen.items[i], outgoing);
    folder->unseen.count = 0;
}

void folder_survey_above(Folder *folder) {
    Arena *arena = folder->arena;
    Folder *below = folder;
    for (int level = 0; level < LEVELS_ABOVE; level++, below = below->parent) {
        Folder *above = below->parent = NEW(arena, Folder);
        *above = (Folder){.arena = arena, .path = path_in_folder(arena, below->path, "..")};
        if (folder_open(above))
            folder_survey(above, NULL);
        for (size_t i = 0; i < above->claims.count; i++)
            if (strchr(above->claims.items[i].location, '/'))
                ARENA_PUSH(arena, &folder->claims, above->claims.items[i]);
    }
}

const Claim *folder_claim_on(const Folder *folder, const char *path, bool is_outgoing) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    for (size_t i = 0; i < folder->claims.count; i++) {
        const Claim *claim = &folder->claims.items[i];
        if (claim->is_outgoing != is_outgoing || claim->exists != exists)
            continue;
        if (exists ? claim->device == status.st_dev && claim->inode == status.st_ino
                   : path_leads_to(folder->arena, claim->path, path))
            return claim;
    }
    return NULL;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A shared folder is full of other users' logs and scratch files, which keep changing. If those
 * counted, every run would leave its data behind. */
static bool may_read(const Unreadable *reader, const char *path, const struct stat *data) {
    bool is_older = is_later(data->st_mtim, reader->status.st_ctim);
    if (reader->status.st_uid != data->st_uid)
        return reader->is_named_like_model && !is_older;
    /* A model is often copied ahead of its data, so only rwc's own data is cleared by its age. */
    return !is_older || access_origin(path) == ORIGIN_OTHER;
}

const char *folder_hidden_reader(const Folder *folder, const char *path) {
    struct stat data;
    if (folder->unreadable.count == 0 || stat(path, &data) != 0)
        return NULL;
    for (size_t i = 0; i < folder->unreadable.count; i++) {
        const Unreadable *reader = &folder->unreadable.items[i];
        if (may_read(reader, path, &data) && !path_same_file(reader->path, path))
            return reader->path;
    }
    return NULL;
}
