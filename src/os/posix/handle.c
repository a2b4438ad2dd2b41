/* Opening, reading and writing files. */
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

FileHandle system_open(const char *path, OpenMode mode) {
    static const int flags[] = {
        [OPEN_TO_READ] = O_RDONLY,
        [OPEN_TO_READ_NOW] = O_RDONLY | O_NONBLOCK,
        [OPEN_TO_APPEND] = O_WRONLY | O_APPEND,
    };
    return open(path, flags[mode] | O_CLOEXEC | O_NOCTTY);
}

FileHandle system_duplicate(FileHandle handle) {
    return fcntl(handle, F_DUPFD_CLOEXEC, 0);
}

FileHandle system_create(const char *path, FileMode mode) {
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

FileHandle system_create_nameless(MAYBE_UNUSED const char *folder, MAYBE_UNUSED FileMode mode) {
#ifdef O_TMPFILE
    if (access("/proc/self/fd", X_OK) == 0)
        return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
#endif
    errno = ENOTSUP;
    return -1;
}

bool system_give_name(FileHandle nameless, const char *path) {
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", nameless);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

FileHandle system_create_scratch(void) {
    FILE *file = tmpfile();
    if (!file)
        return -1;
    FileHandle handle = system_duplicate(fileno(file));
    fclose(file);
    return handle;
}

bool system_close(FileHandle handle) {
    return close(handle) == 0;
}

/* After a failed transfer: waits if the stream was not ready, and says whether to try again. */
static bool should_retry(FileHandle handle, short event) {
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = handle, .events = event}, 1, -1);
    return true;
}

int64_t system_read(FileHandle handle, void *buffer, size_t size) {
    ssize_t got;
    while ((got = read(handle, buffer, size)) < 0 && should_retry(handle, POLLIN))
        continue;
    return got;
}

int64_t system_read_at(FileHandle handle, void *buffer, size_t size, uint64_t offset) {
    ssize_t got;
    while ((got = pread(handle, buffer, size, (off_t)offset)) < 0 && errno == EINTR)
        continue;
    return got;
}

int64_t system_write(FileHandle handle, const void *data, size_t size) {
    ssize_t written;
    while ((written = write(handle, data, size)) < 0 && should_retry(handle, POLLOUT))
        continue;
    return written;
}

int64_t system_write_at(FileHandle handle, const void *data, size_t size, uint64_t offset) {
    ssize_t written;
    while ((written = pwrite(handle, data, size, (off_t)offset)) < 0 && errno == EINTR)
        continue;
    return written;
}

#ifdef __linux__
#include <sys/syscall.h>

/* By its number, since C libraries before glibc 2.27 have no function for it. */
int64_t system_copy(FileHandle to, uint64_t to_offset, FileHandle from, uint64_t from_offset,
                    size_t size) {
    return syscall(SYS_copy_file_range, from, &from_offset, to, &to_offset, size, 0U);
}

/* A full disk shows again when the bytes are written. */
void system_reserve(FileHandle handle, uint64_t offset, uint64_t size) {
    fallocate(handle, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}
#else
int64_t system_copy(MAYBE_UNUSED FileHandle to, MAYBE_UNUSED uint64_t to_offset,
                    MAYBE_UNUSED FileHandle from, MAYBE_UNUSED uint64_t from_offset,
                    MAYBE_UNUSED size_t size) {
    errno = ENOTSUP;
    return -1;
}

void system_reserve(MAYBE_UNUSED FileHandle handle, MAYBE_UNUSED uint64_t offset,
                    MAYBE_UNUSED uint64_t size) {}
#endif

bool system_has_input(FileHandle handle) {
    return poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, 0) > 0;
}

int64_t system_position(FileHandle handle) {
    return lseek(handle, 0, SEEK_CUR);
}

bool system_append_zeroes(FileHandle handle, uint64_t size) {
    off_t end = lseek(handle, (off_t)size, SEEK_CUR);
    return end >= 0 && ftruncate(handle, end) == 0;
}

uint64_t system_hole_size(FileHandle handle, uint64_t offset) {
    off_t data = lseek(handle, (off_t)offset, SEEK_DATA);
    if (data < 0 && errno == ENXIO)
        data = lseek(handle, 0, SEEK_END);
    return data > (off_t)offset ? (uint64_t)data - offset : 0;
}

bool system_sync(FileHandle handle) {
    return fsync(handle) == 0 || errno == EINVAL;
}
