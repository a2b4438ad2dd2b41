/* Streams protobuf out. */
#include "onnx/encoder.h"

#include "onnx/source.h"

#include <string.h>

enum {
    MAX_VARINT = 10,
    WORTH_A_SYSTEM_CALL = 32 * 1024,
};

void encoder_start(Encoder *encoder, Output *output, char *memory) {
    encoder->output = output;
    encoder->memory = memory;
    encoder->measured = encoder->size;
    encoder->size = 0;
    encoder->next_length = 0;
    if (encoder_is_measuring(encoder))
        encoder->lengths.count = 0;
    if (output)
        output_expect(output, encoder->measured);
}

/* The passes differ only if another program writes to a mapped file between them. */
static _Noreturn void fail_changed(const Encoder *encoder) {
    context_fail(encoder->context, STATUS_FILE, "the input was overwritten while in use");
}

void encode_raw(Encoder *encoder, Bytes bytes) {
    if (encoder->memory && bytes.size > encoder->measured - encoder->size)
        fail_changed(encoder);
    if (encoder->output)
        output_write(encoder->output, bytes);
    else if (encoder->memory && bytes.size > 0)
        memcpy(encoder->memory + encoder->size, bytes.data, bytes.size);
    encoder->size += bytes.size;
}

void encode_from(Encoder *encoder, Input *file, Bytes bytes) {
    bool on_disk = input_holds(file, bytes) && !input_is_resident(file);
    if (on_disk && encoder->output && file->descriptor >= 0 && bytes.size >= WORTH_A_SYSTEM_CALL) {
        output_copy(encoder->output, file->descriptor, (uint64_t)(bytes.data - file->bytes.data),
                    bytes.size);
        encoder->size += bytes.size;
    } else {
        encode_raw(encoder, bytes);
    }
    if (on_disk)
        input_skip(file, bytes);
}

static size_t put_varint(char *to, uint64_t number) {
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        to[size++] = (char)(number | 0x80);
    to[size++] = (char)number;
    return size;
}

static size_t varint_size(uint64_t number) {
    return (size_t)(63 - __builtin_clzll(number | 1)) / 7 + 1;
}

void encode_number(Encoder *encoder, uint32_t tag, uint64_t number) {
    if (encoder_is_measuring(encoder)) {
        encoder->size += varint_size(tag) + varint_size(number);
        return;
    }
    char bytes[2 * MAX_VARINT];
    size_t size = put_varint(bytes, tag);
    size += put_varint(bytes + size, number);
    encode_raw(encoder, (Bytes){bytes, size});
}

void encode_float(Encoder *encoder, uint32_t tag, float number) {
    char bytes[MAX_VARINT + sizeof number];
    size_t size = put_varint(bytes, tag);
    memcpy(bytes + size, &number, sizeof number);
    encode_raw(encoder, (Bytes){bytes, size + sizeof number});
}

void encode_bytes(Encoder *encoder, uint32_t tag, Bytes bytes) {
    encode_number(encoder, tag, bytes.size);
    encode_raw(encoder, bytes);
}

size_t encoder_begin(Encoder *encoder, uint32_t tag) {
    if (!encoder_is_measuring(encoder)) {
        if (encoder->next_length == encoder->lengths.count)
            fail_changed(encoder);
        encode_number(encoder, tag, encoder->lengths.items[encoder->next_length]);
        return encoder->next_length++;
    }
    encoder->size += varint_size(tag);
    /* Until the message ends, its slot holds where it began. */
    VECTOR_PUSH(encoder->context, &encoder->lengths, encoder->size);
    return encoder->lengths.count - 1;
}

void encoder_end(Encoder *encoder, size_t message) {
    if (!encoder_is_measuring(encoder))
        return;
    uint64_t *length = &encoder->lengths.items[message];
    *length = encoder->size - *length;
    encoder->size += varint_size(*length);
}

void encode_name(Encoder *encoder, uint32_t tag, const char *name) {
    size_t size = strcspn(name, (char[]){ESCAPE, 0});
    if (!name[size]) {
        encode_bytes(encoder, tag, (Bytes){name, size});
        return;
    }
    size_t message = encoder_begin(encoder, tag);
    for (const char *at = name; *at; at++) {
        char byte = *at;
        if (byte == ESCAPE && (at[1] == ESCAPED_ZERO || at[1] == ESCAPED_ESCAPE))
            byte = *++at == ESCAPED_ZERO ? '\0' : ESCAPE;
        encode_raw(encoder, (Bytes){&byte, 1});
    }
    encoder_end(encoder, message);
}
