/* A file that appears whole or not at all. Until it is committed, whatever was at its path stays
 * as it is, and a failure, an interrupt or a kill leaves nothing behind.
 *
 * "-", devices and pipes can't be replaced, so they are written directly. Failures have
 * STATUS_FILE. To get one for a closed pipe or a size limit, ignore SIGPIPE and SIGXFSZ. */
#ifndef RWC_OS_OUTPUT_H
#define RWC_OS_OUTPUT_H

#include "base/arena.h"
#include "base/text.h"
#include "os/access.h"

typedef struct Output Output;

/* Whether output_open would write directly. */
bool output_is_stream(const char *path);
/* Whether a write to one path would land on the other. Neither need exist, either may be NULL, and
 * "-" is standard output. A device such as /dev/null takes any number of writes. */
bool outputs_collide(Arena *arena, const char *a, const char *b);
/* Whether a file of that name is one that was not committed. */
bool output_is_temporary(const char *name);

/* A link at `path` is replaced, unless it leads to a stream. A file that is replaced keeps its
 * permissions, and the mode of a new one is within `limit`. */
Output *output_open(Context *context, const char *path, FileMode limit);
/* A new file in the folder of `path`, for output_commit_as. */
Output *output_open_beside(Context *context, const char *path, FileMode limit);
/* For the functions of access.h. It lasts until the commit. */
FileHandle output_handle(const Output *output);

/* Says how large it will be, which makes writing it quicker. */
void output_expect(Output *output, uint64_t size);
void output_write(Output *output, Bytes bytes);
/* Appends part of a file, without keeping it in memory. It must stay open until the next flush. */
void output_copy(Output *output, FileHandle file, uint64_t offset, uint64_t size);
uint64_t output_size(const Output *output);
/* Whether the file at `path` holds just what was written so far, and that is not nothing. */
bool output_equals(Output *output, const char *path);
/* Writes out what is buffered, so that a full disk shows now. */
void output_flush(Output *output);
/* The same, and waits for the disk. */
void output_sync(Output *output);

/* Puts the file in place. */
void output_commit(Output *output);
void output_commit_as(Output *output, const char *path);
/* Drops the file unless it was committed. Accepts NULL. Freeing the context does this too.
 * Close several outputs newest first. */
void output_close(Output *output);

#endif
