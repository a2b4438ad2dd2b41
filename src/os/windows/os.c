/* The process itself: its facts, its settings and its shared libraries. */
#include "os/os.h"

#include "os/path.h"
#include "os/windows/win.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

/* The C library's own splitting of the command line. No header declares it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __wgetmainargs(int *count, wchar_t ***words, wchar_t ***variables, int expands, int *settings);

/* _isatty takes NUL for a terminal. */
bool os_is_terminal(FILE *stream) {
    DWORD mode;
    return GetConsoleMode(win_handle(_fileno(stream)), &mode);
}

size_t os_processor_count(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwNumberOfProcessors;
}

double os_seconds(void) {
    LARGE_INTEGER now;
    LARGE_INTEGER per_second;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&per_second);
    return (double)now.QuadPart / (double)per_second.QuadPart;
}

void system_sleep(int milliseconds) {
    Sleep((DWORD)milliseconds);
}

unsigned long system_process_id(void) {
    return GetCurrentProcessId();
}

static const char *module_path(Arena *arena, HMODULE module) {
    WideText path;
    DWORD size = GetModuleFileNameW(module, path.text, WIDE_CAPACITY);
    return size > 0 && size < WIDE_CAPACITY ? win_narrow_path(arena, path.text) : NULL;
}

const char *os_executable_path(Arena *arena) {
    return module_path(arena, NULL);
}

const char *os_variable(Arena *arena, const char *name) {
    WideText wide;
    DWORD size = win_widen(&wide, name) ? GetEnvironmentVariableW(wide.text, NULL, 0) : 0;
    if (size == 0)
        return NULL;
    wchar_t *value = arena_alloc(arena, size, sizeof *value);
    GetEnvironmentVariableW(wide.text, value, size);
    return win_narrow(arena, value);
}

char **os_arguments(Arena *arena, MAYBE_UNUSED char **given) {
    int count = 0;
    int settings = 0;
    wchar_t **wide;
    wchar_t **variables;
    __wgetmainargs(&count, &wide, &variables, false, &settings);
    char **words = arena_alloc(arena, (size_t)count + 1, sizeof *words);
    for (int i = 0; i < count; i++)
        words[i] = win_narrow(arena, wide[i]);
    return words;
}

const char *os_command_output(Arena *arena, const char *command) {
    char *output = arena_alloc(arena, WIDE_CAPACITY, 1);
    FILE *pipe = _popen(command, "rb");
    if (!pipe)
        return NULL;
    size_t size = fread(output, 1, WIDE_CAPACITY - 1, pipe);
    return _pclose(pipe) == 0 && size > 0 ? output : NULL;
}

void os_set_variable(const char *name, const char *value) {
    WideText wide_name;
    WideText wide_value;
    if (win_widen(&wide_name, name) && win_widen(&wide_value, value ? value : ""))
        _wputenv_s(wide_name.text, wide_value.text);
}

/* The heap takes no advice. */
void os_prefault(MAYBE_UNUSED char *block, MAYBE_UNUSED size_t size) {}
void os_tune_heap(void) {}

static UINT earlier_code_page;

/* The console outlives the process. */
static void restore_code_page(void) {
    fflush(NULL);
    SetConsoleOutputCP(earlier_code_page);
}

static void prepare_output(FILE *stream) {
    _setmode(_fileno(stream), _O_BINARY);
    HANDLE handle = win_handle(_fileno(stream));
    DWORD mode;
    if (GetConsoleMode(handle, &mode))
        SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void os_prepare_streams(void) {
    prepare_output(stdout);
    prepare_output(stderr);
    earlier_code_page = GetConsoleOutputCP();
    if (earlier_code_page != 0 && atexit(restore_code_page) == 0)
        SetConsoleOutputCP(CP_UTF8);
}

/* The C library calls that an invalid argument, and keeps the system's own code apart. */
bool os_pipe_was_closed(void) {
    return errno == EPIPE || _doserrno == ERROR_NO_DATA;
}

/* Neither it nor what it needs is looked for in the current folder or on PATH. */
void *library_open(const char *path) {
    bool is_bare = path_leaf(path) == path;
    WideText wide;
    if (!(is_bare ? win_widen(&wide, path) : win_widen_path(&wide, path)))
        return NULL;
    DWORD beside = is_bare ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    return LoadLibraryExW(wide.text, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | beside);
}

LibraryFunction library_function(void *library, const char *name) {
    return (LibraryFunction)GetProcAddress(library, name);
}

const char *library_error(void) {
    static _Thread_local char message[512];
    wchar_t wide[sizeof message / 3] = L"unknown error";
    DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    FormatMessageW(flags, NULL, GetLastError(), 0, wide, COUNT_OF(wide), NULL);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, message, sizeof message, NULL, NULL);
    return message;
}

const char *library_path(Arena *arena, LibraryFunction function) {
    DWORD flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE module;
    const char *path = GetModuleHandleExW(flags, (const void *)function, &module)
                           ? module_path(arena, module)
                           : NULL;
    return path ? path : "";
}
