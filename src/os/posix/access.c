/* Owners, modes and extended attributes. */
#include "os/access.h"

#include "os/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"
#define MARK "user.rwc.written"

/* macOS adds a position and options, and zig's copy of its headers lacks these two. It keeps access
 * lists elsewhere, so they are not inherited. */
#ifdef __APPLE__
ssize_t getxattr(const char *path, const char *name, void *value, size_t size, uint32_t position,
                 int options);
int fsetxattr(int file, const char *name, const void *value, size_t size, uint32_t position,
              int options);
#define getxattr(path, name, value, size) getxattr(path, name, value, size, 0, 0)
#define fsetxattr(file, name, value, size, options) fsetxattr(file, name, value, size, 0, options)
#define st_atim st_atimespec
#define st_mtim st_mtimespec
#else
#include <sys/xattr.h>
#endif

enum { MAX_ACCESS_LIST = 4096, MAX_MARK = NAME_MAX + 64 };

FileMode access_limit_of(const FileInfo *original) {
    FileMode mode = original->mode;
    if (!S_ISREG(mode))
        return ACCESS_ANY;
    return S_IRWXU | (mode & S_IRGRP ? S_IRWXG : 0) | (mode & S_IROTH ? S_IRWXO : 0);
}

void access_inherit(FileHandle handle, const char *path, FileMode limit) {
    struct stat old;
    if (stat(path, &old) != 0 || !S_ISREG(old.st_mode))
        return;
    FileMode mode = old.st_mode | S_IWUSR;
    char list[MAX_ACCESS_LIST];
    ssize_t size = getxattr(path, ACCESS_LIST, list, sizeof list);
    if (size > 0)
        (void)fsetxattr(handle, ACCESS_LIST, list, (size_t)size, 0);
    /* A group other than the old one gets what everybody had. */
    if (fchown(handle, old.st_uid, old.st_gid) != 0 && fchown(handle, (uid_t)-1, old.st_gid) != 0)
        mode = (mode & ~(FileMode)S_IRWXG) | (mode & S_IRWXO) << 3;
    (void)fchmod(handle, mode & limit);
}

/* An attribute outlives a change of name or of contents, so the mark records both. */
static void spell_mark(char mark[MAX_MARK], const char *path, FileInfo info) {
    snprintf(mark, MAX_MARK, "%lld %lld.%09ld %s", (long long)info.size,
             (long long)info.modified.tv_sec, info.modified.tv_nsec, path_leaf(path));
}

void access_mark(FileHandle handle, const char *path) {
    char mark[MAX_MARK];
    spell_mark(mark, path, file_handle_info(handle));
    (void)fsetxattr(handle, MARK, mark, strlen(mark), 0);
}

FileOrigin access_origin(const char *path) {
    char found[MAX_MARK] = {0};
    char mark[MAX_MARK];
    if (getxattr(path, MARK, found, sizeof found - 1) < 0)
        return errno == ENOTSUP ? ORIGIN_UNKNOWN : ORIGIN_OTHER;
    spell_mark(mark, path, file_info(path));
    return strcmp(found, mark) == 0 ? ORIGIN_RWC : ORIGIN_OTHER;
}

void access_copy_mark(FileHandle handle, const char *path) {
    struct stat old;
    if (stat(path, &old) == 0)
        (void)futimens(handle, (struct timespec[]){old.st_atim, old.st_mtim});
    if (access_origin(path) == ORIGIN_RWC)
        access_mark(handle, path);
}
