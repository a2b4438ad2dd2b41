/* fail_allocations PACK DOMAIN MODEL OUTPUT: compiles, reads, rewrites, reports and saves, over and
 * over, refusing the first allocation, then the second, and so on until none is left to refuse.
 *
 * Each refusal must give RWC_ERROR_MEMORY and leave nothing behind. Prints how many there were. */
#include "../unit/faulty_heap.h"
#include "api/api.h"

#include <dirent.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

typedef struct Job {
    const char *pack;
    const char *domain; /* To add as functions. */
    const char *input;
    const char *output;
    const char *folder; /* Of the output. */
    rwc_rules *rules;
    rwc_report *report;
} Job;

/* What the process has, apart from heap blocks. */
typedef struct Holdings {
    int descriptors;
    int mappings;
    int files;
    int blocks_interrupts;
} Holdings;

static FaultyHeap heap;
static const Allocator allocator = {faulty_resize, &heap};

static void *json_allocate(size_t size) {
    return faulty_resize(&heap, NULL, size);
}

static void json_release(void *block) {
    faulty_resize(&heap, block, 0);
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int count_mapped_files(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        count += strchr(line, '/') != NULL;
    fclose(maps);
    return count;
}

static Holdings holdings(const Job *job) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return (Holdings){count_entries("/proc/self/fd"), count_mapped_files(),
                      count_entries(job->folder), sigismember(&blocked, SIGINT)};
}

/* With its tests and warnings, and without `default`, whose size would only add repeats. */
static void compile(const Job *job, rwc_error **error) {
    rwc_sources *sources = sources_new_with(&allocator);
    rwc_sources_add(sources, job->pack);
    rwc_sources_set_lint(sources, true);
    rwc_rules_free(rwc_compile(sources, error));
    rwc_sources_free(sources);
}

/* What the later steps start from, made with memory that does not fail. */
static void prepare(Job *job) {
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, "default");
    rwc_sources_then(sources);
    rwc_sources_add(sources, job->pack);
    job->rules = rwc_compile(sources, NULL);
    rwc_model *model = rwc_model_read_file(job->input, NULL);
    job->report = rwc_apply(job->rules, model, NULL, NULL);
    rwc_model_free(model);
    rwc_sources_free(sources);
}

static void describe(const Job *job, rwc_error **error) {
    rwc_report_json(job->report, error);
}

static void rewrite(const Job *job, rwc_error **error) {
    rwc_options *options = rwc_options_new();
    rwc_options_add_functions(options, job->domain);
    rwc_model *model = model_read_with(&allocator, job->input, (Bytes){"", 0}, NULL, error);
    rwc_report *report = model ? rwc_apply(job->rules, model, options, error) : NULL;
    size_t size = 0;
    if (report && rwc_model_write_memory(model, &size, error))
        rwc_model_write_file(model, job->output, NULL, error);
    rwc_report_free(report);
    rwc_model_free(model);
    rwc_options_free(options);
}

static void require(bool holds, int refused, const char *complaint) {
    if (holds)
        return;
    fprintf(stderr, "refusing allocation %d: %s\n", refused, complaint);
    exit(EXIT_FAILURE);
}

/* A write that has put its model in place may do without the memory for tidying up. */
static int refuse_each(const Job *job, void (*work)(const Job *, rwc_error **), bool may_cope) {
    for (int refused = 0;; refused++) {
        Holdings before = holdings(job);
        rwc_error *error = NULL;
        heap = (FaultyHeap){.until_failure = refused};
        work(job, &error);
        bool was_refused = heap.until_failure < 0;
        if (error)
            require(was_refused && rwc_error_status(error) == RWC_ERROR_MEMORY, refused,
                    rwc_error_message(error));
        require(error || !was_refused || may_cope, refused, "no error was returned");
        rwc_error_free(error);
        Holdings after = holdings(job);
        require(heap.live == 0, refused, "memory leaked");
        require(after.descriptors == before.descriptors, refused, "a file stayed open");
        require(after.mappings == before.mappings, refused, "a file stayed mapped");
        require(!error || after.files == before.files, refused, "a file was left behind");
        require(after.blocks_interrupts == before.blocks_interrupts, refused,
                "interrupts stayed blocked");
        if (!was_refused)
            return refused;
    }
}

int main(int argc, char **argv) {
    const char *slash = argc == 5 ? strrchr(argv[4], '/') : NULL;
    if (!slash) {
        fputs("usage: fail_allocations PACK DOMAIN MODEL FOLDER/OUTPUT\n", stderr);
        return STATUS_USAGE;
    }
    char *folder = strndup(argv[4], (size_t)(slash - argv[4]));
    Job job = {argv[1], argv[2], argv[3], argv[4], folder, NULL, NULL};
    json_set_alloc_funcs(json_allocate, json_release);
    int compiling = refuse_each(&job, compile, false);
    prepare(&job);
    int describing = refuse_each(&job, describe, false);
    int first = refuse_each(&job, rewrite, false);
    int replacing = refuse_each(&job, rewrite, true);
    printf("%d %d %d %d\n", compiling, describing, first, replacing);
    rwc_report_free(job.report);
    rwc_rules_free(job.rules);
    free(folder);
    return EXIT_SUCCESS;
}
