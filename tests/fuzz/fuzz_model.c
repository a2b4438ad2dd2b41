/* Fuzzes model bytes: through the reader and a shipped pack to the writer. The same bytes are also
 * read as a file of `--input`, since each reader soon refuses what is meant for the other. */
#include "fuzz.h"

#include <string.h>

/* Their number is odd, so that each is tried with either set of options. */
static const char *const packs[] = {"default", "onnx",   "default", "ort", "default",
                                    "qdq",     "tinyml", "default", "fp16"};
static rwc_rules *rules[COUNT_OF(packs)];
static rwc_options *preparing;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    for (size_t i = 0; i < COUNT_OF(packs); i++)
        rules[i] = compile_or_abort(packs[i], false);
    preparing = rwc_options_new();
    rwc_options_set_opset(preparing, 23);
    rwc_options_set_freeze_initializers(preparing, true);
    return 0;
}

/* The fuzzer learns the words that are looked for, and puts them in names. */
static bool says(const rwc_error *error, Bytes model, const char *words) {
    return strstr(rwc_error_message(error), words) &&
           !memmem(model.data, model.size, words, strlen(words));
}

/* A model that contradicts itself may make a rule fail in other ways. */
static bool is_past_a_limit(const rwc_error *error, Bytes model) {
    return rwc_error_status(error) == RWC_ERROR_RULES &&
           (says(error, model, "more than") || says(error, model, "its limit"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes model = {(const char *)data, size};
    fuzz_given_input(model);
    /* The size chooses the pack and the options, so that every input is a plain model file. */
    size_t pack = size % COUNT_OF(packs);
    rwc_error *error = rewrite_bytes(rules[pack], size % 4 == 0 ? preparing : NULL, model);
    if (error && strcmp(packs[pack], "default") == 0 && is_past_a_limit(error, model))
        finding("a small model takes the default pack past a limit", rwc_error_message(error));
    accept_error(error);
    return 0;
}
