/* `--expand`: replaces each declared operator by its decomposition. */
#include "rewrite/decompose.h"
#include "rewrite/passes/passes.h"

static void expand(Run *run, Node *node) {
    Decomposer decomposer = {
        .run = run,
        .subject = node,
        .builder = {.ops = run->ops, .graph = node->graph, .after = node->previous}};
    Value **outputs = decompose_node(&decomposer, node);
    for (size_t i = 0; i < decomposer.built.count; i++)
        run_added(run, decomposer.built.items[i]);
    decomposer_free(&decomposer);
    for (size_t i = 0; i < node->output_count; i++)
        if (outputs[i])
            run_replace(run, node->outputs[i], outputs[i]);
    run_remove(run, node);
    run_end_edit(run);
}

void run_expand(Run *run, const char *domain) {
    NodeList subjects = {0};
    list_nodes_to_decompose(run, domain, &subjects);
    for (size_t i = 0; i < subjects.count; i++) {
        ArenaMark mark = arena_mark(&run->scratch);
        if (!subjects.items[i]->removed)
            expand(run, subjects.items[i]);
        arena_rewind(&run->scratch, mark);
    }
    if (subjects.count > 0)
        remove_unused_imports(run->model, domain);
    VECTOR_FREE(run->context, &subjects);
}
