/* Where a write to a path lands, and the checks on that place. */
#include "onnx/destination.h"

#include "onnx/source.h"
#include "os/path.h"

#include <errno.h>

enum { SIGNATURE_SIZE = 12 };

void destination_refuse(const Destination *destination, Status status, const char *cause) {
    const char *label = strcmp(destination->path, "-") == 0
                            ? "to standard output"
                            : arena_printable(destination->arena, destination->path);
    context_fail(destination->arena->context, status, "can't write %s: %s", label, cause);
}

const char *destination_spares(const Destination *destination, const char *path) {
    const WriteOptions *options = destination->options;
    for (size_t i = 0; i < options->spared.count; i++)
        if (outputs_collide(destination->arena, options->spared.items[i].path, path))
            return options->spared.items[i].role;
    return NULL;
}

FileMode destination_mode_limit(const Destination *destination) {
    const ModelSource *source = destination->model->source;
    FileMode limit = source && source->file ? access_limit_of(&source->file->info) : ACCESS_ANY;
    for (size_t i = 0; source && i < source->data_files.count; i++)
        limit &= access_limit_of(&source->data_files.items[i]->info);
    return limit;
}

bool destination_is_input(const Destination *destination, const char *path) {
    const Input *input = model_source_file(destination->model);
    /* Another run may have replaced the file that was read. */
    return input && (input_is_file(input, file_info(path)) ||
                     (input->path && path_same_file(input->path, path)));
}

bool destination_is_input_data(const Destination *destination, const char *path) {
    const ModelSource *source = destination->model->source;
    FileInfo info = file_info(path);
    for (size_t i = 0; source && i < source->data_files.count; i++)
        if (input_is_file(source->data_files.items[i], info))
            return true;
    return false;
}

void destination_refuse_inputs(const Destination *destination) {
    const char *role = destination_spares(destination, destination->path);
    if (role)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(destination->arena, "it is %s", role));
    if (destination_is_input_data(destination, destination->path))
        destination_refuse(destination, STATUS_USAGE, "it holds the input's external data");
}

static void refuse_data_beside(const Destination *destination, const char *path) {
    Arena *arena = destination->arena;
    FolderScan scan = {.arena = arena, .path = path_parent(arena, path)};
    if (!scan_start(&scan))
        return;
    scan_finish(&scan);
    const DataReference *reference = scan_find_reference(&scan, path, false);
    if (reference)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(arena, "it holds the external data of %s",
                                        arena_printable(arena, reference->model)));
    const char *hidden = scan_find_unreadable(&scan, path);
    if (hidden)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(arena,
                                        "it may hold the external data of %s, which can't be read; "
                                        "remove it first if it does not",
                                        arena_printable(arena, hidden)));
}

void destination_refuse_data(const Destination *destination) {
    Arena *arena = destination->arena;
    FileInfo info = file_info(destination->path);
    if (info.kind != FILE_REGULAR || info.size == 0)
        return;
    refuse_data_beside(destination, destination->path);
    const char *target = path_follow(arena, destination->path);
    if (target && !path_same_folder(arena, target, destination->path))
        refuse_data_beside(destination, target);
}

/* A store names each file by its hash, with no extension, or makes it read-only. */
static bool is_in_store(const char *path) {
    FileInfo info = file_info(path);
    return info.kind == FILE_REGULAR && (!strchr(path_leaf(path), '.') || info.is_read_only);
}

const char *destination_target(Arena *arena, const char *path) {
    const char *target = output_is_stream(path) ? path : path_follow(arena, path);
    if (!target) {
        const char *cause = strerror(errno);
        context_fail(arena->context, STATUS_FILE, "can't write %s: %s",
                     arena_printable(arena, path), cause);
    }
    bool is_shared =
        target != path && is_in_store(target) && !path_same_folder(arena, target, path);
    return is_shared ? path : target;
}

/* A link to another folder is not followed by a model with data, which is loaded from beside the
 * name that the model is opened by. Nor is it in a rewrite in place, since links from elsewhere
 * may share the original. */
const char *destination_model_path(const Destination *destination, bool has_data) {
    const char *path = destination->path;
    const char *target = destination_target(destination->arena, path);
    if (target == path || path_same_folder(destination->arena, target, path))
        return target;
    return has_data || destination_is_input(destination, path) ? path : target;
}

static bool starts_alike(const char *path, Bytes contents) {
    FileView file;
    if (contents.size < SIGNATURE_SIZE || !file_view_open(&file, path))
        return false;
    bool is_alike = bytes_equal(file_view_read(&file, 0, SIGNATURE_SIZE),
                                (Bytes){contents.data, SIGNATURE_SIZE});
    file_view_close(&file);
    return is_alike;
}

void onnx_check_side_file(const Model *model, const char *path, Bytes contents,
                          const WriteOptions *options) {
    if (output_is_stream(path))
        return;
    Arena arena = {.context = model->context};
    Destination destination = {&arena, model, options, path};
    destination_refuse_inputs(&destination);
    if (file_holds_model(path))
        destination_refuse(&destination, STATUS_USAGE, "it holds a model");
    if (!starts_alike(path, contents))
        destination_refuse_data(&destination);
    arena_free(&arena);
}
