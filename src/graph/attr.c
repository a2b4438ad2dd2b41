/* Comparing, hashing and copying attributes. */
#include "graph/attr.h"

#include <string.h>

#include "base/map.h"

Bytes attr_bytes(const Attr *attr) {
    switch (attr->kind) {
    case ATTR_FLOAT:
        return (Bytes){(const char *)&attr->f, sizeof attr->f};
    case ATTR_INT:
        return (Bytes){(const char *)&attr->i, sizeof attr->i};
    case ATTR_STRING:
        return attr->s;
    case ATTR_FLOATS:
        return (Bytes){(const char *)attr->floats, attr->count * sizeof(float)};
    case ATTR_INTS:
        return (Bytes){(const char *)attr->ints, attr->count * sizeof(int64_t)};
    default:
        return (Bytes){"", 0};
    }
}

Tensor attr_as_tensor(const Attr *attr, int64_t *length) {
    static const DType dtypes[ATTR_TYPES + 1] = {
        [ATTR_FLOAT] = DTYPE_FLOAT,  [ATTR_INT] = DTYPE_INT64,  [ATTR_STRING] = DTYPE_STRING,
        [ATTR_FLOATS] = DTYPE_FLOAT, [ATTR_INTS] = DTYPE_INT64, [ATTR_STRINGS] = DTYPE_STRING,
    };
    *length = attr->count;
    Tensor tensor = {.rank = attr->kind >= ATTR_FLOATS, .dims = length};
    DType dtype = attr->kind < COUNT_OF(dtypes) ? dtypes[attr->kind] : DTYPE_UNKNOWN;
    if (tensor_measure(dtype, tensor.rank, length, &tensor.count, &tensor.size))
        tensor.dtype = dtype;
    tensor.data = attr->kind == ATTR_STRING    ? (const void *)&attr->s
                  : attr->kind == ATTR_STRINGS ? (const void *)attr->strings
                                               : attr_bytes(attr).data;
    return tensor;
}

static bool lists_equal(const Attr *a, const Attr *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        bool equal = a->kind == ATTR_STRINGS   ? bytes_equal(a->strings[i], b->strings[i])
                     : a->kind == ATTR_TENSORS ? tensor_equal(a->tensors[i], b->tensors[i])
                                               : a->graphs[i] == b->graphs[i];
        if (!equal)
            return false;
    }
    return true;
}

bool attr_equal(const Attr *a, const Attr *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind)
        return false;
    if (a->reference || b->reference)
        return a->reference && b->reference && strcmp(a->reference, b->reference) == 0;
    switch (a->kind) {
    case ATTR_FLOAT:
    case ATTR_INT:
    case ATTR_STRING:
    case ATTR_FLOATS:
    case ATTR_INTS:
        return bytes_equal(attr_bytes(a), attr_bytes(b));
    case ATTR_TENSOR:
        return a->tensor && b->tensor && tensor_equal(a->tensor, b->tensor);
    case ATTR_GRAPH:
        return a->graph == b->graph;
    case ATTR_STRINGS:
    case ATTR_TENSORS:
    case ATTR_GRAPHS:
        return lists_equal(a, b);
    default:
        return a->source && a->source == b->source;
    }
}

uint64_t attr_hash(const Attr *attr) {
    if (attr->reference)
        return hash_bytes(attr->reference, strlen(attr->reference), attr->kind);
    Bytes bytes = attr_bytes(attr);
    uint64_t hash = bytes.size ? hash_bytes(bytes.data, bytes.size, attr->kind) : attr->kind;
    if (attr->kind == ATTR_TENSOR && attr->tensor)
        hash = hash_mix(hash, tensor_sample_hash(attr->tensor));
    for (size_t i = 0; attr->kind == ATTR_TENSORS && i < attr->count; i++)
        hash = hash_mix(hash, tensor_sample_hash(attr->tensors[i]));
    for (size_t i = 0; attr->kind == ATTR_STRINGS && i < attr->count; i++)
        hash = hash_bytes(attr->strings[i].data, attr->strings[i].size, hash);
    return hash;
}

static Bytes copy_bytes(Arena *arena, Bytes bytes) {
    return (Bytes){arena_string(arena, bytes.data, bytes.size), bytes.size};
}

static const Bytes *copy_strings(Arena *arena, const Attr *attr) {
    Bytes *strings = NEW_ARRAY(arena, Bytes, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        strings[i] = copy_bytes(arena, attr->strings[i]);
    return strings;
}

static Tensor **copy_tensors(Arena *arena, const Attr *attr) {
    Tensor **tensors = NEW_ARRAY(arena, Tensor *, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        tensors[i] = tensor_retain(attr->tensors[i]);
    return tensors;
}

Attr attr_copy(Arena *arena, const Attr *attr) {
    Attr copy = *attr;
    copy.name = attr->name ? arena_strdup(arena, attr->name) : NULL;
    if (attr->reference) {
        copy.reference = arena_strdup(arena, attr->reference);
    } else if (attr->kind == ATTR_STRING) {
        copy.s = copy_bytes(arena, attr->s);
    } else if (attr->kind == ATTR_TENSOR) {
        tensor_retain(attr->tensor);
    } else if (attr->kind == ATTR_FLOATS) {
        copy.floats = arena_copy(arena, attr->floats, attr->count * sizeof(float));
    } else if (attr->kind == ATTR_INTS) {
        copy.ints = arena_copy(arena, attr->ints, attr->count * sizeof(int64_t));
    } else if (attr->kind == ATTR_STRINGS) {
        copy.strings = copy_strings(arena, attr);
    } else if (attr->kind == ATTR_TENSORS) {
        copy.tensors = copy_tensors(arena, attr);
    } else if (attr->kind == ATTR_GRAPHS) {
        copy.graphs = (struct Graph **)arena_copy(arena, (const void *)attr->graphs,
                                                  attr->count * sizeof(struct Graph *));
    } else if (attr->kind == ATTR_TYPE && attr->type) {
        Type type = type_copy(arena, *attr->type);
        copy.type = arena_copy(arena, &type, sizeof type);
    }
    return copy;
}

size_t attr_graph_count(const Attr *attr) {
    if (attr->reference)
        return 0;
    if (attr->kind == ATTR_GRAPH)
        return attr->graph ? 1 : 0;
    return attr->kind == ATTR_GRAPHS ? attr->count : 0;
}

struct Graph *attr_graph(const Attr *attr, size_t index) {
    return attr->kind == ATTR_GRAPH ? attr->graph : attr->graphs[index];
}
