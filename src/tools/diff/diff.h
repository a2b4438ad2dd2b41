/* `rwc diff`: what changed between two models. Start at diff.c, which lists the steps.
 *
 *   sides.c       orders each model's nodes, and says when nodes and constants are equal
 *   pairing.c     guesses which node of the first model became which of the second
 *   alignment.c   does so for the nodes that are left, as a diff of text aligns lines
 *   sites.c       checks each pair exactly, and splits the other nodes into local changes
 *   properties.c  compares all that is not a node
 *   contents.c    says how two tensors differ
 *   grouping.c    finds the sites that changed in the same way
 *   wording.c and drawing.c tell the result
 *
 * Only pairing guesses. A bad guess makes the report longer, and can't hide a difference. */
#ifndef RWC_TOOLS_DIFF_DIFF_H
#define RWC_TOOLS_DIFF_DIFF_H

#include "rwc/tools.h"
#include "tools/show/printer.h"

/* The work of rwc_diff. Both models are as they were read. The result goes in `arena`. */
void diff_models(Arena *arena, const RuleSet *rules, Model *const models[2],
                 const rwc_diff_settings *settings, rwc_diff_result *result);

/* Indices of the two models. */
enum { BEFORE, AFTER };

#define NO_PARTNER SIZE_MAX
#define SHAPE_HELPER SIZE_MAX
/* Stands for a node's number where a slot belongs to a replacement. */
#define NO_NODE (SIZE_MAX - 1)

typedef struct DiffNode DiffNode;
typedef struct DiffSite DiffSite;
typedef VECTOR(DiffNode *) DiffNodeList;

/* A node, or the `results` of a graph. Two graphs are paired when their results are. */
struct DiffNode {
    const Node *node;
    const Node *view;
    DiffNode *pair;
    /* Of its operator, its attributes, and samples of its constants and subgraphs. */
    uint64_t hash;
    uint32_t position; /* In its side's order, from 1. */
    uint32_t epoch;    /* See alignment.c. */
    /* For the first model's results: the index of each output in the pair's, or NO_PARTNER. */
    const size_t *partners;
    bool is_visited;
    bool is_kept; /* It equals its pair, and reads the counterparts of what that reads. */
    /* The rest is for sites.c. */
    bool starts_site;
    DiffNode *reader; /* A changed node that reads it. */
    DiffNode *parent; /* Towards the representative of its site; NULL in that. */
    DiffSite *site;
    size_t number; /* Among its site's nodes, or SHAPE_HELPER; see grouping.c. */
};

typedef struct DiffValue {
    const Value *image; /* Pairing's guess at the second model's value for one of the first's. */
    const Value *mate;  /* The value that has its place in the other model, and whose mate it is. */
    /* For a changed value with no mate: what unchanged nodes of the other model read instead. */
    const Value *alias;
    const Value *equal; /* The latest constant of the second model that was found to equal it. */
    uint32_t anchor;    /* For a weight that both models have, its epoch. */
    bool is_compared;   /* Its details have been. */
    const DiffSite *named_in; /* The site that `variable` is for. */
    const char *variable;
} DiffValue;

typedef struct DiffSide {
    Model *model;
    Printer *printer;
    DiffNode *nodes;   /* By Node.id. */
    DiffValue *values; /* By Value.id. */
    /* Depth first from the outputs, so it depends on neither names nor the file's order. A node
     * comes after what it reads. Constant nodes are left out. */
    DiffNodeList order;
} DiffSide;

/* A value of the first model, and what its readers read in the second. */
typedef struct Handover {
    const Value *values[2];
} Handover;

/* One place that changed. */
struct DiffSite {
    DiffNodeList nodes[2]; /* In order, and without the nodes of their subgraphs. */
    VECTOR(Handover) replacements;
};

typedef VECTOR(DiffSite *) SiteList;

/* Sites that changed in the same way. */
typedef struct SiteGroup {
    SiteList sites;
    size_t number;     /* In order of appearance. */
    bool varies;       /* Their attributes or literals differ. */
    bool helpers_vary; /* So do the nodes that compute their shapes. */
    uint64_t wiring;   /* A hash of all the nodes of the first. */
} SiteGroup;

typedef struct Diff {
    Arena *arena; /* For scratch. */
    Context *context;
    rwc_diff_settings settings;
    DiffSide sides[2];
    DiffNodeList graphs; /* The results of the first model's paired graphs. */
    Map names;           /* The second model's computed values. */
    bool trusts_names;   /* One name mostly means one value in both. */
    SiteList sites;
    VECTOR(SiteGroup *) groups;
} Diff;

