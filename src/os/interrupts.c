/* Putting off the signals that end a process. */
#include "os/interrupts.h"

#include "base/context.h"

static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};

void interrupts_hold(Interrupts *interrupts) {
    if (interrupts->held)
        return;
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    sigemptyset(&interrupts->added);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        /* A blocked signal becomes pending even when it is ignored, as under nohup. */
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            !sigismember(&before, endings[i]))
            sigaddset(&interrupts->added, endings[i]);
    }
    interrupts->held = pthread_sigmask(SIG_BLOCK, &interrupts->added, NULL) == 0;
}

void interrupts_resume(Interrupts *interrupts) {
    if (interrupts->held)
        pthread_sigmask(SIG_UNBLOCK, &interrupts->added, NULL);
    interrupts->held = false;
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
