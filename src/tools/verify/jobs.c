/* Verifying rules in parallel. Job N is a thread with an ONNX Runtime of its own. It takes subject
 * N and every `job_count`th after it, so that each runtime meets the same models in every run. */
#include "tools/verify/verify.h"

#include "os/mapping.h"
#include "os/os.h"
#include "os/semaphore.h"
#include "os/thread.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { DEFAULT_VARIANTS = 400, MOST_EFFORT = 1000000, DEFAULT_SECONDS = 20 };
enum { MOST_JOBS = 64, MOST_DEFAULT_JOBS = 8 };

typedef struct VerifyJob {
    struct JobPool *pool;
    size_t number;
    Context *context; /* Holds its findings. Only its thread uses it, until that is joined. */
    Thread *thread;
    Semaphore *ready; /* Raised after each subject, and after a failure. */
    Status status;
} VerifyJob;

/* In the context of its job. `runtime` stays NULL if the job fails first. */
typedef struct JobFinding {
    rwc_verified verified;
    const char *runtime;
} JobFinding;

typedef struct JobPool {
    Arena *arena;
    const RuleSet *rules;
    SubjectList subjects;
    VerifyOptions options;
    JobFinding *findings; /* One for each subject. */
    VerifyJob *jobs;
    size_t job_count;
    atomic_bool must_stop;
} JobPool;

static void verify_share(void *data) {
    VerifyJob *job = data;
    JobPool *pool = job->pool;
    const rwc_verify_settings *given = &pool->options.given;
    Arena arena = {.context = job->context};
    Runtime *runtime =
        runtime_new(arena.context, (RuntimeLimits){given->timeout, 0}, given->onnxruntime);
    for (size_t i = job->number; i < pool->subjects.count && !pool->must_stop;
         i += pool->job_count) {
        JobFinding *finding = &pool->findings[i];
        finding->verified =
            verify_subject(&arena, pool->rules, pool->subjects.items[i], &pool->options, runtime);
        finding->runtime = arena_strdup(&arena, runtime_name(runtime));
        semaphore_raise(job->ready);
    }
}

static void run_job(void *data) {
    VerifyJob *job = data;
    job->status = mappings_try(job->context, verify_share, job);
    if (job->status != STATUS_OK)
        semaphore_raise(job->ready);
}

static void end_jobs(void *data) {
    JobPool *pool = data;
    pool->must_stop = true;
    for (size_t i = 0; i < pool->job_count; i++) {
        if (pool->jobs[i].thread)
            thread_join(pool->jobs[i].thread);
        context_free(pool->jobs[i].context);
    }
}

/* Release the result to end them. */
static Cleanup *start_jobs(JobPool *pool) {
    Context *context = pool->arena->context;
    pool->findings = NEW_ARRAY(pool->arena, JobFinding, pool->subjects.count);
    pool->jobs = NEW_ARRAY(pool->arena, VerifyJob, pool->job_count);
    for (size_t i = 0; i < pool->job_count; i++)
        pool->jobs[i] = (VerifyJob){pool, i, .ready = semaphore_new(pool->arena)};
    Cleanup *cleanup = context_defer(context, end_jobs, pool);
    for (VerifyJob *job = pool->jobs; job < pool->jobs + pool->job_count; job++) {
        job->context = context_new(NULL);
        if (!job->context)
            context_out_of_memory(context);
        job->thread = thread_start(run_job, job);
        if (!job->thread)
            context_fail(context, STATUS_FILE, "can't start a thread");
    }
    return cleanup;
}

static const JobFinding *await_finding(JobPool *pool, size_t index) {
    const VerifyJob *job = &pool->jobs[index % pool->job_count];
    semaphore_lower(job->ready);
    if (!pool->findings[index].runtime)
        context_fail(pool->arena->context, job->status, "%s", context_message(job->context));
    return &pool->findings[index];
}

