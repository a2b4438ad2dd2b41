/* The folder that a file is written to: which of its files its models read, and the lock that keeps
 * that true while a run puts a model and its data in place. */
#ifndef RWC_ONNX_FOLDER_H
#define RWC_ONNX_FOLDER_H

#include "onnx/locations.h"

#include <dirent.h>
#include <sys/stat.h>

/* A data file that a model names. It need not exist. */
typedef struct Claim {
    const char *model;
    const char *location;
    const char *path;
    bool exists;
    bool is_outgoing; /* The model is about to be replaced, and has no other name. */
    uint64_t device;
    uint64_t inode;
} Claim;

/* A file that can't be read, and so may be a model. */
typedef struct Unreadable {
    const char *path;
    struct stat status;
    bool is_named_like_model;
} Unreadable;

typedef struct Folder {
    Arena *arena;
    const char *path;
    DIR *entries; /* NULL while it is closed. */
    VECTOR(Claim) claims;
    PathList unseen; /* The names of the files that the survey has not looked into yet. */
    VECTOR(Unreadable) unreadable;
    struct Folder *parent; /* Once it has been surveyed. */
} Folder;

/* The caller sets `arena` and `path`. Returns false, with errno set, on failure. */
bool folder_open(Folder *folder);
/* Waits for other runs that write external data here. Fails with STATUS_FILE if that takes too
 * long. The lock ends with folder_close or with the process. */
void folder_lock(Folder *folder);
/* Waits until the names given so far are on the disk. */
void folder_sync(const Folder *folder);
/* Accepts one that is closed. */
void folder_close(Folder *folder);

/* Starts to find the claims of the folder's models. `outgoing` is the path that is about to be
 * replaced, or NULL. Among very many files, it looks only into those with a model's name. */
void folder_survey(Folder *folder, const char *outgoing);
/* Looks into all the others. No bytes may be lost before this. */
void folder_survey_rest(Folder *folder, const char *outgoing);
/* Adds the claims of the nearest folders above, since a location may lead into a subfolder. */
void folder_survey_above(Folder *folder);
/* A claim on the file at `path`, or on the name if there is no file; or NULL. */
const Claim *folder_claim_on(const Folder *folder, const char *path, bool is_outgoing);
/* The path of a file that can't be read and may be a model that reads `path`; or NULL. */
const char *folder_hidden_reader(const Folder *folder, const char *path);

#endif
