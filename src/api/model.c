/* Reading and writing models. */
#include "api/api.h"
#include "onnx/destination.h"
#include "os/mapping.h"

typedef struct Reading {
    rwc_model *model;
    const char *path;
    Bytes bytes;
    const char *folder;
} Reading;

static void read_model(void *data) {
    const Reading *reading = data;
    rwc_model *model = reading->model;
    Context *context = model->handle.context;
    Arena *arena = &model->handle.arena;
    if (reading->path) {
        model->model = onnx_read_file(context, arena_strdup(arena, reading->path));
    } else {
        const char *folder = reading->folder ? arena_strdup(arena, reading->folder) : NULL;
        model->model = onnx_read_memory(context, reading->bytes, folder, "<memory>");
    }
    model->size = onnx_size_read(model->model);
}

rwc_model *model_read_with(const Allocator *allocator, const char *path, Bytes bytes,
                           const char *folder, rwc_error **error) {
    rwc_model *model = handle_new(allocator, sizeof *model);
    Reading reading = {model, path, bytes, folder};
    Status status =
        model ? mappings_try(model->handle.context, read_model, &reading) : STATUS_MEMORY;
    if (handle_conclude((Handle *)model, status, error))
        return model;
    rwc_model_free(model);
    return NULL;
}

rwc_model *rwc_model_read_file(const char *path, rwc_error **error) {
    return model_read_with(NULL, path, (Bytes){"", 0}, NULL, error);
}

rwc_model *rwc_model_read_memory(const void *data, size_t size, const char *folder,
                                 rwc_error **error) {
    return model_read_with(NULL, NULL, (Bytes){size > 0 ? data : "", size}, folder, error);
}

static void require_unchanged(void *data) {
    const rwc_model *model = data;
    onnx_require_unchanged(model->model);
}

void model_require_sound(void *data) {
    const rwc_model *model = data;
    if (model->spoiled)
        context_fail(model->handle.context, STATUS_USAGE,
                     "the model can't be used after a failed rewrite; read it again");
    require_unchanged(data);
}

Status model_try(rwc_model *model, void (*body)(void *data), void *data) {
    Context *context = model->handle.context;
    Status status = context_try(context, model_require_sound, model);
    if (status != STATUS_OK)
        return status;
    status = mappings_try(context, body, data);
    onnx_stop_reading(model->model);
    /* A changed file can cause any failure, and is the thing to report. */
    Status cause = status == STATUS_OK ? status : context_try(context, require_unchanged, model);
    return cause == STATUS_OK ? status : cause;
}

void model_spare(rwc_model *model, const char *path, const char *role) {
    Arena *arena = &model->handle.arena;
    ARENA_PUSH(arena, &model->writing.spared,
               (Spared){arena_strdup(arena, path), arena_strdup(arena, role)});
}

typedef struct Writing {
    rwc_model *model;
    const char *path;
    const char *external_data;
    const char *other; /* A file to protect, or the report's. */
    const char *text;  /* Its role, or the report. */
    Output *report;
} Writing;

static void write_file(void *data) {
    const Writing *writing = data;
    rwc_model *model = writing->model;
    WriteOptions options = model->writing;
    options.external_data = writing->external_data;
    Written written = onnx_write_file(model->model, writing->path, &options);
    model->size = written.size;
    model->data_file = written.data_file;
}

bool rwc_model_write_file(rwc_model *model, const char *path, const char *external_data,
                          rwc_error **error) {
    Writing writing = {.model = model, .path = path, .external_data = external_data};
    return handle_conclude(&model->handle, model_try(model, write_file, &writing), error);
}

static void check_name(void *data) {
    const Writing *writing = data;
    onnx_check_output_name(&writing->model->handle.arena, writing->path);
}

bool rwc_model_check_name(rwc_model *model, const char *path, rwc_error **error) {
    return handle_try(&model->handle, check_name, &(Writing){.model = model, .path = path}, error);
}

static void protect(void *data) {
    const Writing *writing = data;
    model_spare(writing->model, writing->other, writing->text);
}

bool rwc_model_protect(rwc_model *model, const char *path, const char *role, rwc_error **error) {
    return handle_try(&model->handle, protect,
                      &(Writing){.model = model, .other = path, .text = role}, error);
}

/* The report is written first and put in place last, so that a failure of either leaves neither. */
static void write_with_report(void *data) {
    Writing *writing = data;
    rwc_model *model = writing->model;
    if (!output_is_stream(writing->other)) {
        onnx_check_side_file(model->model, writing->other, bytes_of(writing->text),
                             &model->writing);
        model_spare(model, writing->other, "the report");
    }
    const char *target = destination_target(&model->handle.arena, writing->other);
    writing->report = output_open(model->handle.context, target, ACCESS_ANY);
    output_write(writing->report, bytes_of(writing->text));
    output_flush(writing->report);
    if (writing->path)
        write_file(writing);
    output_commit(writing->report);
}

bool rwc_model_write_with_report(rwc_model *model, const char *path, const char *external_data,
                                 rwc_report *report, const char *report_path, rwc_error **error) {
    Writing writing = {model, path, external_data, report_path, rwc_report_json(report, error),
                       NULL};
    if (!writing.text)
        return false;
    size_t spared = model->writing.spared.count;
    Status status = model_try(model, write_with_report, &writing);
    model->writing.spared.count = spared;
    output_close(writing.report);
    return handle_conclude(&model->handle, status, error);
}

const char *rwc_model_data_file(const rwc_model *model) {
    return model->data_file;
}

static void write_memory(void *data) {
    rwc_model *model = data;
    heap_free(model->handle.context, (void *)model->written.data);
    model->written.data = NULL;
    model->written = onnx_write_memory(model->model);
    model->size = model->written.size;
}

const void *rwc_model_write_memory(rwc_model *model, size_t *size, rwc_error **error) {
    if (!handle_conclude(&model->handle, model_try(model, write_memory, model), error))
        return NULL;
    *size = model->written.size;
    return model->written.data;
}

uint64_t rwc_model_size(const rwc_model *model) {
    return model->size;
}

void rwc_model_free(rwc_model *model) {
    handle_free((Handle *)model);
}
