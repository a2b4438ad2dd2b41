/* The built-in functions of the language, listed once for the checker and the VM. */
#ifndef RWC_VALUE_FUNCTIONS_H
#define RWC_VALUE_FUNCTIONS_H

#define ANY_COUNT 255

/* X(ID, name, fewest arguments, most arguments). `min` and `max` take one list or several
 * numbers; `index` is (list, item). */
#define BUILTIN_FUNCTIONS(X)                \
    X(RANK, rank, 1, 1)                     \
    X(SHAPE, shape, 1, 1)                   \
    X(DIM, dim, 2, 2)                       \
    X(SIZE, size, 1, 1)                     \
    X(DTYPE, dtype, 1, 1)                   \
    X(IS_CONST, is_const, 1, 1)             \
    X(IS_INPUT, is_input, 1, 1)             \
    X(IS_OUTPUT, is_output, 1, 1)           \
    X(IS_REWRITTEN, is_rewritten, 1, 1)     \
    X(IS_DISCRETIZED, is_discretized, 1, 1) \
    X(STAYS_FINITE, stays_finite, 1, 1)     \
    X(USERS, users, 1, 1)                   \
    X(OPERATOR, operator, 1, 1)             \
    X(INPUTS, inputs, 1, 1)                 \
    X(DOWNSTREAM, downstream, 2, 2)         \
    X(BUILDS, builds, 1, 1)                 \
    X(VALUE, value, 1, 1)                   \
    X(SCALAR, scalar, 1, 1)                 \
    X(NAME, name, 1, 1)                     \
    X(NODE_NAME, node_name, 1, 1)           \
    X(METADATA, metadata, 2, 2)             \
    X(GLOB, glob, 2, 2)                     \
    X(SPLIT, split, 2, 2)                   \
    X(LEN, len, 1, 1)                       \
    X(RANGE, range, 1, 3)                   \
    X(ZIP, zip, 2, ANY_COUNT)               \
    X(ALL, all, 1, 1)                       \
    X(ANY, any, 1, 1)                       \
    X(MIN, min, 1, ANY_COUNT)               \
    X(MAX, max, 1, ANY_COUNT)               \
    X(SUM, sum, 1, 1)                       \
    X(PRODUCT, product, 1, 1)               \
    X(SORTED, sorted, 1, 1)                 \
    X(INDEX, index, 2, 2)                   \
    X(ABS, abs, 1, 1)                       \
    X(SQRT, sqrt, 1, 1)                     \
    X(BROADCAST, broadcast, 2, 2)           \
    X(BEYOND, beyond, 2, 2)                 \
    X(IS_STATIC, is_static, 1, 1)           \
    X(EQUAL_BY_NAME, equal_by_name, 2, 2)   \
    X(STAYS_NONEMPTY, stays_nonempty, 1, 1) \
    X(LOWEST, lowest, 1, 1)                 \
    X(HIGHEST, highest, 1, 1)               \
    X(BITS, bits, 1, 1)                     \
    X(KNOWN, known, 1, 1)                   \
    X(OPSET, opset, 0, 0)                   \
    X(TENSOR, tensor, 2, 2)                 \
    X(FILL, fill, 3, 3)                     \
    X(PARAMETER, parameter, 2, 2)

typedef enum FunctionId {
#define X(id, name, fewest, most) FUNCTION_##id,
    BUILTIN_FUNCTIONS(X)
#undef X
        FUNCTION_COUNT
} FunctionId;

/* The engine's passes, which `builtin` turns on. X(ID, name). */
#define BUILTIN_PASSES(X)                 \
    X(FOLD_CONSTANTS, fold_constants)     \
    X(MERGE_DUPLICATES, merge_duplicates) \
    X(REMOVE_UNUSED, remove_unused)       \
    X(INLINE_BRANCHES, inline_branches)   \
    X(INLINE_FUNCTIONS, inline_functions)

typedef enum PassId {
#define X(id, name) PASS_##id,
    BUILTIN_PASSES(X)
#undef X
        PASS_COUNT
} PassId;

#endif
