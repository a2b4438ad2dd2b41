/* Finding ONNX Runtime's shared library.
 *
 * Releases differ in their faults, so the one that counts is the one that the user's Python would
 * import. Once a package is found the search ends, even if its library does not load. The current
 * folder is never searched. */
#include "worker/worker.h"

#include "os/file.h"
#include "os/os.h"
#include "os/path.h"

#include <string.h>

/* The library's usual name, a pattern for the names of its releases, where a Python environment
 * keeps its packages, and Python's command. */
#ifdef _WIN32
#define LIBRARY_NAME "onnxruntime.dll"
#define LIBRARY_FILE LIBRARY_NAME
#define PACKAGES "Lib/site-packages/"
#define PYTHON "python"
#else
#ifdef __APPLE__
#define LIBRARY_NAME "libonnxruntime.dylib"
#else
#define LIBRARY_NAME "libonnxruntime.so"
#endif
#define LIBRARY_FILE "libonnxruntime.*"
#define PACKAGES "lib*/python3*/*-packages/"
#define PYTHON "python3"
#endif

#define INSTALL_HELP                                                                            \
    "  help: run `pip install onnxruntime`, or set RWC_ONNXRUNTIME to the path of its library " \
    "(" LIBRARY_NAME ")"

/* The folder of the Python package that holds the library. */
#define PACKAGE "onnxruntime/capi"

/* Looks in the Python environment whose root is `prefix` followed by `suffix`. */
static const char *find_in_environment(Arena *arena, const char *prefix, const char *suffix) {
    if (!prefix || !*prefix)
        return NULL;
    return path_last_match(arena, arena_printf(arena, "%s%s", prefix, suffix), PACKAGES PACKAGE);
}

static const char *find_on_python_path(Arena *arena) {
    StringList folders = path_split_list(arena, os_variable(arena, "PYTHONPATH"));
    const char *package = NULL;
    for (size_t i = 0; i < folders.count && !package; i++)
        package = path_last_match(arena, folders.items[i], PACKAGE);
    return package;
}

/* Only Python can say where its packages are: it may be a shim, or have a user's own folder. */
static const char *ask_python(Arena *arena) {
    static const char command[] =
        PYTHON " -c \"import sys; sys.path[:] = filter(None, sys.path); import importlib.util, os; "
               "folders = importlib.util.find_spec('onnxruntime').submodule_search_locations; "
               "sys.stdout.buffer.write(os.fsencode(folders[0]))\"";
    const char *folder = os_command_output(arena, command);
    return folder ? path_last_match(arena, folder, "capi") : NULL;
}

/* The executable may lie in an environment's bin, inside a Python package, or in the build folder
 * of a checkout that has a virtual environment. */
static const char *find_near_executable(Arena *arena, const char *host) {
    enum { LEVELS = 4 };
    const char *folder = host;
    const char *package = NULL;
    for (int level = 0; folder && level < LEVELS && !package; level++) {
        folder = path_parent(arena, folder);
        FileInfo info = file_info(folder);
        /* Anyone could have put a library in a folder such as /tmp. */
        if (info.kind == FILE_NONE || info.is_public || !*path_leaf(folder))
            break;
        package = find_in_environment(arena, folder, "");
        package = package ? package : find_in_environment(arena, folder, "/.venv");
        package = package ? package : find_in_environment(arena, folder, "/venv");
        package = package ? package : path_last_match(arena, folder, PACKAGE);
    }
    return package;
}

static void *open_package(Arena *arena, const char *package) {
    const char *file = path_last_match(arena, package, LIBRARY_FILE);
    void *library = file ? library_open(file) : NULL;
    if (!library)
        context_fail(arena->context, STATUS_FILE,
                     "can't load the ONNX Runtime in %s: %s\n"
                     "  help: install release 1.19 or later there, or set RWC_ONNXRUNTIME to the "
                     "path of another library (" LIBRARY_NAME ")",
                     package, file ? library_error() : "it has no " LIBRARY_NAME);
    return library;
}

static void *open_named(Arena *arena, const char *path) {
    const char *file = path;
    if (file_info(path).kind == FILE_FOLDER)
        file = path_last_match(arena, path, LIBRARY_FILE);
    file = file ? file : path_last_match(arena, path, PACKAGE "/" LIBRARY_FILE);
    void *library = file ? library_open(file) : NULL;
    if (!library)
        context_fail(arena->context, STATUS_FILE,
                     "can't load ONNX Runtime from RWC_ONNXRUNTIME: %s\n" INSTALL_HELP,
                     file ? library_error() : "that folder holds no library");
    return library;
}

/* Given only a name, Windows and macOS would look in the current folder too. Windows would also
 * find an old release of its own, so there a program keeps the library beside itself. */
static void *open_installed(MAYBE_UNUSED Arena *arena, MAYBE_UNUSED const char *host) {
#if defined(_WIN32)
    return host ? library_open(path_join(arena, path_parent(arena, host), LIBRARY_NAME)) : NULL;
#elif defined(__APPLE__)
    void *library = library_open("/opt/homebrew/lib/" LIBRARY_NAME);
    return library ? library : library_open("/usr/local/lib/" LIBRARY_NAME);
#else
    void *library = library_open(LIBRARY_NAME ".1");
    return library ? library : library_open(LIBRARY_NAME);
#endif
}

void *locate_runtime(Arena *arena, const char *package, const char *host) {
    const char *named = os_variable(arena, "RWC_ONNXRUNTIME");
    if (named && *named)
        return open_named(arena, named);
    package = package ? package : find_on_python_path(arena);
    package = package ? package : find_in_environment(arena, os_variable(arena, "VIRTUAL_ENV"), "");
    package = package ? package : ask_python(arena);
    if (package)
        return open_package(arena, package);

    void *library = open_installed(arena, host);
    if (library)
        return library;
    package = find_near_executable(arena, host);
    if (!package)
        context_fail(arena->context, STATUS_FILE,
                     "this needs ONNX Runtime, which was not found\n" INSTALL_HELP);
    return open_package(arena, package);
}
