/* Child processes: their messages, and that they leave the host of the library alone. */
#include "unit.h"

#include "os/mapping.h"
#include "os/os.h"
#include "os/process.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PATIENCE = 60 }; /* Seconds. */

static void echo(Context *context, Process *parent, UNIT_UNUSED void *data) {
    Arena arena = {.context = context};
    for (Bytes message; process_receive(parent, &arena, &message);) {
        Text reply = {.context = context};
        text_add_bytes(&reply, message);
        process_send(parent, &reply);
    }
}

static void send_text(Context *context, const Process *child, Bytes bytes) {
    Text message = {.context = context};
    text_add_bytes(&message, bytes);
    ck_assert(process_send(child, &message));
}

static void assert_echoes(Arena *arena, const Process *child, Bytes bytes) {
    Bytes reply;
    send_text(arena->context, child, bytes);
    ck_assert(process_receive(child, arena, &reply));
    ck_assert(bytes_equal(reply, bytes));
}

/* Runs a child until it ends by itself, and says how it did. */
static const char *run_to_end(Arena *arena, ProcessMain body, void *data) {
    Process child = process_start(arena->context, body, data);
    ck_assert_uint_eq(process_wait(&child, 1, PATIENCE), 0);
    ck_assert(!process_receive(&child, arena, &(Bytes){0}));
    return process_stop(&child);
}

TEST(messages_of_any_size_arrive_whole) {
    enum { LARGE = 8 << 20 };
    char *large = NEW_ARRAY(arena, char, LARGE);
    for (size_t i = 0; i < LARGE; i++)
        large[i] = (char)(i % 251);
    Process child = process_start(context, echo, NULL);
    assert_echoes(arena, &child, bytes_of(""));
    assert_echoes(arena, &child, (Bytes){large, LARGE});
    assert_echoes(arena, &child, bytes_of("after"));
    ck_assert_str_eq(process_stop(&child), strsignal(SIGKILL));
    ck_assert_int_eq(child.id, 0);
}

TEST(waiting_finds_the_child_that_has_a_message_or_times_out) {
    Process children[] = {
        process_start(context, echo, NULL), {0}, process_start(context, echo, NULL)};
    double start = os_seconds();
    ck_assert_uint_eq(process_wait(children, 3, 1), 3);
    ck_assert(os_seconds() - start >= 1);
    send_text(context, &children[2], bytes_of("ping"));
    ck_assert_uint_eq(process_wait(children, 3, 0), 2);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        process_stop(&children[i]);
}

TEST(a_child_keeps_no_file_of_the_host_open) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    Process child = process_start(context, echo, NULL);
    assert_echoes(arena, &child, bytes_of("started"));
    close(ends[1]);
    struct pollfd end = {.fd = ends[0]};
    ck_assert_int_eq(poll(&end, 1, 0), 1);
    ck_assert(end.revents & POLLHUP);
    process_stop(&child);
}

static pid_t host;

static void abort_in_child(void) {
    if (getpid() != host)
        abort();
}

static void call_exit(UNIT_UNUSED Context *context, UNIT_UNUSED Process *parent,
                      UNIT_UNUSED void *data) {
    exit(0);
}

TEST(a_child_that_exits_runs_no_handler_and_flushes_no_stream_of_the_host) {
    host = getpid();
    ck_assert_int_eq(atexit(abort_in_child), 0);
    FILE *file = tmpfile();
    ck_assert_ptr_nonnull(file);
    fputs("buffered", file);
    ck_assert_str_eq(run_to_end(arena, call_exit, NULL), "it exited");
    ck_assert_uint_eq(file_handle_info(fileno(file)).size, 0);
    fclose(file);
}

static void ignore(UNIT_UNUSED int number) {}

static void raise_signal(UNIT_UNUSED Context *context, UNIT_UNUSED Process *parent, void *number) {
    raise(*(int *)number);
}

TEST(signal_handlers_and_masks_stay_with_the_host) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    signal(SIGUSR1, ignore);
    signal(SIGUSR2, SIG_DFL);
    signal(SIGHUP, SIG_IGN);
    ck_assert_str_eq(run_to_end(arena, raise_signal, &(int){SIGUSR1}), strsignal(SIGUSR1));
    ck_assert_str_eq(run_to_end(arena, raise_signal, &(int){SIGUSR2}), strsignal(SIGUSR2));
    ck_assert_str_eq(run_to_end(arena, raise_signal, &(int){SIGHUP}), "it exited");
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    ck_assert(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1));
    ck_assert(signal(SIGUSR1, SIG_DFL) == ignore);
}

TEST(the_host_may_ignore_the_ends_of_children) {
    signal(SIGCHLD, SIG_IGN);
    Process child = process_start(context, echo, NULL);
    assert_echoes(arena, &child, bytes_of("ping"));
    process_stop(&child);
    ck_assert_str_eq(run_to_end(arena, call_exit, NULL), "it exited");
    ck_assert(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
}

static void touch(UNIT_UNUSED Context *context, UNIT_UNUSED Process *parent, void *address) {
    process_silence();
    (void)*(volatile char *)address;
}

static void fault_in_child(void *arena) {
    FILE *empty = tmpfile();
    Mapping mapping = {.context = ((Arena *)arena)->context, .label = "w.bin"};
    ck_assert(empty && mapping_open(&mapping, fileno(empty), 0, 1, false));
    ck_assert_str_eq(run_to_end(arena, touch, (void *)mapping.bytes.data), strsignal(SIGBUS));
    mapping_close(&mapping);
    fclose(empty);
}

TEST(a_fault_in_a_mapping_of_the_parent_ends_the_child) {
    ck_assert_int_eq(mappings_try(context, fault_in_child, arena), STATUS_OK);
}
