/* Between rwc's text, errors and handles, and those of Windows. */
#include "os/windows/win.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <wchar.h>

#define VERBATIM L"\\\\?\\"
#define VERBATIM_SHARE L"\\\\?\\UNC"
#define DEVICES L"\\\\.\\"

/* A new folder's path must leave room for a short name in it. */
enum { LONGEST_PLAIN_PATH = MAX_PATH - 13 };

static int errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EACCES;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return EPIPE;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    default:
        return EIO;
    }
}

bool win_check(BOOL succeeded) {
    if (!succeeded)
        errno = errno_of(GetLastError());
    return succeeded;
}

static bool starts_with(const wchar_t *text, const wchar_t *start) {
    return _wcsnicmp(text, start, wcslen(start)) == 0;
}

bool win_widen(WideText *wide, const char *text) {
    return win_check(
        MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide->text, WIDE_CAPACITY));
}

/* The prefix lifts the limit on a path's length. There must be room for it. */
static void make_verbatim(wchar_t *path) {
    bool is_share = path[0] == L'\\';
    const wchar_t *prefix = is_share ? VERBATIM_SHARE : VERBATIM;
    wmemmove(path + wcslen(prefix), path + is_share, wcslen(path + is_share) + 1);
    wmemcpy(path, prefix, wcslen(prefix));
}

bool win_widen_path(WideText *wide, const char *path) {
    enum { ROOM = WIDE_CAPACITY - sizeof VERBATIM_SHARE };
    WideText given;
    if (!win_widen(&given, path))
        return false;
    DWORD size = GetFullPathNameW(given.text, ROOM, wide->text, NULL);
    if (size == 0 || size >= ROOM) {
        errno = size == 0 ? ENOENT : ENAMETOOLONG;
        return false;
    }
    if (size > LONGEST_PLAIN_PATH && !starts_with(wide->text, VERBATIM) &&
        !starts_with(wide->text, DEVICES))
        make_verbatim(wide->text);
    return true;
}

char *win_narrow(Arena *arena, const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = arena_alloc(arena, (size_t)size + 1, 1);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

char *win_narrow_path(Arena *arena, const wchar_t *path) {
    char *narrow = win_narrow(arena, path);
    if (starts_with(path, VERBATIM_SHARE L"\\"))
        narrow = arena_printf(arena, "/%s", narrow + wcslen(VERBATIM_SHARE));
    else if (starts_with(path, VERBATIM))
        narrow += wcslen(VERBATIM);
    for (char *at = strchr(narrow, '\\'); at; at = strchr(at, '\\'))
        *at = '/';
    return narrow;
}

/* GetFullPathNameW has moved the names that this version of Windows reserves under DEVICES. */
FileKind win_device_kind(const WideText *path) {
    if (!starts_with(path->text, DEVICES))
        return FILE_NONE;
    if (starts_with(path->text, DEVICES L"pipe\\"))
        return FILE_OTHER;
    return wcschr(path->text + wcslen(DEVICES), L'\\') ? FILE_NONE : FILE_DEVICE;
}

HANDLE win_open(const char *path, DWORD access, DWORD creation, DWORD flags) {
    WideText wide;
    if (!win_widen_path(&wide, path))
        return INVALID_HANDLE_VALUE;
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE handle = CreateFileW(wide.text, access, sharing, NULL, creation, flags, NULL);
    win_check(handle != INVALID_HANDLE_VALUE);
    return handle;
}

FileHandle win_adopt(HANDLE handle) {
    if (handle == INVALID_HANDLE_VALUE)
        return -1;
    FileHandle adopted = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    if (adopted < 0)
        CloseHandle(handle);
    return adopted;
}

HANDLE win_handle(FileHandle handle) {
    return (HANDLE)_get_osfhandle(handle); /* NOLINT(performance-no-int-to-ptr) */
}
