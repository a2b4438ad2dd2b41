/* Loading models that are in memory: large ones, and those with operators that rules declare. */
#include "tools/runtime/models.h"

#include "onnx/onnx.h"
#include "os/folder.h"
#include "tools/tools.h"

#include <string.h>

/* A model with more in it goes by way of files, since a message is copied several times. */
#define MESSAGE_LIMIT (UINT64_C(256) << 20)
#define DATA_FILE "model.data"
/* No other runtime has these operators, so a model that needs one that is lacking does not load. */
#define RUNTIME_DOMAIN "com.microsoft"

static bool load_through_files(Runtime *runtime, int slot, Model *model) {
    TemporaryFolder folder = temporary_folder_new(&model->arena);
    const char *path = arena_printf(&model->arena, "%s/model.onnx", folder.path);
    onnx_write_file(model, path, &(WriteOptions){.external_data = DATA_FILE});
    bool loaded = runtime_load_file(runtime, slot, path);
    context_release(model->context, folder.cleanup);
    return loaded;
}

bool runtime_load_model(Runtime *runtime, int slot, Model *model) {
    if (onnx_size_now(model) > MESSAGE_LIMIT)
        return load_through_files(runtime, slot, model);
    Bytes bytes = onnx_write_memory(model);
    bool loaded = runtime_load(runtime, slot, bytes);
    heap_free(model->context, (void *)bytes.data);
    return loaded;
}

bool runtime_is_too_old(const Runtime *runtime) {
    const char *problem = runtime_problem(runtime);
    return strstr(problem, "Unsupported model IR version") ||
           strstr(problem, "official released onnx opset versions");
}

bool runtime_trusted_names(const Runtime *runtime) {
    return strstr(runtime_problem(runtime), "attempting to re-use buffer") != NULL;
}

bool runtime_failed_in(const Runtime *runtime, const char *op_type) {
    static const char lead[] = "while running ";
    size_t size = strlen(op_type);
    /* A failure in a subgraph names each node on the way there. */
    for (const char *at = runtime_problem(runtime); (at = strstr(at, lead));) {
        at += strlen(lead);
        if (strncmp(at, op_type, size) == 0 && at[size] == ' ')
            return true;
    }
    return false;
}

bool runtime_lacks_operator(const Runtime *runtime) {
    const char *problem = runtime_problem(runtime);
    return strstr(problem, "is not a registered") || strstr(problem, "No Op registered");
}

const Signature *runtime_lacks(const Runtime *runtime, const RuleSet *rules) {
    const DeclList *operators = &rules->program->operators;
    const char *problem = runtime_problem(runtime);
    if (!runtime_lacks_operator(runtime))
        return NULL;
    for (size_t i = 0; i < operators->count; i++) {
        const Signature *signature = operators->items[i]->signature;
        if (strcmp(signature->domain, RUNTIME_DOMAIN) == 0)
            continue;
        size_t size = strlen(signature->name);
        const char *at = strstr(problem, signature->domain) ? problem : NULL;
        while (at && (at = strstr(at + 1, signature->name)))
            if (strchr(": ", at[-1]) && strchr("( ", at[size]))
                return signature;
    }
    return NULL;
}

static void expand(const Expander *expander, Model *model) {
    Run *run = run_new(expander->rules, model,
                       &(RewriteOptions){.rules = &(DeclList){0},
                                         .settings = expander->settings,
                                         .setting_count = expander->setting_count,
                                         .fold_limit = DEFAULT_FOLD_LIMIT,
                                         .stop_after = SIZE_MAX});
    for (size_t i = 0; i < expander->lacking.count; i++)
        run_expand(run, expander->lacking.items[i]);
    run_finish(run);
}

bool expander_load(Expander *expander, Runtime *runtime, int slot, Model *model) {
    while (true) {
        if (expander->lacking.count > 0)
            expand(expander, model);
        if (expander->rounds_float16)
            model_round_float16(model);
        if (runtime_load_model(runtime, slot, model))
            return true;
        const Signature *unknown = runtime_lacks(runtime, expander->rules);
        if (!unknown)
            return false;
        for (size_t i = 0; i < expander->lacking.count; i++)
            if (strcmp(expander->lacking.items[i], unknown->domain) == 0)
                context_fail(model->context, STATUS_RULES,
                             "ONNX Runtime lacks %s, and no `means` defines it in other operators",
                             unknown->name);
        VECTOR_PUSH(expander->context, &expander->lacking, unknown->domain);
    }
}

bool model_is_random(Ops *ops) {
    NodeList nodes = model_list_nodes(&ops->model->arena, ops->model);
    for (size_t i = 0; i < nodes.count; i++)
        if (op_has(nodes.items[i]->op, TRAIT_RANDOM) && !ops_is_deterministic(ops, nodes.items[i]))
            return true;
    return false;
}
