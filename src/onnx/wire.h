/* The protobuf wire format, read in place. */
#ifndef RWC_ONNX_WIRE_H
#define RWC_ONNX_WIRE_H

#include "base/text.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Payloads are used where they lie, so the machine must be little-endian, as ONNX is."
#endif

typedef enum WireType {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_BYTES,
    WIRE_GROUP,
    WIRE_GROUP_END,
    WIRE_FIXED32,
} WireType;

#define TAG(number, type) ((number) << 3 | (type))
#define TAG_NUMBER(tag) ((uint32_t)(tag) >> 3)
#define TAG_TYPE(tag) ((WireType)((tag) % 8))
/* A list of numbers has the tag of one item, or this one when its items are packed. */
#define PACKED(tag) TAG(TAG_NUMBER(tag), WIRE_BYTES)
/* In a set of fields, each number below 32 has a bit, and the rest share one. */
#define HIGH_FIELDS UINT32_C(1)
#define FIELD_BIT(tag) (UINT32_C(1) << TAG_NUMBER(tag))

typedef struct Field {
    uint32_t tag;
    uint64_t number; /* The value of a varint. */
    Bytes bytes;     /* The value as it is stored, less any length before it. */
    Bytes whole;     /* With the tag. */
} Field;

/* Both take one item off the front of `rest`. They return false when it is empty, and when the
 * item is damaged, which leaves it not empty. */
static inline bool wire_varint(Bytes *rest, uint64_t *number) {
    uint64_t result = 0;
    for (size_t i = 0; i < rest->size && i < 10; i++) {
        uint64_t byte = (unsigned char)rest->data[i];
        result |= (byte & 0x7F) << (7 * i);
        if (byte < 0x80) {
            *rest = (Bytes){rest->data + i + 1, rest->size - i - 1};
            *number = result;
            return true;
        }
    }
    return false;
}
bool wire_next_slowly(Bytes *rest, Field *field);

/* The same, and quick for the usual fields: a number below 128, and a string or a message that is
 * shorter than 16 KB. */
static inline bool wire_next(Bytes *rest, Field *field) {
    const unsigned char *at = (const unsigned char *)rest->data;
    if (rest->size == 0)
        return false;
    if (rest->size >= 3 && (at[0] & 0x87) == WIRE_BYTES && at[0] != WIRE_BYTES &&
        (at[1] & at[2]) < 0x80) {
        size_t head = at[1] < 0x80 ? 2 : 3;
        size_t size = at[1] < 0x80 ? at[1] : (at[1] & 0x7FU) | (size_t)at[2] << 7;
        if (head + size <= rest->size) {
            *field = (Field){at[0], size, {rest->data + head, size}, {rest->data, head + size}};
            *rest = (Bytes){rest->data + head + size, rest->size - head - size};
            return true;
        }
    }
    size_t tag_size = at[0] < 0x80 ? 1 : 2;
    if (rest->size > tag_size && TAG_TYPE(at[0]) == WIRE_VARINT && at[tag_size - 1] != 0 &&
        (at[1] | at[tag_size]) < 0x80) {
        uint32_t tag = tag_size == 1 ? at[0] : (at[0] & 0x7FU) | (uint32_t)at[1] << 7;
        *field = (Field){tag, at[tag_size], {rest->data + tag_size, 1}, {rest->data, tag_size + 1}};
        *rest = (Bytes){rest->data + tag_size + 1, rest->size - tag_size - 1};
        return true;
    }
    return wire_next_slowly(rest, field);
}

/* The last value of a string field, with NULL data when it is absent. */
Bytes wire_find(Bytes message, uint32_t tag);

#endif
