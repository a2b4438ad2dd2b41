/* The system calls under this folder's shared code. posix/ and windows/ each supply them, along
 * with those functions of the other headers that are nothing but system calls.
 *
 * A call that fails sets errno to POSIX's code. None is cut short by a signal, and each waits for a
 * stream that was set not to block. */
#ifndef RWC_OS_SYSTEM_H
#define RWC_OS_SYSTEM_H

#include "os/folder.h"

/* Opening files. The result is negative on failure, and no child process inherits it. */

enum { STANDARD_INPUT, STANDARD_OUTPUT }; /* As handles. */

typedef enum OpenMode {
    OPEN_TO_READ,
    OPEN_TO_READ_NOW, /* Without waiting for a pipe's other end. */
    OPEN_TO_APPEND,
} OpenMode;

FileHandle system_open(const char *path, OpenMode mode);
FileHandle system_duplicate(FileHandle handle);
/* For reading and writing. Fails with EEXIST if the name is taken. */
FileHandle system_create(const char *path, FileMode mode);
/* A file that has no name until system_give_name. Few systems have those. */
FileHandle system_create_nameless(const char *folder, FileMode mode);
/* A file that goes away when it is closed. */
FileHandle system_create_scratch(void);
bool system_close(FileHandle handle);

/* Moving bytes. The result is how many were moved, or negative. */

int64_t system_read(FileHandle handle, void *buffer, size_t size);
/* It may move the file's position. */
int64_t system_read_at(FileHandle handle, void *buffer, size_t size, uint64_t offset);
int64_t system_write(FileHandle handle, const void *data, size_t size);
/* It may move the file's position. Two threads may write to one file at once. */
int64_t system_write_at(FileHandle handle, const void *data, size_t size, uint64_t offset);
/* From one file to another, inside the kernel. It may fail for any reason. */
int64_t system_copy(FileHandle to, uint64_t to_offset, FileHandle from, uint64_t from_offset,
                    size_t size);
/* Takes space on the disk for a part that is about to be written, where that saves time. It leaves
 * the file's size as it is. */
void system_reserve(FileHandle handle, uint64_t offset, uint64_t size);
/* Whether a read would return at once. */
bool system_has_input(FileHandle handle);
/* Negative for a stream. */
int64_t system_position(FileHandle handle);
/* Appends zeroes, as a hole where the file system has those. */
bool system_append_zeroes(FileHandle handle, uint64_t size);
/* The size of the hole at `offset`, or 0. It may move the file's position. */
uint64_t system_hole_size(FileHandle handle, uint64_t offset);
/* Waits for the disk. */
bool system_sync(FileHandle handle);

/* Names. */

/* Fails with EEXIST if the name is taken. */
bool system_give_name(FileHandle nameless, const char *path);
/* Replaces whatever file is at `to`, even one that this process has open or mapped. */
bool system_rename(const char *from, const char *to);
/* Only its owner may use it. */
bool system_make_folder(const char *path);
/* What a symbolic link holds, or NULL if the path is no link. */
const char *system_read_link(Arena *arena, const char *path);
/* In bytes. */
size_t system_longest_name(const char *folder);
/* The size of what a path starts from, such as `/`, `C:\` or `C:`. 0 if it is a relative one. */
size_t system_root_size(const char *path);
/* Whether one part of a path can only mean an entry of its folder, and not, say, a device. */
bool system_is_plain_name(const char *name);

/* Locking folders. */

FileHandle system_open_folder(const char *path);
/* False only if somebody else holds it. A file system without locks is written without one. */
bool system_try_lock(FolderLock *lock);
void system_unlock(FolderLock *lock);

/* Mapping files. */

/* Of which a mapping's offset must be a multiple. */
size_t system_page_size(void);
/* For reading. NULL on failure. */
const char *system_map(FileHandle file, uint64_t offset, size_t size, bool populate);
void system_unmap(Bytes mapped);
/* How many mappings a process may have. */
size_t system_mapping_limit(void);
/* Takes mapped pages out of the process's memory, until they are touched again. */
void system_release_pages(Bytes pages);
/* Keeps a fault beside these pages from mapping them. Returns whether that used up a mapping. */
bool system_isolate_pages(Bytes pages);

/* Between these two, a fault in a mapped file calls mappings_fail_at. Calls must not overlap. */
void system_catch_faults(void);
void system_stop_catching_faults(void);
/* context_try, during which this thread takes such faults. */
Status system_try_with_faults(Context *context, void (*body)(void *data), void *data);

/* The process. */

unsigned long system_process_id(void);
void system_sleep(int milliseconds);

#endif
