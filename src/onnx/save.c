/* The writer's entry points: where the model and its data go, and in what order.
 *
 * At every moment, the model at the output path is the old one or the new one, and the data that
 * it names is its own. */
#include "onnx/interrupts.h"
#include "onnx/onnx.h"
#include "onnx/paths.h"
#include "onnx/writer.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most that protobuf's own parsers accept. */
#define MAX_MESSAGE_SIZE ((uint64_t)INT32_MAX - 16)

typedef struct Saving {
    Writer writer;
    const char *path;
    const char *requested; /* The data file's name, if the caller chose one. */
    Interrupts interrupts;
    VECTOR(Output *) outputs; /* In the writer's arena. */
    const char *unclaimed;    /* A file in place that the model does not read. */
    uint64_t size;
} Saving;

static _Noreturn void refuse(Saving *saving, Status status, const char *cause) {
    const char *label = strcmp(saving->path, "-") == 0
                            ? "to standard output"
                            : path_printable(&saving->writer.arena, saving->path);
    context_fail(saving->writer.model->context, status, "can't write %s: %s", label, cause);
}

static bool exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

static Output *open_output(Saving *saving, Output *(*open)(Context *, const char *),
                           const char *path) {
    ARENA_PUSH(&saving->writer.arena, &saving->outputs, NULL);
    Output *output = open(saving->writer.model->context, path);
    saving->outputs.items[saving->outputs.count - 1] = output;
    return output;
}

static void save_inline(Saving *saving) {
    Output *output = open_output(saving, output_open, saving->path);
    writer_emit(&saving->writer, output, NULL);
    output_commit(output);
    saving->size = output_size(output);
}

/* Writes, but does not commit, a model whose data is at `data_path`. */
static Output *draft_model(Saving *saving, const char *path, const char *data_path) {
    Writer *writer = &saving->writer;
    writer->location = path_leaf(data_path);
    if (writer_measure(writer) > MAX_MESSAGE_SIZE)
        refuse(saving, STATUS_FILE,
               "even without its large tensors, it passes protobuf's 2 GB limit");
    Output *output = open_output(saving, output_open_here, path);
    writer_emit(writer, output, NULL);
    output_flush(output);
    saving->size = output_size(output) + writer->data_size;
    return output;
}

static bool is_input_data(const Saving *saving, const char *path) {
    const ModelSource *source = saving->writer.model->source;
    for (size_t i = 0; source && i < source->data_files.count; i++)
        if (path_same_file(source->data_files.items[i]->path, path))
            return true;
    return false;
}

/* Whether something that outlives this write may read the file that is at `data_path`. */
static bool must_survive(Saving *saving, const char *data_path, const char *model_path) {
    const Input *input = writer_source_file(&saving->writer);
    struct stat status;
    bool replaces = lstat(model_path, &status) == 0;
    /* The old model lives on if it has another name. */
    if (replaces && (S_ISLNK(status.st_mode) || status.st_nlink > 1))
        return true;
    bool replaces_input =
        replaces && input && input->path && path_same_file(input->path, model_path);
    return !replaces_input && is_input_data(saving, data_path);
}

static const char *free_name(Arena *arena, const char *path) {
    for (unsigned number = 1;; number++) {
        const char *candidate = arena_printf(arena, "%s.%u", path, number);
        if (!exists(candidate))
            return candidate;
    }
}

static const char *wanted_data_path(Saving *saving, const char *model_path) {
    Arena *arena = &saving->writer.arena;
    const char *name = saving->requested ? saving->requested
                                         : arena_printf(arena, "%s.data", path_leaf(saving->path));
    const char *path = path_in_folder(arena, folder_of_path(arena, model_path), name);
    const Input *input = writer_source_file(&saving->writer);
    if (strcmp(name, path_leaf(saving->path)) == 0 || path_same_file(path, model_path) ||
        strcmp(name, path_leaf(model_path)) == 0 ||
        (input && input->path && path_same_file(path, input->path)))
        refuse(saving, STATUS_USAGE,
               "its external data would overwrite a model; choose another name");
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        refuse(saving, STATUS_FILE,
               arena_printf(arena, "%s is not a file that its external data can replace",
                            path_printable(arena, path)));
    return path;
}

/* A model is loaded with the data beside the name that it is opened by, so a link to another
 * folder can't be followed: one of the two names would lose its data. */
