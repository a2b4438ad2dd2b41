/* Maps or reads the files of a model, and tells other formats by their first bytes. */
#include "onnx/input.h"

#include "base/vector.h"
#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALL_FILE = 16 * 1024,            /* Read, since a process may have only so many mappings. */
    MAX_HEAP_BYTES = 16 * 1024 * 1024, /* For the small data files of one model. */
    MAX_DESCRIPTORS = 16,              /* Some models have a file for each tensor. */
    RESIDENT_SIZE = 8 * 1024 * 1024,   /* What a file's payloads may keep in memory. */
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

void input_close(Input *input) {
    mapping_close(&input->mapping);
    close_descriptor(input);
}

static void release(void *input) {
    input_close(input);
}

static bool map_file(Input *input, size_t size, bool populate) {
    input->is_mapped = mapping_open(&input->mapping, input->descriptor, 0, size, populate);
    input->bytes = input->mapping.bytes;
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

/* Opens the file, without reading it. */
static Input *open_input(Arena *arena, const char *path, bool is_data) {
    Input *input = NEW(arena, Input);
    input->descriptor = -1;
    input->is_data = is_data;
    input->path = path ? arena_strdup(arena, path) : NULL;
    input->mapping.context = arena->context;
    input->mapping.label = path ? path_printable(arena, path) : "standard input";
    context_defer(arena->context, release, input);
    /* A model chooses its data files, so opening one must not wait for a pipe's other end. */
    input->descriptor =
        path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (is_data ? O_NONBLOCK : 0))
             : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (input->descriptor < 0 || fstat(input->descriptor, &input->status) != 0)
        return NULL;
    bool is_folder = S_ISDIR(input->status.st_mode);
    if (is_folder || (is_data && !S_ISREG(input->status.st_mode))) {
        errno = is_folder ? EISDIR : EINVAL;
        return NULL;
    }
    return input;
}

Input *input_open(Arena *arena, const char *path) {
    Input *input = open_input(arena, strcmp(path, "-") == 0 ? NULL : path, false);
    if (!input)
        return NULL;
    bool is_regular = S_ISREG(input->status.st_mode);
    size_t size = is_regular ? (size_t)input->status.st_size : 0;
    bool loaded = (size > SMALL_FILE && lseek(input->descriptor, 0, SEEK_CUR) == 0 &&
                   map_file(input, size, size <= RESIDENT_SIZE)) ||
                  read_to_end(arena->context, input, size);
    /* While a file is open, no other can take its inode number. */
    if (!is_regular)
        close_descriptor(input);
    return loaded ? input : NULL;
}

static void spill_file(Arena *arena, Input *input, DataBudget *budget) {
    if (!budget->spill)
        budget->spill = spill_new(arena);
    if (budget->spill)
        input->bytes = spill_add(budget->spill, input->descriptor, (size_t)input->status.st_size);
    if (!input->bytes.data)
        context_fail(arena->context, STATUS_FILE,
                     "can't read %s: there are too many data files to map, and copying it to "
                     "/tmp failed: %s",
                     input->mapping.label, strerror(errno));
    input->is_mapped = true;
}

static bool load_data(Arena *arena, Input *input, DataBudget *budget) {
    size_t size = (size_t)input->status.st_size;
    bool is_small = size <= SMALL_FILE && budget->heap_bytes < MAX_HEAP_BYTES;
    if (is_small || size < SMALL_PAYLOAD) {
        budget->heap_bytes += size;
        return read_to_end(arena->context, input, size);
    }
    if (!mappings_are_scarce())
        return map_file(input, size, false) || read_to_end(arena->context, input, size);
    spill_file(arena, input, budget);
    return true;
}

Input *input_open_data(Arena *arena, const char *path, DataBudget *budget) {
    Input *input = open_input(arena, path, true);
    if (!input)
        return NULL;
    bool loaded = load_data(arena, input, budget);
    if (input->mapping.bytes.data && budget->descriptors < MAX_DESCRIPTORS)
        budget->descriptors++;
    else
        close_descriptor(input);
    return loaded ? input : NULL;
}

static bool has_inode(const Input *input, const struct stat *status) {
    return status->st_dev == input->status.st_dev && status->st_ino == input->status.st_ino;
}

static bool has_contents(const Input *input, const struct stat *status) {
    return status->st_size == input->status.st_size &&
           status->st_mtim.tv_sec == input->status.st_mtim.tv_sec &&
           status->st_mtim.tv_nsec == input->status.st_mtim.tv_nsec;
}

/* The inode number of a file that was closed and removed may have gone to another. */
bool input_is_file(const Input *input, const struct stat *status) {
    return has_inode(input, status) && has_contents(input, status);
}

bool input_was_replaced(const Input *input) {
    struct stat status;
    return input->path && input->descriptor >= 0 && stat(input->path, &status) == 0 &&
           !has_inode(input, &status);
}

void input_require_unchanged(const Input *input) {
    struct stat status;
    if (!input || !input->mapping.bytes.data ||
        (input->descriptor >= 0 ? fstat(input->descriptor, &status) : stat(input->path, &status)))
        return;
    if (has_inode(input, &status) && !has_contents(input, &status))
        context_fail(input->mapping.context, STATUS_FILE, "can't read %s: it was %s while in use",
                     input->mapping.label,
                     status.st_size < input->status.st_size ? "cut short or overwritten"
                                                            : "overwritten");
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
