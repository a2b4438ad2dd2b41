/* rwc_diff. */
#include "api/tools.h"

#include "tools/diff/diff.h"

typedef struct DiffCall {
    const ToolCall *call;
    rwc_diff_result *result;
    Context *copies; /* Holds the copies of rewritten models, as long as the call lasts. */
} DiffCall;

/* A rewritten model is compared as it would be saved, since the writer settles its declared types
 * and its IR version. */
static Model *as_saved(const DiffCall *diffing, const rwc_model *handle) {
    if (!handle->rewritten)
        return handle->model;
    Bytes written = onnx_write_memory(handle->model);
    char *copy = memcpy(heap_alloc(diffing->copies, written.size), written.data, written.size);
    heap_free(handle->handle.context, (void *)written.data);
    return onnx_read_memory(diffing->copies, (Bytes){copy, written.size}, NULL, "<memory>");
}

static void run_diff(void *data) {
    const DiffCall *diffing = data;
    const ToolCall *call = diffing->call;
    rwc_diff_settings settings = {0};
    tool_read_settings(call, &settings, sizeof settings);
    Model *first = as_saved(diffing, call->model);
    Model *second = as_saved(diffing, call->second);
    diff_models(call->arena, call->rules->stages.items[0], (Model *[]){first, second}, &settings,
                diffing->result);
}

/* A failure in any other context passes through the second model's try, which must put the handler
 * of SIGBUS back. */
static void run_within_result(void *data) {
    const DiffCall *diffing = data;
    context_try_within(diffing->call->arena->context, diffing->copies, run_diff, data);
}

static void run_within_first(void *data) {
    const ToolCall *call = ((const DiffCall *)data)->call;
    context_try_within(call->model->handle.context, call->arena->context, run_within_result, data);
}

static void run_within_second(void *data) {
    const ToolCall *call = ((const DiffCall *)data)->call;
    rules_retain(call->rules, call->second->handle.context);
    context_try_within(call->second->handle.context, call->model->handle.context, run_within_first,
                       data);
}

static void run_and_free_copies(void *data) {
    const DiffCall *diffing = data;
    Context *second = diffing->call->second->handle.context;
    Status status = model_try(diffing->call->second, run_within_second, data);
    context_free(diffing->copies);
    if (status != STATUS_OK)
        context_fail(second, status, "%s", context_message(second));
}

static void diff(ToolCall *call, void *out) {
    Context *context = call->arena->context;
    const Allocator *allocator = &call->model->handle.allocator;
    DiffCall diffing = {call, out, context_new(allocator->resize ? allocator : NULL)};
    if (!diffing.copies)
        context_out_of_memory(context);
    context_try_within(context, call->second->handle.context, run_and_free_copies, &diffing);
}

rwc_diff_result *rwc_diff(const rwc_rules *rules, rwc_model *first, rwc_model *second,
                          const rwc_diff_settings *settings, rwc_error **error) {
    static const Tool tool = {diff, sizeof(rwc_diff_result), NEEDS_SYNTAX | NEEDS_ONE_STAGE};
    return tool_run(&tool, (ToolCall){rules, first, .settings = settings, .second = second}, error);
}
