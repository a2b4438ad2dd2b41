/* The child's side of runtime.h.
 *
 * A request is a Request and a slot, then a model, a path or inputs. A reply is 1 and any outputs,
 * or 0 and a message. The child's first reply, unasked, holds the release and the path of the
 * ONNX Runtime that it found. */
#ifndef RWC_AUTHOR_RUNTIME_SERVER_H
#define RWC_AUTHOR_RUNTIME_SERVER_H

#include "author/runtime/channel.h"

typedef enum Request { REQUEST_LOAD, REQUEST_LOAD_FILE, REQUEST_RUN } Request;

/* Answers requests until the parent hangs up. `limits` points to RuntimeLimits. */
void server_run(Context *context, Channel *channel, void *limits);

/* Returns a dlopen handle of ONNX Runtime, or fails saying how to install it. */
void *library_open(Arena *arena);

#endif
