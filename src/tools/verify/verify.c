/* Which tests belong to which rule, and what is said of each rule. */
#include "tools/verify/verify.h"

#include "tools/show/show.h"
#include "tools/tests.h"
#include "tools/verify/search.h"

#include <string.h>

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

/* In the order first met, with a Subject for each. */
typedef struct SubjectIndex {
    DeclList decls;
    Map subjects;
} SubjectIndex;

static Subject *subject_for(Arena *arena, SubjectIndex *index, Decl *decl) {
    Subject *subject = map_get(&index->subjects, decl);
    if (!subject) {
        subject = arena_copy(arena, &(Subject){.decl = decl}, sizeof *subject);
        map_put(arena->context, &index->subjects, decl, subject);
        ARENA_PUSH(arena, &index->decls, decl);
    }
    return subject;
}

static void list_file(Arena *arena, SubjectIndex *subjects, const File *file) {
    Decl *above = NULL;
    for (size_t i = 0; i < file->decls.count; i++) {
        Decl *decl = file->decls.items[i];
        if (decl->kind == DECL_RULE || decl->kind == DECL_BUILTIN) {
            above = decl;
            subject_for(arena, subjects, decl);
        } else if (decl->kind == DECL_TEST) {
            Decl *owner = decl->test.rules.count == 1 ? decl->test.rules.items[0] : decl;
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

static bool can_fire(const Subject *subject) {
    for (size_t i = 0; i < subject->tests.count; i++)
        if (subject->tests.items[i]->test.model)
            return true;
    return !needs_model_file(subject->decl);
}

SubjectList verify_list_subjects(Arena *arena, const Program *program, StringList globs,
                                 StringList disabled) {
    SubjectIndex index = {0};
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        for (size_t j = 0; pack->requested && j < pack->files.count; j++)
            list_file(arena, &index, pack->files.items[j]);
    }
    DeclList chosen = decls_choose(arena, index.decls, globs, false);
    DeclList left_out =
        disabled.count ? decls_choose(arena, index.decls, disabled, false) : (DeclList){0};
    for (size_t i = 0; i < left_out.count; i++)
        map_put(arena->context, &index.subjects, left_out.items[i], NULL);
    SubjectList subjects = {0};
    for (size_t i = 0; i < chosen.count; i++) {
        Subject *subject = map_get(&index.subjects, chosen.items[i]);
        if (subject && (globs.count > 0 || can_fire(subject)))
            ARENA_PUSH(arena, &subjects, subject);
    }
    if (subjects.count == 0)
        context_fail(arena->context, STATUS_USAGE,
                     "there are no rules to verify; name an included pack to verify it");
    return subjects;
}

typedef struct Verification {
    Context *context;
    Arena arena;
    Vocabulary vocabulary;
    VariantSearch search;
    rwc_verified result;
    /* These two outlive the context. */
    Text report;
    Arena *result_arena;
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
        if (needs_later_release(&search->verifier, &test->test)) {
            search->obstacle = "its test is for a later release of ONNX Runtime\n";
            continue;
        }
        for (size_t j = 0; j < test_opset_count(test) && !search->must_stop; j++)
            add_test(verification, test, test_opset(test, j));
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
    FOR_EACH_ITEM (item, variant)
        if (item->bounded)
            map_put_text(
                verification->context, &bounds, item->name,
                arena_printf(&verification->arena, "[%.17g, %.17g]", item->low, item->high));
    return bounds;
}

static void print_test(Verification *verification, Text *report, const TestCase *variant) {
    const VariantSearch *search = &verification->search;
    const AstList *with = &variant->test->test.with;
    size_t number = verification->result.counterexample_count + 1;
    text_add(report, "test \"counterexample");
    if (number > 1)
        text_printf(report, " %zu", number);
    text_add(report, "\"\n");
    for (size_t i = 0; i < with->count; i++) {
        text_add(report, i ? ", " : "  with    ");
        text_add_bytes(report, span_text(with->items[i]->span));
        text_add(report, i + 1 < with->count ? "" : "\n");
    }
    for (size_t i = 0; i < variant->test->test.settings.count; i++) {
        Setting setting = variant->test->test.settings.items[i];
        /* One clause sets each pack's param of that name. */
        if (i > 0 &&
            strcmp(setting.param->name, variant->test->test.settings.items[i - 1].param->name) == 0)
            continue;
        text_printf(report, "  set     %s = ", setting.param->name);
        text_add_bytes(report, span_text(setting.span));
        text_add(report, "\n");
    }
    Model *model = test_case_to_model(verification->context, search->verifier.rules, variant);
    Printer *printer = printer_new(report, verifier_infer(&search->verifier, model),
                                   search->verifier.rules->program, true);
    Map bounds = list_bounds(verification, variant);
    show_test(printer, &(Region){model->graph, NULL}, PRINTED_ELEMENTS, &bounds);
    show_format_test(report);
}

static void report_cause(Verification *verification, const Counterexample *cause, bool is_first) {
    Text *report = &verification->report;
    text_printf(report, "%s, starting from the test at ", is_first ? "refuted" : "Another cause");
    span_print(report, cause->variant->test->span);
    text_add(report, "\n");
    add_lines(report, "  ", cause->reason);
    if (cause->as_written)
        return;
    Text test = {.context = verification->context};
    print_test(verification, &test, cause->variant);
    text_printf(report, "\n%s\n", text_string(&test));
    rwc_verified *result = &verification->result;
    RESULT_ADD(verification->result_arena, result->counterexamples, result->counterexample_count,
               arena_strdup(verification->result_arena, text_string(&test)));
}

static void report_holding(Verification *verification) {
    static const DType dtypes[] = {DTYPE_FLOAT16, DTYPE_INT8, DTYPE_UINT8};
    const VariantSearch *search = &verification->search;
    Text *report = &verification->report;
    text_printf(report, "holds on the %zu variant%s that fired, of %zu tried", search->ran,
                plural(search->ran), search->tried);
    const char *separator = ", and on every value of ";
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        bool is_own = search->exhausted >> dtypes[i] & 1;
        if (!is_own && !(dtypes[i] == DTYPE_FLOAT16 && search->exhausted >> DTYPE_FLOAT & 1))
            continue;
        text_printf(report, "%s%s%s", separator, dtype_name(dtypes[i]),
                    is_own ? "" : " as a float");
        verification->result.exhaustive_values += feeds_count_values(dtypes[i]);
        separator = ", ";
    }
    text_add(report, search->verifier.subject->decl->rule.lossy
                         ? " (lossy, so only checked to run)\n"
                         : "\n");
}

static void report_unverified(Verification *verification) {
    const VariantSearch *search = &verification->search;
    Text *report = &verification->report;
    if (search->verifier.subject->tests.count == 0)
        text_add(report, "not verified: it has no test to start from\n");
    else if (search->obstacle)
        text_printf(report, "not verified: %s", search->obstacle);
    else
        text_printf(report, "not verified: it fired on none of %zu variants%s\n", search->tried,
                    search->verifier.options->types ? " of those types" : "");
}

static void verify(void *data) {
    Verification *verification = data;
    VariantSearch *search = &verification->search;
    const Decl *decl = search->verifier.subject->decl;
    verification->arena.context = verification->context;
    search->verifier.expander.context = search->verifier.reason.context = verification->context;
    if (decl->kind != DECL_TEST)
        vocabulary_learn(&verification->arena, &verification->vocabulary, decl);
    add_tests(verification);
    search_run(search);
    CounterexampleList causes = search_list_causes(search);
    if (causes.count > 0) {
        verification->result.verdict = RWC_VERDICT_REFUTED;
        for (size_t i = 0; i < causes.count; i++)
            report_cause(verification, &causes.items[i], i == 0);
    } else if (search->ran == 0) {
        verification->result.verdict = RWC_VERDICT_UNVERIFIED;
        report_unverified(verification);
    } else {
        report_holding(verification);
    }
}

rwc_verified verify_subject(Arena *arena, const RuleSet *rules, const Subject *subject,
                            const VerifyOptions *options, Runtime *runtime) {
    const char *name = subject->decl->name;
    const char *failure = NULL;
    Verification work = {.report = {.context = arena->context}, .result_arena = arena};
    work.search.verifier = (Verifier){.arena = &work.arena,
                                      .rules = rules,
                                      .options = options,
                                      .subject = subject,
                                      .runtime = runtime,
                                      .vocabulary = &work.vocabulary,
                                      .expander = {NULL, rules, options->settings,
                                                   options->setting_count, .rounds_float16 = true}};
    work.search.mutator = (Mutator){.arena = &work.arena,
                                    .random = {hash_bytes(name, strlen(name), options->given.seed)},
                                    .vocabulary = &work.vocabulary};
    if (try_apart(arena, &work.context, verify, &work, &failure) != STATUS_OK) {
        work.result.verdict = RWC_VERDICT_BROKEN;
        text_clear(&work.report);
        text_add(&work.report, "can't be verified\n");
        add_lines(&work.report, "  ", failure);
        work.result.counterexample_count = 0;
    }
    work.result.tried = work.search.tried;
    work.result.compared = work.search.ran;
    work.result.text = text_string(&work.report);
    return work.result;
}
