/* The rule files that are built into the library. cmake/EmbedPacks.cmake writes the tables. */
#ifndef RWC_CHECK_SHIPPED_H
#define RWC_CHECK_SHIPPED_H

#include "base/text.h"

typedef struct ShippedFile {
    const char *path; /* From the project's root. */
    Bytes text;       /* Terminated too. */
} ShippedFile;

typedef struct ShippedPack {
    const char *name;
    const char *path; /* Of a file or a folder. */
} ShippedPack;

/* Both are sorted, and end with an entry of zeroes. */
extern const ShippedFile shipped_files[];
extern const ShippedPack shipped_packs[];

#endif
