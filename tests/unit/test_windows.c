/* What only Windows has: drives, backslashes, reserved names and faults as exceptions. */
#include "old_file.h"

#include "os/path.h"
#include "tools/lsp/lsp.h"

/* Last, since it has macros with names that rwc uses. */
#include "os/windows/win.h"

TEST(splits_at_drives_and_backslashes) {
    static const char *const rows[][3] = {
        {"C:\\a\\b", "C:\\a", "b"}, {"C:\\a", "C:\\", "a"}, {"C:a", "C:", "a"},
        {"a/b\\c", "a/b", "c"},     {"\\a", "\\", "a"},     {"\\\\h\\s\\a", "\\\\h\\s", "a"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ck_assert_str_eq(path_parent(arena, rows[i][0]), rows[i][1]);
        ck_assert_str_eq(path_leaf(rows[i][0]), rows[i][2]);
    }
    ck_assert_str_eq(path_join(arena, "C:", "a"), "C:a");
    ck_assert_str_eq(path_join(arena, "a", "D:b"), "D:b");
    ck_assert_str_eq(path_simplify(arena, "C:\\a\\..\\..\\b\\.\\c"), "C:/b/c");
    ck_assert(path_is_under("C:/a", "C:/") && !path_is_under("D:/a", "C:/"));
}

TEST(a_uri_has_a_slash_before_the_drive) {
    ck_assert_str_eq(uri_to_path(arena, "file:///c%3A/a%20b.rw"), "c:/a b.rw");
    ck_assert_str_eq(uri_of_path(arena, "c:\\a b.rw"), "file:///c%3A/a%20b.rw");
}

TEST(a_folder_has_one_lock) {
    Place place = place_new(arena);
    FolderLock first = {0};
    FolderLock second = {.is_open = true, .handle = system_open_folder(place.folder)};
    ck_assert(folder_lock(arena, &first, place.folder));
    ck_assert(!system_try_lock(&second));
    folder_unlock(&first);
    ck_assert(system_try_lock(&second));
    folder_unlock(&second);
}

TEST(a_temporary_folder_goes_with_all_that_is_in_it) {
    TemporaryFolder folder = temporary_folder_new(arena);
    const char *inner = path_join(arena, folder.path, "a\\\xc3\xa9");
    ck_assert(folder_make(arena, inner));
    save(context, path_join(arena, inner, "file"), bytes_of("text"));
    context_release(context, folder.cleanup);
    ck_assert_int_eq(file_info(folder.path).kind, FILE_NONE);
}

/* As Windows does when the disk under a page fails. */
static void raise_page_error(void *address) {
    RaiseException(EXCEPTION_IN_PAGE_ERROR, 0, 2, (ULONG_PTR[]){0, (ULONG_PTR)address});
}

TEST(a_failed_page_is_an_error) {
    FileHandle file = system_open(place_new(arena).path, OPEN_TO_READ);
    Mapping mapping = {.context = context, .label = "w.bin"};
    ck_assert(mapping_open(&mapping, file, 0, 1, false));
    ck_assert_int_eq(mappings_try(context, raise_page_error, (void *)mapping.bytes.data),
                     STATUS_FILE);
    ASSERT_CONTAINS(context_message(context), "can't read w.bin");
    mapping_close(&mapping);
    system_close(file);
}
