/* Which files the models in a folder use as external data, so that a write can spare those. */
#ifndef RWC_ONNX_FOLDER_SCAN_H
#define RWC_ONNX_FOLDER_SCAN_H

#include "onnx/locations.h"

/* A data file that a model names. It need not exist. */
typedef struct DataReference {
    const char *model;
    const char *location;
    const char *path;
    FileInfo info;
    bool is_outgoing; /* The model is about to be replaced, and has no other name. */
} DataReference;

/* A file that can't be read, and so may be a model. */
typedef struct UnreadableFile {
    const char *path;
    FileInfo info;
    bool is_named_like_model;
} UnreadableFile;

/* The caller sets the first three. */
typedef struct FolderScan {
    Arena *arena;
    const char *path;
    const char *outgoing; /* The path that is about to be replaced, or NULL. */
    VECTOR(DataReference) references;
    StringList unseen; /* The names of the files that it has not looked into yet. */
    VECTOR(UnreadableFile) unreadable;
} FolderScan;

/* Among very many files, this looks only into those with a model's name. Returns false, with errno
 * set, if the folder can't be opened. */
bool scan_start(FolderScan *scan);
/* Looks into all the others, and into the nearest folders above, since a location may lead into a
 * subfolder. No file may be replaced or removed before this. */
void scan_finish(FolderScan *scan);
/* A reference to the file at `path`, or to the name if there is no file; or NULL. */
const DataReference *scan_find_reference(const FolderScan *scan, const char *path,
                                         bool is_outgoing);
/* The path of a file that can't be read and may be a model that reads `path`; or NULL. */
const char *scan_find_unreadable(const FolderScan *scan, const char *path);

#endif
