/* A model that is large enough for lazy weights, and for the threads that search and write them.
 * scripts/test-threads runs this under ThreadSanitizer. */
#include "allocation_sweep.h"
#include "os/folder.h"
#include "os/input.h"
#include "os/path.h"
#include "pack_models.h"

#define SCALE                                    \
    "rule scale rounds\n"                        \
    "  match   MatMul(x, const w) * number(k)\n" \
    "  replace MatMul(x, Transpose(Transpose(w) * k))\n"

static const char pack[] =
    SCALE "test \"large\"\n"
          "  input   x: float[1, 768]\n"
          "  const   a: float[768, 768]\n"
          "  const   b: float[768, 768]\n"
          "  const   c: float[768, 768]\n"
          "  const   d: float[768, 768]\n"
          "  output  MatMul(x, a) * 2, MatMul(x, b) * 3, MatMul(x, c) * 4, MatMul(x, d)\n"
          "  expect  _, _, _, _\n";

static rwc_rules *rules;
static const char *input_path;
static const char *output_path;

static rwc_rules *compile_pack(void) {
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add_text(sources, "scale.rw", pack, sizeof pack - 1);
    rwc_sources_set_lint(sources, true);
    rwc_rules *compiled = rwc_compile(sources, NULL);
    rwc_sources_free(sources);
    ck_assert_ptr_nonnull(compiled);
    return compiled;
}

/* Returns the model's bytes. */
static Bytes set_up(Arena *arena) {
    const char *folder = temporary_folder_new(arena).path;
    input_path = path_join(arena, folder, "in.onnx");
    output_path = path_join(arena, folder, "out.onnx");
    rules = compile_pack();
    const RuleSet *set = rules->stages.items[0];
    Model *model =
        test_build(arena->context, set, set->program->tests.items[0], TEST_DEFAULT_OPSET);
    onnx_write_file(model, input_path, NULL);
    return onnx_write_memory(model);
}

static rwc_status rewrite_file(const Allocator *allocator, UNIT_UNUSED Bytes unused) {
    rwc_error *error = NULL;
    rwc_model *model = model_read_with(allocator, input_path, (Bytes){"", 0}, NULL, &error);
    rwc_report *report = model ? rwc_apply(rules, model, NULL, &error) : NULL;
    if (report)
        rwc_model_write_file(model, output_path, NULL, &error);
    rwc_status status = error ? rwc_error_status(error) : RWC_OK;
    rwc_error_free(error);
    rwc_report_free(report);
    rwc_model_free(model);
    return status;
}

TEST(a_file_gives_the_bytes_that_memory_does) {
    Bytes original = set_up(arena);
    ck_assert_int_eq(rewrite_file(NULL, original), RWC_OK);

    rwc_model *model = rwc_model_read_memory(original.data, original.size, NULL, NULL);
    rwc_report *report = rwc_apply(rules, model, NULL, NULL);
    ck_assert_uint_eq(rwc_report_totals(report)->firings, 3);
    Bytes expected;
    expected.data = rwc_model_write_memory(model, &expected.size, NULL);
    Bytes written;
    ck_assert(input_read_whole(arena, output_path, SIZE_MAX, &written));
    ck_assert(bytes_equal(written, expected));
    rwc_report_free(report);
    rwc_model_free(model);
    rwc_rules_free(rules);
}

TEST(any_allocation_may_fail) {
    refuse_each_allocation(rewrite_file, set_up(arena));
    rwc_rules_free(rules);
}
