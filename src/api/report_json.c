/* A report as JSON. */
#include "api/report.h"
#include "base/json.h"

/* Raised when a field goes or changes its meaning, but not for a new one. */
#define REPORT_VERSION 1

static void add_unless_zero(JsonWriter *json, const char *key, uint64_t number) {
    if (number > 0)
        json_add_unsigned(json, key, number);
    else
        json_add_literal(json, key, "null");
}

static void add_totals(JsonWriter *json, const rwc_totals *totals) {
    json_begin_object(json, "totals");
    json_add_unsigned(json, "firings", totals->firings);
    json_add_unsigned(json, "nodes_before", totals->nodes_before);
    json_add_unsigned(json, "nodes_after", totals->nodes_after);
    json_add_unsigned(json, "bytes_before", totals->bytes_before);
    add_unless_zero(json, "bytes_after", totals->bytes_after);
    json_add_bool(json, "stopped", totals->stopped);
    add_unless_zero(json, "opset", (uint64_t)totals->opset);
    add_unless_zero(json, "target_opset", (uint64_t)totals->target_opset);
    json_end_object(json);
}

static void add_pack(JsonWriter *json, const rwc_pack_info *pack) {
    json_begin_object(json, NULL);
    json_add_string(json, "name", pack->name);
    json_add_string(json, "path", pack->path);
    json_add_string(json, "hash", pack->hash);
    json_add_unsigned(json, "stage", pack->stage);
    json_add_bool(json, "runs", pack->runs);
    json_end_object(json);
}

static void add_rule(JsonWriter *json, const rwc_rule_info *rule) {
    json_begin_object(json, NULL);
    json_add_string(json, "pack", rule->pack);
    json_add_string(json, "name", rule->name);
    json_add_unsigned(json, "stage", rule->stage);
    json_add_unsigned(json, "fired", rule->fired);
    add_unless_zero(json, "needed_opset", (uint64_t)rule->needed_opset);
    json_add_unsigned(json, "declined", rule->declined);
    json_end_object(json);
}

static void add_operator(JsonWriter *json, const rwc_operator_info *count) {
    json_begin_object(json, NULL);
    json_add_string(json, "domain", count->domain);
    json_add_string(json, "op_type", count->op_type);
    json_add_unsigned(json, "before", count->before);
    json_add_unsigned(json, "after", count->after);
    json_end_object(json);
}

static void add_nodes(JsonWriter *json, const char *key, const rwc_node *const *nodes,
                      size_t count) {
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_add_string(json, "name", nodes[i]->name);
        json_add_string(json, "domain", nodes[i]->domain);
        json_add_string(json, "op_type", nodes[i]->op_type);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_firing(JsonWriter *json, const rwc_firing *firing) {
    json_begin_object(json, NULL);
    json_add_string(json, "pack", firing->pack);
    json_add_string(json, "rule", firing->rule);
    add_nodes(json, "matched", firing->matched, firing->matched_count);
    add_nodes(json, "built", firing->built, firing->built_count);
    json_begin_array(json, "replaced");
    for (size_t i = 0; i < firing->replaced_count; i++) {
        json_begin_object(json, NULL);
        json_add_string(json, "from", firing->replaced[i]->from);
        json_add_string(json, "to", firing->replaced[i]->to);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void add_hint(JsonWriter *json, const rwc_hint *hint) {
    json_begin_object(json, NULL);
    json_add_string(json, "option", hint->option);
    add_unless_zero(json, "value", hint->value);
    json_begin_array(json, "keys");
    for (size_t i = 0; i < hint->key_count; i++)
        json_add_string(json, NULL, hint->keys[i]);
    json_end_array(json);
    json_add_string(json, "pack", hint->pack);
    json_add_string(json, "rule", hint->rule);
    json_add_string(json, "condition", hint->condition);
    json_end_object(json);
}

static void add_illegal(JsonWriter *json, const rwc_illegal *illegal) {
    json_begin_object(json, NULL);
    json_add_string(json, "domain", illegal->domain);
    json_add_string(json, "op_type", illegal->op_type);
    json_add_string(json, "cause", illegal->cause);
    json_add_unsigned(json, "count", illegal->count);
    json_begin_array(json, "names");
    for (size_t i = 0; i < illegal->name_count; i++)
        json_add_string(json, NULL, illegal->names[i]);
    json_end_array(json);
    json_add_string(json, "file", illegal->diagnostic->file);
    add_unless_zero(json, "line", illegal->diagnostic->line);
    json_add_string(json, "message", illegal->diagnostic->message);
    json_add_string(json, "help", illegal->diagnostic->help);
    json_end_object(json);
}

static void write_report(void *data) {
    rwc_report *report = data;
    Text text = {.context = report->handle.context};
    JsonWriter *json = &(JsonWriter){.text = &text};
    json_begin_object(json, NULL);
    json_add_unsigned(json, "version", REPORT_VERSION);
    json_add_string(json, "rwc", rwc_version());
    add_totals(json, &report->totals);
    json_begin_array(json, "packs");
    for (size_t i = 0; i < report->packs.count; i++)
        add_pack(json, &report->packs.items[i]);
    json_end_array(json);
    json_begin_array(json, "rules");
    for (size_t i = 0; i < report->rules.count; i++)
        add_rule(json, &report->rules.items[i]);
    json_end_array(json);
    json_begin_array(json, "operators");
    for (size_t i = 0; i < report->operators.count; i++)
        add_operator(json, report->operators.items[i]);
    json_end_array(json);
    json_begin_array(json, "hints");
    for (size_t i = 0; i < report->hints.count; i++)
        add_hint(json, &report->hints.items[i]);
    json_end_array(json);
    json_begin_array(json, "illegal");
    for (size_t i = 0; i < report->illegal.count; i++)
        add_illegal(json, &report->illegal.items[i]);
    json_end_array(json);
    json_begin_array(json, "firings");
    for (size_t i = 0; i < report->firings.count; i++)
        add_firing(json, report->firings.items[i]);
    json_end_array(json);
    json_end_object(json);
    report->json = text_string(&text);
}

const char *rwc_report_json(rwc_report *report, rwc_error **error) {
    if (!report->json)
        handle_try(&report->handle, write_report, report, error);
    return report->json;
}
