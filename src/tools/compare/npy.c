/* Reading NumPy's .npy files: numbers and booleans, in either order of bytes and of axes. */
#include "tools/compare/given.h"

#include <stdlib.h>
#include <string.h>

#define RANK_LIMIT 64

typedef struct NpyReader {
    Arena *arena;
    const char *path;
    Bytes rest;
} NpyReader;

static _Noreturn void refuse(const NpyReader *reader, const char *why) {
    context_fail(reader->arena->context, STATUS_FILE, "can't read %s: %s", reader->path, why);
}

static const unsigned char *take(NpyReader *reader, size_t size) {
    if (size > reader->rest.size)
        refuse(reader, "it is not a whole .npy file");
    reader->rest = (Bytes){reader->rest.data + size, reader->rest.size - size};
    return (const unsigned char *)reader->rest.data - size;
}

static const char *read_header(NpyReader *reader) {
    const unsigned char *start = take(reader, 8);
    const unsigned char *length = take(reader, start[6] == 1 ? 2 : 4);
    if (start[6] != 1 && (length[2] || length[3]))
        refuse(reader, "its header is too long");
    size_t size = length[0] | (size_t)length[1] << 8;
    return arena_string(reader->arena, (const char *)take(reader, size), size);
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
        [DTYPE_FLOAT16] = "f2", [DTYPE_FLOAT] = "f4",  [DTYPE_DOUBLE] = "f8", [DTYPE_INT8] = "i1",
        [DTYPE_INT16] = "i2",   [DTYPE_INT32] = "i4",  [DTYPE_INT64] = "i8",  [DTYPE_UINT8] = "u1",
        [DTYPE_UINT16] = "u2",  [DTYPE_UINT32] = "u4", [DTYPE_UINT64] = "u8", [DTYPE_BOOL] = "b1",
    };
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (codes[dtype] && strspn(code, "<>|") == 1 && strncmp(code + 1, codes[dtype], 2) == 0)
            return (DType)dtype;
    refuse(reader, "its elements are not real numbers or booleans");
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

static const void *swap_bytes(Arena *arena, const Tensor *stored) {
    size_t last = (size_t)dtype_bits(stored->dtype) / 8 - 1; /* Widths are powers of 2. */
    unsigned char *swapped = arena_alloc(arena, stored->size, 1);
    for (size_t i = 0; i < stored->size; i++)
        swapped[i] = ((const unsigned char *)stored->data)[i ^ last];
    return swapped;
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

Tensor *npy_read(Arena *arena, const Input *file) {
    NpyReader reader = {arena, file->mapping.label, file->bytes};
    const char *header = read_header(&reader);
    int64_t dims[RANK_LIMIT];
    const char *code = find_entry(&reader, header, "descr");
    Tensor stored = {.dtype = read_dtype(&reader, code), .dims = dims};
    stored.rank = read_shape(&reader, find_entry(&reader, header, "shape"), dims);
    if (!tensor_measure(stored.dtype, stored.rank, dims, &stored.count, &stored.size))
        refuse(&reader, "it is not a whole .npy file");
    stored.data = take(&reader, stored.size);
    if (*code == '>')
        stored.data = swap_bytes(arena, &stored);
    if (*find_entry(&reader, header, "fortran_order") == 'T')
        return reorder(arena, &stored);
    stored.dims = arena_copy(arena, dims, (size_t)stored.rank * sizeof *dims);
    return arena_copy(arena, &stored, sizeof stored);
}
