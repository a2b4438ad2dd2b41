/* The spelling of paths. */
#include "unit.h"

#include "os/path.h"

#include <stdio.h>

#define SEPARATOR PATH_LIST_SEPARATOR

TEST(joins_with_one_slash) {
    static const char *const rows[][3] = {
        {"a", "b", "a/b"}, {"a/", "b", "a/b"}, {"/", "b", "/b"},  {"", "b", "b"},
        {".", "b", "b"},   {"./", "b", "./b"}, {"a", "/b", "/b"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        ck_assert_str_eq(path_join(arena, rows[i][0], rows[i][1]), rows[i][2]);
}

TEST(a_relative_path_stays_inside_unless_it_climbs) {
    ck_assert(path_stays_inside(arena, "./a//b..c"));
    ck_assert(!path_stays_inside(arena, "a/../b") && !path_stays_inside(arena, "/a"));
    ck_assert(path_is_name("a.b") && !path_is_name("a/b") && !path_is_name(".") &&
              !path_is_name(""));
}

TEST(a_list_of_folders_has_no_empty_items) {
    StringList list = path_split_list(arena, SEPARATOR "a" SEPARATOR SEPARATOR "b/c" SEPARATOR);
    ck_assert_uint_eq(list.count, 2);
    ck_assert_str_eq(list.items[0], "a");
    ck_assert_str_eq(list.items[1], "b/c");
    ck_assert_uint_eq(path_split_list(arena, NULL).count, 0);
}

TEST(a_path_to_a_descriptor_is_not_shared_with_a_child) {
    FILE *file = fopen(RWC_SOURCE_DIR "/README.md", "r");
    ck_assert_ptr_nonnull(file);
    ck_assert(path_is_shareable("README.md"));
    ck_assert(!path_is_shareable("docs"));
    ck_assert(!path_is_shareable(arena_printf(arena, "/dev/fd/%d", fileno(file))));
    ck_assert(!path_is_shareable(arena_printf(arena, "/proc/self/fd/%d", fileno(file))));
    fclose(file);
}
