/* A temporary folder that does not outlive this process, however it ends. */
#ifndef RWC_TOOLS_RUNTIME_SCRATCH_H
#define RWC_TOOLS_RUNTIME_SCRATCH_H

#include "base/arena.h"

typedef struct Scratch {
    const char *folder;
    Cleanup *cleanup; /* Release it to remove the folder, with all that is in it. */
} Scratch;

/* Makes a folder under TMPDIR. The arena must last until the cleanup has run. */
Scratch scratch_new(Arena *arena);

#endif
