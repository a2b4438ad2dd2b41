/* Reading and writing ONNX model files. Failures have STATUS_FILE and name their cause.
 *
 * Start with this header. Behind it, reader.h parses protobuf in place, source.h is what it records
 * for writer.h, and save.c puts a model and its external data on disk. */
#ifndef RWC_ONNX_ONNX_H
#define RWC_ONNX_ONNX_H

#include "graph/graph.h"
#include "os/input.h"

/* Reads a file, or standard input for "-". Large payloads stay in the mapped files until the
 * context is freed, so use the model under mappings_try. Types are not inferred, apart from those
 * of constants. */
Model *onnx_read_file(Context *context, const char *path);
/* Borrows `bytes` until the context is freed. External data is looked for in `folder`, or refused
 * when that is NULL. `label` stands for the file in messages. */
Model *onnx_read_memory(Context *context, Bytes bytes, const char *folder, const char *label);
/* Fails if a file that the model's payloads lie in was changed since it was read. */
void onnx_require_unchanged(const Model *model);
/* Ends the thread that may be reading its weights (graph/survey.h). Freeing the context does too.
 */
void onnx_stop_reading(const Model *model);

/* What a file of ONNX's test data holds. It lives as long as the file's context. */
typedef struct StoredInput {
    const char *name;         /* May be empty. */
    VECTOR(Tensor *) tensors; /* One, or the items of a sequence or an optional. */
    StringList data_files;    /* The paths of its external data. */
} StoredInput;

/* Returns false if the file holds some other kind of thing. */
bool onnx_read_input(Input *file, StoredInput *stored);

/* A file that a write must leave alone. It need not exist yet. */
typedef struct Spared {
    const char *path;
    const char *role; /* Such as "a loaded rule file". */
} Spared;

typedef struct WriteOptions {
    const char *external_data; /* A file name beside the output for large tensors, or NULL. */
    VECTOR(Spared) spared;
} WriteOptions;

typedef struct Written {
    uint64_t size;         /* External data included. */
    const char *data_file; /* Its name, in the model's arena; or NULL. */
} Written;

/* Writes a file, whole or not at all, or standard output for "-". It fails with STATUS_USAGE rather
 * than replace weights or a spared file. The model may be one that was built in memory. It is not
 * changed, and may be written again. `options` may be NULL. */
Written onnx_write_file(Model *model, const char *path, const WriteOptions *options);
/* Fails with STATUS_USAGE, as a write does, on a name that onnx.load would read as text. */
void onnx_check_output_name(Arena *arena, const char *path);
/* Fails in the same way if `contents`, which are no model, must not be written to `path`. */
void onnx_check_side_file(const Model *model, const char *path, Bytes contents,
                          const WriteOptions *options);
/* One message with every tensor inline, in a heap block of the model's context. */
Bytes onnx_write_memory(Model *model);

/* The path that it was read from, if another process would read the same model there; or NULL. */
const char *onnx_source_path(const Model *model);
/* The bytes that were read, external data included. */
uint64_t onnx_size_read(const Model *model);
/* The bytes that the model would take now, with every tensor inline. */
uint64_t onnx_size_now(Model *model);

/* Looks up a key in a node's metadata_props. */
bool onnx_node_metadata(const Node *node, Bytes key, Bytes *result);
/* Gives a tensor's name another element type in Value.declared and in the file. */
void onnx_redeclare(Value *value, DType dtype);

/* Lowers the IR version to the one that came with an opset, as far as the contents allow. The model
 * must be inferred. */
void onnx_limit_ir_version(Model *model, int64_t opset);

#endif
