/* Finds the sites that changed in the same way. Names, types and weights don't count.
 *
 * Sites with the same operators and wiring are a family. Its members are told apart by attributes
 * and literals while there are few variants, so that one odd layer stands out. With more, as where
 * each layer has its own strides or scale, the family is one group.
 *
 * The nodes that compute shapes for a site's other nodes are its helpers, and don't count either:
 * exporters share them between some layers and not others. */
#include "tools/diff/diff.h"

#include <stdlib.h>

#define MOST_VARIANTS 3

bool is_diff_literal(const Value *value) {
    const Tensor *contents = value ? value->constant : NULL;
    return contents &&
           (value->staged || (printer_is_literal(contents) &&
                              (contents->count <= 1 || contents->dtype == DTYPE_INT64)));
}

uint64_t literal_slot(int side, size_t node, size_t input, const Value *literal) {
    return hash_mix(hash_mix(hash_mix(node, (uint64_t)side), input),
                    tensor_full_hash(literal->constant));
}

uint64_t attr_slot(int side, size_t node, const Attr *attr) {
    return hash_mix(hash_mix(node, (uint64_t)side), named_attr_hash(attr));
}

/* Returns a hash of all the slots. `slots` may be NULL. */
static uint64_t list_slots(Diff *diff, const DiffSite *site, Table *slots) {
    VECTOR(uint64_t) hashes = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < site->nodes[side].count; i++) {
            const Node *view = site->nodes[side].items[i]->view;
            size_t number = site->nodes[side].items[i]->number;
            if (number == SHAPE_HELPER)
                continue;
            for (size_t j = 0; j < view->input_count; j++)
                if (is_diff_literal(node_input(view, j)))
                    VECTOR_PUSH(diff->context, &hashes,
                                literal_slot(side, number, j, node_input(view, j)));
            for (size_t j = 0; j < view->attr_count; j++)
                if (!printer_omits_attr(diff->sides[side].printer, view, &view->attrs[j]))
                    VECTOR_PUSH(diff->context, &hashes, attr_slot(side, number, &view->attrs[j]));
        }
        for (size_t i = 0; i < site->replacements.count; i++)
            if (is_diff_literal(site->replacements.items[i].values[side]))
                VECTOR_PUSH(
                    diff->context, &hashes,
                    literal_slot(side, NO_NODE, i, site->replacements.items[i].values[side]));
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < hashes.count; i++) {
        sum += hashes.items[i];
        if (slots)
            bucket_for(diff, slots, hashes.items[i])->taken++;
    }
    VECTOR_FREE(diff->context, &hashes);
    return sum;
}

void count_slots(Diff *diff, const SiteGroup *group, Table *slots) {
    for (size_t i = 0; i < group->sites.count; i++)
        list_slots(diff, group->sites.items[i], slots);
}

/* Numbers a site's values in the order of their first mention. Mates have one number. */
typedef struct Wiring {
    const Diff *diff;
    Map numbers;
    bool skips_helpers;
    uint64_t hash;
} Wiring;

static void wire_value(Wiring *wiring, int side, const Value *value) {
    if (!value || stored_contents(value) || (wiring->skips_helpers && holds_sizes(value))) {
        wiring->hash = hash_mix(wiring->hash, !value ? 0 : stored_contents(value) ? 1 : UINT64_MAX);
        return;
    }
    const Value *mate = side == AFTER ? diff_value(wiring->diff, side, value)->mate : NULL;
    const void *key =
        mate ? diff_value(wiring->diff, BEFORE, mate) : diff_value(wiring->diff, side, value);
    size_t *number = map_get(&wiring->numbers, key);
    if (!number) {
        number = NEW(wiring->numbers.arena, size_t);
        *number = wiring->numbers.count + 2;
        map_put(wiring->diff->context, &wiring->numbers, key, number);
    }
    wiring->hash = hash_mix(wiring->hash, *number);
}

/* Which constants and attributes a node's pair has otherwise. */
static uint64_t hash_edits(const Diff *diff, const DiffNode *node) {
    uint64_t hash = 0;
    for (size_t i = 0; i < node->view->input_count; i++) {
        const Value *a = node_input(node->view, i);
        const Value *b = paired_input(node, i);
        if (stored_contents(a) && stored_contents(b) && !constants_are_equal(diff, a, b))
            hash += hash_mix(hash_mix(i, stored_contents(a)->dtype), stored_contents(b)->dtype);
    }
    for (size_t i = 0; i < node->view->attr_count; i++) {
        const Attr *attr = &node->view->attrs[i];
        const Attr *other = node_attr(node->pair->view, attr->name);
        if (other && !attrs_are_equal(diff, attr, other))
            hash += hash_bytes(attr->name, strlen(attr->name), 0);
    }
    return hash;
}

