/* Files, by POSIX's calls. */
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static FileKind kind_of(mode_t mode) {
    if (S_ISREG(mode) || S_ISDIR(mode))
        return S_ISREG(mode) ? FILE_REGULAR : FILE_FOLDER;
    return S_ISLNK(mode) ? FILE_LINK : S_ISCHR(mode) ? FILE_DEVICE : FILE_OTHER;
}

static FileInfo info_of(const struct stat *status) {
    return (FileInfo){
        .kind = kind_of(status->st_mode),
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .name_count = status->st_nlink,
        .owner = status->st_uid,
        .mode = status->st_mode,
        .modified = status->st_mtim,
        .changed = status->st_ctim,
        .is_read_only = !(status->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)),
        .is_public = (status->st_mode & S_IWOTH) != 0,
    };
}

FileInfo file_info(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? info_of(&status) : (FileInfo){0};
}

FileInfo file_link_info(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? info_of(&status) : (FileInfo){0};
}

FileInfo file_handle_info(FileHandle handle) {
    struct stat status;
    return fstat(handle, &status) == 0 ? info_of(&status) : (FileInfo){0};
}

bool file_is_same(FileInfo a, FileInfo b) {
    return a.kind != FILE_NONE && b.kind != FILE_NONE && a.device == b.device && a.inode == b.inode;
}

bool file_is_special(const char *path) {
    FileKind kind = file_info(path).kind;
    return kind == FILE_DEVICE || kind == FILE_OTHER;
}

bool file_is_writable(const char *path) {
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

bool file_remove(const char *path) {
    return unlink(path) == 0 || errno == ENOENT;
}

bool file_link(const char *path, const char *new_path) {
    return link(path, new_path) == 0;
}

uint64_t file_read_number(const char *path) {
    char digits[24];
    FILE *file = fopen(path, "re");
    uint64_t number = file && fgets(digits, sizeof digits, file) ? strtoull(digits, NULL, 10) : 0;
    if (file)
        fclose(file);
    return number;
}

/* Opening a device or a pipe may have effects of its own. */
bool file_view_open(FileView *view, const char *path) {
    FileInfo info = file_info(path);
    *view = (FileView){.size = info.size};
    if (info.kind != FILE_REGULAR || info.size == 0)
        return false;
    view->handle = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    view->error = view->handle < 0 && errno != ENOENT ? errno : 0;
    return view->handle >= 0;
}

Bytes file_view_read(FileView *view, uint64_t offset, size_t size) {
    size = size < view->size - offset ? size : (size_t)(view->size - offset);
    if (offset < view->buffer_start || offset + size > view->buffer_start + view->buffered) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(view->handle, view->buffer, sizeof view->buffer, (off_t)offset));
        view->error = got < 0 ? errno : view->error;
        view->buffer_start = offset;
        view->buffered = got > 0 ? (size_t)got : 0;
        size = size < view->buffered ? size : view->buffered;
    }
    return (Bytes){view->buffer + (offset - view->buffer_start), size};
}

void file_view_close(FileView *view) {
    close(view->handle);
}
