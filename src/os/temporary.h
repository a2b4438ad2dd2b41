/* A temporary folder that does not outlive this process, however it ends. */
#ifndef RWC_OS_TEMPORARY_H
#define RWC_OS_TEMPORARY_H

#include "base/arena.h"

typedef struct TemporaryFolder {
    const char *path;
    Cleanup *cleanup; /* Release it to remove the folder, with all that is in it. */
} TemporaryFolder;

/* Makes a folder under TMPDIR. The arena must last until the cleanup has run. */
TemporaryFolder temporary_folder_new(Arena *arena);

#endif
