/* From pairs to changes. A pair is kept if its nodes are equal and read corresponding values. Every
 * other node goes in a site.
 *
 * A site starts at a changed value that has a counterpart in the other model, and takes in the
 * changed nodes that only it reads. So two fusions in a row are two sites, and a mask that all
 * layers read joins none of them. */
#include "tools/diff/diff.h"

static bool has_attrs_of(const Diff *diff, int side, const Node *view, const Node *other) {
    for (size_t i = 0; i < view->attr_count; i++) {
        const Attr *attr = &view->attrs[i];
        const Attr *namesake = node_attr(other, attr->name);
        if (!namesake ? !printer_omits_attr(diff->sides[side].printer, view, attr)
                      : side == BEFORE && !attrs_are_equal(diff, attr, namesake))
            return false;
    }
    return true;
}

/* In all but the computed values that they read. */
static bool look_equal(const Diff *diff, const DiffNode *a, const DiffNode *b) {
    size_t inputs = given_input_count(a->view);
    size_t outputs = given_output_count(a->node);
    if (inputs != given_input_count(b->view) || outputs != given_output_count(b->node))
        return false;
    for (size_t i = 0; i < outputs; i++)
        if (!a->node->outputs[i] != !b->node->outputs[i])
            return false;
    for (size_t i = 0; i < inputs; i++) {
        const Value *x = node_input(a->view, i);
        const Value *y = node_input(b->view, i);
        if (!x != !y ||
            (stored_contents(x) && stored_contents(y) && !constants_are_equal(diff, x, y)))
            return false;
    }
    return has_attrs_of(diff, BEFORE, a->view, b->view) &&
           has_attrs_of(diff, AFTER, b->view, a->view);
}

static void set_mates(Diff *diff, const Value *a, const Value *b) {
    diff_value(diff, BEFORE, a)->mate = b;
    diff_value(diff, AFTER, b)->mate = a;
}

static void keep_equal_pairs(Diff *diff) {
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    for (size_t i = 0; i < order->count; i++) {
        DiffNode *node = order->items[i];
        if (!node->pair || (!node_is_results(node->node) && !look_equal(diff, node, node->pair)))
            continue;
        node->is_kept = node->pair->is_kept = true;
        for (size_t j = 0; j < node->node->output_count; j++)
            if (node->node->outputs[j])
                set_mates(diff, node->node->outputs[j], node->pair->node->outputs[j]);
    }
}

static DiffNode *representative(DiffNode *node) {
    while (node->parent) {
        node->parent = node->parent->parent ? node->parent->parent : node->parent;
        node = node->parent;
    }
    return node;
}

static void join(DiffNode *a, DiffNode *b) {
    a = representative(a);
    b = representative(b);
    if (a != b)
        a->parent = b;
}

/* Whether it is a changed value that has no counterpart yet. */
static bool is_open(const Diff *diff, int side, const Value *value) {
    return diff_producer(diff, side, value) && !diff_value(diff, side, value)->mate &&
           !diff_value(diff, side, value)->alias && graph_is_paired(diff, side, value->graph);
}

/* Starts a site at two changed values, if both are open and lie in paired graphs. */
static void cut_at(Diff *diff, const Value *a, const Value *b) {
    if (!is_open(diff, BEFORE, a) || !is_open(diff, AFTER, b) ||
        diff_node(diff, BEFORE, a->graph->results)->pair->node != b->graph->results)
        return;
    DiffNode *x = diff_producer(diff, BEFORE, a);
    DiffNode *y = diff_producer(diff, AFTER, b);
    set_mates(diff, a, b);
    x->starts_site = y->starts_site = true;
    join(x, y);
}

/* The values that kept nodes read. Of several that compete for one, the earliest gets it: the later
 * ones were computed from it, or were its duplicates. */
static void cut_at_kept_readers(Diff *diff) {
    const DiffSide *first = &diff->sides[BEFORE];
    const Value **wanted = NEW_ARRAY(diff->arena, const Value *, first->model->value_count);
    for (size_t i = 0; i < first->order.count; i++) {
        const DiffNode *reader = first->order.items[i];
        for (size_t j = 0; reader->is_kept && j < reader->view->input_count; j++) {
            const Value *a = node_input(reader->view, j);
            const Value *b = paired_input(reader, j);
            if (is_open(diff, BEFORE, a) && is_open(diff, AFTER, b) &&
                (!wanted[a->id] || diff_producer(diff, AFTER, b)->position <
                                       diff_producer(diff, AFTER, wanted[a->id])->position))
                wanted[a->id] = b;
        }
    }
    for (size_t i = 0; i < first->order.count; i++) {
        const Node *node = first->order.items[i]->node;
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                cut_at(diff, node->outputs[j], wanted[node->outputs[j]->id]);
    }
}

bool are_counterparts(const Diff *diff, const Value *a, const Value *b) {
    if (stored_contents(a) && stored_contents(b))
        return constants_are_equal(diff, a, b);
    const DiffValue *x = a->staged ? &(DiffValue){0} : diff_value(diff, BEFORE, a);
    const DiffValue *y = b->staged ? &(DiffValue){0} : diff_value(diff, AFTER, b);
    return x->mate == b || x->alias == b || y->alias == a ||
           (stored_contents(x->alias) && stored_contents(b) &&
            tensor_equal(stored_contents(x->alias), stored_contents(b))) ||
           (stored_contents(y->alias) && stored_contents(a) &&
            tensor_equal(stored_contents(y->alias), stored_contents(a)));
}

