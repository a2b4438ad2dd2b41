/* Access lists and times. A file has no mode here, and rwc keeps no mark on it. */
#include "os/access.h"

#include "os/windows/win.h"

enum { MAX_DESCRIPTOR = 16 * 1024 };

FileMode access_limit_of(MAYBE_UNUSED const FileInfo *original) {
    return ACCESS_ANY;
}

void access_inherit(FileHandle handle, const char *path, MAYBE_UNUSED FileMode limit) {
    _Alignas(void *) char descriptor[MAX_DESCRIPTOR];
    DWORD size;
    WideText wide;
    if (file_info(path).kind == FILE_REGULAR && win_widen_path(&wide, path) &&
        GetFileSecurityW(wide.text, DACL_SECURITY_INFORMATION, descriptor, MAX_DESCRIPTOR, &size))
        SetKernelObjectSecurity(win_handle(handle), DACL_SECURITY_INFORMATION, descriptor);
}

void access_mark(MAYBE_UNUSED FileHandle handle, MAYBE_UNUSED const char *path) {}

FileOrigin access_origin(MAYBE_UNUSED const char *path) {
    return ORIGIN_UNKNOWN;
}

void access_copy_mark(FileHandle handle, const char *path) {
    WideText wide;
    WIN32_FILE_ATTRIBUTE_DATA old;
    if (win_widen_path(&wide, path) && GetFileAttributesExW(wide.text, GetFileExInfoStandard, &old))
        SetFileTime(win_handle(handle), NULL, &old.ftLastAccessTime, &old.ftLastWriteTime);
}
