/* Finds the domains that a model uses. */
#include "rewrite/imports.h"

#include <string.h>

static void note_domain(Model *model, Map *domains, const char *domain) {
    if (*domain)
        map_put_text(model->context, domains, domain, model);
}

static void note_domains(Model *model, Map *domains) {
    GraphList graphs = {0};
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        const Graph *graph = graphs.items[i];
        FOR_EACH_NODE (node, graph)
            note_domain(model, domains, node->domain);
        if (graph->function && !graph->owner) {
            note_domain(model, domains, graph->function->domain);
            for (size_t k = 0; k < graph->function->imports.count; k++)
                note_domain(model, domains, graph->function->imports.items[k].domain);
        }
    }
    VECTOR_FREE(model->context, &graphs);
}

bool remove_unused_imports(Model *model, const char *only) {
    ImportList *imports = &model->imports;
    size_t before = imports->count;
    /* A file needs one import, and those that the reader supplied may not be written. */
    if (imports_version(imports, "") == 0 || model->has_training_info)
        return false;
    Map domains = {0};
    if (before > 1)
        note_domains(model, &domains);
    imports->count = 0;
    for (size_t i = 0; i < before; i++) {
        Import import = imports->items[i];
        if (!*import.domain || (only && strcmp(import.domain, only) != 0) ||
            map_get_text(&domains, import.domain))
            imports->items[imports->count++] = import;
    }
    map_free(model->context, &domains);
    return imports->count < before;
}
