/* The child's side of runtime.h.
 *
 * A request is a memory limit, a fill byte, a Request and a slot, then any model, path or sets of
 * inputs. A reply is 1, or 0 and a message. After the 1, each set of inputs has a reply of the same
 * form, with its outputs. The child's first reply, unasked, holds the
 * release and the path of the ONNX Runtime that it found. */
#ifndef RWC_TOOLS_RUNTIME_SERVER_H
#define RWC_TOOLS_RUNTIME_SERVER_H

#include "tools/runtime/message.h"

typedef enum Request { REQUEST_LOAD, REQUEST_LOAD_FILE, REQUEST_UNLOAD, REQUEST_RUN } Request;

/* Answers requests until the parent hangs up. `package` is as for runtime_new. */
void server_run(Context *context, Process *parent, void *package);

/* Loads ONNX Runtime, or fails saying how to install it. */
void *locate_runtime(Arena *arena, const char *package);

#endif
