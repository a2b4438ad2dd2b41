/* What every unit test program shares. A whole test file is:
 *
 *     #include "unit.h"
 *
 *     TEST(copies_text) {
 *         ck_assert_str_eq(arena_strdup(arena, "a"), "a");
 *     }
 *
 * TEST registers itself, and this header supplies main. Each test gets a fresh `context` and
 * `arena`, and runs inside context_try: a failure that it does not catch fails the test. Set
 * CK_FORK=no to debug, and CK_RUN_CASE=copies_text to run one test. */
#ifndef RWC_TESTS_UNIT_H
#define RWC_TESTS_UNIT_H

#include <check.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "graph/tensor.h"

#define UNIT_UNUSED __attribute__((unused))

typedef void (*UnitBody)(Context *context, Arena *arena);

typedef struct UnitCall {
    UnitBody body;
    Arena arena;
} UnitCall;

static Suite *unit_suite;

static inline void unit_call(void *data) {
    UnitCall *call = data;
    call->body(call->arena.context, &call->arena);
}

static inline void unit_run(UnitBody body) {
    Context *context = context_new(NULL);
    UnitCall call = {body, {.context = context}};
    Status status = context_try(context, unit_call, &call);
    ck_assert_msg(status == STATUS_OK, "uncaught failure: %s", context_message(context));
    context_free(context);
}

static inline void unit_register(const char *name, const TTest *test) {
    if (!unit_suite)
        unit_suite = suite_create(__BASE_FILE__);
    TCase *test_case = tcase_create(name);
    tcase_set_timeout(test_case, 300);
    tcase_add_test(test_case, test);
    suite_add_tcase(unit_suite, test_case);
}

#define TEST(name)                                                   \
    static void name##_body(Context *context, Arena *arena);         \
    START_TEST(name##_test) {                                        \
        unit_run(name##_body);                                       \
    }                                                                \
    END_TEST                                                         \
    __attribute__((constructor)) static void name##_register(void) { \
        unit_register(#name, name##_test);                           \
    }                                                                \
    static void name##_body(UNIT_UNUSED Context *context, UNIT_UNUSED Arena *arena)

/* An emulator is many times slower, so scripts/test-ports asks for fewer rounds and models. */
static inline bool unit_is_quick(void) {
    return getenv("RWC_QUICK_TESTS") != NULL;
}

static inline bool bytes_contain(Bytes bytes, const char *part) {
    for (size_t at = 0; at + strlen(part) <= bytes.size; at++)
        if (memcmp(bytes.data + at, part, strlen(part)) == 0)
            return true;
    return false;
}

#define ASSERT_CONTAINS(text, part) \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" is not in \"%s\"", part, text)

/* `body(data)` must fail with `status`, and a message that contains `part`. */
#define ASSERT_FAILS(context, body, data, status, part)             \
    do {                                                            \
        ck_assert_int_eq(context_try(context, body, data), status); \
        ASSERT_CONTAINS(context_message(context), part);            \
    } while (0)

int main(void) {
    SRunner *runner = srunner_create(unit_suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static inline Tensor *tensor_of_ints(Context *context, const int64_t *items, size_t count) {
    Tensor *tensor = tensor_new(context, DTYPE_INT64, 1, &(int64_t){(int64_t)count});
    for (size_t i = 0; i < count; i++)
        tensor_set_int(tensor, i, items[i]);
    return tensor;
}

#endif
