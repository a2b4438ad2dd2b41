/* Finding ONNX Runtime's shared library. The current folder is never searched. */
#include "author/runtime/server.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSTALL_HELP                                                                            \
    "  help: run `pip install onnxruntime`, or set RWC_ONNXRUNTIME to the path of its library " \
    "(libonnxruntime.so)"

#define LIBRARY_FILE "libonnxruntime.*"

static void *open_file(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Opens the last match of `pattern` under `folder` that loads. */
static void *open_match(Arena *arena, const char *folder, const char *pattern) {
    char *escaped = arena_alloc(arena, 2 * strlen(folder) + 1, 1);
    for (char *end = escaped; *folder; *end++ = *folder++)
        if (strchr("*?[\\", *folder))
            *end++ = '\\';
    glob_t matches = {0};
    void *library = NULL;
    if (glob(arena_printf(arena, "%s/%s", escaped, pattern), 0, NULL, &matches) == 0)
        for (size_t i = matches.gl_pathc; i > 0 && !library; i--)
            library = open_file(matches.gl_pathv[i - 1]);
    globfree(&matches);
    return library;
}

/* Looks in the Python environment whose root is `prefix` followed by `suffix`. */
static void *open_package(Arena *arena, const char *prefix, const char *suffix) {
    if (!prefix || !*prefix)
        return NULL;
    return open_match(arena, arena_printf(arena, "%s%s", prefix, suffix),
                      "lib*/python3*/*-packages/onnxruntime/capi/" LIBRARY_FILE);
}

static void *open_beside_python(Arena *arena) {
    const char *path = getenv("PATH");
    char *rest = NULL;
    char *folder = strtok_r(arena_strdup(arena, path ? path : ""), ":", &rest);
    for (; folder; folder = strtok_r(NULL, ":", &rest)) {
        if (folder[0] != '/' || access(arena_printf(arena, "%s/python3", folder), X_OK) != 0)
            continue;
        void *library = open_package(arena, folder, "/..");
        if (!library) /* Where a system's own Python keeps what pip installs. */
            library = open_package(arena, folder, "/../local");
        if (library)
            return library;
    }
    return NULL;
}

/* Whether someone else could have put a library there, as in /tmp. */
static bool is_public(const char *folder) {
    struct stat status;
    return stat(folder, &status) != 0 || (status.st_mode & S_IWOTH);
}

/* The executable may lie in an environment's bin, inside a Python package, or in the build folder
 * of a checkout that has a virtual environment. */
static void *open_near_executable(Arena *arena) {
    enum { PATH_SIZE = 4096, LEVELS = 4 };
    char *folder = arena_alloc(arena, PATH_SIZE, 1);
    if (readlink("/proc/self/exe", folder, PATH_SIZE - 1) < 0)
        return NULL;
    void *library = NULL;
    for (int level = 0; level < LEVELS && !library; level++) {
        char *slash = strrchr(folder, '/');
        if (!slash)
            break;
        *slash = '\0';
        if (is_public(folder))
            break;
        library = open_package(arena, folder, "");
        library = library ? library : open_package(arena, folder, "/.venv");
        library = library ? library : open_package(arena, folder, "/venv");
        library = library ? library : open_match(arena, folder, "onnxruntime/capi/" LIBRARY_FILE);
    }
    return library;
}

static void *open_named(Arena *arena, const char *path) {
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    void *library = is_folder ? open_match(arena, path, LIBRARY_FILE) : open_file(path);
    if (!library)
        context_fail(arena->context, STATUS_FILE,
                     "can't load ONNX Runtime from RWC_ONNXRUNTIME: %s\n" INSTALL_HELP,
                     is_folder ? "that folder holds no library that loads" : dlerror());
    return library;
}

void *library_open(Context *context) {
    Arena arena = {.context = context};
    const char *named = getenv("RWC_ONNXRUNTIME");
    void *library = named && *named ? open_named(&arena, named) : open_file("libonnxruntime.so.1");
    library = library ? library : open_file("libonnxruntime.so");
    library = library ? library : open_package(&arena, getenv("VIRTUAL_ENV"), "");
    library = library ? library : open_near_executable(&arena);
    library = library ? library : open_beside_python(&arena);
    library = library ? library : open_package(&arena, getenv("HOME"), "/.local");
    if (!library)
        context_fail(context, STATUS_FILE,
                     "this needs ONNX Runtime, which was not found\n" INSTALL_HELP);
    arena_free(&arena);
    return library;
}
