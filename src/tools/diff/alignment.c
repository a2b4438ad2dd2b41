/* Finds counterparts where neither edges nor names lead to them.
 *
 * An anchor is a paired node, or a weight that both models have. Anchors are numbered in the first
 * model's order, and a node's epoch is the highest anchor upstream of it. A rewrite leaves that the
 * same, so only nodes of one epoch are compared, by their longest common subsequence. */
#include "tools/diff/diff.h"

#define SAMPLED_ELEMENTS 16
/* Longer lists are aligned a window at a time, which keeps the time linear. */
#define WINDOW 128

/* Survives a change of shape, and a conversion to float16. */
static uint64_t hash_elements(const Tensor *tensor, size_t input) {
    (void)input;
    if (!dtype_is_float(tensor->dtype))
        return tensor_sample_hash(tensor);
    uint64_t hash = tensor->count;
    for (size_t i = 0; i < tensor->count && i < SAMPLED_ELEMENTS; i++)
        hash = hash_mix(hash, dtype_encode(DTYPE_FLOAT16, tensor_float(tensor, i)));
    return hash;
}

/* Of its shape and its place among its reader's inputs, so it survives a scale that is folded in.
 * Vectors are too much alike for that. */
static uint64_t hash_shape(const Tensor *tensor, size_t input) {
    if (tensor->rank < 2)
        return hash_elements(tensor, input);
    return hash_bytes(tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims, input);
}

/* A weight of many nodes, such as zeroes that were merged, marks no one place. A node that reads
 * only its shape does not count. */
static bool may_anchor(const Diff *diff, int side, const DiffNode *reader, const Value *value) {
    if (!stored_contents(value) || is_diff_literal(value) || reader->node->op == OP_Shape ||
        diff_value(diff, side, value)->anchor || value->use_count > 2)
        return false;
    size_t readers = 0;
    FOR_EACH_USE (use, value)
        readers += use->node->op != OP_Shape;
    return readers == 1;
}

/* Weights with one hash correspond in order, if both models have as many. */
static void anchor_by(Diff *diff, uint64_t (*hash)(const Tensor *weight, size_t input)) {
    Table table = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        const DiffNodeList *order = &diff->sides[side].order;
        for (size_t i = 0; i < order->count; i++) {
            for (size_t j = 0; j < order->items[i]->view->input_count; j++) {
                const Value *input = node_input(order->items[i]->view, j);
                if (may_anchor(diff, side, order->items[i], input))
                    bucket_add(diff, &table, hash(stored_contents(input), j), side, input);
            }
        }
    }
    const DiffNodeList *order = &diff->sides[BEFORE].order;
    for (size_t i = 0; i < order->count; i++) {
        for (size_t j = 0; j < order->items[i]->view->input_count; j++) {
            const Value *input = node_input(order->items[i]->view, j);
            if (!may_anchor(diff, BEFORE, order->items[i], input))
                continue;
            DiffBucket *bucket = bucket_for(diff, &table, hash(stored_contents(input), j));
            if (bucket->items[BEFORE].count != bucket->items[AFTER].count)
                continue;
            const Value *other = bucket->items[AFTER].items[bucket->taken++];
            diff_value(diff, BEFORE, input)->anchor = order->items[i]->position;
            diff_value(diff, AFTER, other)->anchor = order->items[i]->position;
        }
    }
    table_free(diff->context, &table);
}

void anchor_weights(Diff *diff) {
    anchor_by(diff, hash_elements);
    anchor_by(diff, hash_shape);
}

/* Optimizers compute shapes from other tensors, or fold them, so an epoch does not follow one. */
static uint32_t epoch_through(const Diff *diff, int side, const DiffNode *node,
                              const Value *input) {
    if (!input || input->staged || (holds_sizes(input) && !holds_sizes(node_output(node->node, 0))))
        return 0;
    const DiffNode *producer = diff_producer(diff, side, input);
    return producer ? producer->epoch : diff_value(diff, side, input)->anchor;
}

static void set_epochs(Diff *diff, int side) {
    const DiffNodeList *order = &diff->sides[side].order;
    for (size_t i = 0; i < order->count; i++) {
        DiffNode *node = order->items[i];
        node->epoch = !node->pair ? 0 : side == BEFORE ? node->position : node->pair->position;
        for (size_t j = 0; !node->pair && j < node->view->input_count; j++) {
            uint32_t epoch = epoch_through(diff, side, node, node_input(node->view, j));
            node->epoch = epoch > node->epoch ? epoch : node->epoch;
        }
    }
}

typedef struct Aligner {
    Diff *diff;
    /* What matching the two is worth, from 0 for nothing to 3. */
    int (*score)(const DiffNode *a, const DiffNode *b);
    void (*match)(Diff *diff, DiffNode *a, DiffNode *b);
    uint16_t best[WINDOW + 1][WINDOW + 1]; /* The total for the window's ends from these indices. */
} Aligner;

static void fill_window(Aligner *aligner, DiffNode **a, size_t rows, DiffNode **b, size_t columns) {
    for (size_t i = rows + 1; i-- > 0;) {
        for (size_t j = columns + 1; j-- > 0;) {
            int best = 0;
            if (i < rows && j < columns) {
                best = aligner->best[i + 1][j + 1] + aligner->score(a[i], b[j]);
                best = aligner->best[i + 1][j] > best ? aligner->best[i + 1][j] : best;
                best = aligner->best[i][j + 1] > best ? aligner->best[i][j + 1] : best;
            }
            aligner->best[i][j] = (uint16_t)best;
        }
    }
}

