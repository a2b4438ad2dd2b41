/* Fuzzes rule text: formats it, compiles it, disassembles it, runs its tests and applies it to one
 * model. Some inputs go to the language server instead. */
#include "check/disk.h"
#include "fuzz.h"
#include "onnx/onnx.h"
#include "tools/tests.h"

static Context *lasting;
static Bytes subject;
static bool files_are_hidden;

/* The linker sends the library's ways to a file here, so `use`, `model` and a URI find none. */
__typeof__(disk_find) __real_disk_find, __wrap_disk_find;
__typeof__(disk_read) __real_disk_read, __wrap_disk_read;
__typeof__(onnx_read_file) __wrap_onnx_read_file;

const char *__wrap_disk_find(Arena *arena, const char *path, DiskEntry *entry) {
    return files_are_hidden ? arena_printf(arena, "can't read %s", path)
                            : __real_disk_find(arena, path, entry);
}

const char *__wrap_disk_read(Arena *arena, const char *path, Bytes *text) {
    return files_are_hidden ? arena_printf(arena, "can't read %s", path)
                            : __real_disk_read(arena, path, text);
}

Model *__wrap_onnx_read_file(Context *context, const char *path) {
    (void)path;
    return onnx_read_memory(context, subject, NULL, "subject");
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    rwc_rules *rules = compile_or_abort(RWC_SOURCE_DIR "/tests/fuzz/subject.rw", true);
    const RuleSet *set = rules->stages.items[0];
    lasting = context_new(NULL);
    rules_retain(rules, lasting);
    subject = onnx_write_memory(
        test_build(lasting, set, set->program->tests.items[0], TEST_DEFAULT_OPSET));
    rwc_rules_free(rules);
    files_are_hidden = true;
    return 0;
}

static void exercise_tools(const rwc_rules *rules) {
    rwc_result_free(rwc_disassemble(rules, NULL, NULL));
    rwc_result_free(rwc_list(rules, NULL));
    rwc_test_result *result = rwc_test(rules, NULL, true, NULL);
    for (size_t i = 0; result && i < result->diagnostic_count; i++)
        require_printable(result->diagnostics[i]->text);
    rwc_result_free(result);
}

/* Expands some of the text's own domains, and adds the others as functions. */
static rwc_options *lower_domains(const Program *program) {
    rwc_options *options = rwc_options_new();
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        for (size_t j = 0; pack->requested && j < pack->files.count; j++) {
            const DeclList *decls = &pack->files.items[j]->decls;
            for (size_t k = 0; k < decls->count; k++)
                if (decls->items[k]->kind == DECL_DOMAIN)
                    (k % 2 ? rwc_options_add_expand
                           : rwc_options_add_functions)(options, decls->items[k]->name);
        }
    }
    return options;
}

/* Only a syntax error may stop the formatter, and its result is formatted. */
static void exercise_formatter(const char *text, size_t size) {
    rwc_formatted *once = rwc_format("fuzz.rw", text, size, NULL);
    for (size_t i = 0; once && i < once->diagnostic_count; i++)
        if (!once->diagnostics[i]->file && strstr(once->diagnostics[i]->text, "would change"))
            finding("formatting is not faithful", once->diagnostics[i]->text);
    if (once && once->difference)
        require_printable(once->difference->text);
    rwc_formatted *twice =
        once && once->text ? rwc_format("fuzz.rw", once->text, strlen(once->text), NULL) : NULL;
    if (twice && (!twice->text || twice->difference))
        finding("formatting again changes the text", once->text);
    rwc_result_free(twice);
    rwc_result_free(once);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (fuzz_language_server((Bytes){(const char *)data, size}))
        return 0;
    exercise_formatter((const char *)data, size);
    rwc_error *error = NULL;
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add_text(sources, "fuzz.rw", (const char *)data, size);
    rwc_sources_set_lint(sources, true);
    rwc_rules *rules = rwc_compile(sources, &error);
    if (rules) {
        exercise_tools(rules);
        rwc_options *options = lower_domains(rules->stages.items[0]->program);
        error = rewrite_bytes(rules, options, subject);
        rwc_options_free(options);
    }
    accept_error(error);
    rwc_rules_free(rules);
    rwc_sources_free(sources);
    return 0;
}
