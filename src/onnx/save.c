/* The writer's entry points, and the order in which a model and its data are put in place.
 *
 * At every moment, the model at the output path is the old one or the new one, and the data that
 * it names is its own. The reader relies on a model being replaced before its data is. */
#include "onnx/destination.h"
#include "onnx/writer.h"
#include "os/interrupts.h"
#include "os/path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The most that protobuf's own parsers accept. */
#define MAX_MESSAGE_SIZE ((uint64_t)INT32_MAX - 16)

typedef struct Saving {
    Writer writer;
    Destination destination;
    /* The result replaces what may be the only copy of the weights, so it must be on the disk
     * first. */
    bool is_in_place;
    FileMode mode_limit; /* Of a file that replaces none. */
    Interrupts interrupts;
    VECTOR(Output *) outputs; /* In the writer's arena. */
    const char *unclaimed;    /* A file in place that the model does not read. */
    Written written;
} Saving;

/* Where to keep an output, so that it is closed however the write ends. */
static Output **new_slot(Saving *saving) {
    ARENA_PUSH(&saving->writer.arena, &saving->outputs, NULL);
    return &saving->outputs.items[saving->outputs.count - 1];
}

static Output *open_output(Saving *saving, const char *path) {
    Output **slot = new_slot(saving);
    return *slot = output_open(saving->writer.model->context, path, saving->mode_limit);
}

static void finish(const Saving *saving, Output *output) {
    if (saving->is_in_place)
        output_sync(output);
    else
        output_flush(output);
}

static void save_inline(Saving *saving, Output *output) {
    writer_emit(&saving->writer, output, NULL);
    finish(saving, output);
    onnx_require_unchanged(saving->writer.model);
    output_commit(output);
    saving->written.size = output_size(output);
}

/* Writes, but does not commit, a model whose data is at `data_path`. */
static Written draft_model(Saving *saving, Output *output, const char *data_path) {
    Writer *writer = &saving->writer;
    writer->location = arena_strdup(&writer->model->arena, path_leaf(data_path));
    if (writer_measure(writer) > MAX_MESSAGE_SIZE)
        destination_refuse(&saving->destination, STATUS_FILE,
                           "even without its large tensors, it passes protobuf's 2 GB limit");
    writer_emit(writer, output, NULL);
    finish(saving, output);
    return (Written){output_size(output) + writer->data_size, writer->location};
}

static Output *draft_data(Saving *saving, const char *path) {
    Writer *writer = &saving->writer;
    Output **slot = new_slot(saving);
    *slot = output_open_beside(writer->model->context, path, saving->mode_limit);
    write_data_file(writer, *slot);
    finish(saving, *slot);
    return *slot;
}

static void label_data(const Saving *saving, const Output *data, const DataNames *names) {
    bool replaces = strcmp(names->forerunner, names->path) == 0;
    if (names->is_unchanged)
        access_pass_for(output_descriptor(data), names->path);
    else
        access_mark(output_descriptor(data), names->path);
    access_inherit(output_descriptor(data), names->forerunner,
                   replaces ? ACCESS_ANY : saving->mode_limit);
}

/* Keeps a crash of the system from undoing one change of names and not a later one. */
static void settle_names(const Saving *saving) {
    if (saving->is_in_place)
        folder_sync(&saving->destination.folder);
}

static void commit(void *output) {
    output_commit(output);
}

/* The new model reads the interim name, so the old data can now give up its own. The write has
 * already succeeded: if this fails, as it does without hard links, the interim name simply stays.
 *
 * The onnx package refuses data that has two names, so the slow step, removing the old data, comes
 * before the link. */
static bool take_final_name(Saving *saving, Output *model, const DataNames *names) {
    if ((unlink(names->path) != 0 && errno != ENOENT) || link(names->interim, names->path) != 0)
        return false;
    settle_names(saving);
    bool renamed = context_try(saving->writer.model->context, commit, model) == STATUS_OK;
    settle_names(saving);
    saving->unclaimed = renamed ? names->interim : names->path;
    return renamed;
}

static void save_with_data(Saving *saving) {
    Destination *destination = &saving->destination;
    const char *model_path = destination_model_path(destination, true);
    const char *wanted = data_wanted_path(destination, model_path);

    /* Everything is written before anything is put in place, and the data, which takes longest,
     * before the folder is locked. */
    Output *model = open_output(saving, model_path);
    Output *data = draft_data(saving, wanted);
    DataNames names = data_choose_names(destination, model_path, data);
    label_data(saving, data, &names);
    const char *first = names.interim ? names.interim : names.path;
    saving->written = draft_model(saving, model, first);
    Output *renamed = names.interim ? open_output(saving, model_path) : NULL;
    Written final = renamed ? draft_model(saving, renamed, names.path) : saving->written;
    onnx_require_unchanged(saving->writer.model);

    interrupts_hold(&saving->interrupts);
    output_commit_as(data, first);
    saving->unclaimed = names.is_unchanged ? NULL : first;
    settle_names(saving);
    output_commit(model);
    saving->unclaimed = NULL;
    settle_names(saving);
    if (renamed && take_final_name(saving, renamed, &names))
        saving->written = final;
    for (size_t i = 0; i < names.stale.count; i++)
        unlink(names.stale.items[i]);
}

static void save_to_stream(Saving *saving) {
    const Destination *destination = &saving->destination;
    bool is_discarded = strcmp(destination->path, "/dev/null") == 0;
    if (destination->options->external_data && !is_discarded)
        destination_refuse(destination, STATUS_USAGE, "external data needs a file to lie beside");
    if (writer_measure(&saving->writer) > MAX_MESSAGE_SIZE && !is_discarded)
        destination_refuse(destination, STATUS_FILE,
                           "a model over 2 GB needs external data, so write it to a file");
    save_inline(saving, open_output(saving, destination->path));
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
    Saving *saving = data;
    Destination *destination = &saving->destination;
    const char *name = destination->options->external_data;
    if (name && (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0))
        destination_refuse(destination, STATUS_USAGE,
                           "external data lies beside the model, so its name has no folder");
    if (output_is_stream(destination->path)) {
        save_to_stream(saving);
        return;
    }
    destination_refuse_inputs(destination);
    if (!file_holds_model(destination->path))
        destination_refuse_claimed(destination);
    saving->mode_limit = destination_mode_limit(destination);
    saving->is_in_place = destination_is_input(destination, destination->path);
    if (choose_storage(&saving->writer, name != NULL))
        save_with_data(saving);
    else
        save_inline(saving, open_output(saving, destination_model_path(destination, false)));
}

Written onnx_write_file(Model *model, const char *path, const WriteOptions *options) {
    static const WriteOptions defaults = {0};
    Saving saving = {.writer = writer_new(model)};
    saving.destination = (Destination){.arena = &saving.writer.arena,
                                       .model = model,
                                       .options = options ? options : &defaults,
                                       .path = path};
    Status status = context_try(model->context, save, &saving);
    if (saving.unclaimed)
        unlink(saving.unclaimed);
    folder_close(&saving.destination.folder);
    for (size_t i = saving.outputs.count; i-- > 0;)
        output_close(saving.outputs.items[i]);
    interrupts_resume(&saving.interrupts);
    writer_free(&saving.writer);
    if (status != STATUS_OK)
        context_fail(model->context, status, "%s", context_message(model->context));
    return saving.written;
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
