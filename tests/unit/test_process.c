/* Child processes: their messages, their ends, and that they leave the library's host alone. The
 * child is process_child.c. */
#include "unit.h"

#include "os/folder.h"
#include "os/os.h"
#include "os/process.h"
#include "os/system.h"

#ifndef _WIN32
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#endif

enum { PATIENCE = 60 }; /* Seconds. */

#ifdef _WIN32
#define TEMPORARY_VARIABLE "TMP"
#else
#define TEMPORARY_VARIABLE "TMPDIR"
#endif

extern const Bytes child_executable;

static Bytes executable(void) {
#ifdef EMULATED_CHILD
    return bytes_of("#!/bin/sh\nexec " EMULATED_CHILD " \"$@\"\n");
#else
    return child_executable;
#endif
}

static Process *start(Arena *arena) {
    Process *child = process_new(arena, executable());
    process_start(child);
    return child;
}

static void send_bytes(Arena *arena, Process *child, Bytes bytes) {
    Text message = {.context = arena->context};
    text_add_bytes(&message, bytes);
    ck_assert(process_send(child, &message));
}

static void assert_receives(Arena *arena, Process *child, Bytes bytes) {
    Bytes reply;
    ck_assert(process_wait(child, PATIENCE));
    ck_assert(process_receive(child, arena, &reply));
    ck_assert(bytes_equal(reply, bytes));
}

static void assert_survives(Arena *arena, Process *child, const char *request) {
    send_bytes(arena, child, bytes_of(request));
    assert_receives(arena, child, bytes_of(request));
}

/* The request must end the child. Says how it did. */
static const char *end_by(Arena *arena, Process *child, const char *request) {
    send_bytes(arena, child, bytes_of(request));
    ck_assert(process_wait(child, PATIENCE));
    ck_assert(!process_receive(child, arena, &(Bytes){0}));
    ck_assert(!process_send(child, &(Text){.context = arena->context}));
    return process_stop(child);
}

TEST(messages_of_any_size_arrive_whole) {
    static const size_t sizes[] = {0, 1, 32767, 32768, 32769, 8 << 20, 5};
    char *bytes = NEW_ARRAY(arena, char, 8 << 20);
    for (size_t i = 0; i < 8 << 20; i++)
        bytes[i] = (char)(i % 251);
    Process *child = start(arena);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        send_bytes(arena, child, (Bytes){bytes, sizes[i]});
        assert_receives(arena, child, (Bytes){bytes, sizes[i]});
    }
}

TEST(a_child_that_hangs_times_out_and_starts_again) {
    Process *child = start(arena);
    send_bytes(arena, child, bytes_of("hang"));
    double before = os_seconds();
    ck_assert(!process_wait(child, 1));
    ck_assert(os_seconds() - before >= 1);
    ck_assert(!process_is_stopped(child));
    process_stop(child);
    ck_assert(process_is_stopped(child));
    process_start(child);
    assert_survives(arena, child, "ping");
}

TEST(a_crash_ends_only_the_child) {
    Process *other = start(arena);
    ck_assert_str_eq(end_by(arena, start(arena), "exit"), "it exited");
    const char *cause = end_by(arena, start(arena), "crash");
    /* A sanitizer catches the fault, and exits. */
    ck_assert_str_eq(cause, ARENA_POISONS ? "it exited" : "Segmentation fault");
    assert_survives(arena, other, "ping");
}

/* It holds the folder's lock. */
static void start_busy_grandchild(Arena *arena, Process *child, const char *folder) {
    Bytes request = bytes_of(arena_printf(arena, "grandchild %s", folder));
    send_bytes(arena, child, request);
    send_bytes(arena, child, executable());
    assert_receives(arena, child, request);
}

TEST(a_busy_child_ends_with_its_parent) {
    const char *folder = temporary_folder_new(arena).path;
    Process *child = start(arena);
    start_busy_grandchild(arena, child, folder);
    FolderLock probe = {.handle = system_open_folder(folder)};
    ck_assert(!system_try_lock(&probe));
    system_close(probe.handle);
    process_stop(child);
    FolderLock lock = {0};
    ck_assert(folder_lock(arena, &lock, folder));
    folder_unlock(&lock);
}

static void start_what_is_no_program(void *arena) {
    Process *child = process_new(arena, bytes_of("no program"));
    process_start(child);
    /* Some systems only find out in the child. */
    if (!process_receive(child, arena, &(Bytes){0}))
        context_fail(((Arena *)arena)->context, STATUS_FILE, "can't start a process");
}

TEST(a_program_that_does_not_start_is_an_error) {
    ASSERT_FAILS(context, start_what_is_no_program, arena, STATUS_FILE, "can't start a process");
}

static size_t count_entries(Arena *arena, const char *folder) {
    FolderEntries entries = {0};
    ck_assert_int_eq(folder_list(arena, folder, &entries), FOLDER_LISTED);
    return entries.count;
}

