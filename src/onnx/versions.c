/* The IR version that a model needs for what is new in it, or for an older runtime. */
#include "onnx/onnx.h"
#include "onnx/writer.h"
#include "ops/ops.h"

/* The first of a run of numbers that an IR version brought. */
typedef struct IrAddition {
    int64_t first;
    int64_t ir_version;
} IrAddition;

static void need_for(Writer *writer, const IrAddition *additions, size_t count, int64_t number) {
    for (size_t i = 0; i < count && number >= additions[i].first; i++)
        writer_need(writer, additions[i].ir_version);
}

void writer_need_dtype(Writer *writer, DType dtype) {
    static const IrAddition additions[] = {
        {DTYPE_BFLOAT16, 4},    {DTYPE_FLOAT8E4M3FN, 9}, {DTYPE_UINT4, 10},
        {DTYPE_FLOAT4E2M1, 11}, {DTYPE_FLOAT8E8M0, 12},  {DTYPE_UINT2, 13},
        {DTYPE_FLOAT6E2M3, 14},
    };
    need_for(writer, additions, COUNT_OF(additions), dtype);
}

/* ONNX's table of releases pairs each opset with an IR version. */
void writer_need_opset(Writer *writer, const Import *import) {
    static const IrAddition standard[] = {{9, 4},   {10, 5},  {11, 6},  {12, 7},  {15, 8}, {19, 9},
                                          {21, 10}, {23, 11}, {24, 12}, {25, 13}, {28, 14}};
    static const IrAddition classical[] = {{2, 6}, {3, 8}, {4, 9}, {5, 10}};
    if (!*import->domain)
        need_for(writer, standard, COUNT_OF(standard), import->version);
    else if (strcmp(import->domain, "ai.onnx.ml") == 0)
        need_for(writer, classical, COUNT_OF(classical), import->version);
}

static void need_type(Writer *writer, const Type *type) {
    for (; type; type = type->element) {
        if (type->kind == TYPE_TENSOR)
            writer_need_dtype(writer, type->dtype);
        else if (type->kind == TYPE_SEQUENCE || type->kind == TYPE_OPTIONAL)
            writer_need(writer, type->kind == TYPE_SEQUENCE ? IR_SEQUENCES : IR_OPTIONALS);
    }
}

/* In a function's body, no output has a type, and an attribute is the only sign of one. */
void writer_need_node(Writer *writer, const Node *node) {
    if (*node->overload)
        writer_need(writer, IR_OVERLOADS);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            need_type(writer, &node->outputs[i]->type);
    const Signature *signature =
        op_is_standard(node->op) ? op_at(node->op, graph_opset(node->graph, node->domain)) : NULL;
    for (size_t i = 0; signature && i < node->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        int index = attr->kind == ATTR_INT ? signature_attr(signature, attr->name) : -1;
        if (index >= 0 && signature->attrs[index].holds_dtype && !attr->reference)
            writer_need_dtype(writer, dtype_from_code(attr->i));
    }
}

static void need_function(Writer *writer, const Function *function) {
    writer_need(writer, *function->overload ? IR_OVERLOADS : IR_FUNCTIONS);
    for (size_t i = 0; i < function->attrs.count; i++)
        if (function->attrs.items[i].kind != ATTR_UNDEFINED)
            writer_need(writer, IR_DEFAULT_ATTRS);
}

void onnx_limit_ir_version(Model *model, int64_t opset) {
    if (opset > OPSET_NEWEST || model->has_training_info || model->has_devices)
        return;
    Writer writer = {.ir_needed = IR_FREE_INITIALIZERS};
    ValueList values = {0};
    writer_need_opset(&writer, &(Import){"", opset, NULL});
    for (size_t i = 0; i < model->imports.count; i++)
        writer_need_opset(&writer, &model->imports.items[i]);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            need_function(&writer, model->functions.items[i]);
    model_list_values(model, &values);
    for (size_t i = 0; i < values.count; i++) {
        need_type(&writer, &values.items[i]->type);
        need_type(&writer, values.items[i]->declared);
    }
    VECTOR_FREE(model->context, &values);
    if (writer.ir_needed < model->ir_version)
        model->ir_version = writer.ir_needed;
}