static inline DiffNode *diff_node(const Diff *diff, int side, const Node *node) {
    return &diff->sides[side].nodes[node->id];
}
static inline DiffValue *diff_value(const Diff *diff, int side, const Value *value) {
    return &diff->sides[side].values[value->id];
}
/* The contents of a constant or of another initializer that is no input; or NULL. Accepts NULL. */
static inline const Tensor *stored_contents(const Value *value) {
    return !value || value->is_input ? NULL : value->constant ? value->constant : value->initial;
}
/* Whether it looks like a shape, or a part of one. Accepts NULL. */
static inline bool holds_sizes(const Value *value) {
    return value && value->type.dtype == DTYPE_INT64 && value->type.has_rank &&
           value->type.rank <= 1;
}
/* NULL for an omitted value, an input or a constant. */
static inline DiffNode *diff_producer(const Diff *diff, int side, const Value *value) {
    return value && value->producer && !value->constant ? diff_node(diff, side, value->producer)
                                                        : NULL;
}
static inline bool graph_is_paired(const Diff *diff, int side, const Graph *graph) {
    return diff_node(diff, side, graph->results)->pair != NULL;
}
/* What the pair of a node of the first model reads in the place of that input; or NULL. */
static inline const Value *paired_input(const DiffNode *node, size_t index) {
    return node_input(node->pair->view, node->partners ? node->partners[index] : index);
}

/* ---- sides.c ---- */

void side_prepare(Diff *diff, int side, const RuleSet *rules, Model *model);
/* Without the omitted ones at the end. */
size_t given_input_count(const Node *view);
size_t given_output_count(const Node *node);
/* Of the name and a sample of the value. Subgraphs only count. */
uint64_t named_attr_hash(const Attr *attr);
/* These take something of the first model, and then of the second. They compare every bit. */
bool contents_are_equal(const Diff *diff, const Tensor *a, const Tensor *b);
bool constants_are_equal(const Diff *diff, const Value *a, const Value *b);
bool attrs_are_equal(const Diff *diff, const Attr *a, const Attr *b);
bool operators_are_equal(const Node *a, const Node *b);
/* Whether their ranks, or two sizes that are numbers, differ. Accepts NULL. */
bool shapes_disagree(const Value *a, const Value *b);

/* Items of both models that share a hash. */
typedef struct DiffBucket {
    VECTOR(void *) items[2];
    size_t taken; /* Its user counts with it. */
} DiffBucket;

/* Makes it if it is missing. The table is on the heap. */
DiffBucket *bucket_for(Diff *diff, Table *table, uint64_t hash);
void bucket_add(Diff *diff, Table *table, uint64_t hash, int side, const void *item);

/* ---- pairing.c ---- */

void pair_models(Diff *diff);
/* Does nothing unless both are free, have one operator, and lie in paired graphs. */
void pair_nodes(Diff *diff, DiffNode *a, DiffNode *b);
/* The second model's value of that name, if names are trusted and the shapes agree; or NULL. */
const Value *namesake_of(const Diff *diff, const Value *value);

/* ---- alignment.c ---- */

/* Finds the weights that both models have. */
void anchor_weights(Diff *diff);
/* Pairs nodes that lie between the same anchors. */
void align_nodes(Diff *diff);
/* Offers the changed nodes that end the same stretch between anchors in both models. */
void align_exits(Diff *diff, void (*offer)(Diff *diff, DiffNode *a, DiffNode *b));

/* ---- sites.c ---- */

void find_sites(Diff *diff);
/* Whether a kept node may read `b` where its pair in the first model reads `a`. */
bool are_counterparts(const Diff *diff, const Value *a, const Value *b);

/* ---- properties.c ---- */

/* Fills in the result's properties, and `renamed`. */
void compare_properties(Diff *diff, Arena *arena, rwc_diff_result *result);

/* ---- contents.c ---- */

/* Says how two tensors differ, as in `1 of 12 elements differs, ...`. */
void describe_contents_change(Text *text, const Tensor *a, const Tensor *b);

/* ---- grouping.c ---- */

void group_sites(Diff *diff);
/* Whether a constant is a part of the change, and so is written in place, unlike a weight. */
bool is_diff_literal(const Value *value);
/* Hashes of one literal or attribute at its place in a site: `node` is a DiffNode.number. */
uint64_t literal_slot(int side, size_t node, size_t input, const Value *literal);
uint64_t attr_slot(int side, size_t node, const Attr *attr);
/* Counts, in `taken` of the bucket of each slot, the sites of the group that have it. */
void count_slots(Diff *diff, const SiteGroup *group, Table *slots);

/* ---- wording.c ---- */

/* One line of a change, which is also one shape of its drawing. */
typedef struct ChangeLine {
    const char *keyword;
    const char *text;
    const char *remark;   /* Types, or a name. May be empty. */
    const char *label;    /* For a drawing. */
    const DiffNode *node; /* The node that it spells, or NULL. */
    const Value *value;   /* The input that it declares, or NULL. */
    bool is_in_both;      /* It is an input that both sides read. */
} ChangeLine;

typedef struct ChangeResult {
    Handover replacement;
    const char *spellings[2]; /* The second is empty for a node that has no variable. */
} ChangeResult;

/* A group's first site, in words. */
typedef struct ChangeWords {
    const char *title;
    VECTOR(ChangeLine) lines[2];
    VECTOR(ChangeResult) results;
    StringList notes; /* The differences that the lines don't show. */
} ChangeWords;

ChangeWords word_change(Diff *diff, const SiteGroup *group);
/* The value by which a site is known. NULL if its nodes have no outputs. */
const Value *site_value(const DiffSite *site);

/* ---- drawing.c ---- */

void drawing_begin(const Diff *diff, Text *dot, const rwc_diff_result *result);
void drawing_add_change(Diff *diff, Text *dot, size_t number, const ChangeWords *words);
void drawing_end(Text *dot);

#endif
