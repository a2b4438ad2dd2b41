/* Reading NumPy's .npy files: numbers and booleans, little-endian, in either order of axes. */
#include "tools/compare/compare.h"

#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define RANK_LIMIT 64

typedef struct NpyReader {
    Arena *arena;
    const char *path;
    FILE *file;
} NpyReader;

static _Noreturn void refuse(const NpyReader *reader, const char *why) {
    context_fail(reader->arena->context, STATUS_FILE, "can't read %s: %s", reader->path, why);
}

static void read_exactly(const NpyReader *reader, void *to, size_t size) {
    if (fread(to, 1, size, reader->file) != size)
        refuse(reader, ferror(reader->file) ? strerror(errno) : "it is not a whole .npy file");
}

static const char *read_header(const NpyReader *reader) {
    unsigned char start[8];
    unsigned char length[4] = {0};
    read_exactly(reader, start, sizeof start);
    if (memcmp(start, MAGIC, sizeof MAGIC - 1) != 0)
        refuse(reader, "it is not a .npy file");
    read_exactly(reader, length, start[6] == 1 ? 2 : 4);
    if (length[2] || length[3])
        refuse(reader, "its header is too long");
    size_t size = length[0] | (size_t)length[1] << 8;
    char *header = arena_alloc(reader->arena, size + 1, 1);
    read_exactly(reader, header, size);
    return header;
}

/* What follows a key of the header, which is a Python dictionary. */
static const char *find_entry(const NpyReader *reader, const char *header, const char *key) {
    const char *entry = strstr(header, key);
    if (!entry)
        refuse(reader, "its header is not valid");
    entry += strlen(key);
    return entry + strspn(entry, "'\": ");
}

static DType read_dtype(const NpyReader *reader, const char *code) {
    static const char *const codes[DTYPE_COUNT] = {
        [DTYPE_FLOAT16] = "<f2", [DTYPE_FLOAT] = "<f4",  [DTYPE_DOUBLE] = "<f8",
        [DTYPE_INT8] = "|i1",    [DTYPE_INT16] = "<i2",  [DTYPE_INT32] = "<i4",
        [DTYPE_INT64] = "<i8",   [DTYPE_UINT8] = "|u1",  [DTYPE_UINT16] = "<u2",
        [DTYPE_UINT32] = "<u4",  [DTYPE_UINT64] = "<u8", [DTYPE_BOOL] = "|b1",
    };
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (codes[dtype] && strncmp(code, codes[dtype], 3) == 0)
            return (DType)dtype;
    refuse(reader, "its elements are not little-endian real numbers or booleans");
}

static int read_shape(const NpyReader *reader, const char *at, int64_t dims[RANK_LIMIT]) {
    int rank = 0;
    for (at += strspn(at, "( "); *at != ')'; at += strspn(at, ", ")) {
        char *end = NULL;
        long long size = strtoll(at, &end, 10);
        if (end == at || size < 0 || rank == RANK_LIMIT)
            refuse(reader, "its shape is not valid");
        dims[rank++] = size;
        at = end;
    }
    return rank;
}

/* In the file, the first axis varies fastest. */
static Tensor *reorder(Arena *arena, const Tensor *stored) {
    Tensor *tensor = data_new_tensor(arena, stored->dtype, stored->rank, stored->dims);
    for (size_t i = 0; i < tensor->count; i++) {
        size_t rest = i;
        size_t from = 0;
        for (int axis = tensor->rank - 1; axis >= 0; axis--) {
            size_t extent = (size_t)tensor->dims[axis];
            from = from * extent + rest % extent;
            rest /= extent;
        }
        tensor_set_bits(tensor, i, tensor_bits(stored, from));
    }
    return tensor;
}

static void close_file(void *data) {
    const NpyReader *reader = data;
    if (reader->file)
        fclose(reader->file);
}

Tensor *npy_read(Arena *arena, const char *path) {
    NpyReader *reader = NEW(arena, NpyReader);
    Cleanup *cleanup = context_defer(arena->context, close_file, reader);
    *reader = (NpyReader){arena, path, fopen(path, "rb")};
    if (!reader->file)
        refuse(reader, strerror(errno));
    FileInfo info = file_info(path);
    const char *header = read_header(reader);
    DType dtype = read_dtype(reader, find_entry(reader, header, "descr"));
    int64_t dims[RANK_LIMIT];
    int rank = read_shape(reader, find_entry(reader, header, "shape"), dims);
    size_t count = 0;
    size_t size = 0;
    if (!tensor_measure(dtype, rank, dims, &count, &size) ||
        (info.kind == FILE_REGULAR && size > info.size))
        refuse(reader, "it is not a whole .npy file");
    Tensor *tensor = data_new_tensor(arena, dtype, rank, dims);
    read_exactly(reader, tensor_payload(tensor), size);
    bool by_columns = *find_entry(reader, header, "fortran_order") == 'T';
    context_release(arena->context, cleanup);
    return by_columns ? reorder(arena, tensor) : tensor;
}
