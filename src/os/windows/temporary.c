/* Temporary folders. */
#include "os/folder.h"
#include "os/windows/win.h"

#include <errno.h>
#include <wchar.h>

/* A cleanup must not allocate, so each entry's path is built in place. Links are not followed. */
static void remove_tree(WideText *path) {
    size_t size = wcslen(path->text);
    WIN32_FIND_DATAW found;
    if (size + COUNT_OF(found.cFileName) + 1 > WIDE_CAPACITY)
        return;
    wmemcpy(path->text + size, L"\\*", 3);
    HANDLE search = FindFirstFileW(path->text, &found);
    for (bool has_more = search != INVALID_HANDLE_VALUE; has_more;
         has_more = FindNextFileW(search, &found)) {
        wmemcpy(path->text + size + 1, found.cFileName, COUNT_OF(found.cFileName));
        if (!(found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY))
            DeleteFileW(path->text);
        else if (found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT)
            RemoveDirectoryW(path->text);
        else if (wcscmp(found.cFileName, L".") != 0 && wcscmp(found.cFileName, L"..") != 0)
            remove_tree(path);
    }
    if (search != INVALID_HANDLE_VALUE)
        FindClose(search);
    path->text[size] = L'\0';
    RemoveDirectoryW(path->text);
}

/* Nothing runs in a process that is killed, so another one stands by: a shell that waits for the
 * end of a pipe which this process holds open. It has no console, so Ctrl-C does not reach it.
 * It tries many times, since a program in the folder may take a moment to end. */
#define REMOVER_COMMAND                   \
    L"cmd /d /q /v:on /c set /p line= & " \
    L"for /l %i in (1,1,5000) do (rd /s /q \"!FOLDER!\" & if not exist \"!FOLDER!\" exit)"

typedef struct Remover {
    const char *folder; /* NULL until it is made. */
    HANDLE process;     /* NULL unless it has started. */
    HANDLE pipe;
} Remover;

static void remove_folder(void *data) {
    const Remover *remover = data;
    WideText path;
    if (remover->folder && win_widen_path(&path, remover->folder))
        remove_tree(&path);
    if (remover->process) {
        TerminateProcess(remover->process, 0);
        WaitForSingleObject(remover->process, INFINITE);
        CloseHandle(remover->process);
    }
    if (remover->pipe)
        CloseHandle(remover->pipe);
}

/* The path is in a variable, where no character is special. If the shell can't start, the folder
 * is still removed unless this process is killed. */
static void start_remover(Remover *remover) {
    wchar_t root[MAX_PATH] = L"";
    wchar_t shell[2 * MAX_PATH];
    wchar_t command[] = REMOVER_COMMAND;
    wchar_t variables[WIDE_CAPACITY + 2 * MAX_PATH] = L"";
    WideText folder;
    HANDLE input;
    if (!win_widen_path(&folder, remover->folder) || !CreatePipe(&input, &remover->pipe, NULL, 0))
        return;
    GetSystemWindowsDirectoryW(root, MAX_PATH);
    swprintf(shell, COUNT_OF(shell), L"%ls\\System32\\cmd.exe", root);
    swprintf(variables, COUNT_OF(variables), L"FOLDER=%ls", folder.text);
    size_t used = wcslen(variables) + 1;
    swprintf(variables + used, COUNT_OF(variables) - used, L"SystemRoot=%ls", root);
    SetHandleInformation(input, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    WinSpawn spawn = {shell, command, root, variables, .input = input};
    spawn.flags = DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB;
    remover->process = win_spawn(&spawn);
    spawn.flags = DETACHED_PROCESS; /* A job runner may let nothing out of its job. */
    remover->process = remover->process ? remover->process : win_spawn(&spawn);
    CloseHandle(input);
}

TemporaryFolder temporary_folder_new(Arena *arena) {
    WideText parent = {L""};
    GetTempPathW(WIDE_CAPACITY, parent.text);
    Remover *remover = NEW(arena, Remover);
    Cleanup *cleanup = context_defer(arena->context, remove_folder, remover);
    for (unsigned attempt = 0; !remover->folder; attempt++) {
        const char *folder =
            arena_printf(arena, "%srwc-%lu-%u", win_narrow_path(arena, parent.text),
                         system_process_id(), attempt);
        if (system_make_folder(folder))
            remover->folder = folder;
        else if (errno != EEXIST)
            context_fail(arena->context, STATUS_FILE, "can't make %s: %s", folder, strerror(errno));
    }
    start_remover(remover);
    return (TemporaryFolder){remover->folder, cleanup};
}
