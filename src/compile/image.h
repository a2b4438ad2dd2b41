/* A rule set as flat bytes, so that the build can compile the shipped packs once for every run. An
 * image holds what applying rules needs, and no syntax trees: tools that list, test or explain
 * rules compile them from their text. It is not a file format: only the build that made one reads
 * it. */
#ifndef RWC_COMPILE_IMAGE_H
#define RWC_COMPILE_IMAGE_H

#include "compile/compile.h"

typedef struct Image {
    Bytes fields; /* Unpacked on loading. */
    Bytes blocks; /* Bytecode, used where it lies. Aligned to DATA_ALIGNMENT. */
} Image;

/* For rules that come from shipped files alone. The bytes are in the program's context. */
Image image_make(RuleSet *rules);
/* The result points into the image. */
RuleSet *image_load(Context *context, Image image);

#endif
