/* What the fuzz targets share. fuzz_rules.c and fuzz_model.c are the two programs. */
#ifndef RWC_TESTS_FUZZ_H
#define RWC_TESTS_FUZZ_H

#include "api/api.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns false, having done nothing, unless the input is one for the language server. */
bool fuzz_language_server(Bytes input);
void fuzz_given_input(Bytes file);

_Noreturn static inline void finding(const char *what, const char *detail) {
    fprintf(stderr, "%s: %s\n", what, detail);
    abort();
}

/* Any message may go to a terminal. */
static inline void require_printable(const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c0 = (*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7F;
        if (is_c0 || (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0))
            finding("a message holds a control character", text);
    }
}

static inline void require_explained(const char *message) {
    if (!*message)
        finding("an error has no message", "");
    require_printable(message);
}

/* Failing is allowed, as long as the error says something. Accepts NULL. */
static inline void accept_error(rwc_error *error) {
    if (error)
        require_explained(rwc_error_message(error));
    rwc_error_free(error);
}

static inline rwc_rules *compile_or_abort(const char *pack, bool with_tests) {
    rwc_error *error = NULL;
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, pack);
    rwc_sources_set_lint(sources, with_tests);
    rwc_rules *rules = rwc_compile(sources, &error);
    rwc_sources_free(sources);
    if (!rules)
        finding(pack, rwc_error_message(error));
    return rules;
}

static inline void require_readable(const void *data, size_t size) {
    rwc_error *error = NULL;
    rwc_model *model = rwc_model_read_memory(data, size, NULL, &error);
    if (!model && rwc_error_status(error) != RWC_ERROR_MEMORY)
        finding("the result does not read back", rwc_error_message(error));
    rwc_model_free(model);
    rwc_error_free(error);
}

/* Reads, rewrites and writes. Whatever is written must be a model. Returns any error. */
static inline rwc_error *rewrite_bytes(const rwc_rules *rules, const rwc_options *options,
                                       Bytes bytes) {
    rwc_error *error = NULL;
    size_t size = 0;
    rwc_model *model = rwc_model_read_memory(bytes.data, bytes.size, NULL, &error);
    rwc_report *report = model ? rwc_apply(rules, model, options, &error) : NULL;
    const char *json = report ? rwc_report_json(report, &error) : NULL;
    const void *result = json ? rwc_model_write_memory(model, &size, &error) : NULL;
    if (json)
        require_printable(json);
    if (result)
        require_readable(result, size);
    rwc_report_free(report);
    rwc_model_free(model);
    return error;
}

#endif
