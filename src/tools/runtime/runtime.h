/* Runs models in ONNX Runtime, in a child process, so that a crash or a hang is only a failed run.
 *
 * Start with this header, which is the parent's side. src/worker is the child's, protocol.h lies
 * between them, data.h holds inputs and outputs, and models.h loads a Model. */
#ifndef RWC_TOOLS_RUNTIME_RUNTIME_H
#define RWC_TOOLS_RUNTIME_RUNTIME_H

#include "tools/runtime/data.h"

/* A slot holds one loaded model, which runs with ONNX Runtime's optimizations off. Each slot has a
 * twin in which they are all on, as they are by default in a deployment. */
#define RUNTIME_SLOTS 16
#define OPTIMIZED(slot) ((slot) + RUNTIME_SLOTS)

typedef struct Runtime Runtime;

/* For one load or run. 0 is no limit. */
typedef struct RuntimeLimits {
    uint64_t seconds;
    uint64_t bytes;
} RuntimeLimits;

/* Fails with STATUS_FILE, saying how to install ONNX Runtime, when there is none. The child ends
 * with the context, or with the calling thread. `package` is NULL, or the borrowed path of a Python
 * package's onnxruntime/capi folder, which only RWC_ONNXRUNTIME overrides. */
Runtime *runtime_new(Context *context, RuntimeLimits limits, const char *package);
/* Its release and its library, as in `ONNX Runtime 1.19.2 (/usr/lib/libonnxruntime.so)`. */
const char *runtime_name(const Runtime *runtime);
/* Its release as rules write it: 1.20 for 1.20.1. */
double runtime_release(const Runtime *runtime);

void runtime_set_limits(Runtime *runtime, RuntimeLimits limits);
/* Each tensor holds this byte until a kernel writes it. Memory that happens to hold zeros would
 * hide a kernel that does not. In the float types, both are ordinary numbers. */
enum { FILL_USUAL = 0x41, FILL_OTHER = 0xC1 };
void runtime_set_fill(Runtime *runtime, uint8_t byte);

/* These three return false, and set runtime_problem, when ONNX Runtime refuses, crashes or takes
 * too long. The last two empty every slot. */
bool runtime_load(Runtime *runtime, int slot, Bytes model);
bool runtime_load_file(Runtime *runtime, int slot, const char *path);
/* Gives every output of the model, in its order, in `arena`. */
bool runtime_run(Runtime *runtime, int slot, const Data *inputs, Arena *arena, Data *outputs);

typedef struct RuntimeRun {
    Data inputs;
    Data outputs;
    const char *problem; /* NULL if it ran. */
} RuntimeRun;

/* The same for several sets of inputs. A small model runs in less time than a message takes, so
 * they share one. After a crash or a hang it returns false, and every run has that problem. */
bool runtime_run_each(Runtime *runtime, int slot, RuntimeRun *runs, size_t count, Arena *arena);

/* Frees the memory of a slot's model, if it has one. */
void runtime_unload(Runtime *runtime, int slot);
bool runtime_is_loaded(const Runtime *runtime, int slot);
/* Whether the latest load or run took too long. */
bool runtime_timed_out(const Runtime *runtime);
/* One printable line, valid until the next call. */
const char *runtime_problem(const Runtime *runtime);

#endif
