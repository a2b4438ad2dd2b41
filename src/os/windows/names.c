/* Changing the names of files, which this very process may have open or mapped. */
#include "os/path.h"
#include "os/windows/win.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <wchar.h>

bool file_link(const char *path, const char *new_path) {
    WideText old_name;
    WideText new_name;
    return win_widen_path(&old_name, path) && win_widen_path(&new_name, new_path) &&
           win_check(CreateHardLinkW(new_name.text, old_name.text, NULL));
}

static bool move(const char *from, const char *to) {
    WideText old_name;
    WideText new_name;
    return win_widen_path(&old_name, from) && win_widen_path(&new_name, to) &&
           win_check(MoveFileExW(old_name.text, new_name.text,
                                 MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

/* A file that is in use keeps its name until it is closed, even if it was removed; but it can be
 * given another. Its number makes that one unique. */
static bool set_aside(const char *path, char aside[static WIDE_CAPACITY]) {
    FileInfo info = file_link_info(path);
    if (info.kind == FILE_NONE)
        return false;
    snprintf(aside, WIDE_CAPACITY, "%.*s.rwc-%" PRIx64 "-%" PRIu64 ".old.tmp",
             (int)(path_leaf(path) - path), path, info.inode, info.name_count);
    errno = EACCES;
    return info.kind != FILE_FOLDER && !info.is_read_only && move(path, aside);
}

/* DeleteFileW refuses a mapped file. */
static void remove_when_closed(const char *path) {
    HANDLE handle = win_open(path, DELETE, OPEN_EXISTING,
                             FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
    if (handle != INVALID_HANDLE_VALUE)
        CloseHandle(handle);
}

bool file_remove(const char *path) {
    char aside[WIDE_CAPACITY];
    if (!set_aside(path, aside))
        return errno == ENOENT;
    remove_when_closed(aside);
    return true;
}

/* Since Windows 10, NTFS replaces a file that is in use in one step. Older headers lack this. */
static bool move_as_posix_does(const char *from, const char *to) {
    enum { FILE_RENAME_INFO_EX = 22, REPLACE_IF_EXISTS = 1, POSIX_SEMANTICS = 2 };
    struct {
        DWORD flags;
        HANDLE folder;
        DWORD name_size;
        WideText name;
    } request = {.flags = REPLACE_IF_EXISTS | POSIX_SEMANTICS};
    if (!win_widen_path(&request.name, to))
        return false;
    request.name_size = (DWORD)(wcslen(request.name.text) * sizeof(wchar_t));
    HANDLE handle = win_open(from, DELETE, OPEN_EXISTING, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    bool is_moved = SetFileInformationByHandle(
        handle, (FILE_INFO_BY_HANDLE_CLASS)FILE_RENAME_INFO_EX, &request, sizeof request);
    CloseHandle(handle);
    return is_moved;
}

/* Elsewhere it takes two. The old file stays whole until the new one has its name. */
static bool move_after_setting_aside(const char *from, const char *to) {
    char aside[WIDE_CAPACITY];
    if (!set_aside(to, aside))
        return false;
    if (move(from, to)) {
        remove_when_closed(aside);
        return true;
    }
    int cause = errno;
    move(aside, to);
    errno = cause;
    return false;
}

bool system_rename(const char *from, const char *to) {
    if (move(from, to))
        return true;
    return errno == EACCES && (move_as_posix_does(from, to) || move_after_setting_aside(from, to));
}
