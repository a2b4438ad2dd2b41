/* What runtime.c and the worker (src/worker) say to each other.
 *
 * The first request holds the `package` of runtime_new and the path of the host's executable, each
 * of which may be empty. Each later one is a memory limit, a fill byte, a Request and a slot, then
 * any model, path or sets of inputs.
 *
 * A reply is 1, or 0 and a message. After the 1, the first reply has the release and the path of
 * the ONNX Runtime that was found. For a run, each set of inputs has a reply of the same form, with
 * its outputs. */
#ifndef RWC_TOOLS_RUNTIME_PROTOCOL_H
#define RWC_TOOLS_RUNTIME_PROTOCOL_H

#include "tools/runtime/message.h"

typedef enum Request { REQUEST_LOAD, REQUEST_LOAD_FILE, REQUEST_UNLOAD, REQUEST_RUN } Request;

/* The worker's executable, which the build embeds in the library. */
extern const Bytes worker_executable;

#endif
