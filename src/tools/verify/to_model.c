/* From a test case to a model. */
#include "tools/verify/test_case.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "ops/infer/infer.h"
#include "rewrite/builder.h"
#include "vm/vm.h"

typedef struct CaseBuilder {
    Model *model;
    Arena *arena;
    Ops *ops;
    /* By item. Constants stay staged until a node reads them as an input: at an older opset, they
     * may become attributes instead. */
    Value **values;
} CaseBuilder;

static Dim declared_dim(CaseBuilder *builder, int declared, int64_t size) {
    static const char letters[] = "NMSTBCDH";
    if (declared == DECLARED_SIZE)
        return dim_of(size);
    if (declared == DECLARED_UNKNOWN)
        return dim_unknown();
    size_t index = (size_t)declared - 1;
    return dim_named(builder->model->dims, index < sizeof letters - 1
                                               ? arena_string(builder->arena, letters + index, 1)
                                               : arena_printf(builder->arena, "N%d", declared));
}

static Value *add_input(CaseBuilder *builder, const CaseItem *item, bool at_sizes) {
    const CaseShape *shape = &item->shape;
    Dim *dims = NEW_ARRAY(builder->arena, Dim, (size_t)shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = declared_dim(builder, at_sizes ? DECLARED_SIZE : shape->declared[axis],
                                  shape->dims[axis]);
    Value *value = graph_add_input(builder->model->graph, item->name);
    value->type = (Type){.kind = TYPE_TENSOR, .dtype = item->dtype};
    if (at_sizes || !item->hides_rank) {
        value->type.has_rank = true;
        value->type.rank = shape->rank;
        value->type.dims = dims;
    }
    value->declared = arena_copy(builder->arena, &value->type, sizeof(Type));
    if (item->role == ROLE_OVERRIDABLE) {
        value->initial = item->contents;
        ARENA_PUSH(builder->arena, &builder->model->graph->initializers, value);
    }
    return value;
}

/* With `at_sizes`, inputs are as they will be at run time. */
static CaseBuilder begin(Context *context, const RuleSet *rules, const TestCase *variant,
                         bool at_sizes) {
    enum { IR_VERSION = 10 };
    Model *model = model_new(context);
    CaseBuilder builder = {.model = model, .arena = &model->arena};
    model->ir_version = IR_VERSION;
    model->same_dims = true; /* As in a test, one name is one size. */
    graph_import(model->graph, "", variant->opset);
    FOR_EACH_STEP (step, variant) {
        const Signature *signature = step->signature;
        graph_import(model->graph, signature->domain, signature->since);
    }
    builder.ops = vm_ops(vm_new(rules, model, NULL, 0));
    builder.values = NEW_ARRAY(builder.arena, Value *, variant->items.count);
    for (size_t i = 0; i < variant->items.count; i++) {
        const CaseItem *item = &variant->items.items[i];
        if (item->role == ROLE_COMPUTED)
            builder.values[i] = vm_new_output(builder.arena, model->graph);
        else if (item->role == ROLE_CONSTANT || (at_sizes && item->contents))
            builder.values[i] = staged_constant(builder.arena, model->graph, item->contents);
        else
            builder.values[i] = add_input(&builder, item, at_sizes);
        builder.values[i]->name = item->name;
    }
    return builder;
}

/* The step as its graph's opset spells it, or NULL. */
static const Node *lower(CaseBuilder *builder, const CaseStep *step) {
    Node *node = staged_node(builder->arena, builder->model->graph, (size_t)step->input_count,
                             (size_t)step->output_count);
    node->op = step->signature->op;
    node->domain = step->signature->domain;
    node->op_type = step->signature->name;
    node->attrs = arena_copy(builder->arena, step->attrs, (size_t)step->attr_count * sizeof(Attr));
    node->attr_count = (uint32_t)step->attr_count;
    for (int i = 0; i < step->input_count; i++)
        if (step->inputs[i] != NO_ITEM)
            staged_set_input(node, (size_t)i, builder->values[step->inputs[i]]);
    for (int i = 0; i < step->output_count; i++)
        if (step->outputs[i] != NO_ITEM)
            node_set_output(node, (size_t)i, builder->values[step->outputs[i]]);
    int64_t needed_opset = 0;
    if (!infer_staged(builder->ops, builder->arena, node))
        return NULL;
    return ops_lower(builder->ops, builder->arena, node, NULL, &needed_opset);
}

static void record_type(CaseItem *item, const Type *type) {
    item->dtype = type->dtype;
    item->hides_rank = !type->has_rank;
    item->shape = (CaseShape){.rank = item->hides_rank ? 0 : type->rank};
    for (int axis = 0; axis < item->shape.rank; axis++)
        item->shape.dims[axis] = dim_is_number(type->dims[axis]) ? type->dims[axis].number : 1;
}

size_t test_case_check(Context *context, const RuleSet *rules, TestCase *variant) {
    CaseBuilder builder = begin(context, rules, variant, true);
    for (size_t i = 0; i < variant->steps.count; i++) {
        const CaseStep *step = &variant->steps.items[i];
        if (!lower(&builder, step))
            return i;
        for (int j = 0; j < step->output_count; j++) {
            if (step->outputs[j] == NO_ITEM)
                continue;
            const Type *type = &builder.values[step->outputs[j]]->type;
            if (type->has_rank && type->rank > CASE_MAX_RANK) /* Its size would go uncounted. */
                return i;
            record_type(&variant->items.items[step->outputs[j]], type);
        }
    }
    return variant->steps.count;
}

Model *test_case_to_model(Context *context, const RuleSet *rules, const TestCase *variant) {
    CaseBuilder staged = begin(context, rules, variant, false);
    Builder builder = {
        .ops = staged.ops, .graph = staged.model->graph, .values.arena = staged.arena};
    FOR_EACH_STEP (step, variant) {
        const Node *lowered = lower(&staged, step);
        if (!lowered)
            return NULL;
        Node *node = builder_node(&builder, lowered);
        builder_connect(&builder, node, lowered);
        node->name = step->name;
    }
    Value **outputs = NEW_ARRAY(staged.arena, Value *, variant->outputs.count);
    for (size_t i = 0; i < variant->outputs.count; i++)
        outputs[i] = builder_value(&builder, staged.values[variant->outputs.items[i]]);
    for (size_t i = 0; i < variant->items.count; i++) {
        Value *placed = map_get(&builder.values, staged.values[i]);
        if (placed) {
            placed->name = staged.values[i]->name;
            placed->type = staged.values[i]->type;
        }
    }
    graph_set_outputs(builder.graph, outputs, variant->outputs.count);
    model_settle_names(staged.model);
    return staged.model;
}
