/* List fields. A writer may pack their items, store them singly, or mix the two. */
#include "onnx/reader.h"

#include <string.h>

/* A single item has the same bytes as a packed run of one. */
static bool next_run(NumberList *numbers) {
    for (Field field; wire_next(&numbers->rest, &field);)
        if (field.tag == numbers->tag || field.tag == PACKED(numbers->tag)) {
            numbers->run = field.bytes;
            return true;
        }
    return false;
}

static _Noreturn void fail_damaged(const NumberList *numbers) {
    reader_fail(numbers->reader, "it is damaged: a list of numbers ends in the middle of one");
}

static size_t count_run(const NumberList *numbers) {
    Bytes run = numbers->run;
    if (TAG_TYPE(numbers->tag) != WIRE_VARINT) {
        size_t width = TAG_TYPE(numbers->tag) == WIRE_FIXED32 ? 4 : 8;
        if (run.size % width != 0)
            fail_damaged(numbers);
        return run.size / width;
    }
    size_t count = 0;
    for (size_t i = 0; i < run.size; i++)
        count += (unsigned char)run.data[i] < 0x80;
    if (run.size > 0 && (unsigned char)run.data[run.size - 1] >= 0x80)
        fail_damaged(numbers);
    return count;
}

size_t numbers_count(NumberList numbers) {
    size_t count = 0;
    while (next_run(&numbers))
        count += count_run(&numbers);
    return count;
}

uint64_t numbers_next(NumberList *numbers) {
    while (numbers->run.size == 0)
        if (!next_run(numbers))
            fail_damaged(numbers);
    uint64_t number;
    if (!wire_varint(&numbers->run, &number))
        fail_damaged(numbers);
    return number;
}

const int64_t *numbers_as_ints(NumberList numbers, size_t count) {
    int64_t *items = NEW_ARRAY(numbers.reader->arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (int64_t)numbers_next(&numbers);
    return items;
}

void numbers_copy(NumberList numbers, void *to) {
    for (char *end = to; next_run(&numbers); end += numbers.run.size)
        memcpy(end, numbers.run.data, numbers.run.size);
}

const Bytes *reader_strings(Reader *reader, Bytes message, uint32_t tag, size_t *count) {
    VECTOR(Bytes) strings = {0};
    for (Field field; wire_next(&message, &field);)
        if (field.tag == tag)
            ARENA_PUSH(reader->arena, &strings, field.bytes);
    *count = strings.count;
    return strings.items ? strings.items : NEW_ARRAY(reader->arena, Bytes, 0);
}
