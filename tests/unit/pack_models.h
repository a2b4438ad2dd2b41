/* Rewriting the models of a shipped pack's own tests, and summing up all that comes of it. */
#ifndef RWC_TESTS_PACK_MODELS_H
#define RWC_TESTS_PACK_MODELS_H

#include <pthread.h>

#include "api/api.h"
#include "base/map.h"
#include "onnx/onnx.h"
#include "tools/tests.h"
#include "unit.h"

typedef VECTOR(Bytes) Models;

typedef struct Worker {
    const rwc_rules *rules;
    const rwc_options *options;
    const Models *models;
    size_t firings;
    size_t errors;
    uint64_t hash; /* Of all that it wrote. */
    pthread_t thread;
} Worker;

static inline rwc_rules *compile(const char *pack, bool with_tests) {
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, pack);
    rwc_sources_set_lint(sources, with_tests);
    rwc_rules *rules = rwc_compile(sources, NULL);
    rwc_sources_free(sources);
    ck_assert_ptr_nonnull(rules);
    return rules;
}

/* NULL after the last. */
static inline const char *tested_pack(size_t index) {
    return !unit_is_quick() ? shipped_pack_name(index) : index == 0 ? "default" : NULL;
}

/* The models of a pack's own tests, evenly spread over its rules. */
static inline Models models_of(Arena *arena, const char *pack, size_t most) {
    rwc_rules *rules = compile(pack, true);
    const RuleSet *set = rules->stages.items[0];
    const DeclList *tests = &set->program->tests;
    Models models = {0};
    most = unit_is_quick() ? 20 : most;
    for (size_t i = 0; i < tests->count; i += tests->count / most + 1) {
        const Decl *test = tests->items[i];
        int64_t opset = test->test.opsets.count ? test->test.opsets.items[0] : TEST_DEFAULT_OPSET;
        if (!test->test.model)
            ARENA_PUSH(arena, &models,
                       onnx_write_memory(test_build(arena->context, set, test, opset)));
    }
    rwc_rules_free(rules);
    return models;
}

/* Check's assertions take a lock, which would hide a race, so a worker makes none. */
static inline void *work(void *data) {
    Worker *worker = data;
    for (size_t i = 0; i < worker->models->count; i++) {
        Bytes bytes = worker->models->items[i];
        rwc_model *model = rwc_model_read_memory(bytes.data, bytes.size, NULL, NULL);
        rwc_error *error = NULL;
        rwc_report *report = rwc_apply(worker->rules, model, worker->options, &error);
        const char *outcome = report ? rwc_report_json(report, NULL) : rwc_error_message(error);
        worker->errors += !report;
        if (report) {
            bytes.data = rwc_model_write_memory(model, &bytes.size, NULL);
            worker->firings += rwc_report_totals(report)->firings;
        }
        worker->hash = hash_bytes(outcome, strlen(outcome), worker->hash);
        worker->hash = hash_bytes(bytes.data, bytes.size, worker->hash);
        rwc_error_free(error);
        rwc_report_free(report);
        rwc_model_free(model);
    }
    return NULL;
}

#endif
