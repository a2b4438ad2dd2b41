/* Chooses the data file's name: the first of NAME, NAME.1, NAME.2 and so on that no other model
 * needs. A rerun comes to the same name, so copies don't pile up. */
#include "onnx/destination.h"
#include "onnx/source.h"
#include "os/path.h"

#include <errno.h>
#include <stdlib.h>

#define INTERIM_SUFFIX ".rwc"

/* Comparing this much takes as long as a look into one file. */
enum { BYTES_PER_LOOK = 32 * 1024 };

typedef struct NameSearch {
    const Destination *destination;
    const FolderScan *scan;
    const char *model_path;
    const char *wanted;
    Output *data;
    bool input_survives; /* It may lie in another folder, or in memory. */
} NameSearch;

/* The name that the data of `output` has unless that is taken. `requested` may be NULL. */
static const char *data_wanted_name(Arena *arena, const char *output, const char *requested) {
    return requested ? requested : path_leaf(path_with_suffix(arena, output, ".data"));
}

const char *data_wanted_path(const Destination *destination, const char *model_path) {
    Arena *arena = destination->arena;
    const char *name =
        data_wanted_name(arena, destination->path, destination->options->external_data);
    const char *path = path_join(arena, path_parent(arena, model_path), name);
    bool is_model = path_leads_to(arena, destination->path, path) || file_holds_model(path);
    const char *role = is_model ? "a model" : destination_spares(destination, path);
    if (role)
        destination_refuse(destination, STATUS_USAGE,
                           arena_printf(arena,
                                        "its external data would overwrite %s, which is %s; choose "
                                        "another name",
                                        arena_printable(arena, path), role));
    return path;
}

static bool exists(const char *path) {
    return path && file_info(path).kind != FILE_NONE;
}

/* Whether no model that could be looked into needs the name after the write, and any file that has
 * it can be replaced. */
static bool is_free(const NameSearch *search, const char *path) {
    const Destination *destination = search->destination;
    if (scan_find_reference(search->scan, path, false) || destination_spares(destination, path) ||
        path_leads_to(destination->arena, destination->path, path))
        return false;
    FileInfo info = file_link_info(path);
    if (info.kind == FILE_NONE)
        return true;
    /* The system lets root write even a read-only file. */
    return info.kind == FILE_REGULAR && !info.is_read_only && file_is_writable(path) &&
           !(search->input_survives && destination_is_input_data(destination, path)) &&
           !file_holds_model(path);
}

/* Whether the file, if there is one, may also be lost. */
static bool is_expendable(const NameSearch *search, const char *path) {
    return is_free(search, path) && !scan_find_unreadable(search->scan, path);
}

/* Whether a file may be something other than an earlier result. A name that the caller chose may
 * be that of any file, and a numbered one that of a backup. */
static bool is_unrelated(const NameSearch *search, const char *path) {
    if (file_info(path).size == 0 || scan_find_reference(search->scan, path, true))
        return false;
    if (strcmp(path, search->wanted) != 0)
        return access_origin(path) != ORIGIN_RWC;
    const Destination *destination = search->destination;
    const char *usual = data_wanted_name(destination->arena, destination->path, NULL);
    return strcmp(path_leaf(path), usual) != 0 && access_origin(path) == ORIGIN_OTHER;
}

/* The wanted path, then `series`, then the number unless that is 0. */
static const char *numbered(const NameSearch *search, const char *series, unsigned long number) {
    Arena *arena = search->destination->arena;
    const char *suffix = number == 0 ? series : arena_printf(arena, "%s.%lu", series, number);
    return *suffix ? path_with_suffix(arena, search->wanted, suffix) : search->wanted;
}

