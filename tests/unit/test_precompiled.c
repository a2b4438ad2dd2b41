/* A pack that the build compiled does all that its text does. */
#include "faulty_heap.h"
#include "pack_models.h"

static rwc_rules *compile_text_of(const char *pack) {
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, pack);
    rwc_sources_set_keep_syntax(sources, true);
    rwc_rules *rules = rwc_compile(sources, NULL);
    rwc_sources_free(sources);
    return rules;
}

static const Program *program_of(const rwc_rules *rules) {
    return rules->stages.items[0]->program;
}

/* Every switch is turned on, and declared operators are written out. */
static rwc_options *unusual_options(const Program *program) {
    rwc_options *options = rwc_options_new();
    for (size_t i = 0; i < program->params.count; i++) {
        const Decl *param = program->params.items[i];
        rwc_options_add_param(options, param->name,
                              expr_is_literal(param->body, TERM_BOOL) ? "true" : "7");
    }
    if (program->operators.count > 0)
        rwc_options_add_functions(options, "ms");
    return options;
}

static size_t compare_with_text(Arena *arena, const char *pack) {
    Models models = models_of(arena, pack, SIZE_MAX);
    rwc_rules *image = compile(pack, false);
    rwc_rules *text = compile_text_of(pack);
    ck_assert_msg(!program_of(image)->checker, "%s was not precompiled", pack);
    ck_assert_ptr_nonnull(program_of(text)->checker);
    rwc_options *options[] = {rwc_options_new(), unusual_options(program_of(text))};
    size_t firings = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        Worker quick = {.rules = image, .options = options[i], .models = &models};
        Worker slow = {.rules = text, .options = options[i], .models = &models};
        work(&quick);
        work(&slow);
        ck_assert_msg(quick.hash == slow.hash, "%s gave another result when precompiled", pack);
        firings += quick.firings;
        rwc_options_free(options[i]);
    }
    rwc_rules_free(image);
    rwc_rules_free(text);
    return firings;
}

TEST(models_and_reports_are_the_same) {
    size_t firings = 0;
    for (size_t i = 0; tested_pack(i); i++)
        firings += compare_with_text(arena, tested_pack(i));
    ck_assert_uint_gt(firings, unit_is_quick() ? 0 : 1000);
}

static rwc_rules *compile_after(const char *pack, const char *text, bool keep_syntax) {
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, pack);
    rwc_sources_add_text(sources, "own.rw", text, strlen(text));
    rwc_sources_set_keep_syntax(sources, keep_syntax);
    rwc_rules *rules = rwc_compile(sources, NULL);
    rwc_sources_free(sources);
    ck_assert_msg(rules, "%s does not compile", text);
    return rules;
}

/* Returns whether the two were linked. */
static bool compare_linked(Arena *arena, const char *pack, const char *own) {
    Models models = models_of(arena, pack, 100);
    rwc_rules *linked = compile_after(pack, own, false);
    rwc_rules *text = compile_after(pack, own, true);
    rwc_options *options = unusual_options(program_of(text));
    Worker quick = {.rules = linked, .options = options, .models = &models};
    Worker slow = {.rules = text, .options = options, .models = &models};
    work(&quick);
    work(&slow);
    ck_assert_msg(quick.hash == slow.hash, "%s gave another result with %s", pack, own);
    ck_assert_uint_gt(quick.firings, 0);
    bool was_linked = !linked->has_syntax;
    rwc_options_free(options);
    rwc_rules_free(linked);
    rwc_rules_free(text);
    return was_linked;
}

#define OWN_RULE                                                              \
    "rule late_max in finish\n  match Relu(x)\n  where min_ort_version > 2\n" \
    "  replace Max(x, 0)\n"

TEST(a_pack_of_the_users_is_linked_to_an_image) {
    ck_assert(compare_linked(arena, "default", "builtin fold_constants\n" OWN_RULE));
    ck_assert(compare_linked(arena, "default", "use default\nuse contrib\n" OWN_RULE));
    ck_assert(compare_linked(arena, "ort",
                             "use contrib\ndomain own = \"own\" version 1\n"
                             "op own::Twice(x)\n  means x + x\n"
                             "rule unfuse in finish\n  match ms::Gelu(x) | ms::QuickGelu(x, **_)\n"
                             "  replace own::Twice(x)\n"));
}

TEST(one_that_runs_the_same_rules_is_not) {
    ck_assert(!compare_linked(arena, "default", OWN_RULE "include default\n"));
}

TEST(any_allocation_in_loading_may_fail) {
    for (int failing = 0;; failing++) {
        FaultyHeap heap = {.until_failure = failing};
        rwc_sources *sources = sources_new_with(&(Allocator){faulty_resize, &heap});
        rwc_sources_add(sources, "ort");
        rwc_error *error = NULL;
        rwc_rules *rules = rwc_compile(sources, &error);
        bool failed = heap.until_failure < 0;
        ck_assert(failed ? !rules && rwc_error_status(error) == RWC_ERROR_MEMORY : rules != NULL);
        rwc_error_free(error);
        rwc_rules_free(rules);
        rwc_sources_free(sources);
        ck_assert_int_eq(heap.live, 0);
        if (!failed)
            break;
    }
}
