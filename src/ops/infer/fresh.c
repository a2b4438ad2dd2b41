/* Symbols for the dimensions that can't be derived. Each stands for a computation, described in
 * bytes, so equal computations share one and inferring a node again finds the same. */
#include "ops/infer/inference.h"

#include <string.h>

/* Larger constants and attributes are not worth comparing. */
#define MAX_DESCRIBED_BYTES 1024

typedef enum KeyTag {
    KEY_VALUE,
    KEY_CONSTANT,
    KEY_CONTENTS,
    KEY_SHAPE,
    KEY_NODE,
    KEY_EXTENT
} KeyTag;

typedef struct FreshSymbol {
    Bytes key;
    Dim dim;
} FreshSymbol;

static void add_word(Text *key, uint64_t word) {
    text_add_bytes(key, (Bytes){(const char *)&word, sizeof word});
}

static bool add_block(Text *key, const void *data, size_t size) {
    if (size > MAX_DESCRIBED_BYTES)
        return false;
    add_word(key, size);
    if (size > 0)
        text_add_bytes(key, (Bytes){data, size});
    return true;
}

static bool all_known(const Dim *dims, int count) {
    for (int i = 0; i < count; i++)
        if (!dim_is_known(dims[i]))
            return false;
    return true;
}

static void add_dims(Text *key, const Dim *dims, int count) {
    add_word(key, (uint64_t)count);
    for (int i = 0; i < count; i++) {
        add_word(key, (uintptr_t)dims[i].expr);
        add_word(key, (uint64_t)dims[i].number);
    }
}

static void add_input(Text *key, const Value *value, bool only_shape_matters) {
    const Type *type = &value->type;
    const Tensor *tensor = value->constant;
    bool shaped = type->has_rank && all_known(type->dims, type->rank);
    if (shaped && only_shape_matters) {
        add_word(key, KEY_SHAPE);
    } else if (shaped && tensor && dtype_bits(tensor->dtype) >= 8 &&
               tensor->size <= MAX_DESCRIBED_BYTES) {
        add_word(key, KEY_CONSTANT);
        add_word(key, tensor->dtype);
        add_block(key, tensor_data(tensor), tensor->size);
    } else if (type->contents && all_known(type->contents, type_small_count(type))) {
        add_word(key, KEY_CONTENTS);
        add_word(key, type->dtype);
        add_dims(key, type->contents, type_small_count(type));
    } else {
        add_word(key, KEY_VALUE);
        add_word(key, value->id);
        return;
    }
    add_dims(key, type->dims, type->rank);
}

static bool add_attr(Text *key, const Attr *attr) {
    add_word(key, attr->kind);
    if (attr->reference || !add_block(key, attr->name, strlen(attr->name)))
        return false;
    Bytes value = attr_bytes(attr);
    bool is_plain = value.size > 0 || attr->kind == ATTR_STRING || attr->kind == ATTR_INTS ||
                    attr->kind == ATTR_FLOATS;
    return is_plain && add_block(key, value.data, value.size);
}

/* False when the node is not provably equal to others that are described alike. */
static bool add_node(Text *key, const Node *node) {
    if (!op_is_standard(node->op) || op_has(node->op, TRAIT_RANDOM) ||
        node->input_count > INFER_MAX_RANK || node->output_count > INFER_MAX_RANK)
        return false;
    add_word(key, KEY_NODE);
    add_word(key, node->op);
    add_word(key, node->output_count);
    add_word(key, node->input_count);
    add_word(key, node->attr_count);
    for (size_t i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        add_word(key, input != NULL);
        if (input)
            add_input(key, input, node->op == OP_Concat || (i == 0 && node->op == OP_Reshape));
    }
    for (size_t i = 0; i < node->attr_count; i++)
        if (!add_attr(key, &node->attrs[i]))
            return false;
    return true;
}

static bool fresh_matches(const void *item, const void *key) {
    return bytes_equal(((const FreshSymbol *)item)->key, *(const Bytes *)key);
}

/* The symbol for one position in what Inference.key describes. */
static Dim symbol_at(Ops *ops, int position, SymbolKind kind, const Value *origin) {
    Inference *inference = ops->inference;
    Model *model = ops->model;
    Bytes key = {inference->key.data, inference->key.size};
    /* The position takes the place of the word that start_key reserved. */
    memcpy(inference->key.data, &position, sizeof position);
    uint64_t hash = hash_bytes(key.data, key.size, 0);
    FreshSymbol *fresh = table_find(&inference->symbols, hash, fresh_matches, &key);
    if (!fresh) {
        fresh = NEW(&model->arena, FreshSymbol);
        fresh->key = (Bytes){arena_copy(&model->arena, key.data, key.size), key.size};
        fresh->dim = dim_fresh(model->dims, kind, origin);
        table_add(model->context, &inference->symbols, hash, fresh);
    }
    return fresh->dim;
}

static Text *start_key(Ops *ops) {
    Text *key = &ops->inference->key;
    text_clear(key);
    add_word(key, 0);
    return key;
}

/* A function's body runs with other sizes on each call, and may be copied to each caller. */
static bool may_have_symbols(const Ops *ops, const Value *value) {
    return ops->inference->mode != INFER_TRIAL && !value->staged && !value->graph->function;
}

static void describe_output(Ops *ops, const Node *node, const Value *value) {
    Text *key = start_key(ops);
    if (node && add_node(key, node)) {
        add_word(key, value->index);
    } else {
        key = start_key(ops);
        add_word(key, KEY_VALUE);
        add_word(key, value->id);
    }
}

void infer_name_unknowns(Ops *ops, const Node *node, const Value *value, Type *type) {
    if (!type->has_rank || all_known(type->dims, type->rank) || !may_have_symbols(ops, value))
        return;
    describe_output(ops, node, value);
    SymbolKind kind = !node && value->graph == ops->model->graph ? SYMBOL_INPUT : SYMBOL_FRESH;
    Dim *dims = arena_copy(&ops->inference->scratch, type->dims, (size_t)type->rank * sizeof *dims);
    for (int i = 0; i < type->rank; i++)
        if (!dim_is_known(dims[i]))
            dims[i] = dim_apply_facts(ops->model->dims, symbol_at(ops, i, kind, value));
    type->dims = dims;
}

Dim step_one_of(InferStep *step, int axis, const Dim *choices, size_t count) {
    const Value *value = node_output(step->node, 0);
    if (!value || !may_have_symbols(step->ops, value))
        return dim_unknown();
    describe_output(step->ops, step->node, value);
    Dim symbol = symbol_at(step->ops, axis, SYMBOL_FRESH, value);
    dim_note_choices(step->pool, symbol, choices, count);
    return dim_apply_facts(step->pool, symbol);
}

DimList step_extents(InferStep *step, size_t input) {
    DimList list = step_elements(step, input);
    const Value *value = node_input(step->node, input);
    if (all_known(list.items, list.count) || !may_have_symbols(step->ops, value))
        return list;
    Text *key = start_key(step->ops);
    add_word(key, KEY_EXTENT);
    add_word(key, value->id);
    Dim *items = arena_copy(step->arena, list.items, (size_t)list.count * sizeof *items);
    for (int i = 0; i < list.count; i++)
        if (!dim_is_known(items[i]))
            items[i] = dim_apply_facts(step->pool, symbol_at(step->ops, i, SYMBOL_FRESH, value));
    list.items = items;
    return list;
}
