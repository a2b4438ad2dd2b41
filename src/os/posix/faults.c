/* Catching SIGBUS in a mapped file, and passing any other on to the host's handler. */
#include "os/mapping.h"
#include "os/system.h"

#include <pthread.h>
#include <signal.h>

static struct sigaction earlier;
static bool is_displaced; /* A handler that was set over on_fault may pass signals back to it. */

/* Does what the system would have done. It restores the mask when on_fault returns. */
static void pass_on(int number, siginfo_t *info, void *state) {
    if (earlier.sa_handler == SIG_IGN && info->si_code <= 0)
        return;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN ||
        (earlier.sa_flags & SA_RESETHAND))
        signal(number, SIG_DFL);
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
        raise(number);
        return;
    }
    sigset_t mask = earlier.sa_mask;
    if (!(earlier.sa_flags & SA_NODEFER))
        sigaddset(&mask, number);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    if (earlier.sa_flags & SA_SIGINFO)
        earlier.sa_sigaction(number, info, state);
    else
        earlier.sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *state) {
    if (info->si_code == BUS_ADRERR)
        mappings_fail_at(info->si_addr);
    pass_on(number, info, state);
}

void system_catch_faults(void) {
    /* The handler leaves by a jump, which would not unblock the signal. */
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART};
    struct sigaction now;
    sigaction(SIGBUS, NULL, &now);
    bool passes_nothing_back = now.sa_handler == SIG_DFL || now.sa_handler == SIG_IGN ||
                               now.sa_handler == earlier.sa_handler;
    if (now.sa_sigaction == on_fault || (is_displaced && !passes_nothing_back))
        return;
    earlier = now;
    sigaction(SIGBUS, &action, NULL);
}

/* A handler that the host has set meanwhile stays. */
void system_stop_catching_faults(void) {
    struct sigaction now;
    sigaction(SIGBUS, NULL, &now);
    is_displaced = now.sa_sigaction != on_fault;
    if (!is_displaced)
        sigaction(SIGBUS, &earlier, NULL);
}

Status system_try_with_faults(Context *context, void (*body)(void *data), void *data) {
    /* A fault kills a thread that blocks its signal, as workers often do. */
    sigset_t bus;
    sigset_t before;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, &before);
    Status status = context_try(context, body, data);
    if (sigismember(&before, SIGBUS))
        pthread_sigmask(SIG_BLOCK, &bus, NULL);
    return status;
}
