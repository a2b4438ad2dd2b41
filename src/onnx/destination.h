/* Which files a write may touch. It may replace those that it was asked to write, unless they hold
 * weights or are spared, and data that no other model in the folder reads. */
#ifndef RWC_ONNX_DESTINATION_H
#define RWC_ONNX_DESTINATION_H

#include "onnx/folder_scan.h"
#include "onnx/onnx.h"
#include "os/folder.h"
#include "os/output.h"

typedef struct Destination {
    Arena *arena;
    const Model *model;
    const WriteOptions *options;
    const char *path; /* As it was asked for. */
} Destination;

/* destination.c */
/* The name that a write to `path` replaces. A symbolic link is followed, unless it leads to a
 * stream, or into a store of shared files, as in a download cache. */
const char *destination_target(Arena *arena, const char *path);
/* The limit on the mode of a new file: as with `cp`, a copy of private weights is private. */
FileMode destination_mode_limit(const Destination *destination);
_Noreturn void destination_refuse(const Destination *destination, Status status, const char *cause);
/* Fails with STATUS_USAGE if the path is spared, or leads to the input's external data. */
void destination_refuse_inputs(const Destination *destination);
/* The same if it leads to the data of any model beside it. This looks into every file there. */
void destination_refuse_data(const Destination *destination);
/* What a path is spared for, or NULL. */
const char *destination_spares(const Destination *destination, const char *path);
/* Whether the path leads to the model that was read, and whether to some of its data. */
bool destination_is_input(const Destination *destination, const char *path);
bool destination_is_input_data(const Destination *destination, const char *path);
/* The name that the model is to take: the path, or what the link there leads to. */
const char *destination_model_path(const Destination *destination, bool has_data);

/* data_names.c */
typedef struct DataNames {
    const char *path;
    /* Where the data lies while the old model or the old data has `path`. NULL if neither does. */
    const char *interim;
    bool is_unchanged;       /* The file at `path` has these very bytes, so it takes no interim. */
    const char *predecessor; /* The file whose permissions the data takes, if that exists. */
    StringList stale;        /* Earlier names of the old model's data, to remove after the write. */
} DataNames;

/* The path that the data has unless that is taken. Fails if the data must never have it. */
const char *data_wanted_path(const Destination *destination, const char *model_path);
/* Takes the lock on the folder. The answer holds until the caller unlocks it. */
DataNames data_choose_names(const Destination *destination, const char *model_path, Output *data,
                            FolderLock *lock);

#endif
