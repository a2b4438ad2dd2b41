/* Turns the names in a file into edges, and puts nodes in an order that they can run in. */
#include "graph/names.h"
#include "onnx/reader.h"

#include <string.h>

static bool has_name(const void *item, const void *key) {
    const char *name = ((const Value *)item)->name;
    const Bytes *wanted = key;
    return strncmp(name, wanted->data, wanted->size) == 0 && name[wanted->size] == '\0';
}

static uint64_t hash_name(Bytes key) {
    return hash_bytes(key.data, key.size, 0);
}

Value *scope_lookup(Reader *reader, const Scope *scope, Bytes name) {
    Bytes key = reader_key(reader, name);
    return table_find(&scope->values, hash_name(key), has_name, &key);
}

static Value *find_outward(const Scope *scope, Bytes key) {
    uint64_t hash = hash_name(key);
    Value *value = NULL;
    for (; scope && !value; scope = scope->parent)
        value = table_find(&scope->values, hash, has_name, &key);
    return value;
}

Value *scope_find_outward(Reader *reader, const Scope *scope, Bytes name) {
    return find_outward(scope, reader_key(reader, name));
}

Value *scope_resolve(Reader *reader, Scope *scope, Bytes name) {
    Bytes key = reader_key(reader, name);
    /* Most nodes read the one before, and in a large graph a look in the table is a cache miss. */
    const Node *previous = scope->current ? scope->current->previous : NULL;
    Value *value = previous ? node_output(previous, 0) : NULL;
    if (value && has_name(value, &key))
        return value;
    value = find_outward(scope, key);
    if (!value && scope->current)
        reader_fail(reader, "%s reads %s, which nothing defines",
                    reader_describe_node(reader, scope->current), reader_quote(reader, name));
    if (!value)
        reader_fail(reader, "nothing defines the output %s", reader_quote(reader, name));
    while (scope->graph != value->graph)
        scope = scope->parent;
    if (scope->current && value->producer && value->producer->order >= scope->current->order)
        scope->unsorted = true;
    return value;
}

Value *scope_define(Reader *reader, Scope *scope, Bytes name) {
    if (name.size == 0)
        reader_fail(reader, "an input or an initializer has no name");
    Bytes key = reader_key(reader, name);
    uint64_t hash = hash_name(key);
    if (table_find(&scope->values, hash, has_name, &key))
        reader_fail(reader, "%s is defined more than once", reader_quote(reader, name));
    Value *value = value_new(scope->graph, arena_string(reader->arena, key.data, key.size));
    table_add(reader->context, &scope->values, hash, value);
    return value;
}

/* A depth-first search from each node in turn, which keeps the file's order where it can. */
typedef struct NodeSorter {
    Reader *reader;
    Graph *graph;
    uint32_t open; /* The visit of a node that waits for its producers. */
    uint32_t done;
    NodeList stack;
    NodeList sorted;
    ValueList reads;
} NodeSorter;

static void push_producers(NodeSorter *sorter, Node *node) {
    Context *context = sorter->reader->context;
    ValueList *reads = &sorter->reads;
    reads->count = 0;
    node_list_reads(node, reads);
    for (size_t i = reads->count; i-- > 0;) {
        Node *producer = reads->items[i]->producer;
        if (!producer || producer->graph != sorter->graph || producer->visit == sorter->done)
            continue;
        if (producer->visit == sorter->open)
            reader_fail(sorter->reader, "its nodes form a cycle through %s",
                        reader_quote(sorter->reader, bytes_of(reads->items[i]->name)));
        VECTOR_PUSH(context, &sorter->stack, producer);
    }
}

static void sort_from(NodeSorter *sorter, Node *root) {
    Context *context = sorter->reader->context;
    VECTOR_PUSH(context, &sorter->stack, root);
    while (sorter->stack.count > 0) {
        Node *node = sorter->stack.items[sorter->stack.count - 1];
        if (node->visit == sorter->done) {
            sorter->stack.count--;
        } else if (node->visit == sorter->open) {
            node->visit = sorter->done;
            VECTOR_PUSH(context, &sorter->sorted, node);
        } else {
            node->visit = sorter->open;
            push_producers(sorter, node);
        }
    }
}

static void sort_nodes(Reader *reader, Graph *graph) {
    NodeSorter sorter = {.reader = reader, .graph = graph};
    sorter.open = model_new_visit(reader->model);
    sorter.done = model_new_visit(reader->model);
    FOR_EACH_NODE (node, graph)
        sort_from(&sorter, node);
    for (size_t i = 0; i < sorter.sorted.count; i++)
        node_unlist(sorter.sorted.items[i]);
    for (size_t i = 0; i < sorter.sorted.count; i++)
        node_place_after(sorter.sorted.items[i], graph->last);
    VECTOR_FREE(reader->context, &sorter.stack);
    VECTOR_FREE(reader->context, &sorter.sorted);
    VECTOR_FREE(reader->context, &sorter.reads);
}

void scope_close(Reader *reader, Scope *scope, size_t mark) {
    for (size_t i = mark; i < reader->mentions.count; i++) {
        Value *value = scope_find_outward(reader, scope, reader->mentions.items[i]);
        if (value)
            value->pinned = true;
        else
            model_reserve_name(reader->model, reader_name(reader, reader->mentions.items[i]));
    }
    reader->mentions.count = mark;
    if (scope->unsorted)
        sort_nodes(reader, scope->graph);
    table_free(reader->context, &scope->values);
}
