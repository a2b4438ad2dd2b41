/* The writer's entry points, and the order in which a model and its data are put in place.
 *
 * At every moment, the model at the output path is the old one or the new one, and the data that
 * it names is its own. The reader relies on a model being replaced before its data is. */
#include "onnx/destination.h"
#include "onnx/writer.h"
#include "os/interrupts.h"
#include "os/path.h"

#include <string.h>

/* The most that protobuf's own parsers accept. */
#define MAX_MESSAGE_SIZE ((uint64_t)INT32_MAX - 16)

typedef struct SaveJob {
    Writer writer;
    Destination destination;
    /* The result replaces what may be the only copy of the weights, so it must be on the disk
     * first. */
    bool is_in_place;
    FileMode mode_limit; /* Of a file that replaces none. */
    FolderLock lock;
    Interrupts interrupts;
    VECTOR(Output *) outputs; /* In the writer's arena. */
    const char *unreferenced; /* A file in place that the model does not read. */
    Written written;
} SaveJob;

/* Where to keep an output, so that it is closed however the write ends. */
static Output **new_slot(SaveJob *job) {
    ARENA_PUSH(&job->writer.arena, &job->outputs, NULL);
    return &job->outputs.items[job->outputs.count - 1];
}

static Output *open_output(SaveJob *job, const char *path) {
    Output **slot = new_slot(job);
    return *slot = output_open(job->writer.model->context, path, job->mode_limit);
}

static void finish(const SaveJob *job, Output *output) {
    if (job->is_in_place)
        output_sync(output);
    else
        output_flush(output);
}

static void save_inline(SaveJob *job, Output *output) {
    writer_emit(&job->writer, output, NULL);
    finish(job, output);
    onnx_require_unchanged(job->writer.model);
    output_commit(output);
    job->written.size = output_size(output);
}

/* Writes, but does not commit, a model whose data is at `data_path`. */
static Written stage_model(SaveJob *job, Output *output, const char *data_path) {
    Writer *writer = &job->writer;
    writer->location = arena_strdup(&writer->model->arena, path_leaf(data_path));
    if (writer_measure(writer) > MAX_MESSAGE_SIZE)
        destination_refuse(&job->destination, STATUS_FILE,
                           "even without its large tensors, it exceeds protobuf's 2 GB limit");
    writer_emit(writer, output, NULL);
    finish(job, output);
    return (Written){output_size(output) + writer->data_size, writer->location};
}

static Output *stage_data(SaveJob *job, const char *path) {
    Writer *writer = &job->writer;
    Output **slot = new_slot(job);
    *slot = output_open_beside(writer->model->context, path, job->mode_limit);
    write_data_file(writer, *slot);
    finish(job, *slot);
    return *slot;
}

static void label_data(const SaveJob *job, const Output *data, const DataNames *names) {
    bool replaces = strcmp(names->predecessor, names->path) == 0;
    if (names->is_unchanged)
        access_copy_mark(output_handle(data), names->path);
    else
        access_mark(output_handle(data), names->path);
    access_inherit(output_handle(data), names->predecessor,
                   replaces ? ACCESS_ANY : job->mode_limit);
}

/* Keeps a crash of the system from undoing one change of names and not a later one. */
static void sync_names(const SaveJob *job) {
    if (job->is_in_place)
        folder_sync(&job->lock);
}

static void commit(void *output) {
    output_commit(output);
}

/* The new model reads the interim name, so the old data can now give up its own. The write has
 * already succeeded: if this fails, as it does without hard links, the interim name simply stays.
 *
 * The onnx package refuses data that has two names, so the slow step, removing the old data, comes
 * before the link. */
static bool take_final_name(SaveJob *job, Output *model, const DataNames *names) {
    if (!file_remove(names->path) || !file_link(names->interim, names->path))
        return false;
    sync_names(job);
    bool renamed = context_try(job->writer.model->context, commit, model) == STATUS_OK;
    sync_names(job);
    job->unreferenced = renamed ? names->interim : names->path;
    return renamed;
}

