/* Counts the matches that stay declined. The driver lists each attempt that the engine declined.
 * Many are repeats, or are of nodes that later changed, so each place is tried once more. */
#include "rewrite/rounding/rounding.h"

#include <stdlib.h>

static int by_place(const void *a, const void *b) {
    const DeclinedMatch *x = a;
    const DeclinedMatch *y = b;
    if (x->rule->index != y->rule->index)
        return x->rule->index < y->rule->index ? -1 : 1;
    return (x->root->id > y->root->id) - (x->root->id < y->root->id);
}

static void count_declines(void *data) {
    Run *run = data;
    bool is_counted = false;
    const Code *tried = NULL;
    for (size_t i = 0; i < run->declines.count; i++) {
        const DeclinedMatch *match = &run->declines.items[i];
        if (i > 0 && by_place(match - 1, match) != 0) {
            is_counted = false;
            tried = NULL;
        }
        if (is_counted || match->code == tried || match->root->removed ||
            (match->rule->rule.once && once_is_marked(run, match->root, match->rule)))
            continue;
        tried = match->code;
        is_counted =
            !run_probe(run, match->rule, match->code, match->root) && vm_was_declined(run->vm);
        tally_of(run, match->rule)->declined += is_counted;
    }
}

void run_count_declines(Run *run) {
    if (run->declines.count == 0 || run_is_stopped(run) || run->options.observer ||
        run->has_broken_vm)
        return;
    qsort(run->declines.items, run->declines.count, sizeof(DeclinedMatch), by_place);
    run_speculate(run, count_declines, run);
    rounding_free(run);
}
