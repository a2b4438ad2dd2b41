/* Comparing files, and reading parts of one. */
#include "os/file.h"

#include "os/system.h"

#include <errno.h>

bool file_is_same(FileInfo a, FileInfo b) {
    return a.kind != FILE_NONE && b.kind != FILE_NONE && a.device == b.device && a.inode == b.inode;
}

bool file_is_special(const char *path) {
    FileKind kind = file_info(path).kind;
    return kind == FILE_DEVICE || kind == FILE_OTHER;
}

/* Opening a device or a pipe may have effects of its own. */
bool file_view_open(FileView *view, const char *path) {
    FileInfo info = file_info(path);
    *view = (FileView){.size = info.size};
    if (info.kind != FILE_REGULAR || info.size == 0)
        return false;
    view->handle = system_open(path, OPEN_TO_READ_NOW);
    view->error = view->handle < 0 && errno != ENOENT ? errno : 0;
    return view->handle >= 0;
}

Bytes file_view_read(FileView *view, uint64_t offset, size_t size) {
    size = size < view->size - offset ? size : (size_t)(view->size - offset);
    if (offset < view->buffer_start || offset + size > view->buffer_start + view->buffered) {
        int64_t got = system_read_at(view->handle, view->buffer, sizeof view->buffer, offset);
        view->error = got < 0 ? errno : view->error;
        view->buffer_start = offset;
        view->buffered = got > 0 ? (size_t)got : 0;
        size = size < view->buffered ? size : view->buffered;
    }
    return (Bytes){view->buffer + (offset - view->buffer_start), size};
}

void file_view_close(FileView *view) {
    system_close(view->handle);
}
