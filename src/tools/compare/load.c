/* Loading and running either model of a comparison. */
#include "tools/compare/reference.h"

#include "onnx/onnx.h"
#include "ops/infer/infer.h"
#include "tools/tools.h"
#include "vm/vm.h"

/* A load of an edited copy, which lives in a context of its own. */
typedef struct CopyLoad {
    Context *context;
    const Comparison *comparison;
    ComparedModel compared;
    Bytes bytes; /* Of a model that is in no file. */
    int slot;
    bool rounds_float16;
    bool loaded;
} CopyLoad;

static int slot_for(bool optimized) {
    return optimized ? OPTIMIZED(0) : 0;
}

static bool lacks_declared_operator(const Comparison *comparison) {
    for (size_t i = 0; i < comparison->options->rules_count; i++)
        if (runtime_lacks(comparison->runtime, comparison->options->rules[i]))
            return true;
    return false;
}

static void load_copy(void *data) {
    CopyLoad *load = data;
    Runtime *runtime = load->comparison->runtime;
    const CompareOptions *options = load->comparison->options;
    Model *copy = load->compared.file
                      ? onnx_read_file(load->context, load->compared.file)
                      : onnx_read_memory(load->context, load->bytes, NULL, load->compared.label);
    if (load->rounds_float16) {
        infer_model(options->rules_count > 0
                        ? vm_ops(vm_new(options->rules[options->rules_count - 1], copy, NULL, 0))
                        : ops_new(copy, NULL));
        model_round_float16(copy);
        load->loaded = runtime_load_model(runtime, load->slot, copy);
    }
    for (size_t i = options->rules_count; i-- > 0 && !load->loaded;) {
        Expander expander = {load->context, options->rules[i],
                             .rounds_float16 = load->rounds_float16};
        if (runtime_lacks(runtime, options->rules[i]))
            load->loaded = expander_load(&expander, runtime, load->slot, copy);
    }
}

bool comparison_load(Comparison *comparison, ComparedModel compared, bool optimized) {
    Runtime *runtime = comparison->runtime;
    CopyLoad load = {.comparison = comparison,
                     .compared = compared,
                     .slot = slot_for(optimized),
                     .rounds_float16 = comparison->options->given.strict_float16 && !optimized};
    runtime_unload(runtime, slot_for(!optimized));
    if (!load.rounds_float16) {
        bool loaded = compared.file ? runtime_load_file(runtime, load.slot, compared.file)
                                    : runtime_load_model(runtime, load.slot, compared.model);
        if (loaded || !lacks_declared_operator(comparison))
            return loaded;
    }
    load.bytes = compared.file ? (Bytes){0} : onnx_write_memory(compared.model);
    const char *failure = NULL;
    Status status = try_apart(&comparison->arena, &load.context, load_copy, &load, &failure);
    heap_free(compared.model->context, (void *)load.bytes.data);
    if (status != STATUS_OK)
        context_fail(compared.model->context, status, "%s", failure);
    return load.loaded;
}

bool comparison_is_loaded(const Comparison *comparison, bool optimized) {
    return runtime_is_loaded(comparison->runtime, slot_for(optimized));
}

bool comparison_run(Comparison *comparison, bool optimized, const Data *inputs, Data *outputs) {
    return runtime_run(comparison->runtime, slot_for(optimized), inputs, &comparison->arena,
                       outputs);
}
