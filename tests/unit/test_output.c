/* Output files, on a system that has neither nameless files nor copying in the kernel. The
 * command's tests cover a system that has both. */
#include "unit.h"

#include "os/input.h"
#include "os/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* These two take the place of the C library's. */
int access(UNIT_UNUSED const char *name, UNIT_UNUSED int type) {
    errno = ENOENT;
    return -1;
}

ssize_t copy_file_range(UNIT_UNUSED int infd, UNIT_UNUSED off_t *pinoff, UNIT_UNUSED int outfd,
                        UNIT_UNUSED off_t *poutoff, UNIT_UNUSED size_t length,
                        UNIT_UNUSED unsigned flags) {
    errno = EXDEV;
    return -1;
}

typedef struct Place {
    Arena *arena;
    char *folder;
    const char *path; /* Holds "old". */
} Place;

static void save(Context *context, const char *path, Bytes contents) {
    Output *output = output_open(context, path, ACCESS_ANY);
    output_write(output, contents);
    output_commit(output);
    output_close(output);
}

static Place place_new(Arena *arena) {
    const char *parent = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    Place place = {arena, arena_printf(arena, "%s/rwc-output-XXXXXX", parent), NULL};
    ck_assert_ptr_nonnull(mkdtemp(place.folder));
    place.path = arena_printf(arena, "%s/out", place.folder);
    save(arena->context, place.path, bytes_of("old"));
    return place;
}

static int count_files(const Place *place) {
    struct dirent **entries;
    int count = scandir(place->folder, &entries, NULL, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
    return count - 2;
}

static bool holds(const Place *place, Bytes contents) {
    return bytes_equal(input_open(place->arena, place->path)->bytes, contents);
}

/* Removing the folder shows that nothing else is in it. */
static void place_end(const Place *place, Bytes contents) {
    ck_assert(holds(place, contents));
    ck_assert_int_eq(unlink(place->path), 0);
    ck_assert_int_eq(rmdir(place->folder), 0);
}

TEST(replaces_only_on_commit) {
    Place place = place_new(arena);
    Output *output = output_open(context, place.path, ACCESS_ANY);
    output_write(output, bytes_of("new"));
    output_flush(output);
    ck_assert_int_eq(count_files(&place), 2);
    ck_assert(holds(&place, bytes_of("old")));
    output_commit(output);
    output_close(output);
    place_end(&place, bytes_of("new"));
}

TEST(freeing_the_context_drops_the_file) {
    Place place = place_new(arena);
    Context *other = context_new(NULL);
    output_write(output_open(other, place.path, ACCESS_ANY), bytes_of("new"));
    context_free(other);
    place_end(&place, bytes_of("old"));
}

static void write_until_interrupted(void *output) {
    raise(SIGTERM);
    output_write(output, bytes_of("new"));
    output_commit(output);
}

TEST(an_interrupt_waits_until_the_temporary_file_is_gone) {
    Place place = place_new(arena);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGTERM, SIG_DFL);
        Output *output = output_open(context, place.path, ACCESS_ANY);
        context_try(context, write_until_interrupted, output);
        output_close(output);
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    place_end(&place, bytes_of("old"));
}

/* Saves and returns a text in which no stretch repeats. */
static Text save_numbers(Context *context, const char *path, int count) {
    Text text = {.context = context};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%d,", i);
    save(context, path, (Bytes){text.data, text.size});
    return text;
}

/* Pieces of all sizes, from memory and from a file, which start and end anywhere in its blocks. */
TEST(joins_pieces_across_blocks) {
    Place place = place_new(arena);
    Text text = save_numbers(context, place.path, 600000);
    int descriptor = open(place.path, O_RDONLY | O_CLOEXEC);
    Output *output = output_open(context, place.path, ACCESS_ANY);
    const size_t sizes[] = {4096, 1 << 19, 1, (1 << 18) - 4097, 1 << 18, 0, 700001, 5, 900000};
    size_t done = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); done += sizes[i++]) {
        if (i % 2)
            output_copy(output, descriptor, done, sizes[i]);
        else
            output_write(output, (Bytes){text.data + done, sizes[i]});
    }
    ck_assert_uint_eq(output_size(output), done);
    output_commit(output);
    output_close(output);
    close(descriptor);
    place_end(&place, (Bytes){text.data, done});
}

TEST(copies_through_a_buffer) {
    Place place = place_new(arena);
    Text text = save_numbers(context, place.path, 50000);
    int descriptor = open(place.path, O_RDONLY | O_CLOEXEC);
    Output *output = output_open(context, place.path, ACCESS_ANY);
    output_write(output, (Bytes){text.data + 1, 6});
    output_copy(output, descriptor, 7, text.size - 9);
    ck_assert_uint_eq(output_size(output), text.size - 3);
    output_commit(output);
    output_close(output);
    close(descriptor);
    place_end(&place, (Bytes){text.data + 1, text.size - 3});
}
