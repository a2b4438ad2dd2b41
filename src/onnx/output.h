/* A file that appears whole or not at all. Until it is committed, whatever was at its path stays
 * as it is, and a failure, an interrupt or a kill leaves nothing behind.
 *
 * "-", devices and pipes can't be replaced, so they are written directly. Failures have
 * STATUS_FILE. To get one for a closed pipe or a size limit, ignore SIGPIPE and SIGXFSZ. */
#ifndef RWC_ONNX_OUTPUT_H
#define RWC_ONNX_OUTPUT_H

#include "base/text.h"

typedef struct Output Output;

/* A symbolic link is followed, and a file that is replaced keeps its permissions. */
Output *output_open(Context *context, const char *path);
/* Always makes a real file: a link at `path` is replaced, not followed. */
Output *output_open_here(Context *context, const char *path);
/* Gives the file the owner and permissions of another, if that exists. */
void output_inherit_access(Output *output, const char *path);
/* Whether output_open would write directly. */
bool output_is_stream(const char *path);

void output_write(Output *output, Bytes bytes);
/* Appends part of an open file, without keeping it in memory. */
void output_copy(Output *output, int descriptor, uint64_t offset, uint64_t size);
uint64_t output_size(const Output *output);
/* Writes out what is buffered, so that a full disk shows now. */
void output_flush(Output *output);

/* Puts the file in place. */
void output_commit(Output *output);
/* Drops the file unless it was committed. Accepts NULL. Freeing the context does this too.
 * Close several outputs newest first. */
void output_close(Output *output);

#endif
