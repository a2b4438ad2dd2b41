/* Opening, reading and writing files. The C library would translate line ends, so no byte goes
 * through it. */
#include "os/windows/win.h"

#include <errno.h>
#include <io.h>

enum { MAX_TRANSFER = 1 << 30 };

FileHandle system_open(const char *path, OpenMode mode) {
    DWORD access = mode == OPEN_TO_APPEND ? GENERIC_WRITE : GENERIC_READ;
    /* The flag lets a folder be opened, so that the caller can say that it is one. */
    return win_adopt(win_open(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
}

FileHandle system_duplicate(FileHandle handle) {
    HANDLE self = GetCurrentProcess();
    HANDLE copy;
    BOOL done =
        DuplicateHandle(self, win_handle(handle), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return win_check(done) ? win_adopt(copy) : -1;
}

FileHandle system_create(const char *path, MAYBE_UNUSED FileMode mode) {
    return win_adopt(win_open(path, GENERIC_READ | GENERIC_WRITE | WRITE_DAC, CREATE_NEW, 0));
}

/* For what Windows lacks. Each caller has another way. */
static int unsupported(void) {
    errno = ENOSYS;
    return -1;
}

FileHandle system_create_nameless(MAYBE_UNUSED const char *folder, MAYBE_UNUSED FileMode mode) {
    return unsupported();
}

bool system_give_name(MAYBE_UNUSED FileHandle nameless, MAYBE_UNUSED const char *path) {
    return unsupported() == 0;
}

/* Only a process that runs out of mappings needs one, and here none does. */
FileHandle system_create_scratch(void) {
    return unsupported();
}

int64_t system_copy(MAYBE_UNUSED FileHandle to, MAYBE_UNUSED uint64_t to_offset,
                    MAYBE_UNUSED FileHandle from, MAYBE_UNUSED uint64_t from_offset,
                    MAYBE_UNUSED size_t size) {
    return unsupported();
}

void system_reserve(MAYBE_UNUSED FileHandle handle, MAYBE_UNUSED uint64_t offset,
                    MAYBE_UNUSED uint64_t size) {}

bool system_close(FileHandle handle) {
    return _close(handle) == 0;
}

static DWORD at_most_a_transfer(size_t size) {
    return size < MAX_TRANSFER ? (DWORD)size : MAX_TRANSFER;
}

static OVERLAPPED place_at(uint64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

static int64_t read_file(FileHandle handle, void *buffer, size_t size, OVERLAPPED *place) {
    DWORD got = 0;
    BOOL done = ReadFile(win_handle(handle), buffer, at_most_a_transfer(size), &got, place);
    if (!done && (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE))
        return 0;
    return win_check(done) ? (int64_t)got : -1;
}

int64_t system_read(FileHandle handle, void *buffer, size_t size) {
    return read_file(handle, buffer, size, NULL);
}

int64_t system_read_at(FileHandle handle, void *buffer, size_t size, uint64_t offset) {
    OVERLAPPED place = place_at(offset);
    return read_file(handle, buffer, size, &place);
}

static int64_t write_file(FileHandle handle, const void *data, size_t size, OVERLAPPED *place) {
    DWORD written = 0;
    BOOL done = WriteFile(win_handle(handle), data, at_most_a_transfer(size), &written, place);
    return win_check(done) ? (int64_t)written : -1;
}

int64_t system_write(FileHandle handle, const void *data, size_t size) {
    return write_file(handle, data, size, NULL);
}

int64_t system_write_at(FileHandle handle, const void *data, size_t size, uint64_t offset) {
    OVERLAPPED place = place_at(offset);
    return write_file(handle, data, size, &place);
}

bool system_has_input(FileHandle handle) {
    HANDLE file = win_handle(handle);
    DWORD waiting = 0;
    return GetFileType(file) == FILE_TYPE_DISK ||
           (PeekNamedPipe(file, NULL, 0, NULL, &waiting, NULL) && waiting > 0);
}

static int64_t move_position(FileHandle handle, uint64_t distance) {
    LARGE_INTEGER position;
    BOOL done = SetFilePointerEx(win_handle(handle), (LARGE_INTEGER){.QuadPart = (int64_t)distance},
                                 &position, FILE_CURRENT);
    return win_check(done) ? position.QuadPart : -1;
}

int64_t system_position(FileHandle handle) {
    return GetFileType(win_handle(handle)) == FILE_TYPE_DISK ? move_position(handle, 0) : -1;
}

bool system_append_zeroes(FileHandle handle, uint64_t size) {
    return move_position(handle, size) >= 0 && win_check(SetEndOfFile(win_handle(handle)));
}

/* A file has holes only if its maker asked for them, so they are copied as zeroes. */
uint64_t system_hole_size(MAYBE_UNUSED FileHandle handle, MAYBE_UNUSED uint64_t offset) {
    return 0;
}

bool system_sync(FileHandle handle) {
    return win_check(FlushFileBuffers(win_handle(handle)));
}
