/* Takes a draft from version to version. An adapted step has three parts: defaults that differ
 * are written out, the step's own adapter runs, and what the other version lacks is left out,
 * provided that it is at its default. */
#include "ops/opset/opset.h"

#include "ops/opset/adapters.h"

StepClass step_class(const Signature *newer) {
    switch (change_at(newer)) {
    case UNCLASSED:
        return STEP_UNCLASSED;
    case TYPES:
        return STEP_TYPES_ONLY;
    case OPAQUE:
        return STEP_OPAQUE;
    default:
        return STEP_ADAPTED;
    }
}

static void write_differing_defaults(Draft *draft, const Signature *to) {
    const Signature *from = draft->signature;
    if (from->attrs == to->attrs)
        return;
    for (size_t i = 0; i < from->attr_count; i++) {
        const AttrSpec *spec = &from->attrs[i];
        int position = spec->fallback ? signature_attr(to, spec->name) : -1;
        const Attr *other = position < 0 ? NULL : to->attrs[position].fallback;
        if (other && !attr_equal(spec->fallback, other) && !draft_attr(draft, spec->name))
            draft_set_attr(draft, *spec->fallback);
    }
}

static bool attr_is_neutral(const Draft *draft, const Attr *attr, bool lowering) {
    if (lowering)
        return ops_attr_is_default(draft->origin, draft->signature, attr, draft->arena) == YES;
    int position = signature_attr(draft->signature, attr->name);
    const Attr *fallback = position < 0 ? NULL : draft->signature->attrs[position].fallback;
    return fallback && !attr->reference && attr_equal(attr, fallback);
}

static bool drop_lacking_attrs(Draft *draft, const Signature *to, bool lowering) {
    for (size_t i = draft->node->attr_count; i-- > 0;) {
        const Attr *attr = &draft->node->attrs[i];
        if (signature_attr(to, attr->name) >= 0)
            continue;
        if (!attr_is_neutral(draft, attr, lowering))
            return DRAFT_REFUSE(draft, "has no attribute '%s'", attr->name);
        draft_drop_attr(draft, attr->name);
    }
    return true;
}

static bool drop_lacking_inputs(Draft *draft, const Signature *to) {
    for (size_t i = draft->node->input_count; i-- > 0 && !signature_input(to, i);) {
        if (draft_input(draft, i) && ops_input_is_default(draft->origin, i) != YES)
            return DRAFT_REFUSE(draft, "has no input '%s'",
                                signature_input(draft->signature, i)->name);
        draft_set_input(draft, i, NULL);
    }
    return true;
}

static bool run_adapter(Draft *draft, const Adapter *adapter, bool lowering) {
    Adapt adapt = lowering ? adapter->lower : adapter->raise;
    return !adapt || adapt(draft);
}

static bool take_step(Draft *draft, const Signature *to) {
    bool lowering = to < draft->signature;
    const Signature *newer = lowering ? draft->signature : to;
    Change change = change_at(newer);
    if (change == UNCLASSED || change == OPAQUE)
        return DRAFT_REFUSE(draft, "changed its meaning in opset %d", (int)newer->since);
    if (change != TYPES) {
        write_differing_defaults(draft, to);
        if (!run_adapter(draft, &spelling_adapters[change], lowering) ||
            !run_adapter(draft, &meaning_adapters[change], lowering) ||
            !drop_lacking_attrs(draft, to, lowering) ||
            (lowering && !drop_lacking_inputs(draft, to)))
            return false;
    }
    draft->signature = to;
    return true;
}

bool steps_raise(Draft *draft, const Signature *target) {
    while (draft->signature < target)
        if (!take_step(draft, draft->signature + 1))
            return false;
    return true;
}

bool steps_lower(Draft *draft, const Signature *target) {
    while (draft->signature > target)
        if (!take_step(draft, draft->signature - 1))
            return false;
    return true;
}
