/* Finding ONNX Runtime's shared library.
 *
 * Releases differ in their faults, so the one that counts is the one that the user's Python would
 * import. Once a package is found the search ends, even if its library does not load. The current
 * folder is never searched. */
#include "tools/runtime/server.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSTALL_HELP                                                                            \
    "  help: run `pip install onnxruntime`, or set RWC_ONNXRUNTIME to the path of its library " \
    "(libonnxruntime.so)"

#define LIBRARY_FILE "libonnxruntime.*"
/* The folder of the Python package that holds the library. */
#define PACKAGE "onnxruntime/capi"

enum { PATH_SIZE = 4096 };

static void *open_file(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* The last match of `pattern` under `folder`, or NULL. */
static const char *find_match(Arena *arena, const char *folder, const char *pattern) {
    char *escaped = arena_alloc(arena, 2 * strlen(folder) + 1, 1);
    for (char *end = escaped; *folder; *end++ = *folder++)
        if (strchr("*?[\\", *folder))
            *end++ = '\\';
    char *match = arena_alloc(arena, PATH_SIZE, 1);
    glob_t matches = {0};
    if (glob(arena_printf(arena, "%s/%s", escaped, pattern), 0, NULL, &matches) == 0)
        snprintf(match, PATH_SIZE, "%s", matches.gl_pathv[matches.gl_pathc - 1]);
    globfree(&matches);
    return *match ? match : NULL;
}

/* Looks in the Python environment whose root is `prefix` followed by `suffix`. */
static const char *find_in_environment(Arena *arena, const char *prefix, const char *suffix) {
    if (!prefix || !*prefix)
        return NULL;
    return find_match(arena, arena_printf(arena, "%s%s", prefix, suffix),
                      "lib*/python3*/*-packages/" PACKAGE);
}

static const char *find_on_python_path(Arena *arena) {
    const char *path = getenv("PYTHONPATH");
    const char *package = NULL;
    char *rest = NULL;
    char *folder = strtok_r(arena_strdup(arena, path ? path : ""), ":", &rest);
    for (; folder && !package; folder = strtok_r(NULL, ":", &rest))
        package = find_match(arena, folder, PACKAGE);
    return package;
}

/* Only Python can say where its packages are: it may be a shim, or have a user's own folder. */
static const char *ask_python(Arena *arena) {
    static const char command[] =
        "python3 -c 'import sys; sys.path[:] = filter(None, sys.path); import importlib.util; "
        "print(end=importlib.util.find_spec(\"onnxruntime\").submodule_search_locations[0])' "
        "</dev/null";
    char *folder = arena_alloc(arena, PATH_SIZE, 1);
    FILE *answer = popen(command, "r"); /* NOLINT(cert-env33-c): the command is a constant. */
    if (!answer)
        return NULL;
    size_t size = fread(folder, 1, PATH_SIZE - 1, answer);
    return pclose(answer) == 0 && size > 0 ? find_match(arena, folder, "capi") : NULL;
}

/* Whether someone else could have put a library there, as in /tmp. */
static bool is_public(const char *folder) {
    struct stat status;
    return stat(folder, &status) != 0 || (status.st_mode & S_IWOTH);
}

/* The executable may lie in an environment's bin, inside a Python package, or in the build folder
 * of a checkout that has a virtual environment. */
static const char *find_near_executable(Arena *arena) {
    enum { LEVELS = 4 };
    char *folder = arena_alloc(arena, PATH_SIZE, 1);
    if (readlink("/proc/self/exe", folder, PATH_SIZE - 1) < 0)
        return NULL;
    const char *package = NULL;
    for (int level = 0; level < LEVELS && !package; level++) {
        char *slash = strrchr(folder, '/');
        if (!slash)
            break;
        *slash = '\0';
        if (is_public(folder))
            break;
        package = find_in_environment(arena, folder, "");
        package = package ? package : find_in_environment(arena, folder, "/.venv");
        package = package ? package : find_in_environment(arena, folder, "/venv");
        package = package ? package : find_match(arena, folder, PACKAGE);
    }
    return package;
}

static void *open_package(Arena *arena, const char *package) {
    const char *file = find_match(arena, package, LIBRARY_FILE);
    void *library = file ? open_file(file) : NULL;
    if (!library)
        context_fail(arena->context, STATUS_FILE,
                     "can't load the ONNX Runtime in %s: %s\n"
                     "  help: install release 1.19 or later there, or set RWC_ONNXRUNTIME to the "
                     "path of another library (libonnxruntime.so)",
                     package, file ? dlerror() : "it has no libonnxruntime.so");
    return library;
}

static void *open_named(Arena *arena, const char *path) {
    struct stat status;
    const char *file = path;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        file = find_match(arena, path, LIBRARY_FILE);
    file = file ? file : find_match(arena, path, PACKAGE "/" LIBRARY_FILE);
    void *library = file ? open_file(file) : NULL;
    if (!library)
        context_fail(arena->context, STATUS_FILE,
                     "can't load ONNX Runtime from RWC_ONNXRUNTIME: %s\n" INSTALL_HELP,
                     file ? dlerror() : "that folder holds no library");
    return library;
}

void *library_open(Arena *arena) {
    const char *named = getenv("RWC_ONNXRUNTIME");
    if (named && *named)
        return open_named(arena, named);
    const char *package = find_on_python_path(arena);
    package = package ? package : find_in_environment(arena, getenv("VIRTUAL_ENV"), "");
    package = package ? package : ask_python(arena);
    if (package)
        return open_package(arena, package);

    void *library = open_file("libonnxruntime.so.1");
    library = library ? library : open_file("libonnxruntime.so");
    if (library)
        return library;
    package = find_near_executable(arena);
    if (!package)
        context_fail(arena->context, STATUS_FILE,
                     "this needs ONNX Runtime, which was not found\n" INSTALL_HELP);
    return open_package(arena, package);
}
