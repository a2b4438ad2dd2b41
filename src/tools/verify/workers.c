/* Verifying rules in parallel. Worker N is a process with an ONNX Runtime of its own. It takes
 * subject N and every `jobs`th after it, so the parent can read the verdicts in order. */
#include "tools/verify/verify.h"

#include "os/os.h"
#include "tools/runtime/message.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_VARIANTS = 400, MOST_EFFORT = 1000000, DEFAULT_SECONDS = 20 };
enum { MOST_JOBS = 64, MOST_DEFAULT_JOBS = 8 };

typedef struct WorkerPool {
    Arena *arena;
    const RuleSet *rules;
    SubjectList subjects;
    VerifyOptions options;
    size_t jobs;
    Process workers[MOST_JOBS];
    size_t started; /* In a worker, its own number. */
} WorkerPool;

typedef struct Worker {
    const WorkerPool *pool;
    Process *parent;
    Text message;
} Worker;

/* A message is a Status, and then why the worker failed, or else what receive_verdict reads. */
static void verify_share(void *data) {
    Worker *worker = data;
    const WorkerPool *pool = worker->pool;
    const rwc_verify_settings *given = &pool->options.given;
    Text *message = &worker->message;
    Arena arena = {.context = message->context};
    Runtime *runtime =
        runtime_new(arena.context, (RuntimeLimits){given->timeout, 0}, given->onnxruntime);
    for (size_t i = pool->started; i < pool->subjects.count; i += pool->jobs) {
        rwc_verified found =
            verify_subject(&arena, pool->rules, pool->subjects.items[i], &pool->options, runtime);
        message_add_word(message, STATUS_OK);
        message_add_word(message, found.verdict);
        message_add_word(message, found.tried);
        message_add_word(message, found.compared);
        message_add_word(message, found.exhaustive_values);
        message_add_word(message, found.counterexample_count);
        for (size_t j = 0; j < found.counterexample_count; j++)
            message_add_bytes(message, bytes_of(found.counterexamples[j]));
        message_add_bytes(message, bytes_of(runtime_name(runtime)));
        message_add_bytes(message, bytes_of(found.text));
        if (!process_send(worker->parent, message))
            return;
        text_clear(message);
    }
}

static void run_worker(Context *context, Process *parent, void *pool) {
    Worker worker = {pool, parent, {.context = context}};
    Status status = context_try(context, verify_share, &worker);
    if (status == STATUS_OK)
        return;
    text_clear(&worker.message);
    message_add_word(&worker.message, status);
    message_add_bytes(&worker.message, bytes_of(context_message(context)));
    process_send(parent, &worker.message);
}

static void stop_workers(void *data) {
    WorkerPool *pool = data;
    for (size_t i = 0; i < pool->started; i++)
        process_stop(&pool->workers[i]);
}

static void receive_verdict(WorkerPool *pool, size_t index, rwc_verified *found,
                            rwc_verify_result *result) {
    Context *context = pool->arena->context;
    Bytes message;
    if (!process_receive(&pool->workers[index % pool->jobs], pool->arena, &message))
        context_fail(context, STATUS_FILE, "the process that was verifying %s died", found->label);
    Status status = (Status)message_take_word(&message);
    if (status != STATUS_OK)
        context_fail(context, status, "%s", message_take_bytes(&message).data);
    found->verdict = (rwc_verdict)message_take_word(&message);
    found->tried = message_take_word(&message);
    found->compared = message_take_word(&message);
    found->exhaustive_values = message_take_word(&message);
    for (size_t left = message_take_word(&message); left > 0; left--)
        RESULT_ADD(pool->arena, found->counterexamples, found->counterexample_count,
                   message_take_bytes(&message).data);
    found->counterexample = found->counterexample_count ? found->counterexamples[0] : NULL;
    result->runtime = message_take_bytes(&message).data;

    Text text = {.context = context};
    if (found->verdict != RWC_VERDICT_HOLDS) {
        span_print(&text, pool->subjects.items[index]->decl->name_span);
        text_add(&text, found->verdict == RWC_VERDICT_UNVERIFIED ? ": warning: " : ": error: ");
    }
    text_printf(&text, "%s: %s", found->label, message_take_bytes(&message).data);
    found->text = text_string(&text);
}

static void collect(WorkerPool *pool, size_t index, rwc_verify_result *result) {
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
    receive_verdict(pool, index, found, result);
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
    WorkerPool *pool = NEW(arena, WorkerPool);
    *pool = (WorkerPool){.arena = arena,
                         .rules = rules,
                         .subjects =
                             verify_list_subjects(arena, rules->program, globs, options.disabled),
                         .options = options,
                         .jobs = given->jobs ? at_most(given->jobs, MOST_JOBS)
                                             : at_most(os_processor_count(), MOST_DEFAULT_JOBS)};
    Cleanup *cleanup = context_defer(arena->context, stop_workers, pool);
    for (; pool->started < at_most(pool->jobs, pool->subjects.count); pool->started++)
        pool->workers[pool->started] = process_start(arena->context, run_worker, pool);
    for (size_t i = 0; i < pool->subjects.count; i++)
        collect(pool, i, result);
    for (size_t i = 0; i < pool->started; i++) /* Each hangs up once its own child has ended. */
        process_receive(&pool->workers[i], arena, &(Bytes){0});
    context_release(arena->context, cleanup);
}
