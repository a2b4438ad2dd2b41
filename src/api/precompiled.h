/* The shipped packs, each compiled by itself. tools/precompile.c writes the table. */
#ifndef RWC_API_PRECOMPILED_H
#define RWC_API_PRECOMPILED_H

#include "compile/image.h"

typedef struct PrecompiledPack {
    const char *name;
    Image image;
} PrecompiledPack;

/* Ends with an entry of zeroes, which in a cross-compiled build is the only one. */
extern const PrecompiledPack precompiled_packs[];

#endif
