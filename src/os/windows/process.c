/* Child processes, by CreateProcessW. Messages go through a named pipe, which the child opens: a
 * handle that it inherited could also be inherited by a child of another of the host's threads. */
#include "os/process_system.h"

#include "os/os.h"
#include "os/windows/win.h"

#include <errno.h>
#include <psapi.h>
#include <wchar.h>

enum { PIPE_BUFFER_SIZE = 256 * 1024, PIPE_NAME_SIZE = 64, LARGEST_TRANSFER = 1 << 24 };

#define PIPE_FOLDER L"\\\\.\\pipe\\"

/* Each handle is NULL while it is stopped. A parent has only the last two. */
struct Process {
    Context *context;
    const wchar_t *path; /* Of the executable. */
    HANDLE job;          /* Kills the child when it is closed, as it is when this process ends. */
    HANDLE process;
    HANDLE pipe;
    HANDLE event; /* Set when a transfer on the pipe ends. */
};

const void *library_path_argument(Arena *arena, const char *path) {
    WideText *wide = NEW(arena, WideText);
    if (!win_widen_path(wide, path))
        context_fail(arena->context, STATUS_FILE, "can't read %s: %s", path, strerror(errno));
    return wide->text;
}

Process *system_new_process(Arena *arena, Bytes executable) {
    Process *child = NEW(arena, Process);
    const char *path = process_write_executable(arena, PROCESS_NAME ".exe", executable);
    *child = (Process){.context = arena->context, .path = library_path_argument(arena, path)};
    return child;
}

static bool adopt_pipe(Process *process, HANDLE pipe) {
    if (pipe == INVALID_HANDLE_VALUE)
        return false;
    process->pipe = pipe;
    process->event = CreateEventW(NULL, TRUE, FALSE, NULL);
    return process->event != NULL;
}

/* Fills in a name that no other child has. */
static bool open_pipe(Process *child, wchar_t name[PIPE_NAME_SIZE]) {
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    swprintf(name, PIPE_NAME_SIZE, PIPE_FOLDER L"rwc-%lx-%lx-%llx", GetCurrentProcessId(),
             GetCurrentThreadId(), (unsigned long long)now.QuadPart);
    DWORD mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE;
    return adopt_pipe(child, CreateNamedPipeW(name, mode, PIPE_REJECT_REMOTE_CLIENTS, 1,
                                              PIPE_BUFFER_SIZE, PIPE_BUFFER_SIZE, 0, NULL));
}

static bool limit_job(HANDLE job, DWORD flags, size_t memory) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags = flags,
                                                   .ProcessMemoryLimit = memory};
    return job &&
           SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

/* It shares the host's console, where Ctrl-C reaches it, but gets no window of its own. */
static bool spawn(Process *child, const wchar_t *pipe_name) {
    wchar_t command[sizeof PROCESS_NAME + PIPE_NAME_SIZE];
    swprintf(command, COUNT_OF(command), L"" PROCESS_NAME " %ls", pipe_name);
    child->process = win_spawn(&(WinSpawn){
        child->path, command, .flags = GetConsoleCP() ? 0 : CREATE_NO_WINDOW, .job = child->job});
    return child->process != NULL;
}

/* Gives up on a transfer unless it has ended, and returns whether it was cut short. */
static bool cancel(const Process *process, OVERLAPPED *transfer) {
    CancelIoEx(process->pipe, transfer);
    return !GetOverlappedResult(process->pipe, transfer, &(DWORD){0}, TRUE) &&
           GetLastError() == ERROR_OPERATION_ABORTED;
}

/* Returns false if another process has opened the pipe. If the child ends first, every transfer
 * fails. */
static bool await_connection(const Process *child) {
    OVERLAPPED connection = {.hEvent = child->event};
    if (!ConnectNamedPipe(child->pipe, &connection) && GetLastError() == ERROR_IO_PENDING) {
        WaitForMultipleObjects(2, (HANDLE[]){child->event, child->process}, FALSE, INFINITE);
        if (cancel(child, &connection)) {
            DisconnectNamedPipe(child->pipe);
            return true;
        }
    }
    ULONG client = 0;
    bool is_other =
        GetNamedPipeClientProcessId(child->pipe, &client) && client != GetProcessId(child->process);
    SetLastError(ERROR_PIPE_BUSY);
    return !is_other;
}

