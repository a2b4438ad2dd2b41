/* A message is a series of 64-bit words, and of byte strings that are padded to whole words. */
#include "tools/runtime/message.h"

#include <string.h>

void message_add_word(Text *message, uint64_t word) {
    text_add_bytes(message, (Bytes){(const char *)&word, sizeof word});
}

/* At least one zero, and enough to keep what follows aligned. */
static size_t padding_after(size_t size) {
    return sizeof(uint64_t) - size % sizeof(uint64_t);
}

void message_add_bytes(Text *message, Bytes bytes) {
    static const char zeroes[sizeof(uint64_t)];
    message_add_word(message, bytes.size);
    if (bytes.size > 0)
        text_add_bytes(message, bytes);
    text_add_bytes(message, (Bytes){zeroes, padding_after(bytes.size)});
}

static void add_tensor(Text *message, const Tensor *tensor) {
    message_add_word(message, tensor->dtype);
    message_add_word(message, tensor->count);
    message_add_bytes(message,
                      (Bytes){(const char *)tensor->dims, (size_t)tensor->rank * sizeof(int64_t)});
    if (tensor->dtype != DTYPE_STRING)
        message_add_bytes(message, (Bytes){tensor_data(tensor), tensor->size});
    else
        for (size_t i = 0; i < tensor->count; i++)
            message_add_bytes(message, tensor_string(tensor, i));
}

void message_add_data(Text *message, const Data *data) {
    message_add_word(message, data->count);
    for (size_t i = 0; i < data->count; i++) {
        const Datum *datum = &data->items[i];
        message_add_bytes(message, bytes_of(datum->name));
        message_add_word(message, datum->is_sequence);
        message_add_word(message, datum->tensors.count);
        for (size_t j = 0; j < datum->tensors.count; j++)
            add_tensor(message, datum->tensors.items[j]);
    }
}

uint64_t message_take_word(Bytes *message) {
    uint64_t word;
    memcpy(&word, message->data, sizeof word);
    message->data += sizeof word;
    message->size -= sizeof word;
    return word;
}

Bytes message_take_bytes(Bytes *message) {
    size_t size = message_take_word(message);
    Bytes bytes = {message->data, size};
    message->data += size + padding_after(size);
    message->size -= size + padding_after(size);
    return bytes;
}

static Tensor *take_tensor(Bytes *message, Arena *arena) {
    Tensor *tensor = NEW(arena, Tensor);
    tensor->dtype = (DType)message_take_word(message);
    tensor->count = message_take_word(message);
    Bytes dims = message_take_bytes(message);
    tensor->rank = (int)(dims.size / sizeof(int64_t));
    tensor->dims = (const void *)dims.data;
    if (tensor->dtype != DTYPE_STRING) {
        Bytes payload = message_take_bytes(message);
        tensor->data = payload.data;
        tensor->size = payload.size;
        return tensor;
    }
    Bytes *strings = NEW_ARRAY(arena, Bytes, tensor->count);
    for (size_t i = 0; i < tensor->count; i++)
        strings[i] = message_take_bytes(message);
    tensor->data = strings;
    tensor->size = tensor->count * sizeof *strings;
    return tensor;
}

Data message_take_data(Bytes *message, Arena *arena) {
    Data data = {0};
    for (size_t left = message_take_word(message); left > 0; left--) {
        Datum datum = {.name = message_take_bytes(message).data};
        datum.is_sequence = message_take_word(message) != 0;
        for (size_t tensors = message_take_word(message); tensors > 0; tensors--)
            ARENA_PUSH(arena, &datum.tensors, take_tensor(message, arena));
        ARENA_PUSH(arena, &data, datum);
    }
    return data;
}
