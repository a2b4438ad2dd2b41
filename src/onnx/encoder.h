/* Streams protobuf out. A message's length comes before it, so everything is encoded twice, by the
 * same calls: once to measure, and once to emit. */
#ifndef RWC_ONNX_ENCODER_H
#define RWC_ONNX_ENCODER_H

#include "base/vector.h"
#include "onnx/wire.h"
#include "os/input.h"
#include "os/output.h"

/* With neither `output` nor `memory` it measures. */
typedef struct Encoder {
    Context *context;
    Output *output;
    char *memory; /* Large enough for what was measured. */
    uint64_t size;
    uint64_t measured;        /* By the pass before. */
    VECTOR(uint64_t) lengths; /* Of the nested messages, in the order that they begin. */
    size_t next_length;
} Encoder;

static inline bool encoder_is_measuring(const Encoder *encoder) {
    return !encoder->output && !encoder->memory;
}

/* Starts a pass. */
void encoder_start(Encoder *encoder, Output *output, char *memory);

/* Opens a nested message, and returns what encoder_end needs to close it. */
size_t encoder_begin(Encoder *encoder, uint32_t tag);
void encoder_end(Encoder *encoder, size_t message);

void encode_raw(Encoder *encoder, Bytes bytes);
/* The same for bytes that may lie in `file`. Many of them go from file to file, untouched. */
void encode_from(Encoder *encoder, Input *file, Bytes bytes);
/* A tag and a varint: a whole number field, or what comes before the bytes of a string. */
void encode_number(Encoder *encoder, uint32_t tag, uint64_t number);
void encode_float(Encoder *encoder, uint32_t tag, float number);
void encode_bytes(Encoder *encoder, uint32_t tag, Bytes bytes);
/* A name as the model spells it, put back as the file did. */
void encode_name(Encoder *encoder, uint32_t tag, const char *name);

#endif
