/* Which tests belong to which rule, and what is said of each rule. */
#include "tools/verify/verify.h"

#include "tools/show/show.h"
#include "tools/tests.h"
#include "tools/verify/search.h"

#include <string.h>

#define RUN_BYTES (UINT64_C(1) << 30)
/* A constant with more elements is printed without its contents. */
#define PRINTED_ELEMENTS 1024
/* The prelude's param for the oldest ONNX Runtime that a result has to run on. */
#define RELEASE_PARAM "min_ort_version"

static bool test_runs(const Decl *test, const Decl *rule) {
    for (size_t i = 0; i < test->test.rules.count; i++)
        if (test->test.rules.items[i] == rule)
            return true;
    return false;
}

static Subject *subject_for(Arena *arena, SubjectList *subjects, const Decl *decl) {
    for (size_t i = subjects->count; i-- > 0;)
        if (subjects->items[i].decl == decl)
            return &subjects->items[i];
    ARENA_PUSH(arena, subjects, (Subject){.decl = decl});
    return &subjects->items[subjects->count - 1];
}

static void list_file(Arena *arena, SubjectList *subjects, const File *file) {
    const Decl *above = NULL;
    for (size_t i = 0; i < file->decls.count; i++) {
        Decl *decl = file->decls.items[i];
        if (decl->kind == DECL_RULE || decl->kind == DECL_BUILTIN) {
            above = decl;
            subject_for(arena, subjects, decl);
        } else if (decl->kind == DECL_TEST) {
            const Decl *owner = decl->test.rules.count == 1 ? decl->test.rules.items[0] : decl;
            bool names_above = false;
            for (size_t j = 0; above && j < decl->test.with.count; j++)
                names_above |= bytes_is(span_text(decl->test.with.items[j]->span), above->name);
            if (names_above && test_runs(decl, above))
                owner = above;
            Subject *subject = subject_for(arena, subjects, owner);
            ARENA_PUSH(arena, &subject->tests, decl);
        }
    }
}

SubjectList verify_list_subjects(Program *program) {
    SubjectList subjects = {0};
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        for (size_t j = 0; pack->requested && j < pack->files.count; j++)
            list_file(&program->arena, &subjects, pack->files.items[j]);
    }
    return subjects;
}

Runtime *verify_start_runtime(Context *context, const VerifyOptions *options) {
    return runtime_new(context, (RuntimeLimits){options->seconds, RUN_BYTES}, NULL);
}

typedef struct Verification {
    Context *context;
    Arena arena;
    Vocabulary vocabulary;
    VariantSearch search;
    Finding finding;
    Text report;
} Verification;

static void add_test(Verification *verification, const Decl *test, int64_t opset) {
    VariantSearch *search = &verification->search;
    Model *model = test_build(verification->context, search->verifier.rules, test, opset);
    TestCase *variant =
        test_case_from_model(&verification->arena, verifier_infer(&search->verifier, model), test);
    TestCase *inputs = variant ? NULL : test_case_from_inputs(&verification->arena, model, test);
    if (variant || inputs)
        search_add_seed(search, variant ? variant : inputs, !variant);
    else if (!search->obstacle)
        search->obstacle = "its test has an input that is not a tensor\n";
}

static bool sets_later_release(const Verifier *verifier, Setting setting) {
    return strcmp(setting.param->name, RELEASE_PARAM) == 0 && setting.value.kind == TERM_FLOAT &&
           setting.value.real > runtime_release(verifier->runtime);
}

static bool needs_later_release(const Verifier *verifier, const TestHead *test) {
    for (size_t i = 0; i < test->settings.count; i++)
        if (sets_later_release(verifier, test->settings.items[i]))
            return true;
    return false;
}

static void add_tests(Verification *verification) {
    VariantSearch *search = &verification->search;
    const Subject *subject = search->verifier.subject;
    for (size_t i = 0; i < subject->tests.count; i++) {
        const Decl *test = subject->tests.items[i];
        const TestHead *head = &test->test;
        if (needs_later_release(&search->verifier, head)) {
            search->obstacle = "its test is for a later release of ONNX Runtime\n";
            continue;
        }
        for (size_t j = 0; j < head->opsets.count + (head->opsets.count == 0); j++)
            if (!search->counterexample)
                add_test(verification, test,
                         head->opsets.count ? head->opsets.items[j] : TEST_DEFAULT_OPSET);
    }
}

