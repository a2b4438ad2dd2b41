/* Raising Upsample, and the forms of Resize that later versions lack. */
#include "ops/opset/adapters.h"
#include "ops/opset/convert.h"
#include "ops/opset/opset.h"

#include <math.h>

static NodeEdit new_nearest(Raising *raising, Value *x, Value *scales, const char *rounding) {
    NodeEdit resize = convert_new(raising, OP_Resize, x, NULL);
    edit_set_input(&resize, RESIZE_SCALES, scales);
    edit_set_attr(&resize, string_attr("nearest_mode", rounding));
    edit_set_attr(&resize, string_attr("coordinate_transformation_mode", "asymmetric"));
    return resize;
}

/* Whether some axis is sure to get longer. */
static bool lengthens(const Value *x, const Tensor *scales) {
    for (size_t i = 0; scales && i < scales->count; i++) {
        Dim dim = operand_dim(x, (int64_t)i);
        float length = dim_is_number(dim) ? (float)dim.number : 1;
        if (floorf(length * (float)tensor_float(scales, i)) > length)
            return true;
    }
    return false;
}

/* ONNX Runtime skips a Resize that changes no length, though a scale just above 1 would move
 * elements. It did not skip the original if that shrank an axis. So the growing step gets an extra
 * axis, which doubles in that case. */
static bool grow_unskipped(Raising *raising, NodeEdit *edit, Value *x, Value *down, Value *up) {
    Value *least = convert_add(raising, OP_ReduceMin, down, NULL);
    Value *is_kept = convert_add(raising, OP_Floor, least, NULL);
    Value *extra = convert_add(raising, OP_Sub, edit_scalar(edit, DTYPE_FLOAT, 2), is_kept);
    NodeEdit scales = convert_new(raising, OP_Concat, extra, up);
    edit_set_attr(&scales, int_attr("axis", 0));
    Value *raised = convert_add(raising, OP_Unsqueeze, x, edit_ints(edit, &(int64_t){0}, 1));
    NodeEdit grow = new_nearest(raising, raised, convert_list(raising, &scales), "floor");
    Value *grown = convert_list(raising, &grow);
    Value *first = edit_constant(edit, DTYPE_INT64, true, 1);
    return convert_into(raising, edit, convert_new(raising, OP_Gather, grown, first));
}

/* A nearest Resize 10 rounds up where it shrinks and down where it grows, so it may take two. */
static bool shrink_then_grow(Raising *raising, NodeEdit *edit) {
    if (operand_attr_is(edit->node, "mode", "linear") != NO)
        return false;
    Value *x = edit_input(edit, 0);
    Value *scales = edit_input(edit, 1);
    Value *down = convert_add(raising, OP_Min, scales, edit_scalar(edit, DTYPE_FLOAT, 1));
    Value *up = convert_add(raising, OP_Max, scales, edit_scalar(edit, DTYPE_FLOAT, 1));
    NodeEdit shrink = new_nearest(raising, x, down, "ceil");
    Value *shrunk = convert_list(raising, &shrink);
    if (!lengthens(x, operand_numbers(scales)))
        return grow_unskipped(raising, edit, shrunk, down, up);
    return convert_into(raising, edit, new_nearest(raising, shrunk, up, "floor"));
}

/* Its coordinates lie half an element beyond those of half_pixel, which rounding can make up for.
 */
static bool convert_tf_half_pixel(NodeEdit *edit) {
    const Node *node = edit->node;
    bool is_nearest = !edit_attr(edit, "mode") || operand_attr_is(node, "mode", "nearest") == YES;
    bool floors = operand_attr_is(node, "nearest_mode", "floor") == YES;
    bool prefers_floor = !edit_attr(edit, "nearest_mode") ||
                         operand_attr_is(node, "nearest_mode", "round_prefer_floor") == YES;
    if (operand_attr_is(node, "coordinate_transformation_mode", "tf_half_pixel_for_nn") != YES ||
        !is_nearest || (!floors && !prefers_floor))
        return false;
    edit_set_attr(edit, string_attr("coordinate_transformation_mode", "half_pixel"));
    edit_set_attr(edit, string_attr("nearest_mode", floors ? "round_prefer_ceil" : "ceil"));
    return true;
}

/* The first Upsample took an image, and had a scale for each of its two axes. */
static bool convert_first_upsample(NodeEdit *edit) {
    const Attr *height = edit_attr(edit, "height_scale");
    const Attr *width = edit_attr(edit, "width_scale");
    Truth bilinear = operand_attr_is(edit->node, "mode", "bilinear");
    if (height->reference || width->reference || bilinear == MAYBE)
        return false;
    const float scales[] = {1, 1, height->f, width->f};
    edit_set_attr(edit, (Attr){.name = "scales",
                               .kind = ATTR_FLOATS,
                               .count = COUNT_OF(scales),
                               .floats = arena_copy(edit->arena, scales, sizeof scales)});
    edit_drop_attr(edit, "height_scale");
    edit_drop_attr(edit, "width_scale");
    if (bilinear == YES)
        edit_set_attr(edit, string_attr("mode", "linear"));
    return convert_rename(edit, OP_Upsample, 7);
}

bool convert_resize(Raising *raising, NodeEdit *edit) {
    int64_t since = edit->signature->since;
    if (edit->node->op == OP_Resize)
        return since == 10 ? shrink_then_grow(raising, edit) : convert_tf_half_pixel(edit);
    if (since == 1)
        return convert_first_upsample(edit);
    if (!edit->signature->deprecated)
        return false;
    if (raising->opset == 10)
        return convert_rename(edit, OP_Resize, 10);
    /* Upsample only grows. */
    bool is_linear = operand_attr_is(edit->node, "mode", "linear") == YES;
    spell_asymmetric(edit, is_linear ? NULL : "floor");
    return convert_rename(edit, OP_Resize, 11);
}
