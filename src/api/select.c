/* Choosing rules, params and domains by name, across the stages of a rule set. */
#include "api/select.h"

#include <string.h>

static bool list_has(Context *context, const DeclList *list, const char *glob,
                     Suggestion *suggestion) {
    for (size_t i = 0; i < list->count; i++) {
        if (decl_matches(context, glob, list->items[i]))
            return true;
        suggest(suggestion, list->items[i]->name);
    }
    return false;
}

bool rule_exists(Context *context, const rwc_rules *rules, const char *glob,
                 Suggestion *suggestion) {
    for (size_t stage = 0; stage < rules->stages.count; stage++)
        if (list_has(context, &rules->stages.items[stage]->program->rules, glob, suggestion))
            return true;
    return false;
}

static void require_rules(Context *context, const rwc_rules *rules, const OptionList *globs) {
    for (size_t i = 0; i < globs->count; i++) {
        Suggestion suggestion = {.word = bytes_of(globs->items[i].text)};
        if (!rule_exists(context, rules, globs->items[i].text, &suggestion))
            fail_unknown(context, "loaded rule", &suggestion);
    }
}

static bool any_matches(Context *context, const OptionList *globs, const Decl *rule) {
    for (size_t i = 0; i < globs->count; i++)
        if (decl_matches(context, globs->items[i].text, rule))
            return true;
    return false;
}

static const DeclList *enabled_rules(Arena *arena, const Program *program,
                                     const rwc_options *options) {
    const OptionList *only = &options->only;
    DeclList *enabled = NEW(arena, DeclList);
    for (size_t i = 0; i < program->rules.count && !options->no_rules; i++) {
        Decl *rule = program->rules.items[i];
        if ((only->count == 0 || any_matches(arena->context, only, rule)) &&
            !any_matches(arena->context, &options->disable, rule))
            ARENA_PUSH(arena, enabled, rule);
    }
    return enabled;
}

const DeclList *select_all_but_disabled(Arena *arena, const Program *program,
                                        const rwc_options *options) {
    return enabled_rules(arena, program, &(rwc_options){.disable = options->disable});
}

static void require_param(Context *context, const rwc_rules *rules, const char *name) {
    Suggestion suggestion = {.word = bytes_of(name)};
    for (size_t stage = 0; stage < rules->stages.count; stage++)
        if (list_has(context, &rules->stages.items[stage]->program->params, name, &suggestion))
            return;
    fail_unknown(context, "param", &suggestion);
}

/* Of several values for one param, the last counts. */
static void choose_settings(Arena *arena, const Program *program, const OptionList *params,
                            RewriteOptions *stage) {
    Setting *settings = NEW_ARRAY(arena, Setting, program->params.count);
    for (size_t i = 0; i < program->params.count; i++) {
        const Decl *param = program->params.items[i];
        Term value = term_unknown();
        for (size_t j = 0; j < params->count; j++) {
            if (!decl_matches(arena->context, params->items[j].key, param))
                continue;
            /* A copy, since the model may come to hold a string from it. */
            Bytes text = bytes_of(arena_strdup(arena, params->items[j].text));
            value = param_read_setting(arena, param, text);
        }
        if (value.kind != TERM_UNKNOWN)
            settings[stage->setting_count++] = (Setting){.param = param, .value = value};
    }
    stage->settings = settings;
}

RewriteOptions *select_stages(Arena *arena, const rwc_rules *rules, const rwc_options *options) {
    const OptionList *params = &options->params;
    require_rules(arena->context, rules, &options->only);
    require_rules(arena->context, rules, &options->disable);
    for (size_t i = 0; i < params->count; i++)
        require_param(arena->context, rules, params->items[i].key);

    RewriteOptions *stages = NEW_ARRAY(arena, RewriteOptions, rules->stages.count);
    for (size_t i = 0; i < rules->stages.count; i++) {
        const Program *program = rules->stages.items[i]->program;
        stages[i] = options->rewrite;
        stages[i].target.decl = program->target;
        stages[i].rules = enabled_rules(arena, program, options);
        choose_settings(arena, program, params, &stages[i]);
    }
    return stages;
}

static const char *domain_in_pack(const Pack *pack, const char *word) {
    for (size_t i = 0; i < pack->files.count; i++) {
        const DeclList *decls = &pack->files.items[i]->decls;
        for (size_t j = 0; j < decls->count; j++)
            if (decls->items[j]->kind == DECL_DOMAIN && strcmp(decls->items[j]->name, word) == 0)
                return decls->items[j]->body->value.chars;
    }
    return NULL;
}

const char *select_domain(const rwc_rules *rules, const char *word) {
    for (size_t stage = 0; stage < rules->stages.count; stage++) {
        const Program *program = rules->stages.items[stage]->program;
        for (size_t i = 0; i < program->packs.count; i++) {
            const char *domain = domain_in_pack(program->packs.items[i], word);
            if (domain)
                return domain;
        }
    }
    return strcmp(word, "ai.onnx") == 0 ? "" : word;
}

size_t select_declarer(Context *context, const rwc_rules *rules, const char *word) {
    const char *domain = select_domain(rules, word);
    Suggestion suggestion = {.word = bytes_of(word)};
    for (size_t stage = rules->stages.count; stage-- > 0;) {
        const DeclList *operators = &rules->stages.items[stage]->program->operators;
        for (size_t i = 0; i < operators->count; i++) {
            if (strcmp(operators->items[i]->signature->domain, domain) == 0)
                return stage;
            suggest(&suggestion, operators->items[i]->signature->domain);
        }
    }
    fail_unknown(context, "domain with declared operators", &suggestion);
}
