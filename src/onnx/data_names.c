/* Chooses the data file's name: the first of NAME, NAME.1, NAME.2 and so on that no other model
 * needs. A rerun comes to the same name, so copies don't pile up. */
#include "onnx/destination.h"
#include "onnx/source.h"
#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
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

const char *data_wanted_name(Arena *arena, const char *output, const char *requested) {
    return requested ? requested : path_leaf(path_with_suffix(arena, output, ".data"));
}

const char *data_wanted_path(const Destination *destination, const char *model_path) {
    Arena *arena = destination->arena;
    const char *name =
        data_wanted_name(arena, destination->path, destination->options->external_data);
    const char *path = path_in_folder(arena, folder_of_path(arena, model_path), name);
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

static bool is_writable(const char *path, const struct stat *status) {
    /* The system lets root write to anything. */
    return (status->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) &&
           faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

static bool exists(const char *path) {
    return path && access(path, F_OK) == 0;
}

/* Whether no model that could be looked into needs the name after the write, and any file that has
 * it can be replaced. */
static bool is_free(const Choosing *choosing, const char *path) {
    const Destination *destination = choosing->destination;
    if (folder_claim_on(choosing->folder, path, false) || destination_spares(destination, path) ||
        path_leads_to(destination->arena, destination->path, path))
        return false;
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    return S_ISREG(status.st_mode) && is_writable(path, &status) &&
           !(choosing->input_survives && destination_is_input_data(destination, path)) &&
           !file_holds_model(path);
}

/* Whether the file, if there is one, may also be lost. */
static bool is_spare(const Choosing *choosing, const char *path) {
    return is_free(choosing, path) && !folder_hidden_reader(choosing->folder, path);
}

/* Whether a file may be something other than an earlier result. A name that the caller chose may
 * be that of any file, and a numbered one that of a backup. */
static bool is_unrelated(const Choosing *choosing, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size == 0 ||
        folder_claim_on(choosing->folder, path, true))
        return false;
    if (strcmp(path, choosing->wanted) != 0)
        return access_origin(path) != ORIGIN_RWC;
    const Destination *destination = choosing->destination;
    const char *usual = data_wanted_name(destination->arena, destination->path, NULL);
    return strcmp(path_leaf(path), usual) != 0 && access_origin(path) == ORIGIN_OTHER;
}

/* The wanted path, then `series`, then the number unless that is 0. */
static const char *numbered(const Choosing *choosing, const char *series, unsigned long number) {
    Arena *arena = choosing->destination->arena;
    const char *suffix = number == 0 ? series : arena_printf(arena, "%s.%lu", series, number);
    return *suffix ? path_with_suffix(arena, choosing->wanted, suffix) : choosing->wanted;
}

static void choose_path(const Choosing *choosing, DataNames *names) {
    for (unsigned number = 0;; number++) {
        const char *path = names->path = numbered(choosing, "", number);
        if (!is_free(choosing, path))
            continue;
        bool is_needed =
            folder_hidden_reader(choosing->folder, path) || is_unrelated(choosing, path);
        bool saves_looks =
            output_size(choosing->data) / BYTES_PER_LOOK < choosing->folder->unseen.count;
        names->is_unchanged = (is_needed || saves_looks) && output_equals(choosing->data, path);
        if (!is_needed || names->is_unchanged)
            return;
    }
}

/* A run that was killed may have left data under such a name, and the old model reading it. */
static const char *choose_interim(const Choosing *choosing, DataNames *names) {
    for (unsigned number = 0;; number++) {
        const char *path = numbered(choosing, INTERIM_SUFFIX, number);
        if (strcmp(path, names->path) == 0 || !is_spare(choosing, path))
            continue;
        if (!folder_claim_on(choosing->folder, path, true))
            return path;
        ARENA_PUSH(choosing->destination->arena, &names->stale, path);
    }
}

/* Whether choose_path or choose_interim might give the name. */
static bool is_in_series(const Choosing *choosing, const char *name) {
    const char *dot = strrchr(name, '.');
    unsigned long number = dot ? strtoul(dot + 1, NULL, 10) : 0;
    return strcmp(name, path_leaf(choosing->wanted)) == 0 ||
           strcmp(name, path_leaf(numbered(choosing, "", number))) == 0 ||
           strcmp(name, path_leaf(numbered(choosing, INTERIM_SUFFIX, number))) == 0;
}

static void list_stale(const Choosing *choosing, DataNames *names) {
    const Folder *folder = choosing->folder;
    for (size_t i = 0; i < folder->claims.count; i++) {
        const Claim *claim = &folder->claims.items[i];
        if (claim->is_outgoing && is_in_series(choosing, claim->location) &&
            strcmp(claim->path, names->path) != 0 && is_spare(choosing, claim->path))
            ARENA_PUSH(folder->arena, &names->stale, claim->path);
    }
}

static const char *forerunner_of(const Choosing *choosing, const char *path) {
    const Folder *folder = choosing->folder;
    if (exists(path))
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

static DataNames choose_names(const Choosing *choosing) {
    const Folder *folder = choosing->folder;
    DataNames names = {0};
    choose_path(choosing, &names);
    names.forerunner = forerunner_of(choosing, names.path);
    if (!names.is_unchanged && (exists(names.path) || folder_claim_on(folder, names.path, true)))
        names.interim = choose_interim(choosing, &names);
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
    folder_survey_above(folder);
    return choose_names(&choosing);
}
