/* Questions about all of a tensor's contents: equality, hashes, uniformity, finiteness and range.
 */
#include "base/map.h"
#include "graph/tensor.h"
#include "graph/unaligned.h"

#include <math.h>

#define SAMPLE_BYTES 64
#define SAMPLE_STRINGS 4

/* The payload without a last byte that is partly padding, whose spare bits mean nothing. */
static size_t whole_bytes(const Tensor *tensor) {
    return tensor->count * (size_t)dtype_bits(tensor->dtype) / 8;
}

/* The bits that count in the byte after those. */
static uint32_t last_bits(const Tensor *tensor) {
    size_t bits = tensor->count * (size_t)dtype_bits(tensor->dtype) % 8;
    return bits ? ((const uint8_t *)tensor->data)[whole_bytes(tensor)] & ((1U << bits) - 1) : 0;
}

bool tensor_same_type(const Tensor *a, const Tensor *b) {
    bool same = a->dtype == b->dtype && a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->dims[axis] == b->dims[axis];
    return same;
}

bool tensor_equal(const Tensor *a, const Tensor *b) {
    if (a == b)
        return true;
    if (a->dtype == DTYPE_UNKNOWN || !tensor_same_type(a, b))
        return false;
    if (a->count == 0 || a->data == b->data)
        return true;
    if (a->dtype != DTYPE_STRING)
        return memcmp(a->data, b->data, whole_bytes(a)) == 0 && last_bits(a) == last_bits(b);
    for (size_t i = 0; i < a->count; i++)
        if (!bytes_equal(tensor_string(a, i), tensor_string(b, i)))
            return false;
    return true;
}

static uint64_t hash_start(const Tensor *tensor, size_t max_bytes, size_t max_strings) {
    uint64_t hash = hash_mix(tensor->dtype, (uint64_t)tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++)
        hash = hash_mix(hash, (uint64_t)tensor->dims[axis]);
    if (tensor->count == 0 || tensor->dtype == DTYPE_UNKNOWN)
        return hash;
    if (tensor->dtype == DTYPE_STRING) {
        for (size_t i = 0; i < tensor->count && i < max_strings; i++) {
            Bytes text = tensor_string(tensor, i);
            hash = text.size ? hash_bytes(text.data, text.size, hash) : hash_mix(hash, 0);
        }
        return hash;
    }
    size_t size = whole_bytes(tensor);
    if (size > max_bytes)
        return hash_bytes(tensor->data, max_bytes, hash);
    return hash_bytes(tensor->data, size, hash_mix(hash, last_bits(tensor)));
}

uint64_t tensor_sample_hash(const Tensor *tensor) {
    return hash_start(tensor, SAMPLE_BYTES, SAMPLE_STRINGS);
}

uint64_t tensor_full_hash(const Tensor *tensor) {
    return hash_start(tensor, SIZE_MAX, SIZE_MAX);
}

bool tensor_is_uniform(const Tensor *tensor) {
    if (tensor->dtype == DTYPE_UNKNOWN)
        return false;
    size_t width = (size_t)dtype_bits(tensor->dtype) / 8;
    if (width && tensor->count > 1)
        return memcmp(tensor->data, (const char *)tensor->data + width, tensor->size - width) == 0;
    for (size_t i = 1; i < tensor->count; i++) {
        bool same = tensor->dtype == DTYPE_STRING
                        ? bytes_equal(tensor_string(tensor, i), tensor_string(tensor, 0))
                        : tensor_bits(tensor, i) == tensor_bits(tensor, 0);
        if (!same)
            return false;
    }
    return true;
}

/* In these two, adding one to an exponent that is all ones carries into the sign's place. They
 * have no early exit, so that they vectorize. */
static bool floats_are_finite(const void *data, size_t count) {
    uint32_t carries = 0;
    for (size_t i = 0; i < count; i++)
        carries |= (load_u32(data, i) & 0x7F800000) + 0x00800000;
    return carries >> 31 == 0;
}

static bool halves_are_finite(const void *data, size_t count, uint16_t exponent_one) {
    uint16_t carries = 0;
    for (size_t i = 0; i < count; i++)
        carries |= (uint16_t)((load_u16(data, i) & 0x7FFF) + exponent_one);
    return carries >> 15 == 0;
}

bool tensor_is_finite(const Tensor *tensor) {
    if (tensor->dtype == DTYPE_FLOAT)
        return floats_are_finite(tensor->data, tensor->count);
    if (tensor->dtype == DTYPE_FLOAT16)
        return halves_are_finite(tensor->data, tensor->count, 0x0400);
    if (tensor->dtype == DTYPE_BFLOAT16)
        return halves_are_finite(tensor->data, tensor->count, 0x0080);
    if (!dtype_is_float(tensor->dtype))
        return true;
    for (size_t i = 0; i < tensor->count; i++)
        if (!isfinite(tensor_float(tensor, i)))
            return false;
    return true;
}

/* Floats without their signs are ordered as their bits are, and integers vectorize. */
static Magnitudes magnitudes_of_floats(const void *data, size_t count) {
    const int32_t infinity = 0x7F800000;
    int32_t least = infinity;
    int32_t greatest = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits = (int32_t)(load_u32(data, i) & 0x7FFFFFFF);
        int32_t low = bits == 0 ? infinity : bits;
        int32_t high = bits > infinity ? 0 : bits;
        least = low < least ? low : least;
        greatest = high > greatest ? high : greatest;
    }
    float ends[2];
    memcpy(ends, (int32_t[]){greatest ? least : 0, greatest}, sizeof ends);
    return (Magnitudes){ends[0], ends[1]};
}

Magnitudes tensor_magnitudes(const Tensor *tensor) {
    if (tensor->dtype == DTYPE_FLOAT)
        return magnitudes_of_floats(tensor->data, tensor->count);
    Magnitudes found = {0, 0};
    for (size_t i = 0; i < tensor->count; i++) {
        double magnitude = fabs(tensor_float(tensor, i));
        if (magnitude > found.greatest)
            found.greatest = magnitude;
        if (magnitude > 0 && (found.least == 0 || magnitude < found.least))
            found.least = magnitude;
    }
    return found;
}
