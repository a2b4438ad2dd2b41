/* Fuzzes the files of `--input`: through their readers, to each type, and into a request. */
#include "fuzz.h"
#include "graph/edit.h"
#include "tools/compare/given.h"
#include "tools/runtime/message.h"

/* It does not exist, but external data is looked for beside it. */
#define PATH RWC_SOURCE_DIR "/tests/fuzz/input_0.pb"

static Bytes contents;

/* The linker sends the library here. In a mapped file, a read past the end would go unnoticed. */
__typeof__(input_open) __wrap_input_open;

Input *__wrap_input_open(Arena *arena, const char *path) {
    Input file = {contents, path, -1, .mapping = {.context = arena->context, .label = path}};
    return arena_copy(arena, &file, sizeof file);
}

typedef struct Feeding {
    Arena arena;
    CompareOptions options;
    DType dtype;
} Feeding;

static void read_given(void *data) {
    Feeding *feeding = data;
    given_read(&feeding->arena, model_new(feeding->arena.context), &feeding->options);
}

static void fit_and_send(void *data) {
    Feeding *feeding = data;
    Type tensor = {.kind = TYPE_TENSOR, .dtype = feeding->dtype};
    Type sequence = {.kind = TYPE_SEQUENCE, .element = &tensor};
    Value input = {.name = "x", .declared = contents.size % 2 ? &tensor : &sequence};
    Datum sent = given_fit(&feeding->arena, &feeding->options.inputs.items[0], &input);
    Text request = {.context = feeding->arena.context};
    message_add_data(&request, &(Data){&sent, 1, 1});
    Data received = message_take_data(&(Bytes){request.data, request.size}, &feeding->arena);
    for (size_t i = 0; i < sent.tensors.count; i++)
        if (!tensor_equal(sent.tensors.items[i], received.items[0].tensors.items[i]))
            finding("an input changes on its way to ONNX Runtime", dtype_name(feeding->dtype));
}

static bool succeeds(Feeding *feeding, void (*step)(void *data)) {
    if (context_try(feeding->arena.context, step, feeding) == STATUS_OK)
        return true;
    require_explained(context_message(feeding->arena.context));
    return false;
}

void fuzz_given_input(Bytes file) {
    contents = file;
    Feeding feeding = {
        .arena = {.context = context_new(NULL)},
        .options.given = {.inputs = &(rwc_input_file){.name = "x", .path = PATH}, .input_count = 1},
    };
    if (succeeds(&feeding, read_given))
        for (feeding.dtype = DTYPE_UNKNOWN; feeding.dtype < DTYPE_COUNT; feeding.dtype++)
            succeeds(&feeding, fit_and_send);
    context_free(feeding.arena.context);
}
