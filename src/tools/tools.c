/* What several tools need. */
#include "tools/tools.h"

#include "graph/graph.h"

static void free_context(void *owned) {
    context_free(*(Context **)owned);
}

/* The body may fail in the outer context too, so that one owns the inner one meanwhile. */
Status try_apart(Arena *arena, Context **inner, void (*body)(void *data), void *data,
                 const char **message) {
    Context **owned = NEW(arena, Context *);
    Cleanup *cleanup = context_defer(arena->context, free_context, (void *)owned);
    *inner = *owned = context_new(NULL);
    if (!*inner)
        context_out_of_memory(arena->context);
    Status status = context_try(*inner, body, data);
    if (status != STATUS_OK)
        *message = arena_strdup(arena, context_message(*inner));
    context_release(arena->context, cleanup);
    return status;
}

DeclList pack_list_decls(Arena *arena, const Pack *pack) {
    DeclList decls = {0};
    for (size_t i = 0; i < pack->files.count; i++)
        for (size_t j = 0; j < pack->files.items[i]->decls.count; j++)
            ARENA_PUSH(arena, &decls, pack->files.items[i]->decls.items[j]);
    return decls;
}

bool decl_matches(Context *context, const char *glob, const Decl *decl) {
    return name_matches(context, glob, decl->file->pack->name, decl->name);
}

static bool chooses(Context *context, const char *glob, const Decl *decl, bool tests_by_rule) {
    for (size_t i = 0; tests_by_rule && i < decl->test.rules.count; i++)
        if (decl_matches(context, glob, decl->test.rules.items[i]))
            return true;
    return decl_matches(context, glob, decl);
}

DeclList decls_choose(Arena *arena, DeclList decls, StringList globs, bool tests_by_rule) {
    bool *is_chosen = NEW_ARRAY(arena, bool, decls.count);
    for (size_t i = 0; i < globs.count; i++) {
        Suggestion suggestion = {.word = bytes_of(globs.items[i])};
        bool found = false;
        for (size_t j = 0; j < decls.count; j++) {
            if (chooses(arena->context, globs.items[i], decls.items[j], tests_by_rule))
                found = is_chosen[j] = true;
            if (!tests_by_rule || decls.items[j]->kind != DECL_TEST)
                suggest(&suggestion, decls.items[j]->name);
        }
        if (!found)
            fail_unknown(arena->context, tests_by_rule ? "rule or test" : "rule", &suggestion);
    }
    DeclList chosen = {0};
    for (size_t i = 0; i < decls.count; i++)
        if (is_chosen[i] || globs.count == 0)
            ARENA_PUSH(arena, &chosen, decls.items[i]);
    return chosen;
}

NodeList model_list_nodes(Arena *arena, Model *model) {
    GraphList graphs = {0};
    NodeList nodes = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE (node, graphs.items[i])
            ARENA_PUSH(arena, &nodes, node);
    VECTOR_FREE(model->context, &graphs);
    return nodes;
}

Value *values_find(const ValueList *values, const char *name) {
    for (size_t i = 0; i < values->count; i++) {
        Value *value = values->items[i];
        if (!value->removed && value->name && strcmp(value->name, name) == 0)
            return value;
    }
    return NULL;
}

bool hash_is_new(Context *context, Table *seen, uint64_t hash) {
    if (table_find(seen, hash, NULL, NULL))
        return false;
    table_add(context, seen, hash, seen);
    return true;
}

bool is_worth_trying(const Code *rule, const Value *value) {
    const Node *node = value->producer;
    for (size_t i = 0; node && i < rule->root_op_count; i++)
        if (rule->root_ops[i] == node->op)
            return value == node_first_output(node);
    return rule->root_op_count == 0;
}
