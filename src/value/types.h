/* The static types of the language: what an expression may turn out to be. */
#ifndef RWC_VALUE_TYPES_H
#define RWC_VALUE_TYPES_H

#include <stdint.h>

/* The low 16 bits are the set of possibilities. The rest is the TypeSet of a list's items, which
 * past four levels is anything. `none` fits everywhere. */
typedef uint64_t TypeSet;

enum {
    T_TENSOR = 1,
    T_NUMBER = 2, /* Dimensions too. */
    T_STRING = 4,
    T_BOOL = 8,
    T_DTYPE = 16,
    T_OPERATOR = 32,
    T_LIST = 64,
    T_ATTRS = 128, /* What `**rest` binds. */
    T_NONE = 256,
    /* Only in a built-in function's result: whatever the lists that it is given hold. */
    T_ITEM = 512,
    TYPE_SET_BITS = 16,
};

#define T_ANY UINT64_MAX
#define LIST_OF(item) ((TypeSet)(item) << TYPE_SET_BITS | T_LIST)
#define T_NUMERIC (T_NUMBER | T_BOOL)
#define T_NUMBERS LIST_OF(T_NUMERIC)
#define T_ANY_LIST LIST_OF(T_ANY)
/* The facts that can become a constant tensor. */
#define T_ELEMENT (T_NUMERIC | T_STRING)
#define T_CONTENTS (T_ELEMENT | LIST_OF(T_ELEMENT | T_ANY_LIST))

static inline TypeSet item_type(TypeSet list) {
    return list >> TYPE_SET_BITS | T_ANY << 3 * TYPE_SET_BITS;
}
/* The possibilities, `none` aside. */
static inline unsigned possible(TypeSet type) {
    return (unsigned)type & (T_NONE - 1);
}

#endif
