/* Conversion between float16 and float by the processor's own instructions, where it has them. The
 * bits are the same as those that half.h computes, so no result depends on the machine.
 */
#ifndef RWC_GRAPH_F16C_H
#define RWC_GRAPH_F16C_H

#include <stddef.h>
#include <stdint.h>

/* Each converts the first so many elements, perhaps none, and returns how many. */
size_t f16c_widen(const void *from, float *to, size_t count);
size_t f16c_narrow(const void *from, uint16_t *to, size_t count);

#endif
