/* Listing, making and locking folders. */
#include "os/folder.h"

#include "os/path.h"
#include "os/windows/win.h"

#include <inttypes.h>
#include <stdio.h>

static void close_search(void *data) {
    HANDLE *search = data;
    if (*search != INVALID_HANDLE_VALUE)
        FindClose(*search);
}

static void add_entry(Arena *arena, FolderEntries *entries, const WIN32_FIND_DATAW *found) {
    FileKind kind = found->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT ? FILE_OTHER
                    : found->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY   ? FILE_FOLDER
                                                                           : FILE_REGULAR;
    const char *name = win_narrow(arena, found->cFileName);
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        ARENA_PUSH(arena, entries, (FolderEntry){name, kind});
}

FolderStatus folder_list(Arena *arena, const char *path, FolderEntries *entries) {
    WideText pattern;
    if (!win_widen_path(&pattern, path_join(arena, path, "*")))
        return FOLDER_NOT_OPENED;
    HANDLE *search = heap_alloc(arena->context, sizeof *search);
    *search = INVALID_HANDLE_VALUE;
    Cleanup *cleanup = context_defer(arena->context, close_search, (void *)search);
    WIN32_FIND_DATAW found;
    *search = FindFirstFileW(pattern.text, &found);
    bool is_open = *search != INVALID_HANDLE_VALUE;
    for (bool has_more = is_open; has_more; has_more = FindNextFileW(*search, &found))
        add_entry(arena, entries, &found);
    DWORD cause = GetLastError();
    context_release(arena->context, cleanup);
    heap_free(arena->context, (void *)search);
    SetLastError(cause);
    /* The root of an empty drive has not even `.` in it. */
    if (win_check(cause == (is_open ? ERROR_NO_MORE_FILES : ERROR_FILE_NOT_FOUND)))
        return FOLDER_LISTED;
    return is_open ? FOLDER_READ_FAILED : FOLDER_NOT_OPENED;
}

/* It takes its parent's access list, which in a user's profile admits no other user. */
bool system_make_folder(const char *path) {
    WideText wide;
    return win_widen_path(&wide, path) && win_check(CreateDirectoryW(wide.text, NULL));
}

/* A folder can't be locked. So the lock is the existence of an object that is named for the folder,
 * which a kill removes too. */
bool system_try_lock(FolderLock *lock) {
    FileInfo folder = file_handle_info(lock->handle);
    char name[64];
    snprintf(name, sizeof name, "Global\\rwc-%" PRIx64 "-%" PRIx64, folder.device, folder.inode);
    SetLastError(ERROR_SUCCESS);
    lock->token = CreateEventA(NULL, TRUE, FALSE, name);
    if (GetLastError() != ERROR_ALREADY_EXISTS && GetLastError() != ERROR_ACCESS_DENIED)
        return true;
    system_unlock(lock);
    return false;
}

void system_unlock(FolderLock *lock) {
    if (lock->token)
        CloseHandle(lock->token);
    lock->token = NULL;
}

FileHandle system_open_folder(const char *path) {
    return system_open(path, OPEN_TO_READ);
}
