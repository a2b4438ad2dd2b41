/* The parent's side of the ONNX Runtime process: asking, and starting it again when it dies. */
#include "tools/runtime/runtime.h"

#include "os/os.h"
#include "tools/runtime/protocol.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PROBLEM_LIMIT 600
#define NAME_PREFIX "ONNX Runtime "

struct Runtime {
    Context *context;
    RuntimeLimits limits;
    uint8_t fill;
    const char *package;
    Arena arena;
    Process *child;
    bool loaded[2 * RUNTIME_SLOTS];
    bool timed_out;
    Text name;
    Text request;
    Text problem;
    Arena replies; /* For those that hold no outputs. */
};

static void note_crash(Runtime *runtime) {
    const char *cause = process_stop(runtime->child);
    memset(runtime->loaded, 0, sizeof runtime->loaded);
    if (!cause) /* A host that handles Ctrl-C is waiting for the call to return. */
        context_fail(runtime->context, STATUS_FILE, "ONNX Runtime was interrupted");
    text_clear(&runtime->problem);
    if (runtime->timed_out)
        text_printf(&runtime->problem, "ONNX Runtime did not finish in %" PRIu64 " s",
                    runtime->limits.seconds);
    else
        text_printf(&runtime->problem, "ONNX Runtime crashed (%s)", cause);
}

/* ONNX Runtime's messages span lines, and quote names from the model. */
static void note_error(Runtime *runtime, Bytes message) {
    char *line = arena_string(&runtime->replies, message.data, message.size);
    size_t size = 0;
    for (size_t i = 0; i < message.size && size < PROBLEM_LIMIT; i++) {
        if (!isspace((unsigned char)message.data[i]))
            line[size++] = message.data[i];
        else if (size > 0 && line[size - 1] != ' ')
            line[size++] = ' ';
    }
    if (size > 0 && line[size - 1] == ' ')
        size--;
    text_clear(&runtime->problem);
    text_add_printable(&runtime->problem, (Bytes){line, size});
}

static void add_path(Text *request, const char *path) {
    message_add_bytes(request, bytes_of(path ? path : ""));
}

static void start(Runtime *runtime) {
    Bytes reply;
    text_clear(&runtime->request);
    add_path(&runtime->request, runtime->package);
    add_path(&runtime->request, os_executable_path(&runtime->replies));
    process_start(runtime->child);
    if (!process_send(runtime->child, &runtime->request) ||
        !process_receive(runtime->child, &runtime->replies, &reply)) {
        note_crash(runtime);
        context_fail(runtime->context, STATUS_FILE, "%s while starting", runtime_problem(runtime));
    }
    if (!message_take_word(&reply))
        context_fail(runtime->context, STATUS_FILE, "%s", message_take_bytes(&reply).data);
    text_clear(&runtime->name);
    text_printf(&runtime->name, NAME_PREFIX "%s (", message_take_bytes(&reply).data);
    text_add_printable(&runtime->name, message_take_bytes(&reply));
    text_add(&runtime->name, ")");
}

Runtime *runtime_new(Context *context, RuntimeLimits limits, const char *package) {
    Runtime *runtime = heap_alloc(context, sizeof *runtime);
    *runtime = (Runtime){.context = context,
                         .limits = limits,
                         .package = package,
                         .fill = FILL_USUAL,
                         .arena = {.context = context},
                         .name = {.context = context},
                         .request = {.context = context},
                         .problem = {.context = context},
                         .replies = {.context = context}};
    runtime->child = process_new(&runtime->arena, worker_executable);
    start(runtime);
    return runtime;
}

const char *runtime_name(const Runtime *runtime) {
    return text_string(&runtime->name);
}

double runtime_release(const Runtime *runtime) {
    return strtod(runtime_name(runtime) + strlen(NAME_PREFIX), NULL);
}

void runtime_set_limits(Runtime *runtime, RuntimeLimits limits) {
    runtime->limits = limits;
}

void runtime_set_fill(Runtime *runtime, uint8_t byte) {
    runtime->fill = byte;
}

static void begin_request(Runtime *runtime, Request request, int slot) {
    arena_free(&runtime->replies);
    runtime->timed_out = false;
    if (process_is_stopped(runtime->child))
        start(runtime);
    text_clear(&runtime->request);
    message_add_word(&runtime->request, runtime->limits.bytes);
    message_add_word(&runtime->request, runtime->fill);
    message_add_word(&runtime->request, request);
    message_add_word(&runtime->request, (uint64_t)slot);
}

static bool take_success(Runtime *runtime, Bytes *reply) {
    if (message_take_word(reply))
        return true;
    note_error(runtime, message_take_bytes(reply));
    return false;
}

static bool exchange(Runtime *runtime, Arena *arena, Bytes *reply) {
    bool sent = process_send(runtime->child, &runtime->request);
    runtime->timed_out = sent && !process_wait(runtime->child, runtime->limits.seconds);
    if (!sent || runtime->timed_out || !process_receive(runtime->child, arena, reply)) {
        note_crash(runtime);
        return false;
    }
    return take_success(runtime, reply);
}

static bool load(Runtime *runtime, Request request, int slot, Bytes source) {
    Bytes reply;
    begin_request(runtime, request, slot);
    message_add_bytes(&runtime->request, source);
    runtime->loaded[slot] = exchange(runtime, &runtime->replies, &reply);
    text_free(&runtime->request);
    return runtime->loaded[slot];
}

bool runtime_load(Runtime *runtime, int slot, Bytes model) {
    return load(runtime, REQUEST_LOAD, slot, model);
}

bool runtime_load_file(Runtime *runtime, int slot, const char *path) {
    return load(runtime, REQUEST_LOAD_FILE, slot, bytes_of(path));
}

bool runtime_run_each(Runtime *runtime, int slot, RuntimeRun *runs, size_t count, Arena *arena) {
    Bytes reply;
    bool answered = runtime->loaded[slot]; /* If not, the problem is still what emptied it. */
    if (answered) {
        begin_request(runtime, REQUEST_RUN, slot);
        for (size_t i = 0; i < count; i++)
            message_add_data(&runtime->request, &runs[i].inputs);
        answered = exchange(runtime, arena, &reply);
    }
    for (size_t i = 0; i < count; i++) {
        bool ran = answered && take_success(runtime, &reply);
        runs[i].outputs = ran ? message_take_data(&reply, arena) : (Data){0};
        runs[i].problem = ran ? NULL : arena_strdup(arena, runtime_problem(runtime));
    }
    return answered;
}

bool runtime_run(Runtime *runtime, int slot, const Data *inputs, Arena *arena, Data *outputs) {
    RuntimeRun run = {.inputs = *inputs};
    runtime_run_each(runtime, slot, &run, 1, arena);
    *outputs = run.outputs;
    return !run.problem;
}

void runtime_unload(Runtime *runtime, int slot) {
    if (!runtime->loaded[slot])
        return;
    begin_request(runtime, REQUEST_UNLOAD, slot);
    exchange(runtime, &runtime->replies, &(Bytes){0});
    runtime->loaded[slot] = false;
}

bool runtime_is_loaded(const Runtime *runtime, int slot) {
    return runtime->loaded[slot];
}

bool runtime_timed_out(const Runtime *runtime) {
    return runtime->timed_out;
}

const char *runtime_problem(const Runtime *runtime) {
    return text_string(&runtime->problem);
}
