/* Where a write to a path lands, and the checks on that place. */
#include "onnx/destination.h"

#include "onnx/source.h"
#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { SIGNATURE_SIZE = 12 };

void destination_refuse(const Destination *destination, Status status, const char *cause) {
    const char *label = strcmp(destination->path, "-") == 0
                            ? "to standard output"
                            : path_printable(destination->arena, destination->path);
    context_fail(destination->arena->context, status, "can't write %s: %s", label, cause);
}

static bool identify(const char *path, struct stat *status) {
    return (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, status) : stat(path, status)) == 0;
}

bool destinations_collide(Arena *arena, const char *a, const char *b) {
    struct stat first;
    struct stat second;
    if (!a || !b)
        return false;
    if (!identify(a, &first) || !identify(b, &second))
        return path_leads_to(arena, a, b) || path_leads_to(arena, b, a);
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
           !S_ISCHR(first.st_mode);
}

const char *destination_spares(const Destination *destination, const char *path) {
    const WriteOptions *options = destination->options;
    for (size_t i = 0; i < options->spared.count; i++)
        if (destinations_collide(destination->arena, options->spared.items[i].path, path))
            return options->spared.items[i].role;
    return NULL;
}

FileMode destination_mode_limit(const Destination *destination) {
    const ModelSource *source = destination->model->source;
    FileMode limit = source && source->file ? access_limit_of(&source->file->status) : ACCESS_ANY;
    for (size_t i = 0; source && i < source->data_files.count; i++)
        limit &= access_limit_of(&source->data_files.items[i]->status);
    return limit;
}

bool destination_is_input(const Destination *destination, const char *path) {
    const ModelSource *source = destination->model->source;
    const Input *input = source ? source->file : NULL;
    struct stat status;
    /* Another run may have replaced the file that was read. */
    return input && stat(path, &status) == 0 &&
           (input_is_file(input, &status) || (input->path && path_same_file(input->path, path)));
}

bool destination_is_input_data(const Destination *destination, const char *path) {
    const ModelSource *source = destination->model->source;
    struct stat status;
    if (!source || source->data_files.count == 0 || stat(path, &status) != 0)
        return false;
    for (size_t i = 0; i < source->data_files.count; i++)
        if (input_is_file(source->data_files.items[i], &status))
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

static void refuse_claimed_beside(Destination *destination, const char *path) {
    Arena *arena = destination->arena;
    Folder *folder = &destination->folder;
    *folder = (Folder){.arena = arena, .path = folder_of_path(arena, path)};
    if (!folder_open(folder))
        return;
    folder_survey(folder, NULL);
    folder_survey_rest(folder, NULL);
    folder_survey_above(folder);
    folder_close(folder);
    const Claim *claim = folder_claim_on(folder, path, false);
    if (claim)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(arena, "it holds the external data of %s",
                                        path_printable(arena, claim->model)));
    const char *hidden = folder_hidden_reader(folder, path);
    if (hidden)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(arena,
                                        "it may hold the external data of %s, which can't be read; "
                                        "remove it first if it does not",
                                        path_printable(arena, hidden)));
}

void destination_refuse_claimed(Destination *destination) {
    Arena *arena = destination->arena;
    struct stat status;
    if (stat(destination->path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    refuse_claimed_beside(destination, destination->path);
    const char *target = path_follow(arena, destination->path);
    if (target && !path_same_folder(arena, target, destination->path))
        refuse_claimed_beside(destination, target);
}

/* A store names each file by its hash, with no extension, or makes it read-only. */
static bool is_in_store(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (!strchr(path_leaf(path), '.') || !(status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)));
}

const char *destination_target(Arena *arena, const char *path) {
    const char *target = output_is_stream(path) ? path : path_follow(arena, path);
    if (!target)
        context_fail(arena->context, STATUS_FILE, "can't write %s: %s", path_printable(arena, path),
                     strerror(ELOOP));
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
    char start[SIGNATURE_SIZE];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_alike = read(descriptor, start, sizeof start) == sizeof start &&
                    contents.size >= sizeof start && !memcmp(start, contents.data, sizeof start);
    close(descriptor);
    return is_alike;
}

typedef struct SideFile {
    Destination destination;
    Bytes contents;
} SideFile;

static void check_side_file(void *data) {
    SideFile *file = data;
    Destination *destination = &file->destination;
    destination_refuse_inputs(destination);
    if (file_holds_model(destination->path))
        destination_refuse(destination, STATUS_USAGE, "it holds a model");
    if (!starts_alike(destination->path, file->contents))
        destination_refuse_claimed(destination);
}

void onnx_check_side_file(const Model *model, const char *path, Bytes contents,
                          const WriteOptions *options) {
    if (output_is_stream(path))
        return;
    Arena arena = {.context = model->context};
    SideFile file = {{.arena = &arena, .model = model, .options = options, .path = path}, contents};
    Status status = context_try(model->context, check_side_file, &file);
    folder_close(&file.destination.folder);
    arena_free(&arena);
    if (status != STATUS_OK)
        context_fail(model->context, status, "%s", context_message(model->context));
}
