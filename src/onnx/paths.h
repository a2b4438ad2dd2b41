/* File names. Results are in the given arena. */
#ifndef RWC_ONNX_PATHS_H
#define RWC_ONNX_PATHS_H

#include "base/arena.h"

/* "." for a path that has no slash. */
const char *folder_of_path(Arena *arena, const char *path);
const char *path_leaf(const char *path);
const char *path_in_folder(Arena *arena, const char *folder, const char *name);
/* With every link resolved; or NULL, with errno set. */
const char *path_real(Arena *arena, const char *path);
/* What a chain of links ends at, which need not exist; or NULL if it never ends. */
const char *path_follow(Arena *arena, const char *path);
/* Whether both exist and are one file or folder. */
bool path_same_file(const char *a, const char *b);
/* Fit for a message. */
const char *path_printable(Arena *arena, const char *path);

#endif
