/* The JSON writer: layout, escapes, and running out of memory. */
#include <jansson.h>

#include "base/json.h"
#include "faulty_heap.h"
#include "unit.h"

TEST(the_top_two_levels_have_a_line_for_each_item) {
    Text text = {.context = context};
    JsonWriter *json = &(JsonWriter){.text = &text};
    json_begin_object(json, NULL);
    json_begin_object(json, "totals");
    json_add_unsigned(json, "most", UINT64_MAX);
    json_begin_array(json, "none");
    json_end_array(json);
    json_end_object(json);
    json_begin_array(json, "rows");
    json_begin_array(json, NULL);
    json_add_bool(json, NULL, true);
    json_add_string(json, NULL, NULL);
    json_end_array(json);
    json_add_literal(json, NULL, "-0.5");
    json_end_array(json);
    json_begin_array(json, "a\"b");
    json_end_array(json);
    json_end_object(json);
    ck_assert_str_eq(text_string(&text),
                     "{\n"
                     "  \"totals\": {\"most\": 18446744073709551615, \"none\": []},\n"
                     "  \"rows\": [\n"
                     "    [true, null],\n"
                     "    -0.5\n"
                     "  ],\n"
                     "  \"a\\\"b\": [\n"
                     "  ]\n"
                     "}\n");
}

TEST(any_bytes_make_a_string_that_is_safe_to_print) {
    static const char *const cases[][2] = {
        {"", "\"\""},
        {"a\\\n\x01", "\"a\\\\\\n\\u0001\""},
        {"\x01\x01\x01", "\"\\u0001\\u0001\\u0001\""},
        {"\x7f\u00e9\u2028\U000E0001", "\"\\u007F\u00e9\\u2028\\uDB40\\uDC01\""},
        {"\xff!", "\"\uFFFDff!\""},
        {"\uFFFD", "\"\uFFFDef\uFFFDbf\uFFFDbd\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text text = {.context = context};
        json_add_string(&(JsonWriter){.text = &text}, NULL, cases[i][0]);
        ck_assert_str_eq(text_string(&text), cases[i][1]);
    }
}

static FaultyHeap heap;

static void *allocate(size_t size) {
    return faulty_resize(&heap, NULL, size);
}

static void release(void *block) {
    faulty_resize(&heap, block, 0);
}

static void write_odd_name(void *context) {
    Text text = {.context = context};
    json_add_string(&(JsonWriter){.text = &text}, NULL, "\xff\n");
    ck_assert_str_eq(text_string(&text), "\"\uFFFDff\\n\"");
}

TEST(any_allocation_may_fail) {
    json_set_alloc_funcs(allocate, release);
    bool failed = true;
    for (int failing = 1; failed; failing++) {
        heap = (FaultyHeap){.until_failure = failing};
        Context *faulty = context_new(&(Allocator){faulty_resize, &heap});
        Status status = context_try(faulty, write_odd_name, faulty);
        context_free(faulty);
        failed = heap.until_failure < 0;
        ck_assert_int_eq(status, failed ? STATUS_MEMORY : STATUS_OK);
        ck_assert_int_eq(heap.live, 0);
    }
    json_set_alloc_funcs(malloc, free);
}
