/* Maps or reads the files of a model, and tells other formats by their first bytes. */
#include "onnx/input.h"

#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALL_FILE = 16 * 1024,          /* Read, since a process may have only so many mappings. */
    RESIDENT_SIZE = 8 * 1024 * 1024, /* What a file's payloads may keep in memory. */
    SMALL_PAYLOAD = 4096,
    MAPPED_BY_A_TOUCH = 64 * 1024,
    MOST_MAPPED_BY_A_TOUCH = 2 * 1024 * 1024, /* Where the file is cached in huge pages. */
    LARGE_PAYLOAD = 128 * 1024,
    TEXT_SAMPLE = 512,
};

static void close_descriptor(Input *input) {
    int cause = errno;
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
    errno = cause;
}

static void release(void *data) {
    Input *input = data;
    if (input->is_mapped)
        munmap((void *)input->bytes.data, input->bytes.size);
    close_descriptor(input);
}

static bool map_file(Input *input, size_t size, bool populate) {
    int flags = MAP_PRIVATE;
#ifdef MAP_POPULATE
    flags |= populate ? MAP_POPULATE : 0;
#endif
    void *data = mmap(NULL, size, PROT_READ, flags, input->descriptor, 0);
    input->is_mapped = data != MAP_FAILED;
    if (input->is_mapped)
        input->bytes = (Bytes){data, size};
    return input->is_mapped;
}

static bool read_to_end(Context *context, Input *input, size_t expected) {
    VECTOR(char) bytes = {0};
    VECTOR_RESERVE(context, &bytes, expected + 1);
    for (;;) {
        VECTOR_RESERVE(context, &bytes, bytes.count + 1);
        ssize_t got =
            read(input->descriptor, bytes.items + bytes.count, bytes.capacity - bytes.count);
        if (got > 0)
            bytes.count += (size_t)got;
        else if (got == 0)
            break;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    input->bytes = (Bytes){bytes.items, bytes.count};
    return true;
}

static bool load(Context *context, Input *input) {
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return false;
    bool regular = S_ISREG(status.st_mode);
    if (S_ISDIR(status.st_mode) || (input->is_data && !regular)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    size_t size = regular ? (size_t)status.st_size : 0;
    if (size > SMALL_FILE && lseek(input->descriptor, 0, SEEK_CUR) == 0 &&
        map_file(input, size, !input->is_data && size <= RESIDENT_SIZE))
        return true;
    return read_to_end(context, input, size);
}

static Input *open_input(Arena *arena, const char *path, bool is_data, bool keep_open) {
    Input *input = NEW(arena, Input);
    input->descriptor = -1;
    input->is_data = is_data;
    input->path = path ? arena_strdup(arena, path) : NULL;
    context_defer(arena->context, release, input);
    /* A model chooses its data files, so opening one must not wait for a pipe's other end. */
    input->descriptor =
        path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (is_data ? O_NONBLOCK : 0))
             : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    bool loaded = load(arena->context, input);
    if (!input->is_mapped || !keep_open)
        close_descriptor(input);
    return loaded ? input : NULL;
}

Input *input_open(Arena *arena, const char *path) {
    return open_input(arena, strcmp(path, "-") == 0 ? NULL : path, false, true);
}

Input *input_open_data(Arena *arena, const char *path, bool keep_open) {
    return open_input(arena, path, true, keep_open);
}

bool input_holds(const Input *input, Bytes bytes) {
    return input && (uintptr_t)bytes.data - (uintptr_t)input->bytes.data < input->bytes.size;
}

bool input_is_resident(const Input *input) {
    return !input->is_mapped || (!input->is_data && input->bytes.size <= RESIDENT_SIZE);
}

/* Advice costs time for each page that it covers, mapped or not, so it covers only what was passed.
 */
static void give_back(Input *input) {
    size_t start = input->passed_from / MOST_MAPPED_BY_A_TOUCH * MOST_MAPPED_BY_A_TOUCH;
    start -= start > 0 ? MOST_MAPPED_BY_A_TOUCH : 0;
    size_t end = input->passed_to + MOST_MAPPED_BY_A_TOUCH;
    end = end < input->bytes.size ? end : input->bytes.size;
    madvise((void *)(input->bytes.data + start), end - start, MADV_DONTNEED);
    input->passed = 0;
}

void input_pass(Input *input, Bytes payload) {
    /* In a model, a small payload shares its pages with what must be read anyway. */
    if (!input_holds(input, payload) || input_is_resident(input) ||
        (!input->is_data && payload.size < SMALL_PAYLOAD))
        return;
    size_t offset = (size_t)(payload.data - input->bytes.data);
    if (input->passed == 0 || offset < input->passed_from)
        input->passed_from = offset;
    if (input->passed == 0 || offset + payload.size > input->passed_to)
        input->passed_to = offset + payload.size;
    input->passed += payload.size + MAPPED_BY_A_TOUCH;
    /* A file that is not kept open is one of very many, so it keeps nothing. */
    if (input->passed > RESIDENT_SIZE || input->descriptor < 0)
        give_back(input);
}

/* A fault may map megabytes around it, but never past the edge of a region, and advice that differs
 * from its surroundings' makes a region. */
bool input_set_apart(Input *input, Bytes payload) {
    if (payload.size < LARGE_PAYLOAD || !input_holds(input, payload) || input_is_resident(input))
        return false;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t offset = (size_t)(payload.data - input->bytes.data);
    size_t start = (offset / page + 2) * page;
    size_t end = (offset + payload.size) / page * page;
    return start < end &&
           madvise((void *)(input->bytes.data + start), end - start, MADV_SEQUENTIAL) == 0;
}

static bool looks_like_text(Bytes bytes) {
    size_t size = bytes.size < TEXT_SAMPLE ? bytes.size : TEXT_SAMPLE;
    for (size_t i = 0; i < size; i++) {
        char c = bytes.data[i];
        if ((unsigned char)c < ' ' && c != '\n' && c != '\r' && c != '\t')
            return false;
    }
    return true;
}

bool input_is_lfs_pointer(Bytes bytes) {
    return bytes.size <= SMALL_FILE && glob_matches(bytes_of("version *git-lfs*"), bytes);
}

const char *input_other_format(Bytes bytes) {
    static const struct {
        size_t offset;
        const char *magic;
        const char *meaning;
    } formats[] = {
        {0, "PK\x03\x04",
         "it is a zip archive, as PyTorch and Keras files are; unpack or export it"},
        {0, "\x1F\x8B", "it is a gzip archive; unpack it"},
        {257, "ustar", "it is a tar archive; unpack it"},
        {4, "TFL3", "it is a TFLite model; convert it to ONNX"},
        {4, "ORTM", "it is in ONNX Runtime's ORT format; use the .onnx file that it was made from"},
        {0, "GGUF", "it is a GGUF file"},
        {0, "\x89HDF", "it is an HDF5 file, as Keras saves; convert it to ONNX"},
        {0, "\x80\x02\x8A", "it is a PyTorch pickle; export it to ONNX"},
    };
    if (bytes.size == 0)
        return "it is empty";
    if (input_is_lfs_pointer(bytes))
        return "it is a Git LFS pointer; fetch the file with `git lfs pull`";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t size = strlen(formats[i].magic);
        if (bytes.size >= formats[i].offset + size &&
            memcmp(bytes.data + formats[i].offset, formats[i].magic, size) == 0)
            return formats[i].meaning;
    }
    return looks_like_text(bytes) ? "it is text, and a model is a binary file" : NULL;
}
