/* The operating system. Only this folder uses more than ISO C, and its headers show no type of the
 * system's. Its logic is written once, over the calls of system.h, and the build adds posix/ or
 * windows/.
 *
 * Start with path.h and file.h. output.h replaces files atomically, mapping.h maps them, and
 * process.h runs child processes. This header has what concerns the whole process. A function that
 * reports a failure by its result leaves the cause in errno, for strerror. */
#ifndef RWC_OS_OS_H
#define RWC_OS_OS_H

#include "base/arena.h"

#include <stdio.h>

bool os_is_terminal(FILE *stream);
/* At least 1. */
size_t os_processor_count(void);
/* A monotonic clock. */
double os_seconds(void);
/* NULL if it is not known. */
const char *os_executable_path(Arena *arena);
/* From the environment, in UTF-8 on Windows too. NULL if it is not set. */
const char *os_variable(Arena *arena, const char *name);
/* The same for the words of the command line, given main's. NULL ends them. */
char **os_arguments(Arena *arena, char **given);
/* What a shell command prints, up to the length of a path; or NULL if it fails. */
const char *os_command_output(Arena *arena, const char *command);
/* Takes the pages of a new block of 64 KB or more at once, instead of one fault at a time. */
void os_prefault(char *block, size_t size);

/* The rest changes the whole process, so the library uses it only in its own child processes. */

/* A NULL value removes the variable. */
void os_set_variable(const char *name, const char *value);
/* Makes malloc's memory cheaper to touch, where the system allows. Call it before allocating. */
void os_tune_heap(void);
/* Makes the standard streams carry bytes as they are, and a write to a closed pipe, or past a size
 * limit, fail instead of ending the process. */
void os_prepare_streams(void);
/* Whether the latest failure was a write to a pipe that nobody reads. */
bool os_pipe_was_closed(void);

/* Shared libraries, which stay loaded until the process ends. */
typedef void (*LibraryFunction)(void);
/* Both return NULL on failure, and library_error then says why. */
void *library_open(const char *path);
LibraryFunction library_function(void *library, const char *name);
const char *library_error(void);
/* The path of the file that holds a function, or "". */
const char *library_path(Arena *arena, LibraryFunction function);
/* A path as the system's own libraries take it: in wide characters on Windows. */
const void *library_path_argument(Arena *arena, const char *path);

#endif