static void choose_path(const NameSearch *search, DataNames *names) {
    for (unsigned number = 0;; number++) {
        const char *path = names->path = numbered(search, "", number);
        if (!is_free(search, path))
            continue;
        bool is_needed = scan_find_unreadable(search->scan, path) || is_unrelated(search, path);
        bool saves_looks = output_size(search->data) / BYTES_PER_LOOK < search->scan->unseen.count;
        names->is_unchanged = (is_needed || saves_looks) && output_equals(search->data, path);
        if (!is_needed || names->is_unchanged)
            return;
    }
}

/* A run that was killed may have left data under such a name, and the old model reading it. */
static const char *choose_interim(const NameSearch *search, DataNames *names) {
    for (unsigned number = 0;; number++) {
        const char *path = numbered(search, INTERIM_SUFFIX, number);
        if (strcmp(path, names->path) == 0 || !is_expendable(search, path))
            continue;
        if (!scan_find_reference(search->scan, path, true))
            return path;
        ARENA_PUSH(search->destination->arena, &names->stale, path);
    }
}

/* Whether choose_path or choose_interim might give the name. */
static bool is_in_series(const NameSearch *search, const char *name) {
    const char *dot = strrchr(name, '.');
    unsigned long number = dot ? strtoul(dot + 1, NULL, 10) : 0;
    return strcmp(name, path_leaf(search->wanted)) == 0 ||
           strcmp(name, path_leaf(numbered(search, "", number))) == 0 ||
           strcmp(name, path_leaf(numbered(search, INTERIM_SUFFIX, number))) == 0;
}

static void list_stale(const NameSearch *search, DataNames *names) {
    const FolderScan *scan = search->scan;
    for (size_t i = 0; i < scan->references.count; i++) {
        const DataReference *reference = &scan->references.items[i];
        if (reference->is_outgoing && is_in_series(search, reference->location) &&
            strcmp(reference->path, names->path) != 0 && is_expendable(search, reference->path))
            ARENA_PUSH(scan->arena, &names->stale, reference->path);
    }
}

static const char *predecessor_of(const NameSearch *search, const char *path) {
    const FolderScan *scan = search->scan;
    if (exists(path))
        return path;
    for (size_t i = 0; i < scan->references.count; i++) {
        const DataReference *reference = &scan->references.items[i];
        if (reference->info.kind != FILE_NONE &&
            path_leads_to(scan->arena, reference->model, search->model_path))
            return reference->path;
    }
    return search->model_path;
}

static bool input_survives(const Destination *destination, const char *model_path) {
    const Input *input = model_source_file(destination->model);
    return !input || !input->path || !path_leads_to(destination->arena, input->path, model_path);
}

static DataNames choose_names(const NameSearch *search) {
    const FolderScan *scan = search->scan;
    DataNames names = {0};
    choose_path(search, &names);
    names.predecessor = predecessor_of(search, names.path);
    if (!names.is_unchanged && (exists(names.path) || scan_find_reference(scan, names.path, true)))
        names.interim = choose_interim(search, &names);
    list_stale(search, &names);
    return names;
}

static bool loses_bytes(const DataNames *names) {
    return (exists(names->path) && !names->is_unchanged) || exists(names->interim) ||
           names->stale.count > 0;
}

DataNames data_choose_names(const Destination *destination, const char *model_path, Output *data,
                            FolderLock *lock) {
    Arena *arena = destination->arena;
    FolderScan scan = {
        .arena = arena, .path = path_parent(arena, model_path), .outgoing = model_path};
    if (!folder_lock(arena, lock, scan.path) || !scan_start(&scan))
        destination_refuse(destination, STATUS_FILE,
                           arena_printf(arena, "its folder can't be listed: %s", strerror(errno)));

    NameSearch search = {
        .destination = destination,
        .scan = &scan,
        .model_path = model_path,
        .wanted = data_wanted_path(destination, model_path),
        .data = data,
        .input_survives = input_survives(destination, model_path),
    };
    DataNames names = choose_names(&search);
    if (!loses_bytes(&names))
        return names;
    scan_finish(&scan);
    return choose_names(&search);
}
