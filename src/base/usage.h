/* How much memory a context holds, for those who put a limit on it. */
#ifndef RWC_BASE_USAGE_H
#define RWC_BASE_USAGE_H

#include "base/context.h"

/* The sizes of its blocks, arenas' included. Mapped files don't count. */
size_t context_bytes_held(const Context *context);

#endif
