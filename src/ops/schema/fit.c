/* Checks a node against a signature. */
#include "ops/schema/fit.h"

bool misfit(Text *why, const Signature *signature, const char *format, ...) {
    if (!why)
        return false;
    char reason[256];
    FORMAT_ARGUMENTS(reason, format);
    text_add_printable(why, bytes_of(signature->name));
    text_add(why, " ");
    text_add_printable(why, bytes_of(reason));
    return false;
}

static bool fit_inputs(const Node *node, const Signature *signature, Text *why) {
    if (node->input_count > 0 && !signature_input(signature, node->input_count - 1))
        return misfit(why, signature, "takes at most %u inputs", signature->input_count);
    size_t count = node->input_count;
    if (count < signature->min_inputs)
        count = signature->min_inputs;
    for (size_t i = 0; i < count; i++) {
        const Formal *formal = signature_input(signature, i);
        /* A declared operator's run of inputs may stand for optional ones. */
        bool optional = !formal || formal->arity == ARITY_OPTIONAL ||
                        (formal->arity == ARITY_VARIADIC && !op_is_standard(signature->op));
        if (!optional && !node_input(node, i))
            return misfit(why, signature, "needs its input '%s'", formal->name);
    }
    return true;
}

static bool fit_attrs(const Node *node, const Signature *signature, Text *why) {
    uint64_t seen = 0;
    for (size_t i = 0; i < node->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        int position = signature_attr(signature, attr->name);
        if (position < 0)
            return misfit(why, signature, "has no attribute '%s'", attr->name);
        if (attr->kind != signature->attrs[position].kind)
            return misfit(why, signature, "is given the wrong type of value for '%s'", attr->name);
        if (seen >> position & 1)
            return misfit(why, signature, "is given '%s' twice", attr->name);
        seen |= UINT64_C(1) << position;
    }
    for (size_t i = 0; i < signature->attr_count; i++)
        if (signature->attrs[i].required && !(seen >> i & 1))
            return misfit(why, signature, "needs its attribute '%s'", signature->attrs[i].name);
    return true;
}

static bool fit_outputs(const Node *node, const Signature *signature, Text *why) {
    if (node->output_count > 0 && !signature_output(signature, node->output_count - 1))
        return misfit(why, signature, "gives at most %u outputs", signature->output_count);
    if (node->output_count < signature->min_outputs)
        return misfit(why, signature, "gives at least %u outputs", signature->min_outputs);
    for (size_t i = 0; i < signature->output_count; i++)
        if ((signature->outputs[i].arity == ARITY_ONE ||
             output_is_called_for(node, signature, i)) &&
            !node_output(node, i))
            return misfit(why, signature, "needs its output '%s'", signature->outputs[i].name);
    return true;
}

bool fit_arguments(const Node *node, const Signature *signature, Text *why) {
    return fit_inputs(node, signature, why) && fit_attrs(node, signature, why);
}

bool fit_form(const Node *node, const Signature *signature, Text *why) {
    return fit_arguments(node, signature, why) && fit_outputs(node, signature, why);
}

static bool set_holds(uint64_t set, DType dtype) {
    return dtype == DTYPE_UNKNOWN ? set != 0 : (set >> dtype & 1) != 0;
}

static bool constraint_allows(const Constraint *constraint, const Type *type) {
    DType dtype = type_innermost_dtype(type);
    switch (type->kind) {
    case TYPE_TENSOR:
        return set_holds(constraint->tensors, dtype);
    case TYPE_SEQUENCE: /* The table has no bits for sequences of maps. */
        return dtype == DTYPE_UNKNOWN || set_holds(constraint->sequences, dtype);
    case TYPE_OPTIONAL:
        return set_holds(constraint->optionals, dtype);
    default:
        return true;
    }
}

/* `bound` has the element type that each constraint has met so far. */
static bool fit_value(const Signature *signature, const Formal *formal, const Value *value,
                      DType bound[], Text *why) {
    if (!value || formal->constraint < 0)
        return true;
    DType dtype = type_innermost_dtype(&value->type);
    if (!constraint_allows(&signature->constraints[formal->constraint], &value->type)) {
        const char *holder = value->type.kind == TYPE_SEQUENCE   ? "a sequence of "
                             : value->type.kind == TYPE_OPTIONAL ? "an optional "
                                                                 : "";
        return misfit(why, signature, "does not allow %s%s for '%s'", holder, dtype_name(dtype),
                      formal->name);
    }
    if (dtype == DTYPE_UNKNOWN || formal->mixed)
        return true;
    DType *earlier = &bound[formal->constraint];
    if (*earlier != DTYPE_UNKNOWN && *earlier != dtype)
        return misfit(why, signature, "needs %s for '%s', not %s", dtype_name(*earlier),
                      formal->name, dtype_name(dtype));
    *earlier = dtype;
    return true;
}

static bool fit_dtype_attrs(const Node *node, const Signature *signature, Text *why) {
    for (size_t i = 0; i < signature->attr_count; i++) {
        const AttrSpec *spec = &signature->attrs[i];
        const Attr *attr = spec->holds_dtype ? node_attr(node, spec->name) : NULL;
        if (!attr || attr->reference || (spec->fallback && attr->i == spec->fallback->i))
            continue;
        if (dtype_from_code(attr->i) == DTYPE_UNKNOWN)
            return misfit(why, signature, "needs an element type for '%s'", spec->name);
    }
    return true;
}

bool fit_types(const Node *node, const Signature *signature, Text *why) {
    DType bound[SIGNATURE_MAX_CONSTRAINTS] = {DTYPE_UNKNOWN};
    for (size_t i = 0; i < node->input_count; i++)
        if (!fit_value(signature, signature_input(signature, i), node_input(node, i), bound, why))
            return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (!fit_value(signature, signature_output(signature, i), node->outputs[i], bound, why))
            return false;
    return fit_dtype_attrs(node, signature, why);
}
