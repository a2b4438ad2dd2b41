/* What is at a path. */
#include "os/path.h"
#include "os/windows/win.h"

#include <ctype.h>
#include <errno.h>

enum { TICKS_PER_SECOND = 10 * 1000 * 1000, LONGEST_NAME = 255 };
#define SECONDS_FROM_1601_TO_1970 11644473600

static struct timespec time_of(LARGE_INTEGER ticks) {
    return (struct timespec){ticks.QuadPart / TICKS_PER_SECOND - SECONDS_FROM_1601_TO_1970,
                             (long)(ticks.QuadPart % TICKS_PER_SECOND * 100)};
}

/* Other reparse points, such as the files of a cloud drive, stand for themselves. */
static FileKind kind_of(HANDLE handle, DWORD attributes) {
    FILE_ATTRIBUTE_TAG_INFO tag;
    if (attributes & FILE_ATTRIBUTE_REPARSE_POINT &&
        GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) &&
        IsReparseTagNameSurrogate(tag.ReparseTag))
        return FILE_LINK;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_FOLDER : FILE_REGULAR;
}

static FileInfo info_of(HANDLE handle) {
    DWORD type = GetFileType(handle);
    /* A stream's handle is all that tells it from another. */
    if (type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE)
        return (FileInfo){.kind = type == FILE_TYPE_CHAR ? FILE_DEVICE : FILE_OTHER,
                          .inode = (uintptr_t)handle};
    BY_HANDLE_FILE_INFORMATION file;
    FILE_BASIC_INFO times;
    if (!win_check(GetFileInformationByHandle(handle, &file) &&
                   GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times)))
        return (FileInfo){0};
    return (FileInfo){
        .kind = kind_of(handle, file.dwFileAttributes),
        .device = file.dwVolumeSerialNumber,
        .inode = (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow,
        .size = (uint64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
        .name_count = file.nNumberOfLinks,
        .modified = time_of(times.LastWriteTime),
        .changed = time_of(times.ChangeTime),
        .is_read_only = (file.dwFileAttributes & FILE_ATTRIBUTE_READONLY) != 0,
    };
}

static FileKind device_kind(const char *path) {
    WideText wide;
    return win_widen_path(&wide, path) ? win_device_kind(&wide) : FILE_NONE;
}

static HANDLE open_to_look(const char *path, DWORD flags) {
    return win_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags);
}

/* Opening a port has effects, and opening a pipe uses up its connection. */
static FileInfo look_at(const char *path, DWORD flags) {
    FileInfo info = {.kind = device_kind(path)};
    HANDLE handle = info.kind == FILE_NONE ? open_to_look(path, flags) : INVALID_HANDLE_VALUE;
    if (handle != INVALID_HANDLE_VALUE) {
        info = info_of(handle);
        CloseHandle(handle);
    }
    return info;
}

FileInfo file_info(const char *path) {
    return look_at(path, 0);
}

FileInfo file_link_info(const char *path) {
    return look_at(path, FILE_FLAG_OPEN_REPARSE_POINT);
}

FileInfo file_handle_info(FileHandle handle) {
    return info_of(win_handle(handle));
}

/* A program that has the file open may forbid writing for now, and yet allow replacing it. */
bool file_is_writable(const char *path) {
    HANDLE handle = win_open(path, FILE_WRITE_DATA, OPEN_EXISTING, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_SHARING_VIOLATION;
    CloseHandle(handle);
    return true;
}

const char *path_real(Arena *arena, const char *path) {
    errno = ENODEV;
    HANDLE handle = device_kind(path) == FILE_NONE ? open_to_look(path, 0) : INVALID_HANDLE_VALUE;
    if (handle == INVALID_HANDLE_VALUE)
        return NULL;
    WideText real;
    DWORD size = GetFinalPathNameByHandleW(handle, real.text, WIDE_CAPACITY, 0);
    errno = ENAMETOOLONG;
    bool is_known = win_check(size > 0) && size < WIDE_CAPACITY;
    CloseHandle(handle);
    return is_known ? win_narrow_path(arena, real.text) : NULL;
}

/* Windows follows the whole chain at once. A link that leads nowhere counts as a file. */
const char *system_read_link(Arena *arena, const char *path) {
    return file_link_info(path).kind == FILE_LINK ? path_real(arena, path) : NULL;
}

size_t system_longest_name(MAYBE_UNUSED const char *folder) {
    return LONGEST_NAME;
}

size_t system_root_size(const char *path) {
    if (isalpha((unsigned char)path[0]) && path[1] == ':')
        return 2 + path_is_separator(path[2]);
    return path_is_separator(path[0]) ? 1 + path_is_separator(path[1]) : 0;
}

/* A colon names a drive or a file's hidden stream. Dots and spaces at the end are dropped, so that
 * `.. ` could be `..`. */
bool system_is_plain_name(const char *name) {
    size_t size = strlen(name);
    return !strchr(name, ':') && !(size > 0 && strchr(". ", name[size - 1])) &&
           device_kind(name) == FILE_NONE;
}
