/* Filling in a report, and reading it. */
#include "api/report.h"
#include "tools/results.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *copy(rwc_report *report, const char *text) {
    return result_string(&report->handle.arena, text);
}

void report_add_packs(rwc_report *report, const Program *program, size_t stage) {
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        rwc_pack_info info = {
            .name = copy(report, pack->name),
            .path = copy(report, pack->path),
            .hash = arena_printf(&report->handle.arena, "xxh3:%016" PRIx64, pack->hash),
            .stage = stage,
            .runs = pack->runs,
        };
        VECTOR_PUSH(report->handle.context, &report->packs, info);
    }
}

void report_add_rule(rwc_report *report, const Decl *rule, size_t stage, RuleTally tally) {
    rwc_rule_info count = {copy(report, rule->file->pack->name),
                           copy(report, rule->name),
                           stage,
                           tally.fired,
                           tally.needed_opset,
                           tally.declined};
    VECTOR_PUSH(report->handle.context, &report->rules, count);
}

void report_add_hint(rwc_report *report, const Hint *hint) {
    for (size_t i = 0; i < report->hints.count; i++)
        if (names_equal(report->hints.items[i].option, hint->option))
            return;
    const char **keys = NEW_ARRAY(&report->handle.arena, const char *, hint->keys.count);
    for (size_t i = 0; i < hint->keys.count; i++)
        keys[i] = copy(report, hint->keys.items[i]);
    rwc_hint record = {.option = hint->option,
                       .value = hint->value,
                       .keys = keys,
                       .key_count = hint->keys.count,
                       .pack = copy(report, hint->rule->file->pack->name),
                       .rule = copy(report, hint->rule->name),
                       .condition = hint->condition};
    VECTOR_PUSH(report->handle.context, &report->hints, record);
}

void report_add_illegal(rwc_report *report, const Illegality *illegality, Severity severity) {
    static const char *const causes[] = {[FLAW_OPERATOR] = "operator",
                                         [FLAW_FORM] = "form",
                                         [FLAW_REJECTED] = "rejected",
                                         [FLAW_TENSOR] = "tensor",
                                         [FLAW_OPSET] = "opset"};
    Arena *arena = &report->handle.arena;
    const char **names = NEW_ARRAY(arena, const char *, illegality->names.count);
    for (size_t i = 0; i < illegality->names.count; i++)
        names[i] = copy(report, illegality->names.items[i]);
    rwc_diagnostic *diagnostic = result_diagnostic(
        arena, &(Diagnostic){severity, illegality->span, copy(report, illegality->message),
                             copy(report, illegality->help)});
    diagnostic->file = copy(report, diagnostic->file);
    rwc_illegal record = {.domain = copy(report, illegality->domain),
                          .op_type = copy(report, illegality->op_type),
                          .cause = causes[illegality->flaw],
                          .count = illegality->count,
                          .names = names,
                          .name_count = illegality->names.count,
                          .diagnostic = diagnostic};
    VECTOR_PUSH(report->handle.context, &report->illegal, record);
}

static const rwc_node *const *copy_nodes(rwc_report *report, Node *const *nodes, size_t count,
                                         bool named_later) {
    const rwc_node **list = NEW_ARRAY(&report->handle.arena, const rwc_node *, count);
    for (size_t i = 0; i < count; i++) {
        rwc_node *node = result_node(&report->handle.arena, nodes[i]);
        list[i] = node;
        if (named_later)
            VECTOR_PUSH(report->handle.context, &report->pending,
                        (PendingName){&node->name, nodes[i], NULL});
    }
    return list;
}

static const rwc_renaming *const *copy_renamings(rwc_report *report, const Firing *firing) {
    Arena *arena = &report->handle.arena;
    const rwc_renaming **list = NEW_ARRAY(arena, const rwc_renaming *, firing->replaced_count);
    for (size_t i = 0; i < firing->replaced_count; i++) {
        const Value *to = firing->replaced[i].to;
        rwc_renaming *renaming = NEW(arena, rwc_renaming);
        renaming->from = copy(report, firing->replaced[i].from);
        list[i] = renaming;
        if (to) {
            renaming->to = copy(report, to->name);
            VECTOR_PUSH(report->handle.context, &report->pending,
                        (PendingName){&renaming->to, NULL, to});
        }
    }
    return list;
}

