/* Trying rules under a supposition. */
#include "compile/bytecode.h"
#include "rewrite/hints/hints.h"
#include "rewrite/passes/folding.h"
#include "rewrite/rounding/rounding.h"

/* After `finish`, the rules that would undo it match with or without any option. */
#define MAX_FALSE_ALARMS 4

typedef struct Probe {
    Prober *prober;
    const Supposition *supposition;
    bool is_on;
    bool is_finished;
    size_t false_alarms;
    const Decl *found;
} Probe;

static void suppose(Probe *probe, bool is_on) {
    Run *run = probe->prober->run;
    if (probe->is_on == is_on)
        return;
    probe->is_on = is_on;
    probe->supposition->set(run, probe->supposition->data, is_on);
    vm_refresh(run->vm);
    rounding_free(run);
}

static bool is_over(const Probe *probe) {
    return probe->found || probe->false_alarms == MAX_FALSE_ALARMS;
}

static bool would_fire(Run *run, const RuleEntry *entry, Node *node) {
    return entry->code ? run_probe(run, entry->rule, entry->code, node_first_output(node))
                       : fold_would_succeed(run, node);
}

static void try_entry(Probe *probe, const RuleEntry *entry, Node *node) {
    Run *run = probe->prober->run;
    if (is_over(probe) || !would_fire(run, entry, node))
        return;
    suppose(probe, false);
    if (!would_fire(run, entry, node)) {
        probe->found = entry->rule;
        return;
    }
    probe->false_alarms++;
    suppose(probe, true);
}

static void try_list(Probe *probe, const RuleEntryList *list, Node *node,
                     const Features *features) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].code && prefilter_passes(&list->items[i].code->prefilter, features))
            try_entry(probe, &list->items[i], node);
}

static void try_node(Probe *probe, Node *node) {
    Prober *prober = probe->prober;
    if (node->removed || node->kept || !node_first_output(node))
        return;
    if (prober->folding)
        try_entry(probe, &(RuleEntry){.rule = prober->folding}, node);
    Features features = features_of(prober->run->ops, node);
    for (size_t i = 0; i < prober->rules.levels.count; i++) {
        try_list(probe, &prober->rules.levels.items[i].by_op[node->op], node, &features);
        try_list(probe, &prober->rules.levels.items[i].anywhere, node, &features);
    }
}

static void try_nodes(void *data) {
    Probe *probe = data;
    const NodeList *nodes = &probe->supposition->nodes;
    suppose(probe, true);
    for (size_t i = 0; i < nodes->count && !is_over(probe); i++)
        try_node(probe, nodes->items[i]);
    probe->is_finished = true;
}

const Decl *probe_supposing(Prober *prober, const Supposition *supposition) {
    if (supposition->nodes.count == 0 || prober->run->has_broken_vm)
        return NULL;
    if (!prober->has_rules)
        worklist_start(&prober->rules, prober->run, PHASE_FUSE);
    prober->has_rules = true;
    Probe probe = {.prober = prober, .supposition = supposition};
    run_speculate(prober->run, try_nodes, &probe);
    suppose(&probe, false);
    prober->run->has_broken_vm = !probe.is_finished;
    return probe.found;
}
