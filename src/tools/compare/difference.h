/* How far one output of a model is from the same output of another. */
#ifndef RWC_TOOLS_COMPARE_DIFFERENCE_H
#define RWC_TOOLS_COMPARE_DIFFERENCE_H

#include "tools/compare/reference.h"

/* Measures one output of a run against `second`, which may be NULL, and fills in all but `differs`.
 * Returns the largest error among the elements that are beyond the tolerance: 0 if there are none,
 * and infinity for another type or shape. */
double difference_measure(Arena *arena, const Comparison *comparison, const Reference *run,
                          size_t output, const Datum *second, rwc_difference *result);
/* As in `  logits: float[2, 3]`. */
void difference_start_line(Text *line, const Datum *output);

#endif
