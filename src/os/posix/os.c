/* The process itself: its facts, its settings and its shared libraries. */
#include "os/os.h"

#include "os/path.h"
#include "os/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

bool os_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

size_t os_processor_count(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (size_t)count : 1;
}

double os_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void system_sleep(int milliseconds) {
    poll(NULL, 0, milliseconds);
}

unsigned long system_process_id(void) {
    return (unsigned long)getpid();
}

#ifdef __APPLE__
#include <mach-o/dyld.h>

const char *os_executable_path(Arena *arena) {
    char path[PATH_MAX];
    return _NSGetExecutablePath(path, &(uint32_t){sizeof path}) == 0 ? path_real(arena, path)
                                                                     : NULL;
}
#else
const char *os_executable_path(Arena *arena) {
    return system_read_link(arena, "/proc/self/exe");
}
#endif

const char *os_variable(MAYBE_UNUSED Arena *arena, const char *name) {
    return getenv(name);
}

char **os_arguments(MAYBE_UNUSED Arena *arena, char **given) {
    return given;
}

const char *os_command_output(Arena *arena, const char *command) {
    char *output = arena_alloc(arena, PATH_MAX, 1);
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): callers pass constants. */
    if (!pipe)
        return NULL;
    size_t size = fread(output, 1, PATH_MAX - 1, pipe);
    return pclose(pipe) == 0 && size > 0 ? output : NULL;
}

void os_set_variable(const char *name, const char *value) {
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

void os_prepare_streams(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool os_pipe_was_closed(void) {
    return errno == EPIPE;
}

void *library_open(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

LibraryFunction library_function(void *library, const char *name) {
    return (LibraryFunction)dlsym(library, name);
}

const char *library_error(void) {
    return dlerror();
}

const char *library_path(MAYBE_UNUSED Arena *arena, LibraryFunction function) {
    Dl_info found;
    return dladdr((void *)function, &found) ? found.dli_fname : "";
}

const void *library_path_argument(MAYBE_UNUSED Arena *arena, const char *path) {
    return path;
}
