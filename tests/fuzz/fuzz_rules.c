/* Fuzzes rule text: compiles it, disassembles it, runs its tests and applies it to one model. */
#include "check/disk.h"
#include "fuzz.h"
#include "onnx/onnx.h"
#include "tools/tests.h"

static Context *lasting;
static Bytes subject;
static bool files_are_hidden;

/* The linker sends the library's two ways to a file here, so `use` and `model` find none. */
__typeof__(disk_find) __real_disk_find, __wrap_disk_find;
__typeof__(onnx_read_file) __wrap_onnx_read_file;

const char *__wrap_disk_find(Arena *arena, const char *path, DiskEntry *entry) {
    return files_are_hidden ? arena_printf(arena, "can't read %s", path)
                            : __real_disk_find(arena, path, entry);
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

typedef struct Exercise {
    Context *context;
    const RuleSet *rules;
    rwc_options *options;
} Exercise;

static void exercise_file(const Exercise *exercise, const File *file) {
    Text text = {.context = exercise->context};
    Arena arena = {.context = exercise->context};
    Findings findings = {.arena = &arena};
    Coverage *coverage = coverage_new(&arena);
    for (size_t i = 0; i < file->decls.count; i++) {
        const Decl *decl = file->decls.items[i];
        ruleset_disassemble(exercise->rules, decl, &text);
        if (decl->kind == DECL_TEST)
            test_passes(exercise->rules, decl, coverage, &findings);
        if (decl->kind == DECL_DOMAIN)
            (i % 2 ? rwc_options_add_expand : rwc_options_add_functions)(exercise->options,
                                                                         decl->name);
    }
    for (size_t i = 0; i < findings.list.count; i++)
        diagnostic_print(&text, &findings.list.items[i], false);
    require_printable(text_string(&text));
}

static void exercise_packs(void *data) {
    const Exercise *exercise = data;
    const Program *program = exercise->rules->program;
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        for (size_t j = 0; pack->requested && j < pack->files.count; j++)
            exercise_file(exercise, pack->files.items[j]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rwc_error *error = NULL;
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add_text(sources, "fuzz.rw", (const char *)data, size);
    rwc_sources_set_lint(sources, true);
    rwc_rules *rules = rwc_compile(sources, &error);
    if (rules) {
        Exercise exercise = {context_new(NULL), rules->stages.items[0], rwc_options_new()};
        context_try(exercise.context, exercise_packs, &exercise);
        error = rewrite_bytes(rules, exercise.options, subject);
        rwc_options_free(exercise.options);
        context_free(exercise.context);
    }
    accept_error(error);
    rwc_rules_free(rules);
    rwc_sources_free(sources);
    return 0;
}
