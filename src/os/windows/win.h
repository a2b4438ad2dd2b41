/* What the files of this folder share. rwc's text is UTF-8, and Windows' is UTF-16. A FileHandle is
 * a descriptor of the C library, which stands for a HANDLE. */
#ifndef RWC_OS_WINDOWS_WIN_H
#define RWC_OS_WINDOWS_WIN_H

#include "os/system.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

enum { WIDE_CAPACITY = 4096 };

typedef struct WideText {
    wchar_t text[WIDE_CAPACITY];
} WideText;

/* Both set errno on failure. A path becomes absolute, and may be longer than MAX_PATH. */
bool win_widen(WideText *wide, const char *text);
bool win_widen_path(WideText *wide, const char *path);
char *win_narrow(Arena *arena, const wchar_t *text);
/* Without the prefix of a long path, and with `/` between its parts. */
char *win_narrow_path(Arena *arena, const wchar_t *path);
/* FILE_DEVICE for a name such as NUL, FILE_OTHER for a pipe's, and otherwise FILE_NONE. */
FileKind win_device_kind(const WideText *path);

/* Passes on a call's result. If that is a failure, it sets errno from GetLastError. */
bool win_check(BOOL succeeded);

/* CreateFileW, which sets errno. As on POSIX, others may write, rename or remove the open file. */
HANDLE win_open(const char *path, DWORD access, DWORD creation, DWORD flags);
/* Takes over the handle. Accepts INVALID_HANDLE_VALUE. */
FileHandle win_adopt(HANDLE handle);
HANDLE win_handle(FileHandle handle);

/* All but the first two may be 0. */
typedef struct WinSpawn {
    const wchar_t *path;
    wchar_t *command;
    const wchar_t *folder; /* Its current one. */
    wchar_t *variables;    /* Its whole environment, instead of this process's. */
    DWORD flags;
    HANDLE job;   /* It is in this from its first moment. */
    HANDLE input; /* Must be inheritable. It has no other standard stream. */
} WinSpawn;

/* The new process, or NULL with the cause in GetLastError. */
HANDLE win_spawn(WinSpawn *spawn);

#endif
