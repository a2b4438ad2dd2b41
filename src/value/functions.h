/* The built-in functions. A row here is all that the checker, the compiler and the VM know of one:
 *
 *     X(name, fewest arguments, most arguments, reach, result type, argument types...)
 *
 * The types are those of types.h, and the last argument type repeats. The reach is FAR if it reads
 * more of the graph than the tensors that it is given and their producers, and otherwise NEAR. A
 * function with 1 to ANY_COUNT arguments also takes one list of them, as `max` does, and gets a
 * splat as such. */
#ifndef RWC_VALUE_FUNCTIONS_H
#define RWC_VALUE_FUNCTIONS_H

#include "value/types.h"
#include "value/value.h"

#define ANY_COUNT 255

/* These need no model, so they also work while rules load. Each is a FACT_FUNCTION in functions.c.
 */
#define FACT_FUNCTIONS(X)                                                             \
    X(name, 1, 1, FAR, T_STRING, T_TENSOR | T_OPERATOR | T_DTYPE)                     \
    X(glob, 2, 2, NEAR, T_BOOL, T_STRING)                                             \
    X(split, 2, 2, NEAR, LIST_OF(T_STRING), T_STRING)                                 \
    X(len, 1, 1, NEAR, T_NUMBER, T_ANY_LIST | T_STRING)                               \
    X(range, 1, 3, NEAR, LIST_OF(T_NUMBER), T_NUMBER)                                 \
    X(zip, 2, ANY_COUNT, NEAR, LIST_OF(LIST_OF(T_ITEM)), T_ANY_LIST)                  \
    X(all, 1, 1, NEAR, T_BOOL, LIST_OF(T_BOOL))                                       \
    X(any, 1, 1, NEAR, T_BOOL, LIST_OF(T_BOOL))                                       \
    X(min, 1, ANY_COUNT, NEAR, T_NUMBER, T_NUMERIC)                                   \
    X(max, 1, ANY_COUNT, NEAR, T_NUMBER, T_NUMERIC)                                   \
    X(sum, 1, 1, NEAR, T_ITEM | T_NUMBER, LIST_OF(T_ELEMENT | T_TENSOR | T_ANY_LIST)) \
    X(product, 1, 1, NEAR, T_ITEM | T_NUMBER, LIST_OF(T_NUMERIC | T_TENSOR))          \
    X(sorted, 1, 1, NEAR, LIST_OF(T_ITEM), LIST_OF(T_NUMERIC | T_ANY_LIST))           \
    X(index, 2, 2, NEAR, T_NUMBER, T_ANY_LIST, T_ANY)                                 \
    X(abs, 1, 1, NEAR, T_NUMBER, T_NUMBER)                                            \
    X(sqrt, 1, 1, NEAR, T_NUMBER, T_NUMBER)                                           \
    X(broadcast, 2, 2, NEAR, LIST_OF(T_NUMBER), T_NUMBERS)                            \
    X(beyond, 2, 2, NEAR, LIST_OF(T_NUMBER), T_NUMBERS)                               \
    X(is_static, 1, 1, NEAR, T_BOOL, T_NUMBER | T_NUMBERS)                            \
    X(equal_by_name, 2, 2, NEAR, T_BOOL, T_NUMBER)                                    \
    X(stays_nonempty, 1, 1, NEAR, T_BOOL, T_NUMBER | T_NUMBERS)                       \
    X(lowest, 1, 1, NEAR, T_NUMBER, T_DTYPE)                                          \
    X(highest, 1, 1, NEAR, T_NUMBER, T_DTYPE)                                         \
    X(bits, 1, 1, NEAR, T_NUMBER, T_DTYPE)                                            \
    X(known, 1, 1, NEAR, T_BOOL, T_ANY)

