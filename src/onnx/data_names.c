/* Chooses the data file's name: the first of NAME, NAME.1, NAME.2 and so on that no other model
 * needs. A rerun comes to the same name, so copies don't pile up. */
#include "onnx/destination.h"
#include "onnx/paths.h"
#include "onnx/source.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define INTERIM_SUFFIX ".rwc"

/* Comparing this much takes as long as a look into one file. */
enum { BYTES_PER_LOOK = 32 * 1024 };

typedef struct Choosing {
    const Destination *destination;
    const Folder *folder;
    const char *model_path;
    const char *wanted;
    Output *data;
    bool input_survives; /* It may lie in another folder, or in memory. */
} Choosing;

static const char *usual_name(const Destination *destination) {
    return arena_printf(destination->arena, "%s.data", path_leaf(destination->path));
}

const char *data_wanted_path(const Destination *destination, const char *model_path) {
    Arena *arena = destination->arena;
    const char *requested = destination->options->external_data;
    const char *path = path_in_folder(arena, folder_of_path(arena, model_path),
                                      requested ? requested : usual_name(destination));
    bool is_model = path_leads_to(arena, destination->path, path) || file_holds_model(path);
    const char *role = is_model ? "a model" : destination_spares(destination, path);
    if (role)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(arena,
                                        "its external data would overwrite %s, which is %s; choose "
                                        "another name",
                                        path_printable(arena, path), role));
    return path;
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool is_writable(const char *path, const struct stat *status) {
    /* The system lets root write to anything. */
    return (status->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) &&
           faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

/* Whether a file that no model reads may be something other than an earlier result. A name that the
 * caller chose may be that of any file, and a numbered one that of a backup. */
static bool is_unrelated(const Choosing *choosing, const char *path, const struct stat *status) {
    if (status->st_size == 0 || folder_claim_on(choosing->folder, path, true))
        return false;
    if (strcmp(path, choosing->wanted) == 0)
        return strcmp(path_leaf(path), usual_name(choosing->destination)) != 0 &&
               (uint64_t)status->st_size != output_size(choosing->data);
    const char *rest = after(path_leaf(path), path_leaf(choosing->wanted));
    return !after(rest, INTERIM_SUFFIX) && !output_equals(choosing->data, path);
}

/* Whether the name, and any file that has it, will be of use to nobody after the write. */
static bool is_spare(const Choosing *choosing, const char *path) {
    const Destination *destination = choosing->destination;
    if (folder_claim_on(choosing->folder, path, false) || destination_spares(destination, path) ||
        path_leads_to(destination->arena, destination->path, path))
        return false;
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    return S_ISREG(status.st_mode) && is_writable(path, &status) &&
           !folder_may_hide_claim(choosing->folder, &status) &&
           !(choosing->input_survives && destination_is_input_data(destination, path)) &&
           !is_unrelated(choosing, path, &status) && !file_holds_model(path);
}

static const char *numbered(Arena *arena, const char *path, unsigned number) {
    return number == 0 ? path : arena_printf(arena, "%s.%u", path, number);
}

static const char *choose_path(const Choosing *choosing) {
    for (unsigned number = 0;; number++) {
        const char *path = numbered(choosing->destination->arena, choosing->wanted, number);
        if (is_spare(choosing, path))
            return path;
    }
}

/* A run that was killed may have left data under such a name, and the old model reading it. */
static const char *choose_interim(const Choosing *choosing, PathList *stale) {
    Arena *arena = choosing->destination->arena;
    const char *stem = arena_printf(arena, "%s" INTERIM_SUFFIX, choosing->wanted);
    for (unsigned number = 0;; number++) {
        const char *path = numbered(arena, stem, number);
        if (!is_spare(choosing, path))
            continue;
        if (!folder_claim_on(choosing->folder, path, true))
            return path;
        ARENA_PUSH(arena, stale, path);
    }
}

/* Whether choose_path or choose_interim might give the name. */
static bool is_in_series(const char *name, const char *wanted) {
    const char *rest = after(name, wanted);
    if (rest && after(rest, INTERIM_SUFFIX))
        rest = after(rest, INTERIM_SUFFIX);
    return rest &&
           (!*rest || (*rest == '.' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]));
}

static void list_stale(const Choosing *choosing, DataNames *names) {
    const Folder *folder = choosing->folder;
    for (size_t i = 0; i < folder->claims.count; i++) {
        const Claim *claim = &folder->claims.items[i];
        if (claim->is_outgoing && is_in_series(claim->location, path_leaf(choosing->wanted)) &&
            strcmp(claim->path, names->path) != 0 && is_spare(choosing, claim->path))
            ARENA_PUSH(folder->arena, &names->stale, claim->path);
    }
}

static const char *forerunner_of(const Choosing *choosing, const char *path) {
    const Folder *folder = choosing->folder;
    if (access(path, F_OK) == 0)
        return path;
    for (size_t i = 0; i < folder->claims.count; i++) {
        const Claim *claim = &folder->claims.items[i];
        if (claim->exists && path_leads_to(folder->arena, claim->model, choosing->model_path))
            return claim->path;
    }
    return choosing->model_path;
}

static bool input_survives(const Destination *destination, const char *model_path) {
    const ModelSource *source = destination->model->source;
    const Input *input = source ? source->file : NULL;
    return !input || !input->path || !path_leads_to(destination->arena, input->path, model_path);
}

static bool exists(const char *path) {
    return path && access(path, F_OK) == 0;
}

static DataNames choose_names(const Choosing *choosing) {
    const Folder *folder = choosing->folder;
    DataNames names = {.path = choose_path(choosing)};
    names.forerunner = forerunner_of(choosing, names.path);
    names.is_unchanged = output_size(choosing->data) / BYTES_PER_LOOK < folder->unseen.count &&
                         output_equals(choosing->data, names.path);
    if (!names.is_unchanged && (exists(names.path) || folder_claim_on(folder, names.path, true)))
        names.interim = choose_interim(choosing, &names.stale);
    list_stale(choosing, &names);
    return names;
}

static bool loses_bytes(const DataNames *names) {
    return (exists(names->path) && !names->is_unchanged) || exists(names->interim) ||
           names->stale.count > 0;
}

DataNames data_choose_names(Destination *destination, const char *model_path, Output *data) {
    Arena *arena = destination->arena;
    Folder *folder = &destination->folder;
    *folder = (Folder){.arena = arena, .path = folder_of_path(arena, model_path)};
    if (!folder_open(folder))
        destination_refuse(destination, STATUS_FILE,
                           arena_printf(arena, "its folder can't be listed: %s", strerror(errno)));
    folder_lock(folder);
    folder_survey(folder, model_path);

    Choosing choosing = {
        .destination = destination,
        .folder = folder,
        .model_path = model_path,
        .wanted = data_wanted_path(destination, model_path),
        .data = data,
        .input_survives = input_survives(destination, model_path),
    };
    DataNames names = choose_names(&choosing);
    if (!loses_bytes(&names))
        return names;
    folder_survey_rest(folder, model_path);
    if (exists(names.path) && !folder_claim_on(folder, names.path, true))
        folder_survey_above(folder);
    return choose_names(&choosing);
}
