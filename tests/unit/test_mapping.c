/* A mapped file that shrinks is an error, and every other SIGBUS stays the host's. */
#include "unit.h"

#include "os/mapping.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 200 };

typedef void (*Handler)(int number, siginfo_t *info, void *state);

static _Thread_local sigjmp_buf recovery;
static _Thread_local volatile sig_atomic_t calls;
static struct sigaction displaced;

static void touch(void *address) {
    (void)*(volatile char *)address;
}

/* An empty file has no page to give. */
static Status touch_own_page(void) {
    FILE *file = tmpfile();
    Mapping mapping = {.context = context_new(NULL), .label = "w.bin"};
    ck_assert(file && mapping_open(&mapping, fileno(file), 0, 1, false));
    Status status = mappings_try(mapping.context, touch, (void *)mapping.bytes.data);
    ASSERT_CONTAINS(context_message(mapping.context), "w.bin: it was cut short");
    mapping_close(&mapping);
    context_free(mapping.context);
    fclose(file);
    return status;
}

static void touch_host_page(UNIT_UNUSED void *data) {
    FILE *file = tmpfile();
    ck_assert_ptr_nonnull(file);
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    fclose(file);
    if (sigsetjmp(recovery, 1) == 0)
        touch(page);
    munmap(page, 1);
}

static void count(UNIT_UNUSED int number, UNIT_UNUSED siginfo_t *info, UNIT_UNUSED void *state) {
    calls++;
}

static void recover(int number, siginfo_t *info, UNIT_UNUSED void *state) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    calls += info->si_code == BUS_ADRERR && sigismember(&mask, number);
    siglongjmp(recovery, 1);
}

static void chain(int number, siginfo_t *info, void *state) {
    calls++;
    displaced.sa_sigaction(number, info, state);
}

static void set_handler(Handler handler, int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaction(SIGBUS, &action, &displaced);
}

static Handler handler_now(void) {
    struct sigaction action;
    sigaction(SIGBUS, NULL, &action);
    return action.sa_sigaction;
}

static void *fault_both_ways(UNIT_UNUSED void *data) {
    for (int i = 0; i < ROUNDS; i++) {
        ck_assert_int_eq(touch_own_page(), STATUS_FILE);
        touch_host_page(NULL);
    }
    ck_assert_int_eq(calls, ROUNDS);
    return NULL;
}

TEST(each_fault_reaches_its_owner_in_every_thread) {
    set_handler(recover, 0);
    pthread_t threads[THREADS];
    /* Under qemu, a signal may get one handler with the flags of another that is being set. */
    size_t thread_count = unit_is_quick() ? 1 : THREADS;
    for (size_t i = 0; i < thread_count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, fault_both_ways, NULL), 0);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    mappings_try(context, touch_host_page, NULL);
    ck_assert_int_eq(calls, 1);
    ck_assert(handler_now() == recover);
}

TEST(a_thread_may_block_every_signal) {
    sigset_t mask;
    sigfillset(&mask);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    ck_assert_int_eq(touch_own_page(), STATUS_FILE);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    ck_assert(sigismember(&mask, SIGBUS));
}

static void assert_host_fault_kills(Context *context) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGALRM, SIG_DFL);
        alarm(10);
        mappings_try(context, touch_host_page, NULL);
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

TEST(a_fault_that_would_kill_the_host_still_does) {
    signal(SIGBUS, SIG_DFL);
    assert_host_fault_kills(context);
    signal(SIGBUS, SIG_IGN);
    assert_host_fault_kills(context);
    set_handler(count, (int)SA_RESETHAND);
    assert_host_fault_kills(context);
}

static void set_chain(UNIT_UNUSED void *data) {
    set_handler(chain, 0);
}

TEST(a_handler_that_is_set_during_a_call_stays_and_may_chain) {
    set_handler(recover, 0);
    mappings_try(context, set_chain, NULL);
    mappings_try(context, touch_host_page, NULL);
    ck_assert_int_eq(calls, 2);
    ck_assert(handler_now() == chain);

    sigaction(SIGBUS, &displaced, NULL);
    mappings_try(context, touch_host_page, NULL);
    ck_assert_int_eq(calls, 3);
    ck_assert(handler_now() == recover);
}
