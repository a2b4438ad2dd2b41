/* Raising the operators that ONNX Runtime has in the default domain at opsets where ONNX has none
 * of that name. Most were experimental in ONNX's first releases, and end with opset 9. */
#include "ops/opset/convert.h"
#include "ops/opset/opset.h"

#define NEVER INT64_MAX
#define IMAGE_RANK 4

/* No signature has checked these nodes. Gives NULL, and fails, for an attribute of another kind. */
static const Attr *attr_of_kind(Raising *raising, const char *name, AttrKind kind) {
    const Attr *attr = node_attr(raising->node, name);
    bool fits = !attr || (attr->kind == kind && !attr->reference);
    raising->failed |= !fits;
    return fits ? attr : NULL;
}

static int64_t integer(Raising *raising, const char *name, int64_t absent) {
    const Attr *attr = attr_of_kind(raising, name, ATTR_INT);
    return attr ? attr->i : absent;
}

/* A float attribute as a scalar of the input's type. */
static Value *number(Raising *raising, NodeEdit *edit, const char *name, float absent) {
    const Attr *attr = attr_of_kind(raising, name, ATTR_FLOAT);
    Value *scalar = edit_scalar(edit, DTYPE_FLOAT, attr ? attr->f : absent);
    return convert_cast_like(raising, scalar, edit_input(edit, 0));
}

static Value *scaled_input(Raising *raising, NodeEdit *edit, const char *name) {
    return convert_add(raising, OP_Mul, edit_input(edit, 0), number(raising, edit, name, 1));
}

static bool convert_affine(Raising *raising, NodeEdit *edit) {
    Value *scaled = scaled_input(raising, edit, "alpha");
    Value *shift = number(raising, edit, "beta", 0);
    return convert_into(raising, edit, convert_new(raising, OP_Add, scaled, shift));
}

static bool convert_scale(Raising *raising, NodeEdit *edit) {
    Value *scale = number(raising, edit, "scale", 1);
    return convert_into(raising, edit, convert_new(raising, OP_Mul, edit_input(edit, 0), scale));
}

/* alpha * activation(beta * x) */
static bool convert_activation(Raising *raising, NodeEdit *edit, OpId activation) {
    if (!edit_attr(edit, "alpha") || !edit_attr(edit, "beta"))
        return false;
    Value *y = convert_add(raising, activation, scaled_input(raising, edit, "beta"), NULL);
    Value *alpha = number(raising, edit, "alpha", 1);
    return convert_into(raising, edit, convert_new(raising, OP_Mul, y, alpha));
}

static bool convert_scaled_tanh(Raising *raising, NodeEdit *edit) {
    return convert_activation(raising, edit, OP_Tanh);
}

static bool convert_parametric_softplus(Raising *raising, NodeEdit *edit) {
    return convert_activation(raising, edit, OP_Softplus);
}

static bool convert_image_scaler(Raising *raising, NodeEdit *edit) {
    const Attr *bias = attr_of_kind(raising, "bias", ATTR_FLOATS);
    if (!bias || bias->count == 0)
        return convert_scale(raising, edit);
    Value *shifts = edit_constant(edit, DTYPE_FLOAT, false, bias->count);
    for (size_t i = 0; i < bias->count; i++)
        tensor_set_float(shifts->constant, i, bias->floats[i]);
    shifts = convert_cast_like(raising, shifts, edit_input(edit, 0));
    shifts = convert_add(raising, OP_Unsqueeze, shifts, edit_ints(edit, (int64_t[]){1, 2}, 2));
    Value *scaled = scaled_input(raising, edit, "scale");
    return convert_into(raising, edit, convert_new(raising, OP_Add, scaled, shifts));
}

static bool are_lengths(const Attr *attr, size_t count) {
    for (size_t i = 0; i < attr->count; i++)
        if (attr->ints[i] < 0 || attr->ints[i] > INT32_MAX)
            return false;
    return attr->count == count;
}

/* `border` is left, top, right and bottom. `scale`, if given, is the height and width to keep. */
static bool convert_crop(Raising *raising, NodeEdit *edit) {
    const Attr *border = attr_of_kind(raising, "border", ATTR_INTS);
    const Attr *size = attr_of_kind(raising, "scale", ATTR_INTS);
    if (!border || !are_lengths(border, 4) || (size && !are_lengths(size, 2)))
        return false;
    int64_t starts[] = {border->ints[1], border->ints[0]};
    int64_t ends[2];
    for (size_t i = 0; i < 2; i++) {
        int64_t margin = border->ints[3 - i];
        ends[i] = size ? starts[i] + size->ints[i] : margin > 0 ? -margin : INT64_MAX;
    }
    NodeEdit slice =
        convert_new(raising, OP_Slice, edit_input(edit, 0), edit_ints(edit, starts, 2));
    edit_set_input(&slice, 2, edit_ints(edit, ends, 2));
    edit_set_input(&slice, SLICE_AXES, edit_ints(edit, (int64_t[]){2, 3}, 2));
    return convert_into(raising, edit, slice);
}

static bool convert_dynamic_slice(Raising *raising, NodeEdit *edit) {
    (void)raising;
    return convert_rename(edit, OP_Slice, 10);
}