static void save_with_data(SaveJob *job) {
    Destination *destination = &job->destination;
    const char *model_path = destination_model_path(destination, true);
    const char *wanted = data_wanted_path(destination, model_path);

    /* Everything is written before anything is put in place, and the data, which takes longest,
     * before the folder is locked. */
    Output *model = open_output(job, model_path);
    Output *data = stage_data(job, wanted);
    DataNames names = data_choose_names(destination, model_path, data, &job->lock);
    label_data(job, data, &names);
    const char *first = names.interim ? names.interim : names.path;
    job->written = stage_model(job, model, first);
    Output *renamed = names.interim ? open_output(job, model_path) : NULL;
    Written final = renamed ? stage_model(job, renamed, names.path) : job->written;
    onnx_require_unchanged(job->writer.model);

    interrupts_hold(&job->interrupts);
    output_commit_as(data, first);
    job->unreferenced = names.is_unchanged ? NULL : first;
    sync_names(job);
    output_commit(model);
    job->unreferenced = NULL;
    sync_names(job);
    if (renamed && take_final_name(job, renamed, &names))
        job->written = final;
    for (size_t i = 0; i < names.stale.count; i++)
        file_remove(names.stale.items[i]);
}

static void save_to_stream(SaveJob *job) {
    const Destination *destination = &job->destination;
    bool is_discarded = strcmp(destination->path, PATH_NULL_DEVICE) == 0;
    if (destination->options->external_data && !is_discarded)
        destination_refuse(destination, STATUS_USAGE,
                           "a model with external data needs a file, not a stream");
    if (writer_measure(&job->writer) > MAX_MESSAGE_SIZE && !is_discarded)
        destination_refuse(destination, STATUS_FILE,
                           "a model over 2 GB needs external data, so write it to a file");
    save_inline(job, open_output(job, destination->path));
}

/* Settles which tensors go to a data file, and returns whether there is one. */
static bool choose_storage(Writer *writer, bool is_requested) {
    const ModelSource *source = writer->model->source;
    writer->location = "";
    writer->storage = source && source->data_files.count > 0 ? STORE_AS_READ : STORE_INLINE;
    /* Half the limit is a safe margin for the locations, which are not known yet. */
    uint64_t limit = writer->storage == STORE_INLINE ? MAX_MESSAGE_SIZE : MAX_MESSAGE_SIZE / 2;
    uint64_t size = is_requested ? 0 : writer_measure(writer);
    if (is_requested || size > limit) {
        writer->storage = STORE_EXTERNAL;
        size = writer_measure(writer);
    }
    return writer->placements.count > 0 || size > MAX_MESSAGE_SIZE;
}

static void save(void *data) {
    SaveJob *job = data;
    Destination *destination = &job->destination;
    const char *name = destination->options->external_data;
    if (name && !path_is_name(name))
        destination_refuse(destination, STATUS_USAGE,
                           "external data is written next to the model, so give only a file name");
    onnx_check_output_name(destination->arena, destination->path);
    if (output_is_stream(destination->path)) {
        save_to_stream(job);
        return;
    }
    destination_refuse_inputs(destination);
    if (!file_holds_model(destination->path))
        destination_refuse_data(destination);
    job->mode_limit = destination_mode_limit(destination);
    job->is_in_place = destination_is_input(destination, destination->path);
    if (choose_storage(&job->writer, name != NULL))
        save_with_data(job);
    else
        save_inline(job, open_output(job, destination_model_path(destination, false)));
}

Written onnx_write_file(Model *model, const char *path, const WriteOptions *options) {
    static const WriteOptions defaults = {0};
    SaveJob job = {.writer = writer_new(model)};
    job.destination = (Destination){.arena = &job.writer.arena,
                                    .model = model,
                                    .options = options ? options : &defaults,
                                    .path = path};
    Status status = context_try(model->context, save, &job);
    if (job.unreferenced)
        file_remove(job.unreferenced);
    folder_unlock(&job.lock);
    for (size_t i = job.outputs.count; i-- > 0;)
        output_close(job.outputs.items[i]);
    interrupts_resume(&job.interrupts);
    writer_free(&job.writer);
    if (status != STATUS_OK)
        context_fail(model->context, status, "%s", context_message(model->context));
    return job.written;
}

Bytes onnx_write_memory(Model *model) {
    Writer writer = writer_new(model);
    uint64_t size = writer_measure(&writer);
    if (size > MAX_MESSAGE_SIZE) {
        writer_free(&writer);
        context_fail(model->context, STATUS_FILE,
                     "a model over 2 GB needs external data, so write it to a file");
    }
    char *memory = heap_alloc(model->context, (size_t)size);
    writer_emit(&writer, NULL, memory);
    writer_free(&writer);
    onnx_require_unchanged(model);
    return (Bytes){memory, (size_t)size};
}

uint64_t onnx_size_now(Model *model) {
    Writer writer = writer_new(model);
    uint64_t size = writer_measure(&writer);
    writer_free(&writer);
    return size;
}
