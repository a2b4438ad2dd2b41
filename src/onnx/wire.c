/* Splits protobuf messages into fields. */
#include "onnx/wire.h"

static inline bool take_tag(Bytes *rest, uint32_t *tag) {
    uint64_t number;
    if (!wire_varint(rest, &number) || number > UINT32_MAX || TAG_NUMBER(number) == 0)
        return false;
    *tag = (uint32_t)number;
    return true;
}

static inline bool take_bytes(Bytes *rest, uint64_t size, Bytes *bytes) {
    if (size > rest->size)
        return false;
    *bytes = (Bytes){rest->data, (size_t)size};
    *rest = (Bytes){rest->data + size, rest->size - (size_t)size};
    return true;
}

static inline bool take_value(Bytes *rest, Field *field) {
    Bytes ahead = *rest;
    switch (TAG_TYPE(field->tag)) {
    case WIRE_BYTES:
        return wire_varint(rest, &field->number) && take_bytes(rest, field->number, &field->bytes);
    case WIRE_VARINT:
        return wire_varint(&ahead, &field->number) &&
               take_bytes(rest, rest->size - ahead.size, &field->bytes);
    case WIRE_FIXED32:
        return take_bytes(rest, 4, &field->bytes);
    case WIRE_FIXED64:
        return take_bytes(rest, 8, &field->bytes);
    default:
        return false;
    }
}

/* ONNX has no groups, but an unknown field may be one. */
static bool skip_group(Bytes *rest) {
    for (size_t depth = 1; depth > 0;) {
        Field inner;
        if (!take_tag(rest, &inner.tag))
            return false;
        if (TAG_TYPE(inner.tag) == WIRE_GROUP)
            depth++;
        else if (TAG_TYPE(inner.tag) == WIRE_GROUP_END)
            depth--;
        else if (!take_value(rest, &inner))
            return false;
    }
    return true;
}

bool wire_next_slowly(Bytes *rest, Field *field) {
    Bytes ahead = *rest;
    *field = (Field){0};
    if (!take_tag(&ahead, &field->tag))
        return false;
    if (!(TAG_TYPE(field->tag) == WIRE_GROUP ? skip_group(&ahead) : take_value(&ahead, field)))
        return false;
    field->whole = (Bytes){rest->data, rest->size - ahead.size};
    *rest = ahead;
    return true;
}

Bytes wire_find(Bytes message, uint32_t tag) {
    Bytes found = {0};
    for (Field field; wire_next(&message, &field);)
        if (field.tag == tag)
            found = field.bytes;
    return found;
}
