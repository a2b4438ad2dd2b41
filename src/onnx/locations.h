/* A quick look into a file that may or may not be a model. It reads a little at a time, skips
 * payloads, and never fails on what it finds. */
#ifndef RWC_ONNX_LOCATIONS_H
#define RWC_ONNX_LOCATIONS_H

#include "os/file.h"
#include "os/path.h"

/* Whether the path leads to a regular file whose outermost fields are those of a model. */
bool file_holds_model(const char *path);
/* Adds each `location` of external data that a regular file names, as protobuf or as text, once, up
 * to any damage. Returns false when the file can't be read. */
bool file_list_locations(Arena *arena, const char *path, StringList *locations);

/* text_locations.c: models that are stored as text, which rwc can't read but others do. */
enum { MAX_LOCATION = 4096 };
typedef struct TextCursor {
    FileView *file;
    uint64_t end; /* Of what was fetched from the file. */
    Bytes ahead;  /* The part of that which is still to be read. */
} TextCursor;

/* Whether a file that starts with these few thousand bytes may be such a model. */
bool text_starts_model(Bytes start);
/* Reads on to the next location. False at the end of the file. */
bool text_next_location(TextCursor *cursor, char location[MAX_LOCATION]);

#endif
