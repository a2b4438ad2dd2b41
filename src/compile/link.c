/* Joining rules that were compiled from text to those of an image. The two share no declaration:
 * a shipped file that both use is in each of them. Only operators are common to both, since nodes
 * are matched by their numbers. */
#include "compile/bytecode.h"

#include <string.h>

/* An embedded file, or a checkout's copy of one. */
static bool has_file(const Program *base, const File *file) {
    for (size_t i = 0; i < base->packs.count; i++)
        for (size_t j = 0; j < base->packs.items[i]->files.count; j++)
            if (bytes_equal(base->packs.items[i]->files.items[j]->source.text, file->source.text))
                return true;
    return false;
}

static size_t shared_files(const Program *base, const Pack *pack) {
    size_t count = 0;
    for (size_t i = 0; i < pack->files.count; i++)
        count += has_file(base, pack->files.items[i]);
    return count;
}

bool program_can_link(const Program *program, const Program *base) {
    for (size_t i = 0; i < program->packs.count; i++)
        if (program->packs.items[i]->runs && shared_files(base, program->packs.items[i]) > 0)
            return false;
    return true;
}

static void decls_append(Arena *arena, DeclList *list, const DeclList *more) {
    for (size_t i = 0; i < more->count; i++)
        ARENA_PUSH(arena, list, more->items[i]);
}

static bool runs_pass(const Program *base, const Decl *builtin) {
    for (size_t i = 0; i < base->rules.count; i++)
        if (base->rules.items[i]->kind == DECL_BUILTIN &&
            base->rules.items[i]->rule.pass == builtin->rule.pass)
            return true;
    return false;
}

static void link_packs(Program *joined, Arena *arena, const Program *base, const Program *own) {
    for (size_t i = 0; i < base->packs.count; i++)
        ARENA_PUSH(arena, &joined->packs, base->packs.items[i]);
    for (size_t i = 0; i < own->packs.count; i++) {
        Pack *pack = own->packs.items[i];
        if (pack->path || shared_files(base, pack) < pack->files.count)
            ARENA_PUSH(arena, &joined->packs, pack);
    }
}

void ruleset_link(RuleSet *rules, const RuleSet *first) {
    const Program *base = first->program;
    Program *own = rules->program;
    Program joined = {0};
    Arena *arena = &own->arena;
    memcpy(rules->compiled, first->compiled, base->decl_count * sizeof *rules->compiled);
    link_packs(&joined, arena, base, own);
    decls_append(arena, &joined.rules, &base->rules);
    for (size_t i = 0; i < own->rules.count; i++)
        if (own->rules.items[i]->kind != DECL_BUILTIN || !runs_pass(base, own->rules.items[i]))
            ARENA_PUSH(arena, &joined.rules, own->rules.items[i]);
    decls_append(arena, &joined.params, &base->params);
    decls_append(arena, &joined.params, &own->params);
    own->packs = joined.packs;
    own->rules = joined.rules;
    own->params = joined.params;
}
