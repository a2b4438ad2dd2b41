/* Keeping few pages of a model's mapped files in memory. A page that has been read counts as the
 * process's memory until it is released, so reading every weight would take the model's size. */
#ifndef RWC_OS_RESIDENT_H
#define RWC_OS_RESIDENT_H

#include "os/input.h"

enum { RESIDENT_STRETCHES = 8 };

/* The stretches that were read last, of 2 MB each. All zeroes at first. */
typedef struct ResidentPages {
    Bytes stretches[RESIDENT_STRETCHES];
    size_t oldest;
} ResidentPages;

/* Notes a read of part of a mapped file, and releases the oldest stretches to make up for it. A
 * released page is only slower to read again. Returns the size of those that were not resident. */
size_t resident_note(ResidentPages *resident, const Input *file, Bytes bytes);

#endif
