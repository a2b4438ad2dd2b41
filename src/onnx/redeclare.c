/* Changes the element type that a file declares for a name. The rest of the declaration stays as it
 * was read, since the graph does not model all of it, such as the names of an output's axes. */
#include "onnx/onnx.h"
#include "onnx/source.h"
#include "onnx/wire.h"
#include "proto/fields.h"

/* An element type's number fits in the first byte of its varint, however that is padded. */
static void overwrite_dtype(Bytes message, DType dtype) {
    Bytes tensor = wire_find(wire_find(message, PB_VALUE_INFO_TYPE), PB_TYPE_TENSOR_TYPE);
    for (Field field; wire_next(&tensor, &field);) {
        char *first = (char *)field.bytes.data;
        if (field.tag == PB_TYPE_TENSOR_ELEM_TYPE)
            *first = (char)(((unsigned char)*first & 0x80U) | (unsigned)dtype);
    }
}

static const Declaration *recast_all(Arena *arena, const Declaration *list,
                                     const ValueSource *owner, DType dtype) {
    const Declaration *copies = NULL;
    for (const Declaration **link = &copies; list; list = list->next) {
        Declaration *copy = NEW(arena, Declaration);
        Bytes message = {arena_copy(arena, list->message.data, list->message.size),
                         list->message.size};
        overwrite_dtype(message, dtype);
        *copy = (Declaration){message, list->order, owner, NULL};
        *link = copy;
        link = &copy->next;
    }
    return copies;
}

void onnx_redeclare(Value *value, DType dtype) {
    Arena *arena = &value->graph->model->arena;
    if (value->declared) {
        Type declared = *value->declared;
        declared.dtype = dtype;
        value->declared = arena_copy(arena, &declared, sizeof declared);
    }
    if (!value->source)
        return;
    ValueSource *source = arena_copy(arena, value->source, sizeof *source);
    source->input = recast_all(arena, source->input, source, dtype);
    source->output = recast_all(arena, source->output, source, dtype);
    source->info = recast_all(arena, source->info, source, dtype);
    value->source = source;
}