static void copy_verdict(JobPool *pool, size_t index, const rwc_verified *from,
                         rwc_verified *found) {
    found->verdict = from->verdict;
    found->tried = from->tried;
    found->compared = from->compared;
    found->exhaustive_values = from->exhaustive_values;
    for (size_t i = 0; i < from->counterexample_count; i++)
        RESULT_ADD(pool->arena, found->counterexamples, found->counterexample_count,
                   arena_strdup(pool->arena, from->counterexamples[i]));
    found->counterexample = found->counterexample_count ? found->counterexamples[0] : NULL;

    Text text = {.context = pool->arena->context};
    if (found->verdict != RWC_VERDICT_HOLDS) {
        span_print(&text, pool->subjects.items[index]->decl->name_span);
        text_add(&text, found->verdict == RWC_VERDICT_UNVERIFIED ? ": warning: " : ": error: ");
    }
    text_printf(&text, "%s: %s", found->label, from->text);
    found->text = text_string(&text);
}

static void collect(JobPool *pool, size_t index, rwc_verify_result *result) {
    const rwc_verify_settings *given = &pool->options.given;
    const Decl *decl = pool->subjects.items[index]->decl;
    Text label = {.context = pool->arena->context};
    text_add(&label, decl->kind == DECL_TEST ? "test " : decl->name);
    if (decl->kind == DECL_TEST)
        text_add_quoted(&label, bytes_of(decl->name));
    rwc_verified *found = NEW(pool->arena, rwc_verified);
    *found = (rwc_verified){.subject = result_declaration(pool->arena, decl),
                            .label = text_string(&label),
                            .verdict = RWC_VERDICT_PENDING};
    RESULT_ADD(pool->arena, result->subjects, result->subject_count, found);
    if (given->progress)
        given->progress(given->progress_data, found, index, pool->subjects.count);
    const JobFinding *finding = await_finding(pool, index);
    copy_verdict(pool, index, &finding->verified, found);
    result->runtime = arena_strdup(pool->arena, finding->runtime);
    result->held += found->verdict == RWC_VERDICT_HOLDS;
    result->refuted += found->verdict == RWC_VERDICT_REFUTED;
    result->unverified += found->verdict == RWC_VERDICT_UNVERIFIED;
    result->broken += found->verdict == RWC_VERDICT_BROKEN;
    if (given->progress)
        given->progress(given->progress_data, found, index, pool->subjects.count);
}

static uint64_t read_types(Arena *arena, const char *list) {
    uint64_t types = 0;
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " ");
        Bytes name = {at, strcspn(at, ",")};
        DType dtype = dtype_named(name);
        if (!dtype_is_real(dtype))
            context_fail(
                arena->context, STATUS_USAGE,
                "'%s' is not a type of numbers or booleans, such as float, float16 or int8",
                arena_printable(arena, arena_string(arena, name.data, name.size)));
        types |= UINT64_C(1) << dtype;
    }
    return types;
}

static size_t at_most(size_t count, size_t limit) {
    return count < limit ? count : limit;
}

void verify_rules(Arena *arena, const RuleSet *rules, StringList globs, VerifyOptions options,
                  rwc_verify_result *result) {
    rwc_verify_settings *given = &options.given;
    double effort = given->effort ? fmin(fmax(*given->effort, 0), MOST_EFFORT) : 1;
    options.variants = (size_t)(DEFAULT_VARIANTS * effort);
    options.types = read_types(arena, given->types);
    given->timeout = given->timeout ? given->timeout : DEFAULT_SECONDS;
    SubjectList subjects = verify_list_subjects(arena, rules->program, globs, options.disabled);
    size_t jobs = given->jobs ? at_most(given->jobs, MOST_JOBS)
                              : at_most(os_processor_count(), MOST_DEFAULT_JOBS);
    JobPool *pool = NEW(arena, JobPool);
    *pool = (JobPool){arena, rules, subjects, options, .job_count = at_most(jobs, subjects.count)};
    Cleanup *cleanup = start_jobs(pool);
    for (size_t i = 0; i < subjects.count; i++)
        collect(pool, i, result);
    context_release(arena->context, cleanup);
}
