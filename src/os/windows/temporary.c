/* Temporary folders. One stays behind if the process is killed. */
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

static void remove_folder(void *data) {
    const char *const *folder = data;
    WideText path;
    if (*folder && win_widen_path(&path, *folder))
        remove_tree(&path);
}

TemporaryFolder temporary_folder_new(Arena *arena) {
    WideText parent = {L""};
    GetTempPathW(WIDE_CAPACITY, parent.text);
    const char **made = NEW(arena, const char *);
    Cleanup *cleanup = context_defer(arena->context, remove_folder, (void *)made);
    for (unsigned attempt = 0; !*made; attempt++) {
        const char *folder =
            arena_printf(arena, "%srwc-%lu-%u", win_narrow_path(arena, parent.text),
                         system_process_id(), attempt);
        if (system_make_folder(folder))
            *made = folder;
        else if (errno != EEXIST)
            context_fail(arena->context, STATUS_FILE, "can't make %s: %s", folder, strerror(errno));
    }
    return (TemporaryFolder){*made, cleanup};
}
