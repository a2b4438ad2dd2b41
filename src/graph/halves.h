/* Conversion between float16 and float by the processor's own instructions, where it has them. The
 * bits are the same as those that tensor_elements.c computes, so no result depends on the machine.
 */
#ifndef RWC_GRAPH_HALVES_H
#define RWC_GRAPH_HALVES_H

#include <stddef.h>
#include <stdint.h>

/* Each converts the first so many elements, perhaps none, and returns how many. */
size_t halves_widen_quickly(const void *from, float *to, size_t count);
size_t halves_narrow_quickly(const void *from, uint16_t *to, size_t count);

#endif
