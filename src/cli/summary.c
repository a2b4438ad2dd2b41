/* A report as text for people. */
#include "cli/cli.h"

#include <inttypes.h>
#include <string.h>

#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

void add_qualified(Text *text, const char *scope, const char *separator, const char *name) {
    text_add_printable(text, bytes_of(scope));
    text_add(text, *scope ? separator : "");
    text_add_printable(text, bytes_of(name));
}

static void add_rules(Text *text, const rwc_report *report) {
    const rwc_rule_info *rule;
    text_add(text, rwc_report_totals(report)->firings > 0 ? "Fired:\n" : "No rule fired.\n");
    for (size_t i = 0; (rule = rwc_report_rule(report, i)); i++) {
        if (rule->fired == 0)
            continue;
        text_printf(text, "%7zu  ", rule->fired);
        add_qualified(text, rule->pack, ".", rule->name);
        text_add(text, "\n");
    }
}

static void add_declines(Text *text, const rwc_report *report) {
    const char *heading = "Matched, but declined (`rwc explain RULE MODEL` says why):\n";
    const rwc_rule_info *rule;
    for (size_t i = 0; (rule = rwc_report_rule(report, i)); i++) {
        if (rule->declined == 0)
            continue;
        text_printf(text, "%s%7zu  ", heading, rule->declined);
        add_qualified(text, rule->pack, ".", rule->name);
        text_add(text, "\n");
        heading = "";
    }
}

static void add_operators(Text *text, const rwc_report *report) {
    const char *heading = "Operators:\n";
    const rwc_operator_info *count;
    for (size_t i = 0; (count = rwc_report_operator(report, i)); i++) {
        if (count->before == count->after)
            continue;
        text_printf(text, "%s%7zu -> %-6zu ", heading, count->before, count->after);
        add_qualified(text, count->domain, "::", count->op_type);
        text_add(text, "\n");
        heading = "";
    }
}

static void add_size(Text *text, uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1000;
    text_printf(text, "%.*f %s", unit > 0, size, units[unit]);
}

static void add_hint(Text *text, const rwc_hint *hint) {
    text_add(text, "note: ");
    add_qualified(text, hint->pack, ".", hint->rule);
    text_add(text, " could still fire with");
    for (size_t i = 0; i < hint->key_count; i++) {
        const char *quote = hint->keys[i][strspn(hint->keys[i], SAFE_IN_SHELL)] ? "'" : "";
        text_printf(text, " --%s %s", hint->option, quote);
        text_add_printable(text, bytes_of(hint->keys[i]));
        text_printf(text, "=SIZE%s", quote);
    }
    if (hint->key_count == 0)
        text_printf(text, " --%s", hint->option);
    if (hint->value > 0)
        text_printf(text, " %" PRIu64, hint->value);
    text_printf(text, "; use that if %s\n", hint->condition);
}

/* What held the run back: the opset, an option that was not given, or --stop-after. */
static void add_notes(Text *text, const rwc_report *report) {
    const rwc_rule_info *rule;
    for (size_t i = 0; (rule = rwc_report_rule(report, i)); i++) {
        if (rule->needed_opset == 0)
            continue;
        text_add(text, "note: only the model's opset held back ");
        add_qualified(text, rule->pack, ".", rule->name);
        text_printf(text, "; try --opset %" PRId64 "\n", rule->needed_opset);
    }
    for (size_t i = 0; rwc_report_hint(report, i); i++)
        add_hint(text, rwc_report_hint(report, i));
    const rwc_totals *totals = rwc_report_totals(report);
    if (totals->stopped)
        text_printf(text, "note: stopped after %zu firing%s\n", totals->firings,
                    plural(totals->firings));
}

/* ONNX Runtime 1.32 has kernels for these operators only up to the opset before this one. */
#define FIRST_OPSET_WITHOUT_KERNELS 22
static const char *const without_kernels[] = {
    "GlobalLpPool",     "MaxRoiPool",    "Multinomial",       "RandomNormal",
    "RandomNormalLike", "RandomUniform", "RandomUniformLike", "RoiAlign"};

static void add_opset_note(Text *text, const rwc_report *report, int64_t raised_to) {
    const rwc_operator_info *op;
    for (size_t i = 0;
         raised_to >= FIRST_OPSET_WITHOUT_KERNELS && (op = rwc_report_operator(report, i)); i++)
        for (size_t j = 0; j < COUNT_OF(without_kernels) && op->after > 0 && !*op->domain; j++)
            if (bytes_is(bytes_of(op->op_type), without_kernels[j]))
                text_printf(text,
                            "note: ONNX Runtime 1.32 can't load %s at opset %" PRId64
                            "; it can up to --opset %d\n",
                            without_kernels[j], raised_to, FIRST_OPSET_WITHOUT_KERNELS - 1);
}

void summary_add(Text *text, const rwc_report *report, uint64_t bytes_after, int64_t raised_to) {
    const rwc_totals *totals = rwc_report_totals(report);
    add_rules(text, report);
    add_declines(text, report);
    add_operators(text, report);
    text_printf(text, "Nodes: %zu -> %zu\nSize: ", totals->nodes_before, totals->nodes_after);
    add_size(text, totals->bytes_before);
    text_add(text, " -> ");
    add_size(text, bytes_after);
    text_add(text, "\n");
    add_notes(text, report);
    add_opset_note(text, report, raised_to);
}

static void add_nodes(Text *text, const rwc_node *const *nodes, size_t count) {
    if (count == 0)
        text_add(text, "no node");
    for (size_t i = 0; i < count; i++) {
        text_add(text, i > 0 ? ", " : "");
        add_qualified(text, nodes[i]->domain, "::", nodes[i]->op_type);
        if (*nodes[i]->name) {
            text_add(text, " ");
            text_add_quoted(text, bytes_of(nodes[i]->name));
        }
    }
}

void summary_add_firing(Text *text, size_t number, const rwc_firing *firing) {
    text_printf(text, "[%zu] ", number);
    add_qualified(text, firing->pack, ".", firing->rule);
    const char *separator = " at ";
    for (size_t i = 0; i < firing->replaced_count; i++) {
        if (!firing->replaced[i]->from)
            continue;
        text_add(text, separator);
        text_add_quoted(text, bytes_of(firing->replaced[i]->from));
        separator = ", ";
    }
    text_add(text, ": ");
    add_nodes(text, firing->matched, firing->matched_count);
    text_add(text, " -> ");
    add_nodes(text, firing->built, firing->built_count);
    text_add(text, "\n");
}
