/* Fuzzes model bytes: through the reader and the default pack to the writer. */
#include "fuzz.h"

static rwc_rules *rules;
static rwc_options *preparing;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    rules = compile_or_abort("default", false);
    preparing = rwc_options_new();
    rwc_options_set_opset(preparing, 23);
    rwc_options_set_freeze_initializers(preparing, true);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The size chooses the options, so that every input is a plain model file. */
    rewrite_bytes(rules, size % 4 == 0 ? preparing : NULL, (Bytes){(const char *)data, size});
    return 0;
}