/* Returns whether the site can have helpers: it does more than compute a shape. */
static bool number_nodes(const DiffSite *site) {
    bool has_helpers = false;
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < site->nodes[side].count; i++)
            has_helpers |= !holds_sizes(node_output(site->nodes[side].items[i]->node, 0));
    for (size_t i = 0; i < site->replacements.count; i++)
        has_helpers &= !holds_sizes(site->replacements.items[i].values[BEFORE]);
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0, number = 0; i < site->nodes[side].count; i++) {
            DiffNode *node = site->nodes[side].items[i];
            node->number =
                has_helpers && holds_sizes(node_output(node->node, 0)) ? SHAPE_HELPER : number++;
        }
    }
    return has_helpers;
}

static uint64_t hash_wiring(Diff *diff, const DiffSite *site, bool skips_helpers) {
    ArenaMark mark = arena_mark(diff->arena);
    Wiring wiring = {diff, {.arena = diff->arena}, skips_helpers, 0};
    for (int side = BEFORE; side <= AFTER; side++) {
        wiring.hash = hash_mix(wiring.hash, (uint64_t)side);
        for (size_t i = 0; i < site->nodes[side].count; i++) {
            const DiffNode *node = site->nodes[side].items[i];
            if (skips_helpers && node->number == SHAPE_HELPER)
                continue;
            wiring.hash = hash_bytes(node->view->domain, strlen(node->view->domain), wiring.hash);
            wiring.hash = hash_bytes(node->view->op_type, strlen(node->view->op_type), wiring.hash);
            for (size_t j = 0, count = given_input_count(node->view); j < count; j++)
                wire_value(&wiring, side, node_input(node->view, j));
            for (size_t j = 0, count = given_output_count(node->node); j < count; j++)
                wire_value(&wiring, side, node->node->outputs[j]);
            if (side == BEFORE && node->pair && node->pair->site == site)
                wiring.hash += hash_edits(diff, node);
        }
        for (size_t i = 0; i < site->replacements.count; i++)
            wire_value(&wiring, side, site->replacements.items[i].values[side]);
    }
    arena_rewind(diff->arena, mark);
    return wiring.hash;
}

static bool replaces_values(const SiteGroup *group) {
    return group->sites.items[0]->replacements.count > 0;
}

/* Nodes that only other changes read come last. They are many, and say little by themselves. */
static int report_order(const void *a, const void *b) {
    const SiteGroup *x = *(SiteGroup *const *)a;
    const SiteGroup *y = *(SiteGroup *const *)b;
    if (replaces_values(x) != replaces_values(y))
        return replaces_values(x) ? -1 : 1;
    if (x->sites.count != y->sites.count)
        return x->sites.count > y->sites.count ? -1 : 1;
    return (x->number > y->number) - (x->number < y->number);
}

static SiteGroup *group_for(Diff *diff, Table *groups, uint64_t hash) {
    SiteGroup *group = table_find(groups, hash, NULL, NULL);
    if (!group) {
        group = NEW(diff->arena, SiteGroup);
        group->number = diff->groups.count;
        table_add(diff->context, groups, hash, group);
        ARENA_PUSH(diff->arena, &diff->groups, group);
    }
    return group;
}

void group_sites(Diff *diff) {
    size_t count = diff->sites.count;
    uint64_t *families = NEW_ARRAY(diff->arena, uint64_t, count);
    uint64_t *variants = NEW_ARRAY(diff->arena, uint64_t, count);
    Table seen = {0};
    Table variant_counts = {0};
    Table groups = {0};
    for (size_t i = 0; i < count; i++) {
        const DiffSite *site = diff->sites.items[i];
        bool has_helpers = number_nodes(site);
        families[i] = diff->settings.each ? i : hash_wiring(diff, site, has_helpers);
        variants[i] = hash_mix(families[i], list_slots(diff, site, NULL));
        if (hash_is_new(diff->context, &seen, variants[i]))
            bucket_for(diff, &variant_counts, families[i])->taken++;
    }
    for (size_t i = 0; i < count; i++) {
        bool varies = bucket_for(diff, &variant_counts, families[i])->taken > MOST_VARIANTS;
        SiteGroup *group = group_for(diff, &groups, varies ? families[i] : variants[i]);
        uint64_t wiring = hash_wiring(diff, diff->sites.items[i], false);
        group->wiring = group->sites.count ? group->wiring : wiring;
        group->helpers_vary |= wiring != group->wiring;
        group->varies = varies;
        ARENA_PUSH(diff->arena, &group->sites, diff->sites.items[i]);
    }
    if (count > 0)
        qsort((void *)diff->groups.items, diff->groups.count, sizeof(SiteGroup *), report_order);
    table_free(diff->context, &seen);
    table_free(diff->context, &variant_counts);
    table_free(diff->context, &groups);
}
