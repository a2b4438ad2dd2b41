/* Hash tables with linear probing. A capacity is 0 or a power of two, and at most 3/4 is used. */
#include "base/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct TableSlot {
    uint64_t hash;
    void *item;
} TableSlot;

typedef struct MapSlot {
    uint64_t hash;
    const void *key;
    void *value;
} MapSlot;

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(size > 0 ? data : "", size, seed);
}

static bool is_full(size_t count, size_t capacity) {
    return count >= capacity - capacity / 4;
}

static size_t next_capacity(size_t capacity) {
    return capacity > 0 ? capacity * 2 : 8;
}

/* Callers' hashes may be weak in their low bits, as small numbers and addresses are. */
static size_t home_of(uint64_t hash, size_t capacity) {
    return (size_t)((hash * 0x9e3779b97f4a7c15U) >> (64 - __builtin_ctzll(capacity)));
}

static size_t after(size_t index, size_t capacity) {
    return (index + 1) & (capacity - 1);
}

void *table_find(const Table *table, uint64_t hash, TableMatch matches, const void *key) {
    if (table->count == 0)
        return NULL;
    size_t i = home_of(hash, table->capacity);
    for (; table->slots[i].item; i = after(i, table->capacity))
        if (table->slots[i].hash == hash && (!matches || matches(table->slots[i].item, key)))
            break;
    return table->slots[i].item;
}

static void table_place(Table *table, TableSlot slot) {
    size_t i = home_of(slot.hash, table->capacity);
    while (table->slots[i].item)
        i = after(i, table->capacity);
    table->slots[i] = slot;
}

/* Starts at a gap, so that items with one hash stay in the order that they were added in. */
static void table_grow(Context *context, Table *table, size_t capacity) {
    Table grown = {.count = table->count, .capacity = capacity};
    grown.slots = heap_zeroed(context, grown.capacity, sizeof *grown.slots);
    size_t i = 0;
    while (i < table->capacity && table->slots[i].item)
        i++;
    for (size_t seen = 0; seen < table->capacity; seen++, i = after(i, table->capacity))
        if (table->slots[i].item)
            table_place(&grown, table->slots[i]);
    heap_free(context, table->slots);
    *table = grown;
}

void table_reserve(Context *context, Table *table, size_t count) {
    size_t capacity = table->capacity;
    while (count > 0 && is_full(count - 1, capacity))
        capacity = next_capacity(capacity);
    if (capacity > table->capacity)
        table_grow(context, table, capacity);
}

void table_add(Context *context, Table *table, uint64_t hash, void *item) {
    if (is_full(table->count, table->capacity))
        table_grow(context, table, next_capacity(table->capacity));
    table_place(table, (TableSlot){hash, item});
    table->count++;
}

void table_remove(Table *table, uint64_t hash, const void *item) {
    if (table->count == 0)
        return;
    TableSlot *slots = table->slots;
    size_t capacity = table->capacity;
    size_t gap = home_of(hash, capacity);
    while (slots[gap].item && slots[gap].item != item)
        gap = after(gap, capacity);
    if (!slots[gap].item)
        return;
    /* Moves back each later item that a search would no longer reach across the gap. */
    for (size_t i = after(gap, capacity); slots[i].item; i = after(i, capacity)) {
        size_t from_home = (i - home_of(slots[i].hash, capacity)) & (capacity - 1);
        if (from_home >= ((i - gap) & (capacity - 1))) {
            slots[gap] = slots[i];
            gap = i;
        }
    }
    slots[gap].item = NULL;
    table->count--;
}

void table_free(Context *context, Table *table) {
    heap_free(context, table->slots);
    *table = (Table){0};
}

/* The slot that holds the key, or else the empty one where it belongs. */
static MapSlot *map_slot(const Map *map, uint64_t hash, const void *key, bool by_text) {
    for (size_t i = home_of(hash, map->capacity);; i = after(i, map->capacity)) {
        MapSlot *slot = &map->slots[i];
        if (!slot->key || slot->key == key ||
            (by_text && slot->hash == hash && strcmp(slot->key, key) == 0))
            return slot;
    }
}

static void map_grow(Context *context, Map *map) {
    Map grown = {NULL, map->count, next_capacity(map->capacity), map->arena};
    grown.slots = map->arena ? NEW_ARRAY(map->arena, MapSlot, grown.capacity)
                             : heap_zeroed(context, grown.capacity, sizeof *grown.slots);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *map_slot(&grown, map->slots[i].hash, map->slots[i].key, false) = map->slots[i];
    map_free(context, map);
    *map = grown;
}

static void map_store(Context *context, Map *map, MapSlot entry, bool by_text) {
    if (is_full(map->count, map->capacity))
        map_grow(context, map);
    MapSlot *slot = map_slot(map, entry.hash, entry.key, by_text);
    map->count += !slot->key;
    *slot = entry;
}

static uint64_t hash_address(const void *key) {
    uint64_t address = (uintptr_t)key;
    return (address ^ (address >> 17)) * 0xbf58476d1ce4e5b9U;
}

static uint64_t hash_text(const char *key) {
    return XXH3_64bits(key, strlen(key));
}

void *map_get(const Map *map, const void *key) {
    return map->count > 0 ? map_slot(map, hash_address(key), key, false)->value : NULL;
}

void map_put(Context *context, Map *map, const void *key, void *value) {
    map_store(context, map, (MapSlot){hash_address(key), key, value}, false);
}

void *map_get_text(const Map *map, const char *key) {
    return map->count > 0 ? map_slot(map, hash_text(key), key, true)->value : NULL;
}

void map_put_text(Context *context, Map *map, const char *key, void *value) {
    map_store(context, map, (MapSlot){hash_text(key), key, value}, true);
}

void map_free(Context *context, Map *map) {
    if (!map->arena)
        heap_free(context, map->slots);
    *map = (Map){.arena = map->arena};
}
