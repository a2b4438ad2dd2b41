/* Output files, which replace an old one whole or not at all. */
#include "old_file.h"

#include "os/system.h"

TEST(replaces_only_on_commit) {
    Place place = place_new(arena);
    Output *output = output_open(context, place.path, ACCESS_ANY);
    output_write(output, bytes_of("new"));
    output_flush(output);
    ck_assert_int_eq(count_files(&place), 2);
    ck_assert(holds(&place, bytes_of("old")));
    output_commit(output);
    output_close(output);
    place_end(&place, bytes_of("new"));
}

TEST(freeing_the_context_drops_the_file) {
    Place place = place_new(arena);
    Context *other = context_new(NULL);
    output_write(output_open(other, place.path, ACCESS_ANY), bytes_of("new"));
    context_free(other);
    place_end(&place, bytes_of("old"));
}

/* Saves and returns a text in which no stretch repeats. */
static Text save_numbers(Context *context, const char *path, int count) {
    Text text = {.context = context};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%d,", i);
    save(context, path, (Bytes){text.data, text.size});
    return text;
}

/* Pieces of all sizes, from memory and from a file, which start and end anywhere in its blocks. */
TEST(joins_pieces_across_blocks) {
    Place place = place_new(arena);
    Text text = save_numbers(context, place.path, 600000);
    FileHandle descriptor = system_open(place.path, OPEN_TO_READ);
    Output *output = output_open(context, place.path, ACCESS_ANY);
    const size_t sizes[] = {4096, 1 << 19, 1, (1 << 18) - 4097, 1 << 18, 0, 700001, 5, 900000};
    size_t done = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); done += sizes[i++]) {
        if (i % 2)
            output_copy(output, descriptor, done, sizes[i]);
        else
            output_write(output, (Bytes){text.data + done, sizes[i]});
    }
    ck_assert_uint_eq(output_size(output), done);
    output_commit(output);
    output_close(output);
    system_close(descriptor);
    place_end(&place, (Bytes){text.data, done});
}

TEST(copies_through_a_buffer) {
    Place place = place_new(arena);
    Text text = save_numbers(context, place.path, 50000);
    FileHandle descriptor = system_open(place.path, OPEN_TO_READ);
    Output *output = output_open(context, place.path, ACCESS_ANY);
    output_write(output, (Bytes){text.data + 1, 6});
    output_copy(output, descriptor, 7, text.size - 9);
    ck_assert_uint_eq(output_size(output), text.size - 3);
    output_commit(output);
    output_close(output);
    system_close(descriptor);
    place_end(&place, (Bytes){text.data + 1, text.size - 3});
}

TEST(replaces_a_file_that_is_mapped) {
    Place place = place_new(arena);
    Text text = save_numbers(context, place.path, 50000);
    Input *input = input_open(arena, place.path);
    ck_assert(input->is_mapped);
    save(context, place.path, bytes_of("new"));
    ck_assert(bytes_equal(input->bytes, (Bytes){text.data, text.size}));
    input_close(input);
    place_end(&place, bytes_of("new"));
}
