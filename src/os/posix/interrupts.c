/* Putting off the signals that end a process. */
#include "os/interrupts.h"

#include <signal.h>

static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};

static void change_mask(int how, uint32_t bits) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (bits >> i & 1)
            sigaddset(&set, endings[i]);
    pthread_sigmask(how, &set, NULL);
}

void interrupts_hold(Interrupts *interrupts) {
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        /* A blocked signal becomes pending even when it is ignored, as under nohup. */
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            !sigismember(&before, endings[i]))
            interrupts->added |= 1U << i;
    }
    change_mask(SIG_BLOCK, interrupts->added);
}

void interrupts_resume(Interrupts *interrupts) {
    if (interrupts->added)
        change_mask(SIG_UNBLOCK, interrupts->added);
    interrupts->added = 0;
}

bool interrupts_pending(void) {
    sigset_t set;
    if (sigpending(&set) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (sigismember(&set, endings[i]) == 1)
            return true;
    return false;
}
