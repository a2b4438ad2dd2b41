/* Putting off the signals that end a process, while a file exists that must not be left behind. */
#ifndef RWC_OS_INTERRUPTS_H
#define RWC_OS_INTERRUPTS_H

#include "base/base.h"

/* All zeroes is "not held". */
typedef struct Interrupts {
    uint32_t added; /* A bit for each signal that this hold blocked, and an earlier one had not. */
} Interrupts;

/* Both act on the calling thread, and do nothing when repeated. */
void interrupts_hold(Interrupts *interrupts);
void interrupts_resume(Interrupts *interrupts);
/* Whether one is waiting to be delivered. */
bool interrupts_pending(void);

#endif