void report_add_firing(rwc_report *report, const Firing *firing, const rwc_options *options) {
    Arena *arena = &report->handle.arena;
    ArenaMark mark = arena_mark(arena);
    rwc_firing *record = NEW(arena, rwc_firing);
    record->pack = copy(report, firing->rule->file->pack->name);
    record->rule = copy(report, firing->rule->name);
    record->matched = copy_nodes(report, firing->matched, firing->matched_count, false);
    record->matched_count = firing->matched_count;
    record->built = copy_nodes(report, firing->built, firing->built_count, true);
    record->built_count = firing->built_count;
    record->replaced = copy_renamings(report, firing);
    record->replaced_count = firing->replaced_count;
    if (options->trace)
        options->trace(options->trace_data, record);
    if (options->brief_report) {
        report->pending.count = 0;
        arena_rewind(arena, mark);
    } else {
        VECTOR_PUSH(report->handle.context, &report->firings, record);
    }
}

static bool counts_node(const void *item, const void *key) {
    const rwc_operator_info *count = item;
    const Node *node = key;
    return names_equal(count->op_type, node->op_type) && names_equal(count->domain, node->domain);
}

static rwc_operator_info *count_for(rwc_report *report, const Node *node) {
    uint64_t hash = hash_bytes(node->op_type, strlen(node->op_type), 0);
    if (*node->domain)
        hash = hash_bytes(node->domain, strlen(node->domain), hash);
    rwc_operator_info *count = table_find(&report->operator_table, hash, counts_node, node);
    if (!count) {
        count = NEW(&report->handle.arena, rwc_operator_info);
        count->domain = copy(report, node->domain);
        count->op_type = copy(report, node->op_type);
        table_add(report->handle.context, &report->operator_table, hash, count);
        VECTOR_PUSH(report->handle.context, &report->operators, count);
    }
    return count;
}

static size_t count_nodes(rwc_report *report, Model *model, bool after) {
    GraphList graphs = {0};
    size_t total = 0;
    model_list_graphs(model, &graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        total += graphs.items[i]->node_count;
        FOR_EACH_NODE (node, graphs.items[i]) {
            rwc_operator_info *count = count_for(report, node);
            ++*(after ? &count->after : &count->before);
        }
    }
    VECTOR_FREE(model->context, &graphs);
    return total;
}

void report_begin(rwc_report *report, Model *model) {
    report->totals.nodes_before = count_nodes(report, model, false);
}

static int compare_operators(const void *left, const void *right) {
    const rwc_operator_info *a = *(rwc_operator_info *const *)left;
    const rwc_operator_info *b = *(rwc_operator_info *const *)right;
    int order = strcmp(a->domain, b->domain);
    return order != 0 ? order : strcmp(a->op_type, b->op_type);
}

static const char *final_name(const PendingName *pending) {
    if (pending->node)
        return pending->node->removed ? NULL : pending->node->name;
    return pending->value->removed ? NULL : pending->value->name;
}

void report_end(rwc_report *report, Model *model) {
    report->totals.opset = imports_version(&model->imports, "");
    report->totals.nodes_after = count_nodes(report, model, true);
    if (report->operators.count > 0)
        qsort(report->operators.items, report->operators.count, sizeof *report->operators.items,
              compare_operators);
    for (size_t i = 0; i < report->pending.count; i++) {
        const char **recorded = report->pending.items[i].name;
        const char *name = final_name(&report->pending.items[i]);
        if (name && (!*recorded || strcmp(name, *recorded) != 0))
            *recorded = copy(report, name);
    }
    VECTOR_FREE(report->handle.context, &report->pending);
}

const rwc_totals *rwc_report_totals(const rwc_report *report) {
    return &report->totals;
}

const rwc_pack_info *rwc_report_pack(const rwc_report *report, size_t index) {
    return index < report->packs.count ? &report->packs.items[index] : NULL;
}

const rwc_rule_info *rwc_report_rule(const rwc_report *report, size_t index) {
    return index < report->rules.count ? &report->rules.items[index] : NULL;
}

const rwc_operator_info *rwc_report_operator(const rwc_report *report, size_t index) {
    return index < report->operators.count ? report->operators.items[index] : NULL;
}

const rwc_firing *rwc_report_firing(const rwc_report *report, size_t index) {
    return index < report->firings.count ? report->firings.items[index] : NULL;
}

const rwc_hint *rwc_report_hint(const rwc_report *report, size_t index) {
    return index < report->hints.count ? &report->hints.items[index] : NULL;
}

const rwc_illegal *rwc_report_illegal(const rwc_report *report, size_t index) {
    return index < report->illegal.count ? &report->illegal.items[index] : NULL;
}

void rwc_report_free(rwc_report *report) {
    handle_free((Handle *)report);
}
