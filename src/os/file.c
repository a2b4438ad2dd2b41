/* Files and folders, by POSIX's calls. */
#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static FileKind kind_of(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FILE_REGULAR;
    case S_IFDIR:
        return FILE_FOLDER;
    case S_IFLNK:
        return FILE_LINK;
    case S_IFCHR:
        return FILE_DEVICE;
    default:
        return FILE_OTHER;
    }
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
    return stat(path, &status) == 0 ? info_of(&status) : (FileInfo){FILE_NONE};
}

uint64_t file_read_number(const char *path) {
    char digits[24];
    FILE *file = fopen(path, "re");
    uint64_t number = file && fgets(digits, sizeof digits, file) ? strtoull(digits, NULL, 10) : 0;
    if (file)
        fclose(file);
    return number;
}

static void close_folder(void *data) {
    DIR **folder = data;
    if (*folder)
        closedir(*folder);
}

bool folder_list(Arena *arena, const char *path, FolderEntries *entries) {
    DIR **folder = heap_zeroed(arena->context, 1, sizeof *folder);
    Cleanup *cleanup = context_defer(arena->context, close_folder, (void *)folder);
    *folder = opendir(path);
    while (*folder) {
        errno = 0;
        const struct dirent *entry = readdir(*folder);
        if (!entry)
            break;
        bool is_plain = entry->d_type == DT_REG || entry->d_type == DT_DIR;
        FileKind kind = is_plain ? kind_of(DTTOIF(entry->d_type)) : FILE_OTHER;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ARENA_PUSH(arena, entries, (FolderEntry){arena_strdup(arena, entry->d_name), kind});
    }
    int cause = errno;
    context_release(arena->context, cleanup);
    heap_free(arena->context, (void *)folder);
    errno = cause;
    return cause == 0;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const FolderEntry *)a)->name, ((const FolderEntry *)b)->name);
}

void folder_sort(FolderEntries *entries) {
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
}
