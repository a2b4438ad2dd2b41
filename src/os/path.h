/* File names. Results are in the given arena. */
#ifndef RWC_OS_PATH_H
#define RWC_OS_PATH_H

#include "base/vector.h"

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#define PATH_LIST_SEPARATOR ";"
#define PATH_NULL_DEVICE "NUL"
#else
#define PATH_SEPARATORS "/"
#define PATH_LIST_SEPARATOR ":"
#define PATH_NULL_DEVICE "/dev/null"
#endif

bool path_is_separator(char character);
/* "." for a path of one part. A root, such as `/` or `C:\`, is its own parent. */
const char *path_parent(Arena *arena, const char *path);
const char *path_leaf(const char *path);
/* From the last dot of its last part on, unless that dot comes first; or else its empty end. */
const char *path_extension(const char *path);
/* With another ending in place of its extension, and a number before that if the name is taken. */
const char *path_unused(Arena *arena, const char *path, const char *ending);
/* On Windows this includes `\a` and `C:a`, which no folder can be put before. */
bool path_is_absolute(const char *path);
/* Whether it can only mean an entry of a folder: it is one part, and is not `.`, `..`, or on
 * Windows a drive or a device. */
bool path_is_name(const char *path);
/* Whether its spelling keeps it inside the folder that it is relative to. */
bool path_stays_inside(Arena *arena, const char *path);
/* Both are as path_real gives them. `folder` may be NULL. */
bool path_is_under(const char *path, const char *folder);
/* An absolute `name` stands alone, and so does any in the folder "" or ".". */
const char *path_join(Arena *arena, const char *folder, const char *name);
/* Removes `.` and `..` by their spelling, which is right only where there are no links. The
 * result has `/` between its parts. */
const char *path_simplify(Arena *arena, const char *path);
/* Cuts characters off the last part if it would be too long a name for its folder. */
const char *path_with_suffix(Arena *arena, const char *path, const char *suffix);
/* With every link resolved; or NULL, with errno set. */
const char *path_real(Arena *arena, const char *path);
/* What a chain of links ends at, which need not exist; or NULL, with errno set. */
const char *path_follow(Arena *arena, const char *path);
/* Whether both exist and are one file or folder. */
bool path_same_file(const char *a, const char *b);
/* Whether the last parts of both lie in one folder. */
bool path_same_folder(Arena *arena, const char *a, const char *b);
/* Whether `path` is the name `entry`, or a chain of links that passes through it, so that replacing
 * `entry` changes what `path` leads to. Neither need exist. */
bool path_leads_to(Arena *arena, const char *path, const char *entry);
/* Whether it is a regular file that a child process can open by the same path. */
bool path_is_shareable(const char *path);
/* The last path, in sorted order, under `folder` that matches a pattern; or NULL. Each part of
 * the pattern is as for glob_matches. */
const char *path_last_match(Arena *arena, const char *folder, const char *pattern);
/* Splits a list of folders, as in PATH, and drops its empty items. Accepts NULL. */
StringList path_split_list(Arena *arena, const char *list);
bool path_is_rule_file(const char *path);
/* Goes by the name alone, so it serves only to explain a mistake. */
bool path_is_model(const char *path);

#endif
