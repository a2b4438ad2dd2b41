/* What every other folder builds on: memory, failure, containers and text, in ISO C.
 *
 * Start with context.h, which says how memory is owned and how a failure unwinds. arena.h,
 * vector.h, map.h and text.h are built on it. */
#ifndef RWC_BASE_BASE_H
#define RWC_BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* To MinGW's GCC, plain `printf` means Microsoft's old formats, which rwc is not built with. */
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_FORMATS gnu_printf
#else
#define PRINTF_FORMATS printf
#endif

#define PRINTF_LIKE(format_index) \
    __attribute__((format(PRINTF_FORMATS, format_index, (format_index) + 1)))
#define MAYBE_UNUSED __attribute__((unused))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PI 3.14159265358979323846

#endif