/* Windows are in proportion to what is left of each list. Only the first half of one is used, as
 * the rest may match better beyond it. */
static void align_lists(Aligner *aligner, DiffNode **a, size_t a_count, DiffNode **b,
                        size_t b_count) {
    while (a_count > 0 && b_count > 0) {
        size_t longer = a_count > b_count ? a_count : b_count;
        bool is_last = longer <= WINDOW;
        size_t rows = is_last ? a_count : (a_count * WINDOW + longer - 1) / longer;
        size_t columns = is_last ? b_count : (b_count * WINDOW + longer - 1) / longer;
        fill_window(aligner, a, rows, b, columns);
        size_t i = 0;
        size_t j = 0;
        while (i < rows && j < columns && (is_last || (i < WINDOW / 2 && j < WINDOW / 2))) {
            int score = aligner->score(a[i], b[j]);
            bool matches = score > 0 && aligner->best[i][j] == aligner->best[i + 1][j + 1] + score;
            if (matches)
                aligner->match(aligner->diff, a[i++], b[j++]);
            else if (aligner->best[i][j] == aligner->best[i + 1][j])
                i++;
            else
                j++;
        }
        a += i;
        a_count -= i;
        b += j;
        b_count -= j;
    }
}

static uint64_t stretch_of(const Diff *diff, int side, const DiffNode *node) {
    const DiffNode *results = diff_node(diff, side, node->node->graph->results);
    return hash_mix(node->epoch, side == BEFORE ? results->position : results->pair->position);
}

/* Aligns the chosen nodes of each epoch of each pair of graphs. */
static void align_stretches(Aligner *aligner, const DiffNodeList chosen[2]) {
    Diff *diff = aligner->diff;
    Table table = {0};
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < chosen[side].count; i++)
            bucket_add(diff, &table, stretch_of(diff, side, chosen[side].items[i]), side,
                       chosen[side].items[i]);
    DiffNodeList lists[2] = {{0}, {0}};
    for (size_t i = 0; i < chosen[BEFORE].count; i++) {
        DiffBucket *bucket =
            bucket_for(diff, &table, stretch_of(diff, BEFORE, chosen[BEFORE].items[i]));
        if (bucket->taken++ > 0)
            continue;
        for (int side = BEFORE; side <= AFTER; side++) {
            lists[side].count = 0;
            for (size_t j = 0; j < bucket->items[side].count; j++)
                ARENA_PUSH(diff->arena, &lists[side], bucket->items[side].items[j]);
        }
        align_lists(aligner, lists[BEFORE].items, lists[BEFORE].count, lists[AFTER].items,
                    lists[AFTER].count);
    }
    table_free(diff->context, &table);
}

static int score_outputs(const DiffNode *a, const DiffNode *b) {
    return !shapes_disagree(node_output(a->node, 0), node_output(b->node, 0));
}

static int score_nodes(const DiffNode *a, const DiffNode *b) {
    if (!operators_are_equal(a->view, b->view) || !score_outputs(a, b))
        return 0;
    return a->hash == b->hash ? 3 : 1;
}

static Aligner *aligner_new(Diff *diff, int (*score)(const DiffNode *a, const DiffNode *b),
                            void (*match)(Diff *diff, DiffNode *a, DiffNode *b)) {
    Aligner *aligner = NEW(diff->arena, Aligner);
    aligner->diff = diff;
    aligner->score = score;
    aligner->match = match;
    set_epochs(diff, BEFORE);
    set_epochs(diff, AFTER);
    return aligner;
}

void align_nodes(Diff *diff) {
    Aligner *aligner = aligner_new(diff, score_nodes, pair_nodes);
    DiffNodeList chosen[2] = {{0}, {0}};
    for (int side = BEFORE; side <= AFTER; side++) {
        const DiffNodeList *order = &diff->sides[side].order;
        for (size_t i = 0; i < order->count; i++)
            if (!order->items[i]->pair && graph_is_paired(diff, side, order->items[i]->node->graph))
                ARENA_PUSH(diff->arena, &chosen[side], order->items[i]);
    }
    align_stretches(aligner, chosen);
}

static bool is_exit(const Diff *diff, int side, const DiffNode *node) {
    const Value *output = node_output(node->node, 0);
    if (node->is_kept || !output || holds_sizes(output) ||
        !graph_is_paired(diff, side, node->node->graph))
        return false;
    FOR_EACH_USE (use, output)
        if (diff_node(diff, side, use->node)->epoch != node->epoch)
            return true;
    return false;
}

void align_exits(Diff *diff, void (*offer)(Diff *diff, DiffNode *a, DiffNode *b)) {
    Aligner *aligner = aligner_new(diff, score_outputs, offer);
    DiffNodeList chosen[2] = {{0}, {0}};
    for (int side = BEFORE; side <= AFTER; side++) {
        /* Last first, since a fusion gives the value of its last node. */
        const DiffNodeList *order = &diff->sides[side].order;
        for (size_t i = order->count; i-- > 0;)
            if (is_exit(diff, side, order->items[i]))
                ARENA_PUSH(diff->arena, &chosen[side], order->items[i]);
    }
    align_stretches(aligner, chosen);
}
