/* The attributes of a new node: those that its call names, and those that `**` brings along. */
#include "vm/machine.h"

#include <string.h>

static bool has_attr(const AttrList *attrs, const char *name) {
    for (size_t i = 0; i < attrs->count; i++)
        if (strcmp(attrs->items[i].name, name) == 0)
            return true;
    return false;
}

static bool splice_given(Vm *vm, const OtherAttrs *source, const Attr *attr,
                         const Signature *target, AttrList *attrs) {
    int index = signature_attr(target, attr->name);
    bool same_op = operators_equal(source->signature, target);
    /* A caller may leave a reference unset, and another operator's default would then apply. */
    if (same_op || (index >= 0 && target->attrs[index].kind == attr->kind && !attr->reference)) {
        ARENA_PUSH(&vm->scratch, attrs, *attr);
        return true;
    }
    if (index < 0 &&
        ops_attr_is_default(source->view, source->signature, attr, &vm->scratch) == YES)
        return true;
    cannot_build(vm, "%s can't take the attribute '%s' of %s", target->name, attr->name,
                 source->signature->name);
    return false;
}

/* An attribute that the source leaves out is written where the target's default differs. */
static bool splice_default(Vm *vm, const OtherAttrs *source, const AttrSpec *from,
                           const AttrSpec *to, AttrList *attrs) {
    if (!from->fallback && !to->fallback && !to->required)
        return true;
    Attr attr;
    if (ops_read_attr(source->view, from, &vm->scratch, &attr) != YES || attr.kind != to->kind) {
        cannot_build(vm, "the default of the attribute '%s' of %s is unknown", from->name,
                     source->signature->name);
        return false;
    }
    attr.name = to->name;
    if (!to->fallback || !attr_equal(&attr, to->fallback))
        ARENA_PUSH(&vm->scratch, attrs, attr);
    return true;
}

/* `named` has the attributes of the target that the call sets itself. */
static bool splice(Vm *vm, const OtherAttrs *source, const OtherAttrs *named, AttrList *attrs) {
    const Signature *target = named->signature;
    for (size_t i = 0; i < source->view->attr_count; i++) {
        const Attr *attr = &source->view->attrs[i];
        bool wanted = is_other_attr(source, attr->name) && is_other_attr(named, attr->name) &&
                      !has_attr(attrs, attr->name);
        if (wanted && !splice_given(vm, source, attr, target, attrs))
            return false;
    }
    for (size_t i = 0; source->signature != target && i < source->signature->attr_count; i++) {
        const AttrSpec *from = &source->signature->attrs[i];
        int index = signature_attr(target, from->name);
        bool wanted = index >= 0 && is_other_attr(source, from->name) &&
                      is_other_attr(named, from->name) && !has_attr(attrs, from->name);
        if (wanted && !splice_default(vm, source, from, &target->attrs[index], attrs))
            return false;
    }
    return true;
}

static bool add_named(Vm *vm, Term value, int index, OtherAttrs *named, AttrList *attrs) {
    const Signature *target = named->signature;
    named->named |=
        value.kind == TERM_NONE ? (uint64_t)1 << index : ops_attrs_covered(target, index);
    if (value.kind == TERM_NONE)
        return true;
    Attr attr;
    if (!term_to_attr(vm, value, &target->attrs[index], &attr)) {
        cannot_build(vm, "the attribute '%s' of %s is unknown, or doesn't fit its type",
                     target->attrs[index].name, target->name);
        return false;
    }
    ARENA_PUSH(&vm->scratch, attrs, attr);
    return true;
}

bool gather_attrs(Vm *vm, const Signature *signature, const Recipe *recipe, const Term *values,
                  AttrList *attrs) {
    OtherAttrs named = {.signature = signature};
    for (size_t i = 0; i < recipe->attr_count; i++)
        if (recipe->parts[i] != RECIPE_REST &&
            !add_named(vm, values[i], recipe->parts[i], &named, attrs))
            return false;
    for (size_t i = 0; i < recipe->attr_count; i++)
        if (recipe->parts[i] == RECIPE_REST && values[i].kind != TERM_NONE &&
            (values[i].kind != TERM_ATTRS || !splice(vm, values[i].attrs, &named, attrs)))
            return false;
    return true;
}
