/* Replaces declared operators by what they mean. */
#include "rewrite/imports.h"
#include "rewrite/meaning.h"

static void expand(Run *run, Node *node) {
    Meaning meaning = {.run = run,
                       .subject = node,
                       .builder = {.ops = run->ops, .graph = node->graph, .after = node->previous}};
    Value **outputs = meaning_build(&meaning, node);
    for (size_t i = 0; i < meaning.built.count; i++)
        run_added(run, meaning.built.items[i]);
    meaning_free(&meaning);
    for (size_t i = 0; i < node->output_count; i++)
        if (outputs[i])
            run_replace(run, node->outputs[i], outputs[i]);
    run_remove(run, node);
    run_settle(run);
    run->changed = true;
}

void run_expand(Run *run, const char *domain) {
    NodeList subjects = {0};
    meaning_list_subjects(run, domain, &subjects);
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
