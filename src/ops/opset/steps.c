/* Takes a node from version to version. An adapted step has three parts: defaults that differ
 * are written out, the step's own adapter runs, and what the other version lacks is left out,
 * provided that it is at its default. */
#include "ops/opset/opset.h"

#include "ops/opset/adapters.h"
#include "ops/table.h"

VersionChange change_at(const Signature *newer) {
    const OpInfo *info = op_info(newer->op);
    for (size_t i = 0; i < COUNT_OF(info->changes); i++)
        if (info->changes[i].since == newer->since)
            return (VersionChange)info->changes[i].change;
    /* Opset 6 took this attribute from every operator that had it, so no row says so. */
    if (newer->since == 6 && signature_attr(newer - 1, "consumed_inputs") >= 0)
        return CONSUMED_INPUTS;
    return newer->since <= info->version ? TYPES : OPAQUE;
}

static void write_differing_defaults(NodeEdit *edit, const Signature *to) {
    const Signature *from = edit->signature;
    if (from->attrs == to->attrs)
        return;
    for (size_t i = 0; i < from->attr_count; i++) {
        const AttrSpec *spec = &from->attrs[i];
        int position = spec->fallback ? signature_attr(to, spec->name) : -1;
        const Attr *other = position < 0 ? NULL : to->attrs[position].fallback;
        if (other && !attr_equal(spec->fallback, other) && !edit_attr(edit, spec->name))
            edit_set_attr(edit, *spec->fallback);
    }
}

static bool attr_is_neutral(const NodeEdit *edit, const Attr *attr, bool lowering) {
    if (lowering)
        return ops_attr_is_default(edit->origin, edit->signature, attr, edit->arena) == YES;
    int position = signature_attr(edit->signature, attr->name);
    const Attr *fallback = position < 0 ? NULL : edit->signature->attrs[position].fallback;
    return fallback && !attr->reference && attr_equal(attr, fallback);
}

static bool drop_lacking_attrs(NodeEdit *edit, const Signature *to, bool lowering) {
    for (size_t i = edit->node->attr_count; i-- > 0;) {
        const Attr *attr = &edit->node->attrs[i];
        if (signature_attr(to, attr->name) >= 0)
            continue;
        if (!attr_is_neutral(edit, attr, lowering))
            return EDIT_REFUSE(edit, "has no attribute '%s'", attr->name);
        edit_drop_attr(edit, attr->name);
    }
    return true;
}

static bool drop_lacking_inputs(NodeEdit *edit, const Signature *to) {
    for (size_t i = edit->node->input_count; i-- > 0 && !signature_input(to, i);) {
        if (edit_input(edit, i) && ops_input_is_default(edit->origin, i) != YES)
            return EDIT_REFUSE(edit, "has no input '%s'",
                               signature_input(edit->signature, i)->name);
        edit_set_input(edit, i, NULL);
    }
    return true;
}

static bool run_adapter(NodeEdit *edit, const Adapter *adapter, bool lowering) {
    Adapt adapt = lowering ? adapter->lower : adapter->raise;
    return !adapt || adapt(edit);
}

static bool take_step(NodeEdit *edit, const Signature *to) {
    bool lowering = to < edit->signature;
    const Signature *newer = lowering ? edit->signature : to;
    VersionChange change = change_at(newer);
    if (change == OPAQUE)
        return EDIT_REFUSE(edit, "changed its meaning in opset %d", (int)newer->since);
    if (change != TYPES) {
        write_differing_defaults(edit, to);
        if (!run_adapter(edit, &spelling_adapters[change], lowering) ||
            !run_adapter(edit, &meaning_adapters[change], lowering) ||
            !drop_lacking_attrs(edit, to, lowering) || (lowering && !drop_lacking_inputs(edit, to)))
            return false;
    }
    edit->signature = to;
    return true;
}

bool steps_raise(NodeEdit *edit, const Signature *target) {
    while (edit->signature < target)
        if (!take_step(edit, edit->signature + 1))
            return false;
    return true;
}

bool steps_lower(NodeEdit *edit, const Signature *target) {
    while (edit->signature > target)
        if (!take_step(edit, edit->signature - 1))
            return false;
    return true;
}
