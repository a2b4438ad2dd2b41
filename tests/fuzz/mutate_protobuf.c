/* Mutates a protobuf message one field at a time, and corrects the lengths around the field.
 * Changing bytes alone nearly always breaks a length, and gets no further than the reader. */
#include "base/arena.h"
#include "base/random.h"
#include "onnx/wire.h"

#include <string.h>

enum { GROWTH = 32, ONE_IN = 8 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t limit, unsigned seed);

typedef struct Mutation {
    Context *context;
    Random random;
    bool may_call_fuzzer; /* libFuzzer's own mutations may not run during a crossover. */
} Mutation;

static int64_t below(Mutation *mutation, int64_t count) {
    return random_between(&mutation->random, 0, count - 1);
}

static void add_varint(Text *text, uint64_t number) {
    do {
        char byte = (char)((number & 0x7F) | (number > 0x7F ? 0x80 : 0));
        text_add_bytes(text, (Bytes){&byte, 1});
        number >>= 7;
    } while (number);
}

/* Picks a field with the tag, or any for 0. False when there is none, or this is no message. */
static bool pick_field(Mutation *mutation, Bytes message, uint32_t tag, Field *picked) {
    int64_t total = 0;
    for (Field field; wire_next(&message, &field);) {
        if (tag && field.tag != tag)
            continue;
        int64_t weight = 4 + (int64_t)(field.bytes.size < 256 ? field.bytes.size : 256);
        total += weight;
        if (below(mutation, total) < weight)
            *picked = field;
    }
    return total > 0 && message.size == 0;
}

static int64_t pick_number(Mutation *mutation) {
    static const int64_t edges[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, 1LL << 32, 65536};
    if (below(mutation, 4) == 0)
        return edges[below(mutation, COUNT_OF(edges))];
    return below(mutation, below(mutation, 2) ? 8 : 32) - 3;
}

static Bytes mutate_leaf(Mutation *mutation, Bytes leaf) {
    char *copy = heap_alloc(mutation->context, leaf.size + GROWTH);
    size_t size = leaf.size;
    memcpy(copy, leaf.data, size);
    int64_t number = pick_number(mutation);
    if (size >= sizeof number && size % sizeof number == 0 && below(mutation, 2))
        memcpy(copy + below(mutation, (int64_t)(size / sizeof number)) * (int64_t)sizeof number,
               &number, sizeof number);
    else if (mutation->may_call_fuzzer)
        size = LLVMFuzzerMutate((uint8_t *)copy, size, size + GROWTH);
    return (Bytes){copy, size};
}

static Bytes mutate(Mutation *mutation, Bytes message, Bytes donor);

/* Drops the field, swaps it for the donor's or adds that, or changes what it holds. */
static void add_changed(Mutation *mutation, Text *text, const Field *field, const Field *gift) {
    int64_t choice = below(mutation, field->bytes.size > GROWTH ? 4 * ONE_IN : ONE_IN);
    if (choice < 4) {
        text_add_bytes(text, choice == 1 ? field->whole : bytes_of(""));
        text_add_bytes(text, choice > 0 ? gift->whole : bytes_of(""));
    } else if (TAG_TYPE(field->tag) == WIRE_BYTES) {
        Bytes inner = mutate(mutation, field->bytes, gift->bytes);
        add_varint(text, field->tag);
        add_varint(text, inner.size);
        text_add_bytes(text, inner);
    } else if (TAG_TYPE(field->tag) == WIRE_VARINT) {
        add_varint(text, field->tag);
        add_varint(text, (uint64_t)pick_number(mutation));
    } else {
        text_add_bytes(text, mutate_leaf(mutation, field->whole));
    }
}

/* The donor is a message of the same kind, from this input or another. */
static Bytes mutate(Mutation *mutation, Bytes message, Bytes donor) {
    Field field = {0};
    Field gift = {0};
    if (!pick_field(mutation, message, 0, &field) || below(mutation, 4 * ONE_IN) == 0)
        return mutate_leaf(mutation, message);
    if (!pick_field(mutation, donor, below(mutation, 2 * ONE_IN) ? field.tag : 0, &gift))
        gift = field;
    Text text = {.context = mutation->context};
    size_t start = (size_t)(field.whole.data - message.data);
    size_t end = start + field.whole.size;
    text_add_bytes(&text, (Bytes){message.data, start});
    add_changed(mutation, &text, &field, &gift);
    text_add_bytes(&text, (Bytes){message.data + end, message.size - end});
    return (Bytes){text_string(&text), text.size};
}

static size_t mutate_into(uint8_t *out, size_t limit, Bytes message, Bytes donor, unsigned seed) {
    Mutation mutation = {context_new(NULL), {seed}, message.data == donor.data};
    Bytes result = mutate(&mutation, message, donor);
    size_t size = result.size < limit ? result.size : limit;
    memcpy(out, result.data, size);
    context_free(mutation.context);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed) {
    Bytes message = {(const char *)data, size};
    return mutate_into(data, limit, message, message, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t limit, unsigned seed) {
    return mutate_into(out, limit, (Bytes){(const char *)data, size},
                       (Bytes){(const char *)other, other_size}, seed);
}