static void add_lines(Text *text, const char *prefix, const char *lines) {
    while (*lines) {
        size_t size = strcspn(lines, "\n");
        text_add(text, prefix);
        text_add_bytes(text, (Bytes){lines, size});
        text_add(text, "\n");
        lines += size + (lines[size] == '\n');
    }
}

static Map list_bounds(Verification *verification, const TestCase *variant) {
    Map bounds = {0};
    for (size_t i = 0; i < variant->items.count; i++) {
        const CaseItem *item = &variant->items.items[i];
        if (item->bounded)
            map_put_text(
                verification->context, &bounds, item->name,
                arena_printf(&verification->arena, "[%.17g, %.17g]", item->low, item->high));
    }
    return bounds;
}

static void report_counterexample(Verification *verification) {
    const VariantSearch *search = &verification->search;
    const TestCase *variant = search->counterexample;
    const AstList *with = &variant->test->test.with;
    Text *report = &verification->report;
    text_add(report, "refuted, starting from the test at ");
    span_print(report, variant->test->span);
    text_add(report, "\n");
    add_lines(report, "  ", search->reason);
    if (search->as_written)
        return;
    text_add(report, "\ntest \"counterexample\"\n");
    for (size_t i = 0; i < with->count; i++) {
        text_add(report, i ? ", " : "  with    ");
        text_add_bytes(report, span_text(with->items[i]->span));
        text_add(report, i + 1 < with->count ? "" : "\n");
    }
    for (size_t i = 0; i < variant->test->test.settings.count; i++) {
        Setting setting = variant->test->test.settings.items[i];
        text_printf(report, "  set     %s = ", setting.param->name);
        text_add_bytes(report, span_text(setting.span));
        text_add(report, "\n");
    }
    Model *model = test_case_to_model(verification->context, search->verifier.rules, variant);
    Printer *printer = printer_new(report, verifier_infer(&search->verifier, model),
                                   search->verifier.rules->program, true);
    Map bounds = list_bounds(verification, variant);
    show_test(printer, &(Region){model->graph, NULL}, PRINTED_ELEMENTS, &bounds);
    text_add(report, "  expect  unchanged\n\n");
}

static void report_vacuous(Verification *verification) {
    const VariantSearch *search = &verification->search;
    Text *report = &verification->report;
    if (search->verifier.subject->tests.count == 0)
        text_add(report, "not verified: it has no test to start from\n");
    else if (search->obstacle)
        text_printf(report, "not verified: %s", search->obstacle);
    else
        text_printf(report, "not verified: it fired on none of %zu variants\n", search->tried);
}

static void verify(void *data) {
    Verification *verification = data;
    VariantSearch *search = &verification->search;
    const Decl *decl = search->verifier.subject->decl;
    if (decl->kind != DECL_TEST)
        vocabulary_learn(&verification->arena, &verification->vocabulary, decl);
    add_tests(verification);
    search_run(search);
    if (search->counterexample) {
        verification->finding = FINDING_REFUTED;
        search_shrink(search);
        report_counterexample(verification);
    } else if (search->ran == 0) {
        verification->finding = FINDING_VACUOUS;
        report_vacuous(verification);
    } else {
        text_printf(&verification->report,
                    "holds on the %zu variant%s that fired, of %zu tried%s\n", search->ran,
                    search->ran == 1 ? "" : "s", search->tried,
                    decl->rule.lossy ? " (lossy, so only checked to run)" : "");
    }
}

Finding verify_subject(const RuleSet *rules, const Subject *subject, const VerifyOptions *options,
                       Runtime *runtime, Text *report) {
    Context *context = context_new(NULL);
    if (!context)
        context_out_of_memory(report->context);
    const char *name = subject->decl->name;
    Verification work = {
        .context = context, .arena = {.context = context}, .report = {.context = context}};
    work.search.verifier =
        (Verifier){.arena = &work.arena,
                   .rules = rules,
                   .options = options,
                   .subject = subject,
                   .runtime = runtime,
                   .expander = {context, rules, options->settings, options->setting_count, {0}},
                   .reason = {.context = context}};
    work.search.mutator = (Mutator){.arena = &work.arena,
                                    .random = {hash_bytes(name, strlen(name), options->seed)},
                                    .vocabulary = &work.vocabulary};
    if (context_try(context, verify, &work) == STATUS_OK) {
        text_add(report, text_string(&work.report));
    } else {
        work.finding = FINDING_BROKEN;
        text_add(report, "can't be verified\n");
        add_lines(report, "  ", context_message(context));
    }
    context_free(context);
    return work.finding;
}
