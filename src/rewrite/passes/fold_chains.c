/* Folding a chain of nodes at once. A step may be too large for the file, as the square of a weight
 * is, though the steps after it shrink it again or free the weight. So a chain is charged only for
 * the values that it leaves, less those that it frees.
 *
 * Sizes come from types, so nothing is computed for a chain that has to stay. A sweep looks at each
 * node and each use a fixed number of times. */
#include "graph/edit.h"
#include "rewrite/passes/folding.h"

#include <stdlib.h>

/* A weight joins its readers into one chain only if it is a fair part of what they give. */
#define JOINING_RATIO 8

/* A node that constants alone lead to. */
typedef struct Link {
    Node *node;
    const Node *view;
    size_t bytes;        /* Of its results. */
    size_t source_bytes; /* Of the constants upstream, once for each path. */
    size_t allowance;    /* The least of any link up to here. */
    bool is_gathered;
    bool is_needed; /* By a later link that is to be folded. */
} Link;

typedef struct Folder {
    Run *run;
    const Decl *builtin;
    Map links; /* By node. */
    Map seen;  /* The graphs whose links are known, and the weights whose readers are gathered. */
} Folder;

typedef struct Chain {
    Folder *folder;
    VECTOR(Link *) links;
    size_t source_bytes;
    Map tallies; /* By value. */
} Chain;

/* What is left of a value, part of the way through a chain. */
typedef struct Tally {
    size_t uses;
    Tensor *computed;
} Tally;

static size_t bytes_of_value(const Value *value) {
    FoldSize size = {0};
    return fold_measure(value, &size) ? size.bytes : 0;
}

static Link *link_before(const Folder *folder, const Node *node, size_t index) {
    const Value *input = node_input(node, index);
    bool is_computed = input && input->producer && !input->constant && input->graph == node->graph;
    return is_computed ? map_get(&folder->links, input->producer) : NULL;
}

static bool can_be_link(const Folder *folder, const Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && !fold_may_read(node_input(node, i)) &&
            !link_before(folder, node, i))
            return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !graph_takes_constant(node->graph, node->outputs[i]->type.dtype))
            return false;
    return node->op != OP_Constant;
}

static void add_link(Folder *folder, Node *node) {
    Run *run = folder->run;
    FoldSize size = {0};
    const Node *view = can_be_link(folder, node) && fold_measure_results(node, &size)
                           ? fold_view(run, node)
                           : NULL;
    if (!view)
        return;
    Link *link = NEW(&run->scratch, Link);
    *link = (Link){node, view, size.bytes, .allowance = fold_allowance(run, node, size)};
    for (size_t i = 0; i < node->input_count; i++) {
        const Link *before = link_before(folder, node, i);
        size_t bytes = before                ? before->source_bytes
                       : node_input(node, i) ? bytes_of_value(node_input(node, i))
                                             : 0;
        if (__builtin_add_overflow(link->source_bytes, bytes, &link->source_bytes))
            link->source_bytes = SIZE_MAX;
        if (before && before->allowance < link->allowance)
            link->allowance = before->allowance;
    }
    map_put(run->context, &folder->links, node, link);
}

static bool is_first_sight(Folder *folder, void *key) {
    if (map_get(&folder->seen, key))
        return false;
    map_put(folder->run->context, &folder->seen, key, key);
    return true;
}

static void gather_link(Chain *chain, Link *link) {
    if (!link || link->is_gathered)
        return;
    link->is_gathered = true;
    ARENA_PUSH(&chain->folder->run->scratch, &chain->links, link);
}

static void gather_readers(Chain *chain, const Value *value, const Graph *graph) {
    FOR_EACH_USE (use, value)
        if (use->node->graph == graph)
            gather_link(chain, map_get(&chain->folder->links, use->node));
}

static void gather_neighbours(Chain *chain, const Link *link) {
    const Node *node = link->node;
    for (size_t i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        gather_link(chain, link_before(chain->folder, node, i));
        size_t bytes = input && input->constant ? input->constant->size : 0;
        if (bytes <= WEIGHT_BYTES) {
            chain->source_bytes += bytes;
        } else if (bytes >= link->bytes / JOINING_RATIO && is_first_sight(chain->folder, input)) {
            chain->source_bytes += bytes;
            gather_readers(chain, input, node->graph);
        }
    }
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            gather_readers(chain, node->outputs[i], node->graph);
}

static int by_order(const void *a, const void *b) {
    uint64_t left = (*(Link *const *)a)->node->order;
    uint64_t right = (*(Link *const *)b)->node->order;
    return (left > right) - (left < right);
}

/* Leaves out the last links where they outgrow all that they are made from, so that those don't
 * hold back the rest. */
static void drop_growing_ends(Chain *chain) {
    for (size_t i = chain->links.count; i-- > 0;) {
        Link *link = chain->links.items[i];
        link->is_needed |= link->bytes <= link->source_bytes ||
                           link->bytes - link->source_bytes <= link->allowance;
        for (size_t j = 0; link->is_needed && j < link->node->input_count; j++)
            if (link_before(chain->folder, link->node, j))
                link_before(chain->folder, link->node, j)->is_needed = true;
    }
    size_t count = 0;
    for (size_t i = 0; i < chain->links.count; i++)
        if (chain->links.items[i]->is_needed)
            chain->links.items[count++] = chain->links.items[i];
    chain->links.count = count;
}

static Tally *tally_for(Chain *chain, const Value *value) {
    Run *run = chain->folder->run;
    Tally *tally = map_get(&chain->tallies, value);
    if (!tally) {
        tally = NEW(&run->scratch, Tally);
        tally->uses = value->use_count + value->pinned;
        map_put(run->context, &chain->tallies, value, tally);
    }
    return tally;
}

