/* What a file has besides its bytes: who may use it, and whether rwc made it. Not every user or
 * file system can set these, so nothing here fails. */
#ifndef RWC_OS_ACCESS_H
#define RWC_OS_ACCESS_H

#include "os/file.h"

/* As a limit on a file's mode, this is none. */
enum { ACCESS_ANY = 0777 };

/* The limit that keeps those who may not read a file from using a copy of it. */
FileMode access_limit_of(const FileInfo *original);
/* Gives an open file the owner, access list and mode, within `limit`, of the regular file at
 * `path`, if there is one. Its owner may write it. */
void access_inherit(FileHandle handle, const char *path, FileMode limit);

typedef enum FileOrigin {
    ORIGIN_RWC,     /* rwc wrote it under this name, and it has not changed since. */
    ORIGIN_OTHER,   /* That includes a copy of such a file, and one that was renamed. */
    ORIGIN_UNKNOWN, /* The file system keeps no marks. */
} FileOrigin;

/* Marks a complete file, which is to be put at `path`, as having ORIGIN_RWC. */
void access_mark(FileHandle handle, const char *path);
FileOrigin access_origin(const char *path);
/* In place of access_mark, for a file that has the very bytes of the one at `path`: gives it that
 * one's age and origin, by which a later run judges who may read it. */
void access_copy_mark(FileHandle handle, const char *path);

#endif
