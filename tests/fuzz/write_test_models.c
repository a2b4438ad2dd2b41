/* write_test_models PREFIX PACK: saves the model of each of a pack's tests, as PREFIX-N.onnx. */
#include "onnx/onnx.h"
#include "tools/tests.h"

#include <stdio.h>

typedef struct Job {
    Context *context;
    const char *prefix;
    const char *pack;
} Job;

static void write_models(void *data) {
    const Job *job = data;
    Program *program = program_load(job->context, &(PackRequest){.name = job->pack}, 1,
                                    &(LoadOptions){.authoring = true});
    if (program->diagnostics.error_count > 0)
        context_fail(job->context, STATUS_RULES, "%s has errors", job->pack);
    const RuleSet *rules = ruleset_compile(program);
    for (size_t i = 0; i < program->tests.count; i++) {
        const Decl *test = program->tests.items[i];
        int64_t opset = test->test.opsets.count ? test->test.opsets.items[0] : TEST_DEFAULT_OPSET;
        onnx_write_file(test_build(job->context, rules, test, opset),
                        arena_printf(&program->arena, "%s-%zu.onnx", job->prefix, i),
                        &(WriteOptions){0});
    }
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: write_test_models PREFIX PACK\n", stderr);
        return STATUS_USAGE;
    }
    Job job = {context_new(NULL), argv[1], argv[2]};
    Status status = job.context ? context_try(job.context, write_models, &job) : STATUS_MEMORY;
    if (job.context && status != STATUS_OK)
        fprintf(stderr, "%s\n", context_message(job.context));
    context_free(job.context);
    return (int)status;
}
