/* A quick look into a file that may or may not be a model. It reads a little at a time, skips
 * payloads, and never fails on what it finds. */
#ifndef RWC_ONNX_LOCATIONS_H
#define RWC_ONNX_LOCATIONS_H

#include "os/path.h"

/* Whether the path leads to a regular file whose outermost fields are those of a model. */
bool file_holds_model(const char *path);
/* Adds each `location` of external data that a regular file names, as protobuf or as text, once, up
 * to any damage. Returns false, with errno set, when the file can't be read. */
bool file_list_locations(Arena *arena, const char *path, PathList *locations);

#endif
