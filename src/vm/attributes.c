/* Attributes as terms, and terms as attributes. */
#include "vm/machine.h"

#include "graph/edit.h"

static Term list_attr_to_term(Vm *vm, const Attr *attr) {
    if (attr->count > MAX_LIST_ITEMS)
        return (Term){.kind = TERM_OPAQUE, .opaque = attr};
    Term *items = new_items(vm, attr->count);
    for (size_t i = 0; i < attr->count; i++) {
        if (attr->kind == ATTR_INTS)
            items[i] = term_int(attr->ints[i]);
        else if (attr->kind == ATTR_FLOATS)
            items[i] = term_float(attr->floats[i], DTYPE_FLOAT);
        else
            items[i] = term_string(attr->strings[i]);
    }
    return term_list(items, attr->count);
}

Term attr_to_term(Vm *vm, const Attr *attr, bool holds_dtype) {
    if (attr->reference)
        return term_unknown();
    switch (attr->kind) {
    case ATTR_INT:
        /* 0 is the default of attributes such as output_dtype, and names no type. */
        return holds_dtype && attr->i != 0 ? term_dtype(dtype_from_code(attr->i))
                                           : term_int(attr->i);
    case ATTR_FLOAT:
        return term_float(attr->f, DTYPE_FLOAT);
    case ATTR_STRING:
        return term_string(attr->s);
    case ATTR_INTS:
    case ATTR_FLOATS:
    case ATTR_STRINGS:
        return list_attr_to_term(vm, attr);
    case ATTR_TENSOR:
        if (!attr->tensor || attr->tensor->dtype == DTYPE_UNKNOWN)
            return term_unknown();
        return term_tensor(staged_constant(&vm->scratch, vm->graph, attr->tensor));
    default:
        return (Term){.kind = TERM_OPAQUE, .opaque = arena_copy(&vm->scratch, attr, sizeof *attr)};
    }
}

Term attr_term(Vm *vm, const Node *view, const AttrSpec *spec) {
    Attr attr;
    Truth found = ops_read_attr(view, spec, &vm->scratch, &attr);
    if (found != YES)
        return found == NO ? term_none() : term_unknown();
    if (attr.kind != spec->kind)
        return term_unknown();
    Term term = attr_to_term(vm, &attr, spec->holds_dtype);
    term.axis_rank = (int16_t)ops_attr_axis_rank(view, spec->name);
    return term.kind == TERM_OPAQUE && attr.count > MAX_LIST_ITEMS ? term_unknown() : term;
}

bool term_to_attr(Vm *vm, Term term, const AttrSpec *spec, Attr *attr) {
    *attr = term.kind == TERM_OPAQUE ? *term.opaque : (Attr){.kind = spec->kind};
    attr->name = spec->name;
    if (term.kind == TERM_OPAQUE)
        return attr->kind == spec->kind;
    spend(vm, term.kind == TERM_LIST ? term.count : 0);
    if (spec->kind != ATTR_TENSOR)
        return fact_to_attr(&vm->scratch, term, attr);
    term = constant_of(vm, term, DTYPE_UNKNOWN);
    attr->tensor = term.kind == TERM_TENSOR ? contents_of(vm, term.value) : NULL;
    return attr->tensor != NULL;
}

bool is_other_attr(const OtherAttrs *others, const char *name) {
    int index = others->named ? signature_attr(others->signature, name) : -1;
    return index < 0 || !(others->named >> index & 1);
}

/* Whether each attribute that `a` has, and that `b` has no place for, is at its default. */
static Truth extras_are_default(Vm *vm, const OtherAttrs *a, const OtherAttrs *b) {
    Truth truth = YES;
    for (size_t i = 0; i < a->view->attr_count && truth != NO; i++) {
        const Attr *attr = &a->view->attrs[i];
        if (!is_other_attr(a, attr->name))
            continue;
        bool in_both = signature_attr(a->signature, attr->name) >= 0 &&
                       signature_attr(b->signature, attr->name) >= 0;
        if (!in_both || !is_other_attr(b, attr->name))
            truth =
                truth_and(truth, ops_attr_is_default(a->view, a->signature, attr, &vm->scratch));
    }
    return truth;
}

static Truth attrs_agree(Vm *vm, const OtherAttrs *a, const AttrSpec *spec, const OtherAttrs *b) {
    int index = signature_attr(b->signature, spec->name);
    if (index < 0 || !is_other_attr(a, spec->name) || !is_other_attr(b, spec->name))
        return YES;
    if (a->signature == b->signature && !node_attr(a->view, spec->name) &&
        !node_attr(b->view, spec->name))
        return YES;
    Term left = attr_term(vm, a->view, spec);
    Term right = attr_term(vm, b->view, &b->signature->attrs[index]);
    if (!op_is_standard(a->view->op) || !op_is_standard(b->view->op))
        left.axis_rank = right.axis_rank = 0;
    return term_matches(vm, left, right, LIKE_EXACTLY);
}

Truth other_attrs_equal(Vm *vm, const OtherAttrs *a, const OtherAttrs *b) {
    Truth truth = truth_and(extras_are_default(vm, a, b), extras_are_default(vm, b, a));
    for (size_t i = 0; i < a->signature->attr_count && truth != NO; i++)
        truth = truth_and(truth, attrs_agree(vm, a, &a->signature->attrs[i], b));
    return truth;
}

GRAPH_FUNCTION(is_written) {
    if (args[0].kind != TERM_TENSOR || args[1].kind != TERM_STRING)
        return term_unknown();
    const Node *node = args[0].value->producer;
    for (size_t i = 0; node && i < node->attr_count; i++)
        if (bytes_is(term_text(args[1]), node->attrs[i].name))
            return term_bool(true);
    return term_bool(false);
}

GRAPH_FUNCTION(with_defaults) {
    if (args[0].kind != TERM_ATTRS || !op_is_standard(args[0].attrs->view->op))
        return args[0];
    OtherAttrs *others = arena_copy(&vm->scratch, args[0].attrs, sizeof *others);
    others->view = ops_with_defaults(others->view, &vm->scratch);
    return (Term){.kind = TERM_ATTRS, .attrs = others};
}