/* Counts off the link's uses, and returns the bytes of the values that then have none. */
static size_t consume_inputs(Chain *chain, const Link *link) {
    size_t freed = 0;
    for (size_t i = 0; i < link->node->input_count; i++) {
        const Value *input = node_input(link->node, i);
        Tally *tally = input ? tally_for(chain, input) : NULL;
        if (!tally || --tally->uses > 0)
            continue;
        freed += bytes_of_value(input);
        tensor_release(chain->folder->run->context, tally->computed);
        tally->computed = NULL;
    }
    return freed;
}

/* Ends the chain at the last link where the file can afford it, and before memory can't. */
static void cut_to_size(Chain *chain) {
    Run *run = chain->folder->run;
    uint64_t room = fold_working_room(run, chain->source_bytes);
    uint64_t allowance = UINT64_MAX;
    uint64_t made = 0;
    uint64_t freed = 0;
    size_t length = 0;
    chain->tallies = (Map){.arena = &run->scratch};
    for (size_t i = 0; i < chain->links.count; i++) {
        const Link *link = chain->links.items[i];
        made += link->bytes;
        if (made > freed + room)
            break;
        freed += consume_inputs(chain, link);
        allowance = link->allowance < allowance ? link->allowance : allowance;
        length = made <= freed + allowance ? i + 1 : length;
    }
    chain->links.count = length;
}

static bool evaluate_link(Chain *chain, const Link *link) {
    Run *run = chain->folder->run;
    const Node *node = link->node;
    Tensor **inputs = NEW_ARRAY(&run->scratch, Tensor *, link->view->input_count);
    Tensor **results = NEW_ARRAY(&run->scratch, Tensor *, node->output_count);
    for (size_t i = 0; i < link->view->input_count; i++) {
        const Value *input = node_input(link->view, i);
        if (input)
            inputs[i] = input->constant ? input->constant : tally_for(chain, input)->computed;
    }
    bool is_done =
        fold_evaluate(run, link->view, inputs,
                      link->bytes + fold_working_room(run, chain->source_bytes), results);
    for (size_t i = 0; i < node->output_count; i++) {
        if (!results[i])
            continue;
        tally_for(chain, node->outputs[i])->computed = results[i];
        is_done = is_done && !constant_causes_load_error(run, node->outputs[i], results[i]);
    }
    consume_inputs(chain, link);
    return is_done;
}

static void release_results(Chain *chain) {
    for (size_t i = 0; i < chain->links.count; i++) {
        const Node *node = chain->links.items[i]->node;
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                tensor_release(chain->folder->run->context,
                               tally_for(chain, node->outputs[j])->computed);
    }
}

/* On failure, it ends the chain before the link that the evaluator declined. */
static bool evaluate_chain(Chain *chain) {
    chain->tallies = (Map){.arena = &chain->folder->run->scratch};
    for (size_t i = 0; i < chain->links.count; i++) {
        if (!evaluate_link(chain, chain->links.items[i])) {
            release_results(chain);
            chain->links.count = i;
            return false;
        }
    }
    return chain->links.count > 0;
}

static void replace_chain(Chain *chain) {
    Run *run = chain->folder->run;
    NodeList nodes = {0};
    VECTOR(Renaming) replaced = {0};
    for (size_t i = 0; i < chain->links.count; i++) {
        Node *node = chain->links.items[i]->node;
        ARENA_PUSH(&run->scratch, &nodes, node);
        for (size_t j = 0; j < node->output_count; j++) {
            Value *output = node->outputs[j];
            const Tally *tally = output ? tally_for(chain, output) : NULL;
            if (!tally || tally->uses == 0)
                continue;
            Value *constant = graph_add_constant(node->graph, NULL, tally->computed);
            ARENA_PUSH(&run->scratch, &replaced, (Renaming){output->name, constant});
            run_replace(run, output, constant);
        }
    }
    release_results(chain);
    run_fired(run, &(Firing){.rule = chain->folder->builtin,
                             .matched = nodes.items,
                             .matched_count = nodes.count,
                             .replaced = replaced.items,
                             .replaced_count = replaced.count});
}

static void fold_chain(Folder *folder, Link *start) {
    Chain chain = {.folder = folder};
    gather_link(&chain, start);
    for (size_t i = 0; i < chain.links.count; i++)
        gather_neighbours(&chain, chain.links.items[i]);
    if (chain.links.count < 2)
        return;
    qsort((void *)chain.links.items, chain.links.count, sizeof(Link *), by_order);
    drop_growing_ends(&chain);
    /* A second attempt has only links that the first has evaluated. */
    for (int attempt = 0; attempt < 2; attempt++) {
        cut_to_size(&chain);
        if (evaluate_chain(&chain)) {
            replace_chain(&chain);
            return;
        }
    }
}

void fold_chains(Run *run, const Decl *builtin) {
    Folder folder = {run, builtin, {.arena = &run->scratch}, {.arena = &run->scratch}};
    for (size_t i = 0; i < run->oversized.count && !run_is_stopped(run); i++) {
        const Node *start = run->oversized.items[i];
        if (start->removed)
            continue;
        if (is_first_sight(&folder, start->graph))
            FOR_EACH_NODE (node, start->graph)
                add_link(&folder, node);
        fold_chain(&folder, map_get(&folder.links, start));
    }
    if (run->oversized.count > 0) {
        NodeList spare = run->unfolded;
        run->unfolded = run->oversized;
        run->oversized = spare;
        run->oversized.count = 0;
    }
}
