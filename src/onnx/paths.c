/* File names. */
#include "onnx/paths.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

const char *folder_of_path(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_string(arena, path, (size_t)(slash - path));
}

const char *path_leaf(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_in_folder(Arena *arena, const char *folder, const char *name) {
    if (strcmp(folder, ".") == 0)
        return name;
    return arena_printf(arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

const char *path_with_suffix(Arena *arena, const char *path, const char *suffix) {
    long longest = pathconf(folder_of_path(arena, path), _PC_NAME_MAX);
    long room = (longest > 0 && longest < NAME_MAX ? longest : NAME_MAX) - (long)strlen(suffix);
    const char *leaf = path_leaf(path);
    const char *end = leaf + strlen(leaf);
    while (end > leaf && (end - leaf > room || (*end & 0xC0) == 0x80))
        end--;
    return arena_printf(arena, "%.*s%s", (int)(end - path), path, suffix);
}

const char *path_real(Arena *arena, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? arena_strdup(arena, real) : NULL;
}

/* What a link names, or NULL if the path is no link. */
static const char *follow_once(Arena *arena, const char *path) {
    char buffer[PATH_MAX];
    ssize_t size = readlink(path, buffer, sizeof buffer);
    if (size <= 0)
        return NULL;
    const char *target = arena_string(arena, buffer, (size_t)size);
    return target[0] == '/' ? target : path_in_folder(arena, folder_of_path(arena, path), target);
}

const char *path_follow(Arena *arena, const char *path) {
    for (int links = 0; links < MAX_LINKS; links++) {
        const char *target = follow_once(arena, path);
        if (!target)
            return path;
        path = target;
    }
    return NULL;
}

bool path_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_same_folder(Arena *arena, const char *a, const char *b) {
    return path_same_file(folder_of_path(arena, a), folder_of_path(arena, b));
}

/* Some file systems ignore case, so two spellings of a file's only name are one name. */
static bool is_same_entry(Arena *arena, const char *a, const char *b) {
    struct stat first;
    struct stat second;
    if (strcmp(path_leaf(a), path_leaf(b)) == 0)
        return path_same_folder(arena, a, b);
    return lstat(a, &first) == 0 && first.st_nlink == 1 && lstat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool path_leads_to(Arena *arena, const char *path, const char *entry) {
    for (int links = 0; path && links < MAX_LINKS; links++, path = follow_once(arena, path))
        if (is_same_entry(arena, path, entry))
            return true;
    return false;
}

const char *path_printable(Arena *arena, const char *path) {
    Text text = {.context = arena->context};
    text_add_printable(&text, bytes_of(path));
    const char *result = arena_strdup(arena, text_string(&text));
    text_free(&text);
    return result;
}
