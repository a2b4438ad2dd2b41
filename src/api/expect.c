/* Reading expectations, and holding a report against them. */
#include "api/expect.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/report.h"
#include "api/select.h"

static const char *trimmed(Arena *arena, const char *start, const char *end) {
    start += strspn(start, " ");
    while (end > start && end[-1] == ' ')
        end--;
    return arena_string(arena, start, end > start ? (size_t)(end - start) : 0);
}

static bool parse(Arena *arena, Expectation *expectation) {
    const char *relation = strpbrk(expectation->text, "<>=");
    const char *equals = relation ? relation + (*relation != '=') : "";
    if (*equals != '=')
        return false;
    const char *digits = trimmed(arena, equals + 1, equals + strlen(equals));
    errno = 0;
    size_t count = strtoull(digits, NULL, 10);
    expectation->name = trimmed(arena, expectation->text, relation);
    expectation->fewest = *relation == '<' ? 0 : count;
    expectation->most = *relation == '>' ? SIZE_MAX : count;
    return *expectation->name && *digits && !digits[strspn(digits, "0123456789")] && errno == 0;
}

static bool is_operator(const Expectation *expectation, const char *domain, const char *op_type) {
    return strcmp(expectation->name, op_type) == 0 &&
           (!expectation->domain || strcmp(expectation->domain, domain) == 0);
}

static bool try_operator(const Expectation *expectation, const char *domain, const char *op_type,
                         Suggestion *suggestion) {
    if (!expectation->domain || strcmp(expectation->domain, domain) == 0)
        suggest(suggestion, op_type);
    return is_operator(expectation, domain, op_type);
}

static bool operator_exists(const Expectation *expectation, const rwc_rules *rules,
                            const rwc_report *report, Suggestion *suggestion) {
    for (size_t i = 0; i < report->operators.count; i++) {
        const rwc_operator_info *count = report->operators.items[i];
        if (try_operator(expectation, count->domain, count->op_type, suggestion))
            return true;
    }
    for (OpId op = OP_NONE + 1; op < OP_STANDARD_COUNT; op++)
        if (try_operator(expectation, op_newest(op)->domain, op_newest(op)->name, suggestion))
            return true;
    for (size_t stage = 0; stage < rules->stages.count; stage++) {
        const DeclList *declared = &rules->stages.items[stage]->program->operators;
        for (size_t i = 0; i < declared->count; i++) {
            const Signature *signature = declared->items[i]->signature;
            if (try_operator(expectation, signature->domain, signature->name, suggestion))
                return true;
        }
    }
    return false;
}

Expectation expectation_read(Arena *arena, const char *text, const rwc_rules *rules,
                             const rwc_options *options, const rwc_report *report) {
    Expectation expectation = {.text = text};
    if (!parse(arena, &expectation))
        context_fail(arena->context, STATUS_USAGE,
                     "an expectation is NAME=N, 'NAME>=N' or 'NAME<=N', not '%s'", text);
    Suggestion suggestion = {.word = bytes_of(expectation.name)};
    const char *colons = strstr(expectation.name, "::");
    if (colons) {
        expectation.domain = select_domain(rules, trimmed(arena, expectation.name, colons));
        expectation.name = colons + 2;
    } else if (rule_exists(arena->context, rules, expectation.name, &suggestion) ||
               (options->inline_functions &&
                decl_matches(arena->context, expectation.name, &builtin_inline_functions))) {
        return expectation;
    }
    expectation.counts_nodes = true;
    if (!operator_exists(&expectation, rules, report, &suggestion))
        fail_unknown(arena->context, "loaded rule or known operator", &suggestion);
    return expectation;
}

static void check_nodes(const Expectation *expectation, const rwc_report *report, Text *unmet) {
    size_t found = 0;
    for (size_t i = 0; i < report->operators.count; i++) {
        const rwc_operator_info *count = report->operators.items[i];
        if (is_operator(expectation, count->domain, count->op_type))
            found += count->after;
    }
    if (found < expectation->fewest || found > expectation->most)
        text_printf(unmet, "expected %s, but %zu such %s\n", expectation->text, found,
                    found == 1 ? "node remains" : "nodes remain");
}

static void check_firings(const Expectation *expectation, const rwc_report *report, Text *unmet) {
    size_t fired = 0;
    const rwc_rule_info *held_back = NULL;
    for (size_t i = 0; i < report->rules.count; i++) {
        const rwc_rule_info *rule = &report->rules.items[i];
        if (!name_matches(unmet->context, expectation->name, rule->pack, rule->name))
            continue;
        fired += rule->fired;
        if (rule->needed_opset > 0)
            held_back = rule;
    }
    if (fired >= expectation->fewest && fired <= expectation->most)
        return;
    text_printf(unmet, "expected %s, but it fired %zu time%s", expectation->text, fired,
                plural(fired));
    if (held_back && fired < expectation->fewest)
        text_printf(unmet, "; %s needs opset %" PRId64, held_back->name, held_back->needed_opset);
    text_add(unmet, "\n");
}

void expectations_check(Context *context, const Expectation *expectations, size_t count,
                        const rwc_report *report) {
    Text unmet = {.context = context};
    for (size_t i = 0; i < count; i++) {
        if (expectations[i].counts_nodes)
            check_nodes(&expectations[i], report, &unmet);
        else
            check_firings(&expectations[i], report, &unmet);
    }
    if (unmet.size > 0)
        context_fail(context, STATUS_RULES, "%s", text_string(&unmet));
}
