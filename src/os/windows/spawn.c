/* Starting a program, which gets no handle of this process's that it is not given. */
#include "os/windows/win.h"

static bool add_handle(STARTUPINFOEXW *startup, DWORD_PTR attribute, HANDLE *handle) {
    return !*handle || UpdateProcThreadAttribute(startup->lpAttributeList, 0, attribute,
                                                 (void *)handle, sizeof *handle, NULL, NULL);
}

HANDLE win_spawn(WinSpawn *spawn) {
    max_align_t attributes[16];
    STARTUPINFOEXW startup = {
        {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES, .hStdInput = spawn->input},
        (void *)attributes};
    if (!InitializeProcThreadAttributeList(startup.lpAttributeList, 2, 0,
                                           &(SIZE_T){sizeof attributes}))
        return NULL;
    PROCESS_INFORMATION started = {0};
    if (add_handle(&startup, PROC_THREAD_ATTRIBUTE_JOB_LIST, &spawn->job) &&
        add_handle(&startup, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &spawn->input) &&
        CreateProcessW(spawn->path, spawn->command, NULL, NULL, spawn->input != NULL,
                       spawn->flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT,
                       spawn->variables, spawn->folder, &startup.StartupInfo, &started))
        CloseHandle(started.hThread);
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    return started.hProcess;
}
