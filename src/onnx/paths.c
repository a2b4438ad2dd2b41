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

const char *path_real(Arena *arena, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? arena_strdup(arena, real) : NULL;
}

const char *path_follow(Arena *arena, const char *path) {
    for (int links = 0; links < MAX_LINKS; links++) {
        char buffer[PATH_MAX];
        ssize_t size = readlink(path, buffer, sizeof buffer);
        if (size <= 0)
            return path;
        const char *target = arena_string(arena, buffer, (size_t)size);
        path =
            target[0] == '/' ? target : path_in_folder(arena, folder_of_path(arena, path), target);
    }
    return NULL;
}

bool path_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *path_printable(Arena *arena, const char *path) {
    Text text = {.context = arena->context};
    text_add_printable(&text, bytes_of(path));
    const char *result = arena_strdup(arena, text_string(&text));
    text_free(&text);
    return result;
}