/* These read the graph or build on it. Each is a GRAPH_FUNCTION in src/vm. */
#define GRAPH_FUNCTIONS(X)                                                           \
    X(rank, 1, 1, NEAR, T_NUMBER, T_TENSOR)                                          \
    X(shape, 1, 1, NEAR, LIST_OF(T_NUMBER), T_TENSOR)                                \
    X(dim, 2, 2, NEAR, T_NUMBER, T_TENSOR, T_NUMBER)                                 \
    X(size, 1, 1, NEAR, T_NUMBER, T_TENSOR)                                          \
    X(dtype, 1, 1, NEAR, T_DTYPE, T_TENSOR)                                          \
    X(is_const, 1, 1, NEAR, T_BOOL, T_TENSOR)                                        \
    X(is_input, 1, 1, NEAR, T_BOOL, T_TENSOR)                                        \
    X(is_output, 1, 1, FAR, T_BOOL, T_TENSOR)                                        \
    X(is_rewritten, 1, 1, NEAR, T_BOOL, T_TENSOR)                                    \
    X(is_legal, 1, 1, FAR, T_BOOL, T_TENSOR)                                         \
    X(is_discretized, 1, 1, FAR, T_BOOL, T_TENSOR)                                   \
    X(stays_finite, 1, 1, FAR, T_BOOL, T_TENSOR)                                     \
    X(whole_range, 1, 1, FAR, LIST_OF(T_NUMBER), T_TENSOR)                           \
    X(users, 1, 1, FAR, T_NUMBER, T_TENSOR)                                          \
    X(operator, 1, 1, NEAR, T_OPERATOR, T_TENSOR)                                    \
    X(inputs, 1, 1, FAR, LIST_OF(T_TENSOR), T_TENSOR)                                \
    X(outputs, 1, 1, NEAR, LIST_OF(T_TENSOR), T_TENSOR)                              \
    X(meaning, 1, 1, NEAR, LIST_OF(T_TENSOR), T_TENSOR)                              \
    X(downstream, 2, 2, FAR, LIST_OF(T_TENSOR), T_TENSOR, LIST_OF(T_OPERATOR))       \
    X(lead_to, 2, 2, FAR, LIST_OF(T_BOOL), LIST_OF(T_TENSOR))                        \
    X(region, 3, 3, FAR, LIST_OF(T_TENSOR), T_TENSOR, LIST_OF(T_OPERATOR), T_NUMBER) \
    X(carried, 1, 1, NEAR, T_ANY, T_TENSOR)                                          \
    X(traced, 1, 1, FAR, T_BOOL, T_BOOL)                                             \
    X(sources, 1, 1, FAR, LIST_OF(T_TENSOR), T_TENSOR)                               \
    X(readers, 1, 1, FAR, LIST_OF(T_TENSOR), T_TENSOR)                               \
    X(magnitudes, 1, 1, NEAR, LIST_OF(T_NUMBER), T_TENSOR)                           \
    X(converted, 2, 2, FAR, T_TENSOR, T_TENSOR, T_DTYPE)                             \
    X(restored, 2, 2, NEAR, T_TENSOR, T_TENSOR)                                      \
    X(would_add, 2, 2, FAR, LIST_OF(T_TENSOR), LIST_OF(T_TENSOR))                    \
    X(would_remove, 2, 2, FAR, LIST_OF(T_TENSOR), LIST_OF(T_TENSOR))                 \
    X(builds, 1, 1, NEAR, LIST_OF(T_OPERATOR), T_TENSOR)                             \
    X(uniform, 1, 1, FAR, T_TENSOR, T_TENSOR)                                        \
    X(value, 1, 1, NEAR, LIST_OF(T_ELEMENT), T_TENSOR | T_NUMBER | T_NUMBERS)        \
    X(scalar, 1, 1, NEAR, T_ELEMENT, T_TENSOR | T_NUMBER)                            \
    X(is_written, 2, 2, NEAR, T_BOOL, T_TENSOR, T_STRING)                            \
    X(with_defaults, 1, 1, NEAR, T_ATTRS, T_ATTRS)                                   \
    X(node_name, 1, 1, NEAR, T_STRING, T_TENSOR)                                     \
    X(metadata, 2, 2, NEAR, T_STRING, T_TENSOR, T_STRING)                            \
    X(opset, 0, 0, NEAR, T_NUMBER, T_ANY)                                            \
    X(source_opset, 0, 0, NEAR, T_NUMBER, T_ANY)                                     \
    X(tensor, 2, 2, NEAR, T_TENSOR, T_CONTENTS, T_DTYPE)                             \
    X(fill, 3, 3, NEAR, T_TENSOR, T_NUMBERS, T_NUMERIC, T_DTYPE)                     \
    X(input, 3, 3, NEAR, T_TENSOR, T_STRING, T_DTYPE, LIST_OF(T_NUMBER | T_STRING))  \
    X(output, 2, 2, NEAR, T_TENSOR, T_STRING, T_TENSOR)                              \
    X(parameter, 2, 2, NEAR, T_TENSOR, T_STRING, T_TENSOR | T_CONTENTS)

typedef enum FunctionId {
#define X(name, ...) FUNCTION_##name,
    FACT_FUNCTIONS(X) GRAPH_FUNCTIONS(X) FUNCTION_COUNT
#undef X
} FunctionId;

/* The arguments last only as long as the call. */
typedef Term FactFunction(FactContext *facts, const Term *args, size_t count);

typedef struct Builtin {
    const char *name;
    FactFunction *call; /* NULL for a graph function. */
    uint8_t fewest;
    uint8_t most;
    bool looks_far;
    TypeSet result;
    TypeSet arguments[3];
} Builtin;

extern const Builtin builtins[FUNCTION_COUNT];

#endif
