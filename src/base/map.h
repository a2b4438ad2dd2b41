/* Hash tables. All zeroes is an empty one. There is no iteration, so no result can come to
 * depend on an address. */
#ifndef RWC_BASE_MAP_H
#define RWC_BASE_MAP_H

#include "base/arena.h"
#include "base/text.h"

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);
static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    uint64_t mixed = ((hash + 1) * 0x9e3779b97f4a7c15U) ^ word;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
    return mixed ^ mixed >> 32;
}

/* A set of items that the caller hashes and compares. Items are never NULL. */
typedef struct Table {
    struct TableSlot *slots;
    size_t count;
    size_t capacity;
} Table;

typedef bool (*TableMatch)(const void *item, const void *key);

/* With no `matches`, any item of that hash will do. */
void *table_find(const Table *table, uint64_t hash, TableMatch matches, const void *key);
/* Makes room for `count` items in all, so that adding them moves nothing. */
void table_reserve(Context *context, Table *table, size_t count);
void table_add(Context *context, Table *table, uint64_t hash, void *item);
/* Removes that very item, if it is there. */
void table_remove(Table *table, uint64_t hash, const void *item);
void table_free(Context *context, Table *table);

/* A map keyed either by address or by text, not both. Keys are borrowed, and never NULL. */
typedef struct Map {
    struct MapSlot *slots;
    size_t count;
    size_t capacity;
    Arena *arena; /* If set, it grows there, and need not be freed. */
} Map;

/* A missing key gives NULL. */
void *map_get(const Map *map, const void *key);
void map_put(Context *context, Map *map, const void *key, void *value);
void *map_get_text(const Map *map, const char *key);
void map_put_text(Context *context, Map *map, const char *key, void *value);
void map_free(Context *context, Map *map);

#endif
