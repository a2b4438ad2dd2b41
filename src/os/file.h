/* What is at a path, changing names, and reading parts of a file. */
#ifndef RWC_OS_FILE_H
#define RWC_OS_FILE_H

#include "base/text.h"

#include <time.h>

typedef unsigned FileMode; /* Who may use a file. See access.h. */
typedef int FileHandle;    /* An open file, or negative for none. */

typedef enum FileKind {
    FILE_NONE, /* There is none, or it can't be looked at. errno says which. */
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_LINK,
    FILE_DEVICE, /* Such as a terminal or /dev/null. */
    FILE_OTHER,
} FileKind;

typedef struct FileInfo {
    FileKind kind;
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint64_t name_count; /* Its hard links. */
    uint64_t owner;
    FileMode mode;
    struct timespec modified; /* Its contents. */
    struct timespec changed;  /* Its contents, names or permissions. */
    bool is_read_only;
    bool is_public; /* Anyone may write it. */
} FileInfo;

/* Follows symbolic links. */
FileInfo file_info(const char *path);
FileInfo file_link_info(const char *path);
FileInfo file_handle_info(FileHandle handle);
/* Whether both exist and are one file or folder. */
bool file_is_same(FileInfo a, FileInfo b);
/* Whether it is a device, a pipe or a socket. */
bool file_is_special(const char *path);
/* Whether the system lets this process write it. */
bool file_is_writable(const char *path);
/* Also true if there was none. */
bool file_remove(const char *path);
/* Makes a hard link. */
bool file_link(const char *path, const char *new_path);
/* The number that a small text file starts with, or 0. */
uint64_t file_read_number(const char *path);

/* Reads parts of a file that may be huge, and may change at any time, without mapping it. */
enum { FILE_VIEW_SIZE = 8192 };
typedef struct FileView {
    FileHandle handle;
    int error; /* The errno of a call that failed, or 0. */
    uint64_t size;
    uint64_t buffer_start;
    size_t buffered;
    char buffer[FILE_VIEW_SIZE];
} FileView;

/* Opens only a regular file that is not empty. Finding none is not an `error`. */
bool file_view_open(FileView *view, const char *path);
/* Up to `size` bytes, which last until the next call. `offset` is at most the file's size. */
Bytes file_view_read(FileView *view, uint64_t offset, size_t size);
void file_view_close(FileView *view);

#endif
