/* Contexts, arenas, vectors, tables, text and random numbers. */
#include <math.h>

#include "base/map.h"
#include "base/random.h"
#include "base/sparse.h"
#include "base/vector.h"
#include "faulty_heap.h"
#include "unit.h"

static void fail_plainly(void *context) {
    context_fail(context, STATUS_FILE, "cannot read %s", "a.onnx");
}

static void fail_again(void *context) {
    Status status = context_try(context, fail_plainly, context);
    context_fail(context, status, "outer: %s", context_message(context));
}

TEST(failures_nest) {
    ASSERT_FAILS(context, fail_again, context, STATUS_FILE, "outer: cannot read a.onnx");
}

static void overflow_arena(void *arena) {
    arena_alloc(arena, SIZE_MAX / 2 + 2, 2);
}

static void overflow_heap(void *context) {
    heap_alloc(context, SIZE_MAX - 1);
}

TEST(sizes_cannot_wrap) {
    ASSERT_FAILS(context, overflow_arena, arena, STATUS_MEMORY, "out of memory");
    ASSERT_FAILS(context, overflow_heap, context, STATUS_MEMORY, "out of memory");
}

static void log_a(void *text) {
    text_add(text, "a");
}

static void log_b(void *text) {
    text_add(text, "b");
}

TEST(cleanups_run_once_newest_first) {
    Text log = {.context = context};
    Context *inner = context_new(NULL);
    context_defer(inner, log_a, &log);
    Cleanup *early = context_defer(inner, log_a, &log);
    context_defer(inner, log_b, &log);
    context_release(inner, early);
    context_free(inner);
    ck_assert_str_eq(text_string(&log), "aba");
}

static void allocate_widely(void *context) {
    Arena arena = {.context = context};
    Text text = {.context = context};
    Map map = {0};
    for (int i = 0; i < 500; i++) {
        map_put_text(context, &map, arena_printf(&arena, "name%d", i), &map);
        text_printf(&text, "%d", i);
    }
    context_fail(context, STATUS_USAGE, "finished");
}

TEST(no_failed_allocation_leaks) {
    Status status = STATUS_MEMORY;
    int allowed = 0;
    for (; status == STATUS_MEMORY; allowed++) {
        FaultyHeap heap = {.until_failure = allowed};
        Context *inner = context_new(&(Allocator){faulty_resize, &heap});
        if (inner)
            status = context_try(inner, allocate_widely, inner);
        context_free(inner);
        ck_assert_int_eq(heap.live, 0);
    }
    ck_assert_int_eq(status, STATUS_USAGE);
    ck_assert_int_gt(allowed, 10);
}

TEST(arena_memory_is_zeroed_after_a_rewind) {
    const char *kept = arena_strdup(arena, "kept");
    ArenaMark mark = arena_mark(arena);
    for (int round = 0; round < 3; round++) {
        for (size_t size = 1; size < 2000000; size = size * 3 + 1) {
            char *block = arena_alloc(arena, size, 1);
            ck_assert((uintptr_t)block % 8 == 0 && block[0] == 0 && block[size - 1] == 0);
            memset(block, 1, size);
        }
        arena_rewind(arena, mark);
    }
    ck_assert_str_eq(kept, "kept");
    arena_free(arena);
    ck_assert_ptr_nonnull(arena_alloc(arena, 0, 0));
    ck_assert_uint_eq(strlen(arena_printf(arena, "%500d", 1)), 500);
}

TEST(vectors_keep_their_items) {
    VECTOR(int) on_heap = {0};
    VECTOR(int) in_arena = {0};
    for (int i = 0; i < 100; i++) {
        VECTOR_PUSH(context, &on_heap, i);
        ARENA_PUSH(arena, &in_arena, i);
    }
    for (int i = 0; i < 100; i++)
        ck_assert(on_heap.items[i] == i && in_arena.items[i] == i);
}

static bool is_same(const void *item, const void *key) {
    return item == key;
}

TEST(table_agrees_with_an_array) {
    bool present[200] = {0};
    Table table = {0};
    Random random = {1};
    for (int step = 0; step < 5000; step++) {
        uint64_t i = random_next(&random) % COUNT_OF(present);
        uint64_t hash = i % 37;
        ck_assert((table_find(&table, hash, is_same, &present[i]) != NULL) == present[i]);
        table_remove(&table, hash, &present[i]);
        present[i] = !present[i];
        if (present[i])
            table_add(context, &table, hash, &present[i]);
    }
}