/* Accounts for a kept node that reads `b` in the place of `a`, if either is open: nodes were
 * removed or inserted there. */
static bool add_alias(Diff *diff, const Value *a, const Value *b) {
    const Value *values[] = {a, b};
    for (int side = BEFORE; side <= AFTER; side++) {
        if (!is_open(diff, side, values[side]))
            continue;
        diff_value(diff, side, values[side])->alias = values[!side];
        diff_producer(diff, side, values[side])->starts_site = true;
        return true;
    }
    return false;
}

static DiffSite *site_new(Diff *diff) {
    DiffSite *site = NEW(diff->arena, DiffSite);
    ARENA_PUSH(diff->arena, &diff->sites, site);
    return site;
}

/* A node that reads something else has changed after all. A graph's output that does so is a site
 * without nodes. */
static void check_inputs(Diff *diff, DiffNode *node) {
    for (size_t i = 0; node->is_kept && i < node->view->input_count; i++) {
        const Value *a = node_input(node->view, i);
        const Value *b = paired_input(node, i);
        if (!a || !b || are_counterparts(diff, a, b) || add_alias(diff, a, b))
            continue;
        if (node_is_results(node->node)) {
            DiffSite *site = site_new(diff);
            ARENA_PUSH(diff->arena, &site->replacements, (Handover){{a, b}});
        } else {
            node->is_kept = node->pair->is_kept = false;
            node->starts_site = node->pair->starts_site = true;
            join(node, node->pair);
        }
    }
}

static void cut_at_names(Diff *diff, const DiffNode *node) {
    for (size_t i = 0; !node->is_kept && i < node->node->output_count; i++)
        cut_at(diff, node->node->outputs[i], namesake_of(diff, node->node->outputs[i]));
}

/* A pair that differs may be only a part of a fusion. It is all of its change if its readers are
 * paired too, or it has no one reader to be fused with. */
static void cut_at_edited_pairs(Diff *diff, const DiffNode *node) {
    if (!node->pair || node->is_kept)
        return;
    for (size_t i = 0; i < node->view->input_count; i++) {
        const Value *a = node_input(node->view, i);
        const DiffNode *producer = diff_producer(diff, BEFORE, a);
        if (producer && producer->pair == diff_producer(diff, AFTER, paired_input(node, i)))
            cut_at(diff, a, paired_input(node, i));
    }
    const Value *a = node_output(node->node, 0);
    const Value *b = node_output(node->pair->node, 0);
    if (a && b && a->use_count != 1 && b->use_count != 1)
        cut_at(diff, a, b);
}

static void cut_at_exits(Diff *diff, DiffNode *a, DiffNode *b) {
    cut_at(diff, node_output(a->node, 0), node_output(b->node, 0));
}

/* The node itself; or in a subgraph that has no pair, the owner that stands for it. NULL in a
 * function that has no pair. */
static DiffNode *outermost(const Diff *diff, int side, const Node *node) {
    while (node && !graph_is_paired(diff, side, node->graph))
        node = node->graph->owner;
    return node ? diff_node(diff, side, node) : NULL;
}

/* Readers come first, so each node knows whether one site has all of its own. */
static void grow_sites(Diff *diff, int side) {
    const DiffNodeList *order = &diff->sides[side].order;
    for (size_t i = order->count; i-- > 0;) {
        DiffNode *node = order->items[i];
        DiffNode *reader = outermost(diff, side, node->node);
        if (node->is_kept || !reader)
            continue;
        if (reader == node && node->reader && !node->starts_site)
            join(node, node->reader);
        for (size_t j = 0; j < node->view->input_count; j++) {
            DiffNode *producer = diff_producer(diff, side, node_input(node->view, j));
            if (!producer)
                continue;
            producer->starts_site |=
                producer->node->graph != reader->node->graph ||
                (producer->reader && representative(producer->reader) != representative(reader));
            producer->reader = reader;
        }
    }
}

static void add_to_site(Diff *diff, int side, DiffNode *node) {
    DiffNode *first = representative(node);
    first->site = first->site ? first->site : site_new(diff);
    DiffSite *site = node->site = first->site;
    ARENA_PUSH(diff->arena, &site->nodes[side], node);
    for (size_t i = 0; i < node->node->output_count; i++) {
        const Value *output = node->node->outputs[i];
        const DiffValue *known = output ? diff_value(diff, side, output) : &(DiffValue){0};
        Handover replacement;
        replacement.values[side] = output;
        replacement.values[!side] = known->mate && side == BEFORE ? known->mate : known->alias;
        if (replacement.values[!side])
            ARENA_PUSH(diff->arena, &site->replacements, replacement);
    }
}

void find_sites(Diff *diff) {
    const DiffNodeList *first = &diff->sides[BEFORE].order;
    keep_equal_pairs(diff);
    cut_at_kept_readers(diff);
    for (size_t i = 0; i < first->count; i++)
        check_inputs(diff, first->items[i]);
    for (size_t i = 0; i < first->count; i++)
        cut_at_names(diff, first->items[i]);
    for (size_t i = 0; i < first->count; i++)
        cut_at_edited_pairs(diff, first->items[i]);
    align_exits(diff, cut_at_exits);
    grow_sites(diff, BEFORE);
    grow_sites(diff, AFTER);
    for (int side = BEFORE; side <= AFTER; side++) {
        const DiffNodeList *order = &diff->sides[side].order;
        for (size_t i = 0; i < order->count; i++)
            if (!order->items[i]->is_kept &&
                graph_is_paired(diff, side, order->items[i]->node->graph))
                add_to_site(diff, side, order->items[i]);
    }
}
