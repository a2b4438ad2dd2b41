/* Listing and locking folders, and making temporary ones. */
#ifndef RWC_OS_FOLDER_H
#define RWC_OS_FOLDER_H

#include "base/vector.h"
#include "os/file.h"

typedef struct FolderEntry {
    const char *name;
    FileKind kind; /* FILE_REGULAR, FILE_FOLDER, or FILE_OTHER if it takes file_info to tell. */
} FolderEntry;

typedef VECTOR(FolderEntry) FolderEntries;

typedef enum FolderStatus { FOLDER_LISTED, FOLDER_NOT_OPENED, FOLDER_READ_FAILED } FolderStatus;

/* Adds all but `.` and `..`, in no order. */
FolderStatus folder_list(Arena *arena, const char *path, FolderEntries *entries);
/* By the bytes of their names. */
void folder_sort(FolderEntries *entries);

/* Makes a folder, and those above it, unless they exist. Only their owner may use the new ones. */
bool folder_make(Arena *arena, const char *path);

/* It keeps out only others who lock, and ends with the process. All zeroes is not held. */
typedef struct FolderLock {
    bool is_open;
    FileHandle handle;
    void *token; /* What is held, where a folder itself can't be locked. */
} FolderLock;

/* Returns false if the folder can't be opened. Fails with STATUS_FILE if the wait is too long. */
bool folder_lock(Arena *arena, FolderLock *lock, const char *path);
/* Waits until the folder's names are on the disk. */
void folder_sync(const FolderLock *lock);
/* Accepts one that is not held. */
void folder_unlock(FolderLock *lock);

typedef struct TemporaryFolder {
    const char *path;
    Cleanup *cleanup; /* Release it to remove the folder, with all that is in it. */
} TemporaryFolder;

/* A folder under TMPDIR, or TMP on Windows, that does not outlive this process, however it ends.
 * The arena must last until the cleanup has run. */
TemporaryFolder temporary_folder_new(Arena *arena);

#endif
