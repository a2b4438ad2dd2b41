/* rwc-worker, the program that holds ONNX Runtime. The library carries its executable, and starts
 * it with os/process.h. It must stay small, and need no shared library but the system's.
 *
 * Start with server.c, which answers the requests of tools/runtime/protocol.h. */
#ifndef RWC_WORKER_WORKER_H
#define RWC_WORKER_WORKER_H

#include "base/arena.h"

/* Loads ONNX Runtime, or fails saying how to install it. `package` is as for runtime_new, and
 * `host` is the executable that started the worker. Either may be NULL. */
void *locate_runtime(Arena *arena, const char *package, const char *host);

#endif
