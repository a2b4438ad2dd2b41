/* Putting off Ctrl+C and the closing of the console. Windows runs their handlers on a new thread,
 * newest first, so one that waits holds back the rest. */
#include "os/interrupts.h"

#include "os/windows/win.h"

#include <stdatomic.h>

/* The wait has an end, since Windows lets no thread change the handlers meanwhile. */
enum { PAUSE_MS = 5, MAX_WAIT_MS = 30 * 1000 };

static atomic_int hold_count;
static atomic_int waiting_count;

static BOOL WINAPI wait_for_holds(MAYBE_UNUSED DWORD event) {
    waiting_count++;
    for (int waited = 0; hold_count > 0 && waited < MAX_WAIT_MS; waited += PAUSE_MS)
        Sleep(PAUSE_MS);
    waiting_count--;
    return FALSE;
}

void interrupts_hold(Interrupts *interrupts) {
    if (!interrupts->added && hold_count++ == 0)
        SetConsoleCtrlHandler(wait_for_holds, TRUE);
    interrupts->added = 1;
}

void interrupts_resume(Interrupts *interrupts) {
    if (interrupts->added && --hold_count == 0)
        SetConsoleCtrlHandler(wait_for_holds, FALSE);
    interrupts->added = 0;
}

bool interrupts_pending(void) {
    return waiting_count > 0;
}
