/* Questions about all of a tensor's contents: equality, hashes, uniformity, finiteness and range.
 */
#include "base/map.h"
#include "graph/recipe.h"

#include <math.h>
#include <string.h>

#define SAMPLE_BYTES 64
#define SAMPLE_STRINGS 4

/* A piece without a last byte that is partly padding, whose spare bits mean nothing. */
static size_t whole_bytes(const Tensor *tensor, size_t count) {
    return count * (size_t)dtype_bits(tensor->dtype) / 8;
}

/* The bits that count in the byte after the payload's whole ones. No lazy tensor has any. */
static uint32_t last_bits(const Tensor *tensor) {
    size_t bits = tensor->count * (size_t)dtype_bits(tensor->dtype) % 8;
    return bits ? ((const uint8_t *)tensor->data)[tensor->size - 1] & ((1U << bits) - 1) : 0;
}

bool tensor_same_type(const Tensor *a, const Tensor *b) {
    bool same = a->dtype == b->dtype && a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->dims[axis] == b->dims[axis];
    return same;
}

static bool numbers_equal(const Tensor *a, const Tensor *b) {
    bool same = last_bits(a) == last_bits(b);
    for (TensorPiece piece = {0}; same && tensor_next_piece(b, &piece);) {
        const char *data[2];
        tensor_read_both((const Tensor *[]){a, b}, (size_t[]){piece.first, piece.first},
                         (size_t[]){piece.count, piece.count}, data);
        same = memcmp(data[0], data[1], whole_bytes(a, piece.count)) == 0;
    }
    tensor_rest(a);
    tensor_rest(b);
    return same;
}

bool tensor_equal(const Tensor *a, const Tensor *b) {
    if (a == b)
        return true;
    if (a->dtype == DTYPE_UNKNOWN || !tensor_same_type(a, b))
        return false;
    if (a->count == 0 || (a->data == b->data && a->recipe == b->recipe))
        return true;
    if (a->dtype != DTYPE_STRING)
        return numbers_equal(a, b);
    for (size_t i = 0; i < a->count; i++)
        if (!bytes_equal(tensor_string(a, i), tensor_string(b, i)))
            return false;
    return true;
}

static uint64_t hash_sample(const Tensor *tensor, size_t size, uint64_t hash) {
    size_t count = size * 8 / (size_t)dtype_bits(tensor->dtype);
    hash = hash_bytes(tensor_read(tensor, 0, count), size, hash);
    tensor_rest(tensor);
    return hash;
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
    if (whole_bytes(tensor, tensor->count) > max_bytes)
        return hash_sample(tensor, max_bytes, hash);
    hash = hash_mix(hash, last_bits(tensor));
    for (TensorPiece piece = {0}; tensor_next_piece(tensor, &piece);)
        hash = hash_bytes(piece.bytes.data, whole_bytes(tensor, piece.count), hash);
    return hash;
}

uint64_t tensor_sample_hash(const Tensor *tensor) {
    return hash_start(tensor, SAMPLE_BYTES, SAMPLE_STRINGS);
}

uint64_t tensor_full_hash(const Tensor *tensor) {
    return hash_start(tensor, SIZE_MAX, SIZE_MAX);
}

static bool repeats_first(const Tensor *tensor, size_t width) {
    char first[2 * sizeof(double)];
    memcpy(first, tensor_read(tensor, 0, 1), width);
    bool same = true;
    for (TensorPiece piece = {0}; same && tensor_next_piece(tensor, &piece);) {
        Bytes bytes = piece.bytes;
        same = memcmp(bytes.data, first, width) == 0 &&
               memcmp(bytes.data, bytes.data + width, bytes.size - width) == 0;
    }
    tensor_rest(tensor);
    return same;
}

bool tensor_is_uniform(const Tensor *tensor) {
    if (tensor->dtype == DTYPE_UNKNOWN)
        return false;
    size_t width = (size_t)dtype_bits(tensor->dtype) / 8;
    if (width && tensor->count > 1)
        return repeats_first(tensor, width);
    for (size_t i = 1; i < tensor->count; i++) {
        bool same = tensor->dtype == DTYPE_STRING
                        ? bytes_equal(tensor_string(tensor, i), tensor_string(tensor, 0))
                        : tensor_bits(tensor, i) == tensor_bits(tensor, 0);
        if (!same)
            return false;
    }
    return true;
}

static Tensor tensor_of_piece(const Tensor *tensor, const TensorPiece *piece) {
    return (Tensor){.dtype = tensor->dtype, .count = piece->count, .data = piece->bytes.data};
}

bool tensor_is_finite(const Tensor *tensor) {
    if (!dtype_is_float(tensor->dtype) || tensor->count == 0)
        return true;
    if (dtype_has_extremes(tensor->dtype)) {
        if (tensor->recipe && isfinite(tensor_ceiling(tensor)))
            return true;
        FloatRange all = tensor_extremes(tensor, 1).all;
        return isfinite(all.low) && isfinite(all.high);
    }
    bool is_finite = true;
    for (TensorPiece piece = {0}; is_finite && tensor_next_piece(tensor, &piece);) {
        Tensor part = tensor_of_piece(tensor, &piece);
        for (size_t i = 0; is_finite && i < part.count; i++)
            is_finite = isfinite(tensor_float(&part, i));
    }
    tensor_rest(tensor);
    return is_finite;
}

static void add_magnitudes(Magnitudes *found, const Tensor *part) {
    for (size_t i = 0; i < part->count; i++) {
        double magnitude = fabs(tensor_float(part, i));
        if (magnitude > found->greatest)
            found->greatest = magnitude;
        if (magnitude > 0 && (found->least == 0 || magnitude < found->least))
            found->least = magnitude;
    }
}

Magnitudes tensor_magnitudes(const Tensor *tensor) {
    if (dtype_has_extremes(tensor->dtype)) {
        Extremes ends = tensor_extremes(tensor, 1);
        if (!isnan(ends.all.low) && !isnan(ends.all.high))
            return (Magnitudes){ends.least, fmax(fabs(ends.all.low), fabs(ends.all.high))};
    }
    Magnitudes found = {0, 0};
    for (TensorPiece piece = {0}; tensor_next_piece(tensor, &piece);) {
        Tensor part = tensor_of_piece(tensor, &piece);
        add_magnitudes(&found, &part);
    }
    return found;
}