static bool convert_thresholded_relu(Raising *raising, NodeEdit *edit) {
    (void)raising;
    return convert_rename(edit, OP_ThresholdedRelu, 10);
}

/* The runtime's normalizations accept any attribute, and ignore those that they don't know. */
static bool convert_normalization(NodeEdit *edit, OpId op, int64_t opset) {
    convert_rename(edit, op, opset);
    for (size_t i = edit->node->attr_count; i-- > 0;)
        if (signature_attr(edit->signature, edit->node->attrs[i].name) < 0)
            edit_drop_attr(edit, edit->node->attrs[i].name);
    return true;
}

static bool convert_layer_norm(Raising *raising, NodeEdit *edit) {
    (void)raising;
    return convert_normalization(edit, OP_LayerNormalization, 17);
}

static bool convert_mean_variance(Raising *raising, NodeEdit *edit) {
    static const int64_t all[IMAGE_RANK] = {0, 1, 2, 3};
    static const int64_t per_channel[IMAGE_RANK - 1] = {0, 2, 3};
    Value *x = edit_input(edit, 0);
    Attr axes = integer(raising, "across_channels", 0)
                    ? ints_attr("axes", all, COUNT_OF(all))
                    : ints_attr("axes", per_channel, COUNT_OF(per_channel));
    if (operand_rank(x) != IMAGE_RANK)
        return false;
    if (integer(raising, "normalize_variance", 1)) {
        NodeEdit whole = convert_new(raising, OP_MeanVarianceNormalization, x, NULL);
        edit_set_attr(&whole, axes);
        edit->node = whole.node;
        return convert_rename(edit, OP_MeanVarianceNormalization, 9);
    }
    Value *mean = convert_add(raising, OP_ReduceMean, x, edit_ints(edit, axes.ints, axes.count));
    return convert_into(raising, edit, convert_new(raising, OP_Sub, x, mean));
}

static bool convert_rms_norm(Raising *raising, NodeEdit *edit) {
    (void)raising;
    return convert_normalization(edit, OP_RMSNormalization, 23);
}

/* The runtime's form may have a second output, and may take its scale as a flat list. */
static bool is_standard_rms_norm(const Node *node) {
    const Value *x = node_input(node, 0);
    const Value *scale = node_input(node, 1);
    int64_t axis = 0;
    if (node->output_count != 1 || !operand_int_attr(node, "axis", -1, &axis) ||
        operand_dtype(x) == DTYPE_UNKNOWN || operand_dtype(x) != operand_dtype(scale))
        return false;
    int64_t count = axis < 0 ? -axis : operand_rank(x) - axis;
    for (int64_t i = 1; count > 1 && i <= count && i <= operand_rank(scale); i++)
        if (!dim_same(operand_dim(x, -i), operand_dim(scale, -i)))
            return false;
    return count > 0 && operand_rank(scale) == count;
}

typedef struct RuntimeOp {
    const char *name;
    int64_t converted_from; /* The node stays at lower opsets. */
    bool (*convert)(Raising *raising, NodeEdit *edit);
    bool (*can_convert)(const Node *node); /* For an operator that the runtime has at any opset. */
} RuntimeOp;

static const RuntimeOp runtime_ops[] = {
    {"Affine", 10, convert_affine, NULL},
    {"Crop", 10, convert_crop, NULL},
    {"DisentangledAttention_TRT", NEVER, NULL, NULL},
    {"DynamicSlice", 10, convert_dynamic_slice, NULL},
    {"EfficientNMS_TRT", NEVER, NULL, NULL},
    {"ImageScaler", 10, convert_image_scaler, NULL},
    {"LayerNormalization", 17, convert_layer_norm, NULL},
    {"MeanVarianceNormalization", 9, convert_mean_variance, NULL},
    {"MemcpyFromHost", NEVER, NULL, NULL},
    {"MemcpyToHost", NEVER, NULL, NULL},
    {"MultilevelCropAndResize_TRT", NEVER, NULL, NULL},
    {"ParametricSoftplus", 10, convert_parametric_softplus, NULL},
    {"PyramidROIAlign_TRT", NEVER, NULL, NULL},
    {"Scale", 10, convert_scale, NULL},
    {"ScaledTanh", 10, convert_scaled_tanh, NULL},
    {"SimplifiedLayerNormalization", 23, convert_rms_norm, is_standard_rms_norm},
    {"ThresholdedRelu", 10, convert_thresholded_relu, NULL},
};

static const RuntimeOp *runtime_op_of(const Node *node) {
    for (size_t i = 0; i < COUNT_OF(runtime_ops); i++)
        if (names_equal(runtime_ops[i].name, node->op_type))
            return &runtime_ops[i];
    return NULL;
}

bool runtime_node_stays(const Raising *raising) {
    const RuntimeOp *op = runtime_op_of(raising->node);
    return op && (raising->opset < op->converted_from ||
                  (op->can_convert && !op->can_convert(raising->node)));
}

bool convert_runtime_node(Raising *raising, NodeEdit *edit) {
    const RuntimeOp *op = runtime_op_of(raising->node);
    return op && edit_input(edit, 0) && node_output(edit->node, 0) && op->convert(raising, edit) &&
           !raising->failed;
}