TEST(maps_find_by_text_or_address) {
    char values[100];
    Map by_text = {0};
    Map by_address = {0};
    for (int i = 0; i < 200; i++) {
        map_put_text(context, &by_text, arena_printf(arena, "%d", i / 2), &values[i / 2]);
        map_put(context, &by_address, &values[i / 2], &values[99 - i / 2]);
    }
    ck_assert(by_text.count == 100 && by_address.count == 100);
    for (int i = 0; i < 100; i++) {
        ck_assert_ptr_eq(map_get_text(&by_text, arena_printf(arena, "%d", i)), &values[i]);
        ck_assert_ptr_eq(map_get(&by_address, &values[i]), &values[99 - i]);
    }
    ck_assert(!map_get_text(&by_text, "100") && !map_get(&by_address, arena));
}

static bool glob(const char *pattern, const char *text) {
    return glob_matches(bytes_of(pattern), bytes_of(text));
}

TEST(globs) {
    ck_assert(glob("", "") && glob("*", "") && glob("a*c", "a/b/c") && glob("*ab", "aab"));
    ck_assert(glob("?", "\xc3\xa9") && glob("[a]", "[a]") && glob("a*", "a*b"));
    ck_assert(!glob("?", "") && !glob("a*c", "acb") && !glob("[a]", "a") && !glob("", "a"));
}

TEST(names_are_escaped) {
    Text text = {.context = context};
    text_add_printable(&text, bytes_of("\x1b\xc3\xa9\xc2\x9b\xed\xa0\x80\xc0\x80\"\xe2"));
    text_add_quoted(&text, (Bytes){"\"\\\0", 3});
    ck_assert_str_eq(text_string(&text), "\\x1b\xc3\xa9\\xc2\\x9b\\xed\\xa0\\x80\\xc0\\x80\"\\xe2"
                                         "\"\\\"\\\\\\x00\"");
}

TEST(numbers_are_short) {
    const double numbers[] = {0, -0.0, 1, 1500, 0.25, -12.5, 1e-4, 1e-5, 1.5e16, -INFINITY, NAN};
    Text text = {.context = context};
    text_add_number(&text, 0.1F, true);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        text_add(&text, " ");
        text_add_number(&text, numbers[i], false);
    }
    ck_assert_str_eq(text_string(&text), "0.1 0 -0 1 1500 0.25 -12.5 0.0001 1e-5 1.5e16 -inf nan");
}

TEST(numbers_read_back) {
    Text text = {.context = context};
    Random random = {2};
    for (int i = 0; i < 1000; i++) {
        double number = ldexp(random_normal(&random) / 3, (int)random_between(&random, -70, 70));
        text_clear(&text);
        text_add_number(&text, number, false);
        ck_assert(strtod(text_string(&text), NULL) == number);
    }
}

TEST(a_sparse_array_takes_memory_only_where_it_is_written) {
    enum { COUNT = 100000 };
    SparseArray array = sparse_new(arena, COUNT, sizeof(size_t));
    size_t *first = sparse_at(&array, 0);
    for (size_t i = 0; i < 100; i++)
        *(size_t *)sparse_at(&array, COUNT - 1 - i) = i;
    for (size_t i = 0; i < 100; i++)
        ck_assert_uint_eq(*(const size_t *)sparse_find(&array, COUNT - 1 - i), i);
    ck_assert_ptr_eq(sparse_find(&array, 0), first);
    ck_assert_uint_eq(*first, 0);
    ck_assert_ptr_null(sparse_find(&array, COUNT / 2));
    ck_assert_uint_lt(context_bytes_held(context), COUNT * sizeof(size_t) / 4);
}

TEST(random_numbers_are_fixed_and_in_range) {
    Random random = {0};
    ck_assert_uint_eq(random_next(&random), 0xe220a8397b1dcdafU);
    unsigned seen = 0;
    for (int i = 0; i < 100; i++)
        seen |= 1U << (random_between(&random, -2, 2) + 3);
    ck_assert_uint_eq(seen, 0x3e);
    ck_assert_int_ne(random_between(&random, INT64_MIN, INT64_MAX), INT64_MIN);
}

TEST(finds_bytes_within_bytes) {
    Bytes text = {"aab\0abc!", 7};
    ck_assert_ptr_eq(bytes_find(text, bytes_of("ab")), text.data + 1);
    ck_assert_ptr_eq(bytes_find(text, bytes_of("abc")), text.data + 4);
    ck_assert_ptr_eq(bytes_find(text, bytes_of("")), text.data);
    ck_assert_ptr_null(bytes_find(text, bytes_of("c!")));
}

TEST(ignores_the_case_only_of_letters) {
    ck_assert(starts_with_any_case("Model.ONNX.bak", "model.onnx"));
    ck_assert(!starts_with_any_case("mod", "model"));
    ck_assert(!starts_with_any_case("[", "{"));
}
