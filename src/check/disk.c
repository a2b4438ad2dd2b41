/* Finds, lists and reads rule files. */
#include "check/disk.h"

#include "base/map.h"
#include "syntax/limits.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_extension(const char *path, const char *extension) {
    size_t size = strlen(path);
    size_t tail = strlen(extension);
    return size > tail && !strcmp(path + size - tail, extension);
}

bool path_is_rule_file(const char *path) {
    return has_extension(path, ".rw");
}

bool path_is_model(const char *path) {
    return has_extension(path, ".onnx");
}

const char *path_folder(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? arena_string(arena, path, (size_t)(slash + 1 - path)) : "";
}

const char *path_stem(Arena *arena, const char *path) {
    size_t end = strlen(path) - (path_is_rule_file(path) ? 3 : 0);
    while (end > 1 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return arena_string(arena, path + start, end - start);
}

const char *path_join(Arena *arena, const char *folder, const char *path) {
    return path[0] == '/' ? path : arena_printf(arena, "%s%s", folder, path);
}

const char *path_simplify(Arena *arena, const char *path) {
    char *simple = arena_alloc(arena, strlen(path) + 1, 1);
    size_t size = 0;
    while (*path) {
        Bytes part = {path, strcspn(path, "/")};
        path += part.size + (path[part.size] == '/');
        if (bytes_is(part, "..")) {
            while (size > 0 && simple[--size] != '/') {
            }
        } else if (part.size > 0 && !bytes_is(part, ".")) {
            if (size > 0)
                simple[size++] = '/';
            memcpy(simple + size, part.data, part.size);
            size += part.size;
        }
    }
    simple[size] = '\0';
    return simple;
}

static const char *system_failure(Arena *arena, const char *path) {
    char buffer[128];
    return arena_printf(arena, "can't read %s: %s", path, strerror_r(errno, buffer, sizeof buffer));
}

const char *disk_find(Arena *arena, const char *path, DiskEntry *entry) {
    struct stat status;
    if (stat(path, &status) != 0)
        return system_failure(arena, path);
    const char *identity =
        arena_printf(arena, "%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    *entry = (DiskEntry){path, identity, S_ISDIR(status.st_mode), S_ISREG(status.st_mode)};
    return NULL;
}

/* What a failed allocation must not leave open. It lives in the arena, past any such failure. */
typedef struct Handle {
    DIR *folder;
    int file;
    Cleanup *cleanup;
} Handle;

static void close_handle(void *data) {
    Handle *handle = data;
    if (handle->folder)
        closedir(handle->folder);
    if (handle->file >= 0)
        close(handle->file);
}

static Handle *new_handle(Arena *arena) {
    Handle *handle = NEW(arena, Handle);
    handle->file = -1;
    handle->cleanup = context_defer(arena->context, close_handle, handle);
    return handle;
}

static const char *read_all(Arena *arena, int file, const char *path, Bytes *text) {
    struct stat status;
    size_t expected = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    size_t capacity = 0;
    char *data = NULL;
    for (size_t size = 0; size <= MAX_FILE_BYTES && expected <= MAX_FILE_BYTES;) {
        if (size == capacity)
            data = vector_grow_in(arena, data, &capacity, size + expected + 1, 1);
        ssize_t count = read(file, data + size, capacity - size);
        if (count < 0 && errno != EINTR)
            return system_failure(arena, path);
        if (count == 0) {
            data[size] = '\0';
            *text = (Bytes){data, size};
            return NULL;
        }
        size += count > 0 ? (size_t)count : 0;
    }
    return arena_printf(arena, "%s is too large for a rule file: the limit is %d MB", path,
                        MAX_FILE_BYTES >> 20);
}

const char *disk_read(Arena *arena, const char *path, Bytes *text) {
    Handle *handle = new_handle(arena);
    handle->file = open(path, O_RDONLY | O_CLOEXEC);
    const char *failure =
        handle->file < 0 ? system_failure(arena, path) : read_all(arena, handle->file, path, text);
    context_release(arena->context, handle->cleanup);
    return failure;
}

typedef VECTOR(const char *) Paths;

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const DiskEntry *)a)->path, ((const DiskEntry *)b)->path);
}

static const char *read_folder(Arena *arena, const char *path, Paths *paths) {
    Handle *handle = new_handle(arena);
    handle->folder = opendir(path);
    const char *failure = handle->folder ? NULL : system_failure(arena, path);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    while (handle->folder) {
        errno = 0;
        const struct dirent *entry = readdir(handle->folder);
        if (!entry) {
            failure = errno ? system_failure(arena, path) : NULL;
            break;
        }
        if (entry->d_name[0] != '.' &&
            (entry->d_type != DT_REG || path_is_rule_file(entry->d_name)))
            ARENA_PUSH(arena, paths, arena_printf(arena, "%s%s%s", path, slash, entry->d_name));
    }
    context_release(arena->context, handle->cleanup);
    if (paths->count > 1)
        qsort((void *)paths->items, paths->count, sizeof *paths->items, compare_paths);
    return failure;
}

typedef struct Walk {
    Arena *arena;
    DiskEntries *files;
    Map folders; /* By identity: a bool that is true while the walk is inside it. */
} Walk;

static const char *walk_folder(Walk *walk, const DiskEntry *folder, int depth);

static const char *walk_entry(Walk *walk, const char *path, int depth) {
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

static const char *walk_folder(Walk *walk, const DiskEntry *folder, int depth) {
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
    Paths paths = {0};
    const char *failure = read_folder(arena, folder->path, &paths);
    for (size_t i = 0; i < paths.count && !failure; i++)
        failure = walk_entry(walk, paths.items[i], depth);
    *inside = false;
    return failure;
}

const char *disk_list(Arena *arena, const DiskEntry *folder, DiskEntries *files) {
    Walk walk = {.arena = arena, .files = files};
    const char *failure = walk_folder(&walk, folder, 0);
    map_free(arena->context, &walk.folders);
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, compare_entries);
    return failure;
}