static const char *model_path_for_data(Saving *saving) {
    Arena *arena = &saving->writer.arena;
    const char *target = path_follow(arena, saving->path);
    bool is_beside = target && path_same_file(folder_of_path(arena, target),
                                              folder_of_path(arena, saving->path));
    return is_beside ? target : saving->path;
}

static void commit(void *output) {
    output_commit(output);
}

/* The new model reads `interim`, so the old data can now give up its name. The write has already
 * succeeded: if this fails, as it does without hard links, the interim name simply stays.
 *
 * The onnx package refuses data that has two names, so the slow step, removing the old data, comes
 * before the link. */
static void take_wanted_name(Saving *saving, Output *model, const char *interim,
                             const char *wanted) {
    if (unlink(wanted) != 0 || link(interim, wanted) != 0)
        return;
    Status status = context_try(saving->writer.model->context, commit, model);
    saving->unclaimed = status == STATUS_OK ? interim : wanted;
}

static void save_with_data(Saving *saving) {
    Writer *writer = &saving->writer;
    const char *model_path = model_path_for_data(saving);
    const char *wanted = wanted_data_path(saving, model_path);
    bool may_replace = !exists(wanted) || !must_survive(saving, wanted, model_path);
    const char *first = exists(wanted) ? free_name(&writer->arena, wanted) : wanted;

    /* Everything is written before anything is put in place. */
    Output *model = draft_model(saving, model_path, first);
    Output *renamed =
        first != wanted && may_replace ? draft_model(saving, model_path, wanted) : NULL;
    Output *data = open_output(saving, output_open_here, first);
    output_inherit_access(data, exists(wanted) ? wanted : model_path);
    write_data_file(writer, data);
    output_flush(data);

    interrupts_hold(&saving->interrupts);
    output_commit(data);
    saving->unclaimed = first;
    output_commit(model);
    saving->unclaimed = NULL;
    if (renamed)
        take_wanted_name(saving, renamed, first, wanted);
}

static void save_to_stream(Saving *saving) {
    bool is_discarded = strcmp(saving->path, "/dev/null") == 0;
    if (saving->requested && !is_discarded)
        refuse(saving, STATUS_USAGE, "external data needs a file to lie beside");
    if (writer_measure(&saving->writer) > MAX_MESSAGE_SIZE && !is_discarded)
        refuse(saving, STATUS_FILE, "a model over 2 GB needs external data, so write it to a file");
    save_inline(saving);
}

static void save(void *data) {
    Saving *saving = data;
    Writer *writer = &saving->writer;
    const char *name = saving->requested;
    if (name && (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0))
        refuse(saving, STATUS_USAGE,
               "external data lies beside the model, so its name has no folder");
    if (output_is_stream(saving->path)) {
        save_to_stream(saving);
        return;
    }
    if (is_input_data(saving, saving->path))
        refuse(saving, STATUS_USAGE, "it holds the input's external data");
    const ModelSource *source = writer->model->source;
    writer->location = "";
    writer->storage = source && source->data_files.count > 0 ? STORE_AS_READ : STORE_INLINE;
    /* Half the limit is a safe margin for the locations, which are not known yet. */
    uint64_t limit = writer->storage == STORE_INLINE ? MAX_MESSAGE_SIZE : MAX_MESSAGE_SIZE / 2;
    uint64_t size = name ? 0 : writer_measure(writer);
    if (name || size > limit) {
        writer->storage = STORE_EXTERNAL;
        size = writer_measure(writer);
    }
    if (writer->placements.count > 0 || size > MAX_MESSAGE_SIZE)
        save_with_data(saving);
    else
        save_inline(saving);
}

uint64_t onnx_write_file(Model *model, const char *path, const WriteOptions *options) {
    Saving saving = {.writer = writer_new(model), .path = path};
    saving.requested = options ? options->external_data : NULL;
    Status status = context_try(model->context, save, &saving);
    if (saving.unclaimed)
        unlink(saving.unclaimed);
    for (size_t i = saving.outputs.count; i-- > 0;)
        output_close(saving.outputs.items[i]);
    interrupts_resume(&saving.interrupts);
    writer_free(&saving.writer);
    if (status != STATUS_OK)
        context_fail(model->context, status, "%s", context_message(model->context));
    return saving.size;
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
    return (Bytes){memory, (size_t)size};
}

uint64_t onnx_size_now(Model *model) {
    Writer writer = writer_new(model);
    uint64_t size = writer_measure(&writer);
    writer_free(&writer);
    return size;
}
