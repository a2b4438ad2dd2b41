/* The few entries of ONNX Runtime's C function table that rwc calls. The table only ever grows at
 * its end, so positions hold in every release. Its objects are opaque here, but for allocators. */
#ifndef RWC_WORKER_ORT_API_H
#define RWC_WORKER_ORT_API_H

#include <stddef.h>
#include <stdint.h>

/* The first version of the table that has every entry below. */
#define ORT_TABLE_VERSION 10

enum { ORT_LOG_FATAL = 4, ORT_NO_OPTIMIZATION = 0, ORT_EVERY_OPTIMIZATION = 99 };
enum { ORT_KIND_TENSOR = 1, ORT_KIND_SEQUENCE = 2, ORT_KIND_MAP = 3 };

/* NULL for success. */
typedef struct OrtError *OrtError;

/* Later versions add entries, which ONNX Runtime reads only if `version` says so. */
typedef struct OrtAllocator {
    uint32_t version;
    void *(*allocate)(struct OrtAllocator *self, size_t size);
    void (*release)(struct OrtAllocator *self, void *block);
    const void *(*device)(const struct OrtAllocator *self);
} OrtAllocator;

/* X(position, result, name, parameters) */
#define ORT_FUNCTIONS(X)                                                                           \
    X(2, const char *, error_message, (OrtError))                                                  \
    X(3, OrtError, new_environment, (int log_level, const char *log_name, void **))                \
    X(6, OrtError, disable_telemetry, (void *environment))                                         \
    X(7, OrtError, load_file, (void *environment, const void *path, void *options, void **))       \
    X(8, OrtError, load_memory, (void *environment, const void *, size_t, void *options, void **)) \
    X(9, OrtError, run,                                                                            \
      (void *session, void *options, const char **, void **inputs, size_t, const char **, size_t,  \
       void **outputs))                                                                            \
    X(10, OrtError, new_options, (void **))                                                        \
    X(17, OrtError, disable_memory_plans, (void *options))                                         \
    X(19, OrtError, disable_arena, (void *options))                                                \
    X(22, OrtError, set_log_level, (void *options, int))                                           \
    X(23, OrtError, set_optimization, (void *options, int))                                        \
    X(24, OrtError, set_threads, (void *options, int))                                             \
    X(31, OrtError, output_count, (void *session, size_t *))                                       \
    X(37, OrtError, output_name, (void *session, size_t, void *allocator, char **))                \
    X(48, OrtError, new_tensor, (void *allocator, const int64_t *, size_t, int dtype, void **))    \
    X(51, OrtError, tensor_payload, (void *value, void **))                                        \
    X(52, OrtError, set_strings, (void *value, const char **, size_t))                             \
    X(53, OrtError, strings_size, (void *value, size_t *))                                         \
    X(54, OrtError, get_strings, (void *value, void *, size_t, size_t *offsets, size_t))           \
    X(60, OrtError, shape_dtype, (void *shape, int *))                                             \
    X(61, OrtError, shape_rank, (void *shape, size_t *))                                           \
    X(62, OrtError, shape_dims, (void *shape, int64_t *, size_t))                                  \
    X(65, OrtError, type_and_shape, (void *value, void **))                                        \
    X(67, OrtError, value_kind, (void *value, int *))                                              \
    X(76, OrtError, free_block, (void *allocator, void *))                                         \
    X(78, OrtError, default_allocator, (void **))                                                  \
    X(80, OrtError, get_part, (void *value, int, void *allocator, void **))                        \
    X(81, OrtError, part_count, (void *value, size_t *))                                           \
    X(82, OrtError, join_parts, (void **, size_t, int kind, void **))                              \
    X(93, void, free_error, (OrtError))                                                            \
    X(95, void, free_session, (void *))                                                            \
    X(96, void, free_value, (void *))                                                              \
    X(99, void, free_shape, (void *))                                                              \
    X(130, OrtError, set_option, (void *options, const char *key, const char *value))              \
    X(176, OrtError, share_allocator, (void *environment, OrtAllocator *))                         \
    X(192, OrtError, has_value, (void *value, int *))

typedef struct Ort {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration. */
#define X(position, result, name, parameters) result(*name) parameters;
    ORT_FUNCTIONS(X)
#undef X
} Ort;

typedef void (*OrtEntry)(void);

/* What the library's OrtGetApiBase returns. */
typedef struct OrtBase {
    const OrtEntry *(*table)(uint32_t version); /* NULL when the library is older. */
    const char *(*release)(void);
} OrtBase;

#endif
