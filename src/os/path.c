/* File names. */
#include "os/path.h"

#include "os/folder.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

enum { MAX_LINKS = 40 };

bool path_is_separator(char character) {
    return character && strchr(PATH_SEPARATORS, character);
}

const char *path_parent(Arena *arena, const char *path) {
    size_t size = (size_t)(path_leaf(path) - path);
    if (size == 0)
        return ".";
    return arena_string(arena, path, size - (size > system_root_size(path)));
}

const char *path_leaf(const char *path) {
    const char *leaf = path + system_root_size(path);
    for (const char *separator; (separator = strpbrk(leaf, PATH_SEPARATORS));)
        leaf = separator + 1;
    return leaf;
}

const char *path_extension(const char *path) {
    const char *leaf = path_leaf(path);
    const char *dot = strrchr(leaf, '.');
    return dot && dot > leaf ? dot : leaf + strlen(leaf);
}

const char *path_unused(Arena *arena, const char *path, const char *ending) {
    const char *stem = arena_string(arena, path, (size_t)(path_extension(path) - path));
    const char *name = path_with_suffix(arena, stem, ending);
    for (size_t number = 2; file_link_info(name).kind != FILE_NONE; number++)
        name = path_with_suffix(arena, stem, arena_printf(arena, "-%zu%s", number, ending));
    return name;
}

bool path_is_absolute(const char *path) {
    return system_root_size(path) > 0;
}

bool path_is_name(const char *path) {
    return *path && path_leaf(path) == path && strcmp(path, ".") != 0 && strcmp(path, "..") != 0 &&
           system_is_plain_name(path);
}

/* Takes the first part off a path. */
static Bytes next_part(const char **path) {
    Bytes part = {*path, strcspn(*path, PATH_SEPARATORS)};
    *path += part.size + (part.data[part.size] != '\0');
    return part;
}

bool path_stays_inside(Arena *arena, const char *path) {
    bool stays = !path_is_absolute(path);
    while (stays && *path) {
        Bytes part = next_part(&path);
        stays = part.size == 0 || bytes_is(part, ".") ||
                path_is_name(arena_string(arena, part.data, part.size));
    }
    return stays;
}

bool path_is_under(const char *path, const char *folder) {
    if (!folder)
        return false;
    size_t size = strlen(folder) - (*folder && !*path_leaf(folder));
    return strncmp(path, folder, size) == 0 && path[size] == '/';
}

const char *path_join(Arena *arena, const char *folder, const char *name) {
    if (path_is_absolute(name) || strcmp(folder, ".") == 0)
        return name;
    return arena_printf(arena, "%s%s%s", folder, *path_leaf(folder) ? "/" : "", name);
}

const char *path_simplify(Arena *arena, const char *path) {
    char *simple = arena_alloc(arena, strlen(path) + 1, 1);
    size_t root = system_root_size(path);
    size_t size = 0;
    for (; size < root; path++)
        simple[size++] = path_is_separator(*path) ? '/' : *path;
    while (*path) {
        Bytes part = next_part(&path);
        if (bytes_is(part, "..")) {
            while (size > root && simple[--size] != '/') {
            }
        } else if (part.size > 0 && !bytes_is(part, ".")) {
            if (size > root)
                simple[size++] = '/';
            memcpy(simple + size, part.data, part.size);
            size += part.size;
        }
    }
    simple[size] = '\0';
    return simple;
}

const char *path_with_suffix(Arena *arena, const char *path, const char *suffix) {
    long room = (long)system_longest_name(path_parent(arena, path)) - (long)strlen(suffix);
    const char *leaf = path_leaf(path);
    const char *end = leaf + strlen(leaf);
    while (end > leaf && (end - leaf > room || (*end & 0xC0) == 0x80))
        end--;
    return arena_printf(arena, "%.*s%s", (int)(end - path), path, suffix);
}

/* What a link names, or NULL if the path is no link. */
static const char *follow_once(Arena *arena, const char *path) {
    const char *target = system_read_link(arena, path);
    return target ? path_join(arena, path_parent(arena, path), target) : NULL;
}

const char *path_follow(Arena *arena, const char *path) {
    for (int links = 0; links < MAX_LINKS; links++) {
        const char *target = follow_once(arena, path);
        if (!target)
            return path;
        path = target;
    }
    errno = ELOOP;
    return NULL;
}

bool path_same_file(const char *a, const char *b) {
    return file_is_same(file_info(a), file_info(b));
}

bool path_same_folder(Arena *arena, const char *a, const char *b) {
    return path_same_file(path_parent(arena, a), path_parent(arena, b));
}

/* Some file systems ignore case, so two spellings of a file's only name are one name. */
static bool is_same_entry(Arena *arena, const char *a, const char *b) {
    if (strcmp(path_leaf(a), path_leaf(b)) == 0)
        return path_same_folder(arena, a, b);
    FileInfo first = file_link_info(a);
    return first.name_count == 1 && file_is_same(first, file_link_info(b));
}

bool path_leads_to(Arena *arena, const char *path, const char *entry) {
    for (int links = 0; path && links < MAX_LINKS; links++, path = follow_once(arena, path))
        if (is_same_entry(arena, path, entry))
            return true;
    return false;
}

bool path_is_shareable(const char *path) {
    return strcmp(path, "-") != 0 && !glob_matches(bytes_of("/dev/*"), bytes_of(path)) &&
           !glob_matches(bytes_of("/proc/*"), bytes_of(path)) &&
           file_info(path).kind == FILE_REGULAR;
}

/* The names in a folder that one part of a pattern may stand for, in sorted order. */
static FolderEntries candidates(Arena *arena, const char *folder, const char *part) {
    FolderEntries entries = {0};
    if (strpbrk(part, "*?"))
        folder_list(arena, folder, &entries);
    else
        ARENA_PUSH(arena, &entries, (FolderEntry){.name = part});
    folder_sort(&entries);
    return entries;
}

const char *path_last_match(Arena *arena, const char *folder, const char *pattern) {
    const char *part = arena_string(arena, pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(part);
    FolderEntries entries = candidates(arena, folder, part);
    for (size_t i = entries.count; i-- > 0;) {
        if (!glob_matches(bytes_of(part), bytes_of(entries.items[i].name)))
            continue;
        const char *path = arena_printf(arena, "%s/%s", folder, entries.items[i].name);
        path = *rest ? path_last_match(arena, path, rest + 1) : path;
        if (path && file_link_info(path).kind != FILE_NONE)
            return path;
    }
    return NULL;
}

StringList path_split_list(Arena *arena, const char *list) {
    StringList folders = {0};
    while (list && *list) {
        size_t size = strcspn(list, PATH_LIST_SEPARATOR);
        if (size > 0)
            ARENA_PUSH(arena, &folders, arena_string(arena, list, size));
        list += size + (list[size] != '\0');
    }
    return folders;
}

bool path_is_rule_file(const char *path) {
    return glob_matches(bytes_of("?*.rw"), bytes_of(path));
}

bool path_is_model(const char *path) {
    return glob_matches(bytes_of("?*.onnx"), bytes_of(path));
}