void process_start(Process *child) {
    wchar_t pipe_name[PIPE_NAME_SIZE];
    child->job = CreateJobObjectW(NULL, NULL);
    if (limit_job(child->job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK,
                  0) &&
        open_pipe(child, pipe_name) && spawn(child, pipe_name) && await_connection(child))
        return;
    DWORD cause = GetLastError();
    process_stop(child);
    context_fail(child->context, STATUS_FILE,
                 "can't start a process: Windows error %lu\n"
                 "  help: set TMP to a folder where programs may run",
                 cause);
}

bool process_is_stopped(const Process *child) {
    return !child->process;
}

/* In the words of other systems, so that reports read alike. */
static const char *describe_end(DWORD code) {
    const DWORD failed_fast = 0xC0000409; /* As abort ends a program. */
    const DWORD first_error = 0xC0000000;
    switch (code) {
    case STATUS_CONTROL_C_EXIT:
        return NULL;
    case STATUS_ACCESS_VIOLATION:
    case STATUS_STACK_OVERFLOW:
        return "Segmentation fault";
    case STATUS_INTEGER_DIVIDE_BY_ZERO:
    case STATUS_INTEGER_OVERFLOW:
        return "Floating point exception";
    case STATUS_ILLEGAL_INSTRUCTION:
        return "Illegal instruction";
    default:
        return code == failed_fast ? "Aborted" : code >= first_error ? "an exception" : "it exited";
    }
}

const char *process_stop(Process *child) {
    DWORD code = 0;
    if (child->process) {
        TerminateJobObject(child->job, 0); /* One that is already dying keeps its own code. */
        WaitForSingleObject(child->process, INFINITE);
        GetExitCodeProcess(child->process, &code);
    }
    HANDLE handles[] = {child->job, child->process, child->pipe, child->event};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        if (handles[i])
            CloseHandle(handles[i]);
    *child = (Process){.context = child->context, .path = child->path};
    return describe_end(code);
}

static DWORD one_transfer(size_t size) {
    return size < LARGEST_TRANSFER ? (DWORD)size : LARGEST_TRANSFER;
}

static size_t finish(const Process *process, OVERLAPPED *transfer, bool has_ended) {
    DWORD moved = 0;
    bool has_begun = has_ended || GetLastError() == ERROR_IO_PENDING;
    return has_begun && GetOverlappedResult(process->pipe, transfer, &moved, TRUE) ? moved : 0;
}

size_t system_send(Process *process, const char *data, size_t size) {
    OVERLAPPED transfer = {.hEvent = process->event};
    return finish(process, &transfer,
                  WriteFile(process->pipe, data, one_transfer(size), NULL, &transfer));
}

size_t system_receive(Process *process, char *buffer, size_t size) {
    OVERLAPPED transfer = {.hEvent = process->event};
    return finish(process, &transfer,
                  ReadFile(process->pipe, buffer, one_transfer(size), NULL, &transfer));
}

/* A read of no bytes ends when there are some. */
bool system_await(Process *child, int milliseconds) {
    OVERLAPPED transfer = {.hEvent = child->event};
    if (ReadFile(child->pipe, &(char){0}, 0, NULL, &transfer) || GetLastError() != ERROR_IO_PENDING)
        return true;
    WaitForSingleObject(child->event, (DWORD)milliseconds);
    return !cancel(child, &transfer);
}

static LONG WINAPI end_at_once(EXCEPTION_POINTERS *exception) {
    TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

Process *system_join_parent(int argc, char **argv) {
    static Process parent;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(end_at_once);
    /* A command that the child runs must not come from the current folder. */
    SetEnvironmentVariableW(L"NoDefaultCurrentDirectoryInExePath", L"1");
    if (argc != 2)
        return NULL;
    HANDLE pipe = CreateFileA(argv[1], GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                              FILE_FLAG_OVERLAPPED, NULL);
    return adopt_pipe(&parent, pipe) ? &parent : NULL;
}

/* The limit is on committed memory, by a job of the child's own within its parent's. */
void process_limit_memory(uint64_t bytes) {
    static HANDLE job;
    if (!job && (job = CreateJobObjectW(NULL, NULL)))
        AssignProcessToJobObject(job, GetCurrentProcess());
    PROCESS_MEMORY_COUNTERS used;
    if (bytes > 0 && GetProcessMemoryInfo(GetCurrentProcess(), &used, sizeof used))
        limit_job(job, JOB_OBJECT_LIMIT_PROCESS_MEMORY, used.PagefileUsage + bytes);
    else
        limit_job(job, 0, 0);
}
