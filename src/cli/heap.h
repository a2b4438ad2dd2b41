/* The process's own heap, which the library leaves alone. */
#ifndef RWC_CLI_HEAP_H
#define RWC_CLI_HEAP_H

/* Makes malloc's memory cheaper to touch, where the system allows. Call it before allocating. */
void heap_prepare(void);

#endif
