/* Files and folders: what is at a path, reading, and changing names. */
#ifndef RWC_OS_FILE_H
#define RWC_OS_FILE_H

#include "base/text.h"
#include "base/vector.h"

#include <time.h>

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
    unsigned mode;            /* For access.h. */
    struct timespec modified; /* Its contents. */
    struct timespec changed;  /* Its contents, names or permissions. */
    bool is_read_only;
    bool is_public; /* Anyone may write it. */
} FileInfo;

/* Follows symbolic links. */
FileInfo file_info(const char *path);
/* The number that a small text file starts with, or 0. */
uint64_t file_read_number(const char *path);

typedef struct FolderEntry {
    const char *name;
    FileKind kind; /* FILE_REGULAR, FILE_FOLDER, or FILE_OTHER if it takes file_info to tell. */
} FolderEntry;

typedef VECTOR(FolderEntry) FolderEntries;

/* Adds all but `.` and `..`, in no order. */
bool folder_list(Arena *arena, const char *path, FolderEntries *entries);
/* By the bytes of their names. */
void folder_sort(FolderEntries *entries);

#endif
