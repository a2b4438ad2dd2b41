/* Fuzzes model bytes: through the reader and the default pack to the writer. */
#include "fuzz.h"

#include <string.h>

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

/* A model that contradicts itself may make a rule fail in other ways. */
static bool is_past_a_limit(const rwc_error *error) {
    const char *message = rwc_error_message(error);
    return rwc_error_status(error) == RWC_ERROR_RULES &&
           (strstr(message, "more than") || strstr(message, "its limit"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The size chooses the options, so that every input is a plain model file. */
    rwc_error *error =
        rewrite_bytes(rules, size % 4 == 0 ? preparing : NULL, (Bytes){(const char *)data, size});
    if (error && is_past_a_limit(error))
        finding("a small model takes the default pack past a limit", rwc_error_message(error));
    accept_error(error);
    return 0;
}
