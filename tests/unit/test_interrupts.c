/* A signal that ends the process leaves no temporary file. */
#include "old_file.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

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
