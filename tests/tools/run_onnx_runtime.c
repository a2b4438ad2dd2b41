/* run_onnx_runtime PACK MODEL: calls the tools that run ONNX Runtime, and prints the fields of
 * their results. It then checks the rewrite again and again, refusing one allocation each time. */
#include "../unit/faulty_heap.h"
#include "api/api.h"

#include <stdio.h>
#include <sys/wait.h>

/* Each try starts ONNX Runtime, so only every so many allocations are refused. */
enum { STRIDE = 5 };

static const rwc_compare_settings quick = {.size = sizeof quick, .quick = true};

static void require(bool holds, const char *complaint) {
    if (holds && waitpid(-1, NULL, WNOHANG) < 0)
        return;
    fprintf(stderr, "%s\n", holds ? "a child process is left" : complaint);
    exit(EXIT_FAILURE);
}

static void count_calls(void *data, const rwc_verified *subject, size_t index, size_t count) {
    ((size_t *)data)[subject->verdict == RWC_VERDICT_PENDING] += index < count;
}

static void verify(const rwc_rules *rules) {
    size_t calls[2] = {0};
    rwc_verify_settings settings = {.size = sizeof settings,
                                    .jobs = 2,
                                    .effort = &(double){0.05},
                                    .progress = count_calls,
                                    .progress_data = calls};
    rwc_verify_result *result = rwc_verify(rules, NULL, &settings, NULL);
    require(result, "rwc_verify failed");
    printf("held %zu, refuted %zu, unverified %zu, calls %zu %zu\n", result->held, result->refuted,
           result->unverified, calls[0], calls[1]);
    for (size_t i = 0; i < result->subject_count; i++) {
        const rwc_verified *found = result->subjects[i];
        printf("%s line %u: verdict %d, compared %d, %.21s\n", found->subject->name,
               found->subject->line, found->verdict, found->compared > 0,
               found->counterexample ? found->counterexample : "none");
    }
    rwc_result_free(result);
}

static rwc_comparison *check(const Allocator *allocator, const rwc_rules *rules, const char *path,
                             rwc_error **error) {
    rwc_model *model = model_read_with(allocator, path, (Bytes){"", 0}, NULL, error);
    rwc_comparison *result = model ? rwc_apply_checked(rules, model, NULL, &quick, error) : NULL;
    rwc_model_free(model);
    return result;
}

static void print_comparison(const rwc_comparison *result) {
    require(result && result->culprit, "rwc_apply_checked failed");
    printf("agree %d, firings %zu, culprit %zu %s\n", result->agree,
           rwc_report_totals(result->report)->firings, result->culprit_number,
           result->culprit->rule);
    const rwc_compared_run *run = result->runs[0];
    for (size_t i = 0; i < run->output_count; i++)
        printf("%s: differs %d, error %d, elements %d\n", run->outputs[i]->output,
               run->outputs[i]->differs, run->outputs[i]->largest_error > 0,
               run->outputs[i]->beyond_tolerance > 0);
}

static void refuse_allocations(const rwc_rules *rules, const char *path) {
    for (int refused = 0;; refused += STRIDE) {
        FaultyHeap heap = {.until_failure = refused};
        rwc_error *error = NULL;
        rwc_result_free(check(&(Allocator){faulty_resize, &heap}, rules, path, &error));
        bool was_refused = heap.until_failure < 0;
        require(was_refused ? error && rwc_error_status(error) == RWC_ERROR_MEMORY : !error,
                error ? rwc_error_message(error) : "no error was returned");
        rwc_error_free(error);
        require(heap.live == 0, "memory leaked");
        if (!was_refused)
            return;
    }
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: run_onnx_runtime PACK MODEL");
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, argv[1]);
    rwc_sources_set_lint(sources, true);
    rwc_rules *rules = rwc_compile(sources, NULL);
    require(rules, "the rules do not compile");
    verify(rules);
    rwc_comparison *result = check(NULL, rules, argv[2], NULL);
    print_comparison(result);
    rwc_result_free(result);
    refuse_allocations(rules, argv[2]);
    rwc_rules_free(rules);
    rwc_sources_free(sources);
    return EXIT_SUCCESS;
}
