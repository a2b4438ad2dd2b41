#include "os/resident.h"

#include "os/system.h"

/* The most that a touch maps, where the file is cached in huge pages. */
enum { STRETCH_SIZE = 2 * 1024 * 1024 };

/* Returns whether it was not resident. */
static bool note_stretch(ResidentPages *resident, Bytes stretch) {
    for (size_t i = 0; i < RESIDENT_STRETCHES; i++)
        if (resident->stretches[i].data == stretch.data)
            return false;
    Bytes *oldest = &resident->stretches[resident->oldest];
    if (oldest->data)
        system_release_pages(*oldest);
    *oldest = stretch;
    resident->oldest = (resident->oldest + 1) % RESIDENT_STRETCHES;
    return true;
}

size_t resident_note(ResidentPages *resident, const Input *file, Bytes bytes) {
    size_t offset = (size_t)(bytes.data - file->bytes.data);
    size_t added = 0;
    for (size_t start = offset - offset % STRETCH_SIZE; start < offset + bytes.size;
         start += STRETCH_SIZE) {
        size_t left = file->bytes.size - start;
        Bytes stretch = {file->bytes.data + start, left < STRETCH_SIZE ? left : STRETCH_SIZE};
        added += note_stretch(resident, stretch) ? stretch.size : 0;
    }
    return added;
}
