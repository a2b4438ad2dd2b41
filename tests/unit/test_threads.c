/* Threads share one compiled rule set. scripts/test-threads runs this under ThreadSanitizer. */
#include "pack_models.h"

enum { THREADS = 3, MOST_MODELS = 150 };

static size_t share_pack(Arena *arena, const char *pack) {
    Models models = models_of(arena, pack, MOST_MODELS);
    rwc_rules *rules = compile(pack, false);
    rwc_options *options = rwc_options_new();
    Worker alone = {.rules = rules, .options = options, .models = &models};
    Worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = alone;
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    work(&alone); /* Last, so that the threads are the first to use the rules. */
    ck_assert_uint_eq(alone.errors, 0);
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_msg(workers[i].hash == alone.hash, "%s gave another result in a thread", pack);
    rwc_options_free(options);
    rwc_rules_free(rules);
    return alone.firings;
}

TEST(threads_get_the_results_that_one_does) {
    size_t firings = 0;
    for (size_t i = 0; tested_pack(i); i++)
        firings += share_pack(arena, tested_pack(i));
    ck_assert_uint_gt(firings, unit_is_quick() ? 0 : MOST_MODELS);
}
