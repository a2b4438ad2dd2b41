/* The external data of a model that is stored as text, which rwc can't read but others do. */
#ifndef RWC_ONNX_TEXT_LOCATIONS_H
#define RWC_ONNX_TEXT_LOCATIONS_H

#include "base/text.h"

#include <limits.h>
#include <stdio.h>

/* Whether a file that starts with these few thousand bytes may be such a model. */
bool text_starts_model(Bytes start);
/* Reads on to the next location. False at the end of the file. */
bool text_next_location(FILE *file, char location[PATH_MAX]);

#endif
