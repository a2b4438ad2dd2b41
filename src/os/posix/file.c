/* What is at a path, and changing names. */
#include "os/file.h"

#include "os/path.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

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

bool system_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

const char *path_real(Arena *arena, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? arena_strdup(arena, real) : NULL;
}

const char *system_read_link(Arena *arena, const char *path) {
    char buffer[PATH_MAX];
    ssize_t size = readlink(path, buffer, sizeof buffer);
    return size > 0 ? arena_string(arena, buffer, (size_t)size) : NULL;
}

size_t system_longest_name(const char *folder) {
    long longest = pathconf(folder, _PC_NAME_MAX);
    return longest > 0 && longest < NAME_MAX ? (size_t)longest : NAME_MAX;
}

size_t system_root_size(const char *path) {
    return path[0] == '/';
}

bool system_is_plain_name(MAYBE_UNUSED const char *name) {
    return true;
}