TEST(temporary_folders_go_with_a_process_that_runs_no_cleanup) {
    const char *folder = arena_printf(arena, "%s/a & \xc3\xa9", temporary_folder_new(arena).path);
    ck_assert(folder_make(arena, folder));
    Process *child = process_new(arena, executable());
    os_set_variable(TEMPORARY_VARIABLE, folder);
    process_start(child);
    os_set_variable(TEMPORARY_VARIABLE, NULL);
    start_busy_grandchild(arena, child, temporary_folder_new(arena).path);
    assert_survives(arena, child, "temporary");
    size_t count = count_entries(arena, folder);
    system_sleep(1000); /* They must not go too soon. */
    ck_assert(count > 0 && count_entries(arena, folder) == count);
    send_bytes(arena, child, bytes_of("exit"));
    for (double deadline = os_seconds() + PATIENCE; count_entries(arena, folder) > 0;
         system_sleep(20))
        ck_assert(os_seconds() < deadline);
}

#ifdef __linux__
#include <errno.h>
#include <fcntl.h>

static bool hides_proc;

/* Stands in for the C library's. */
int access(const char *name, int type) {
    errno = ENOENT;
    return hides_proc && strncmp(name, "/proc/", 6) == 0 ? -1 : faccessat(AT_FDCWD, name, type, 0);
}

TEST(linux_needs_no_temporary_folder) {
    os_set_variable(TEMPORARY_VARIABLE, "/dev/null");
    assert_survives(arena, start(arena), "ping");
    os_set_variable(TEMPORARY_VARIABLE, NULL);
}

/* An emulator keeps the limit from applying. */
#ifndef EMULATED_CHILD
TEST(the_limit_on_memory_can_be_lifted) {
    Process *child = start(arena);
    assert_survives(arena, child, "limit 100");
    assert_survives(arena, child, "allocate 10");
    assert_survives(arena, child, "limit 0");
    assert_survives(arena, child, "allocate 500");
    assert_survives(arena, child, "limit 100");
    ck_assert_str_eq(end_by(arena, child, "allocate 500"), "it exited");
}
#endif
#endif

static void start_and_ping(void *arena) {
    assert_survives(arena, start(arena), "ping");
}

TEST(an_executable_on_the_disk_goes_with_the_context) {
#ifdef __linux__
    hides_proc = true;
#endif
    const char *folder = temporary_folder_new(arena).path;
    os_set_variable(TEMPORARY_VARIABLE, folder);
    Arena inner = {.context = context_new(NULL)};
    Status status = context_try(inner.context, start_and_ping, &inner);
    os_set_variable(TEMPORARY_VARIABLE, NULL);
    ck_assert_msg(status == STATUS_OK, "%s", context_message(inner.context));
    ck_assert_uint_eq(count_entries(arena, folder), 1);
    context_free(inner.context);
    ck_assert_uint_eq(count_entries(arena, folder), 0);
}

#ifndef _WIN32
TEST(a_child_keeps_no_file_of_the_host_open) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(dup2(ends[1], 100), 100);
    assert_survives(arena, start(arena), "started");
    close(ends[1]);
    close(100);
    struct pollfd end = {.fd = ends[0]};
    ck_assert_int_eq(poll(&end, 1, 0), 1);
    ck_assert(end.revents & POLLHUP);
}

TEST(the_host_may_have_closed_its_standard_streams) {
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    assert_survives(arena, start(arena), "ping");
    ck_assert_int_eq(dup(STDERR_FILENO), STDIN_FILENO);
    ck_assert_int_eq(dup(STDERR_FILENO), STDOUT_FILENO);
}

static void ignore(UNIT_UNUSED int number) {}

static const char *raising(Arena *arena, int number) {
    return arena_printf(arena, "raise %d", number);
}

TEST(signal_handlers_and_masks_stay_with_the_host) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    signal(SIGUSR1, ignore);
    signal(SIGUSR2, SIG_DFL);
    signal(SIGHUP, SIG_IGN);
    ck_assert_str_eq(end_by(arena, start(arena), raising(arena, SIGUSR1)), strsignal(SIGUSR1));
    ck_assert_str_eq(end_by(arena, start(arena), raising(arena, SIGUSR2)), strsignal(SIGUSR2));
    assert_survives(arena, start(arena), raising(arena, SIGHUP));
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    ck_assert(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1));
    ck_assert(signal(SIGUSR1, SIG_DFL) == ignore);
}

TEST(an_interrupt_is_no_crash) {
    signal(SIGINT, SIG_DFL);
    ck_assert_ptr_null(end_by(arena, start(arena), raising(arena, SIGINT)));
}

TEST(the_host_may_ignore_the_ends_of_children) {
    signal(SIGCHLD, SIG_IGN);
    Process *child = start(arena);
    assert_survives(arena, child, "ping");
    process_stop(child);
    ck_assert_str_eq(end_by(arena, start(arena), "exit"), "it exited");
    ck_assert(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
}
#endif
