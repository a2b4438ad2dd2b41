/* A report as JSON. Rows are made one at a time, so memory follows the text's size. */
#include "api/json.h"
#include "api/report.h"

/* Raised when a field goes or changes its meaning, but not for a new one. */
#define REPORT_VERSION 1

static json_t *totals_to_json(const rwc_totals *totals) {
    json_int_t bytes_after = (json_int_t)totals->bytes_after;
    return json_pack(
        "{sI sI sI sI so sb}", "firings", (json_int_t)totals->firings, "nodes_before",
        (json_int_t)totals->nodes_before, "nodes_after", (json_int_t)totals->nodes_after,
        "bytes_before", (json_int_t)totals->bytes_before, "bytes_after",
        bytes_after > 0 ? json_integer(bytes_after) : json_null(), "stopped", totals->stopped);
}

static json_t *pack_to_json(const rwc_pack_info *pack) {
    return json_pack("{so so ss sI sb}", "name", name_to_json(pack->name), "path",
                     name_to_json(pack->path), "hash", pack->hash, "stage", (json_int_t)pack->stage,
                     "runs", pack->runs);
}

static json_t *rule_to_json(const rwc_rule_info *rule) {
    return json_pack("{so so sI sI so}", "pack", name_to_json(rule->pack), "name",
                     name_to_json(rule->name), "stage", (json_int_t)rule->stage, "fired",
                     (json_int_t)rule->fired, "needed_opset",
                     rule->needed_opset > 0 ? json_integer(rule->needed_opset) : json_null());
}

static json_t *operator_to_json(const rwc_operator_info *count) {
    return json_pack("{so so sI sI}", "domain", name_to_json(count->domain), "op_type",
                     name_to_json(count->op_type), "before", (json_int_t)count->before, "after",
                     (json_int_t)count->after);
}

static json_t *nodes_to_json(const rwc_node *const *nodes, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *node =
            json_pack("{so so so}", "name", name_to_json(nodes[i]->name), "domain",
                      name_to_json(nodes[i]->domain), "op_type", name_to_json(nodes[i]->op_type));
        list = append_to_json(list, node);
    }
    return list;
}

static json_t *firing_to_json(const rwc_firing *firing) {
    json_t *replaced = json_array();
    for (size_t i = 0; i < firing->replaced_count; i++) {
        const rwc_renaming *names = firing->replaced[i];
        replaced = append_to_json(replaced, json_pack("{so so}", "from", name_to_json(names->from),
                                                      "to", name_to_json(names->to)));
    }
    return json_pack("{so so so so so}", "pack", name_to_json(firing->pack), "rule",
                     name_to_json(firing->rule), "matched",
                     nodes_to_json(firing->matched, firing->matched_count), "built",
                     nodes_to_json(firing->built, firing->built_count), "replaced", replaced);
}

static void write_report(void *data) {
    rwc_report *report = data;
    Text text = {.context = report->handle.context};
    text_printf(&text, "{\n  \"version\": %d,\n  \"rwc\": \"%s\",\n  \"totals\": ", REPORT_VERSION,
                rwc_version());
    text_add_json(&text, totals_to_json(&report->totals));
    text_add(&text, ",\n  \"packs\": [");
    for (size_t i = 0; i < report->packs.count; i++)
        text_add_json_row(&text, i, pack_to_json(&report->packs.items[i]));
    text_add(&text, "\n  ],\n  \"rules\": [");
    for (size_t i = 0; i < report->rules.count; i++)
        text_add_json_row(&text, i, rule_to_json(&report->rules.items[i]));
    text_add(&text, "\n  ],\n  \"operators\": [");
    for (size_t i = 0; i < report->operators.count; i++)
        text_add_json_row(&text, i, operator_to_json(report->operators.items[i]));
    text_add(&text, "\n  ],\n  \"firings\": [");
    for (size_t i = 0; i < report->firings.count; i++)
        text_add_json_row(&text, i, firing_to_json(report->firings.items[i]));
    text_add(&text, "\n  ]\n}\n");
    report->json = text_string(&text);
}

const char *rwc_report_json(rwc_report *report, rwc_error **error) {
    if (!report->json)
        handle_try(&report->handle, write_report, report, error);
    return report->json;
}
