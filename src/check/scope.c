/* Looks up declarations: in a file, in its imports, then in the prelude. */
#include "check/checker.h"

#include <string.h>

typedef struct Candidates {
    Decl *decl;
    Decl *rival; /* Another file's declaration of the name. */
} Candidates;

typedef struct ScopeEntry {
    Name name;
    Candidates all;
    Candidates exported; /* Without those that are private. */
} ScopeEntry;

static uint64_t hash_name(Name name) {
    uint64_t hash = hash_bytes(name.word, strlen(name.word), name.space);
    return name.qualifier ? hash_bytes(name.qualifier, strlen(name.qualifier), hash) : hash;
}

static bool entry_matches(const void *item, const void *key) {
    const Name *a = &((const ScopeEntry *)item)->name;
    const Name *b = key;
    return a->space == b->space && !strcmp(a->word, b->word) &&
           (!a->qualifier || !strcmp(a->qualifier, b->qualifier));
}

/* Whether the declaration has a name in the space. */
static bool name_in(Space space, const Decl *decl, Name *name) {
    static const unsigned kinds[] = {
        [SPACE_VALUE] = 1 << DECL_DEFINE | 1 << DECL_PARAM,
        [SPACE_FN] = 1 << DECL_FN,
        [SPACE_PATTERN] = 1 << DECL_PATTERN,
        [SPACE_DOMAIN] = 1 << DECL_DOMAIN,
        [SPACE_OP] = 1 << DECL_OP,
        [SPACE_TARGET] = 1 << DECL_TARGET,
        [SPACE_RULE] = 1 << DECL_RULE | 1 << DECL_BUILTIN,
        [SPACE_FOLDER_RULE] = 1 << DECL_RULE,
    };
    if (!(kinds[space] & 1U << decl->kind) || !decl->name[0] ||
        (space == SPACE_OP && !decl->signature))
        return false;
    *name = (Name){space, decl->name, NULL};
    if (space == SPACE_OP)
        name->qualifier = decl->signature->domain;
    if (space == SPACE_FOLDER_RULE)
        name->qualifier = decl->file->scope->folder;
    return true;
}

/* Two files that name one domain alike don't conflict. */
static bool agree(const Decl *a, const Decl *b) {
    if (a->file->scope->original == b->file->scope->original)
        return true;
    return a->kind == DECL_DOMAIN && a->body && b->body &&
           !strcmp(a->body->value.chars, b->body->value.chars) &&
           a->state->version == b->state->version;
}

static void add_candidate(Candidates *candidates, Decl *decl) {
    if (!candidates->decl)
        candidates->decl = decl;
    else if (!candidates->rival && !agree(candidates->decl, decl))
        candidates->rival = decl;
}

static void index_decl(Checker *checker, Unit *unit, Name name, Decl *decl) {
    uint64_t hash = hash_name(name);
    ScopeEntry *entry = table_find(&unit->names, hash, entry_matches, &name);
    if (!entry) {
        entry = NEW(checker->arena, ScopeEntry);
        entry->name = name;
        table_add(checker->arena->context, &unit->names, hash, entry);
    }
    add_candidate(&entry->all, decl);
    if (!decl->state->ast->is_private)
        add_candidate(&entry->exported, decl);
}

static bool is_hidden(Checker *checker, const File *viewer, const Decl *decl) {
    return decl && decl->state->ast->is_private && !sees_private(checker, viewer, decl->file);
}

static void index_space(Checker *checker, Unit *unit, Space space) {
    unit->indexed |= 1U << space;
    for (size_t i = 0; i < unit->files.count; i++) {
        const DeclList *decls = &unit->files.items[i]->decls;
        Name name;
        for (size_t j = 0; j < decls->count; j++)
            if (name_in(space, decls->items[j], &name))
                index_decl(checker, unit, name, decls->items[j]);
    }
}

static const ScopeEntry *find_entry(Checker *checker, Unit *unit, Name name, uint64_t hash) {
    if (!(unit->indexed & 1U << name.space))
        index_space(checker, unit, name.space);
    return table_find(&unit->names, hash, entry_matches, &name);
}

Decl *unit_find(Checker *checker, Unit *unit, Name name) {
    const ScopeEntry *entry = unit ? find_entry(checker, unit, name, hash_name(name)) : NULL;
    return entry ? entry->all.decl : NULL;
}

/* A user's import wins over a shipped one, so that a name in a new release changes no file. */
static Candidates nearer(Candidates found, const Candidates *other) {
    if (!found.decl || (found.decl->file->scope->embedded && !other->decl->file->scope->embedded))
        return *other;
    bool equally_near = found.decl->file->scope->embedded == other->decl->file->scope->embedded;
    if (equally_near && !found.rival)
        found.rival = agree(found.decl, other->decl) ? other->rival : other->decl;
    return found;
}

Decl *scope_find_declared(Checker *checker, const File *file, Name name, Span use) {
    uint64_t hash = hash_name(name);
    const ScopeEntry *entry = find_entry(checker, &file->scope->own, name, hash);
    if (entry)
        return entry->all.decl;
    Candidates found = {0};
    for (size_t i = 0; i < file->scope->imports.count; i++) {
        entry = find_entry(checker, file->scope->imports.items[i], name, hash);
        if (!entry)
            continue;
        bool hides =
            is_hidden(checker, file, entry->all.decl) || is_hidden(checker, file, entry->all.rival);
        const Candidates *seen = hides ? &entry->exported : &entry->all;
        found = seen->decl ? nearer(found, seen) : found;
    }
    if (found.rival && !diagnostics_full(checker->diagnostics))
        report_error(checker->diagnostics, use,
                     arena_printf(checker->arena, "it is declared at %s and at %s; import only one",
                                  span_string(checker->arena, found.decl->name_span),
                                  span_string(checker->arena, found.rival->name_span)),
                     "'%s' is ambiguous", name.word);
    return found.decl;
}

Decl *scope_find(Checker *checker, const File *file, Name name, Span use) {
    Decl *decl = scope_find_declared(checker, file, name, use);
    return decl ? decl : unit_find(checker, checker->loader.prelude, name);
}

static void suggest_from(Checker *checker, const File *file, Suggestion *suggestion,
                         const Unit *unit, Name wanted) {
    for (size_t i = 0; unit && i < unit->files.count; i++) {
        const DeclList *decls = &unit->files.items[i]->decls;
        Name name;
        for (size_t j = 0; j < decls->count; j++)
            if (name_in(wanted.space, decls->items[j], &name) &&
                !is_hidden(checker, file, decls->items[j]) &&
                (!name.qualifier ||
                 (wanted.qualifier && !strcmp(name.qualifier, wanted.qualifier))))
                suggest(suggestion, name.word);
    }
}

/* Says which import is missing, when a loaded file declares the name. */
static const char *import_help(Checker *checker, const File *file, Name name) {
    const Decl *hidden = NULL;
    for (size_t i = 0; i < checker->loader.files.count; i++) {
        const File *other = checker->loader.files.items[i];
        const Decl *decl = other->pack ? unit_find(checker, &other->scope->own, name) : NULL;
        hidden = !hidden && is_hidden(checker, file, decl) ? decl : hidden;
        if (!decl || is_hidden(checker, file, decl))
            continue;
        size_t size = strlen(file->scope->folder);
        if (!strncmp(other->source.path, file->scope->folder, size) &&
            other->scope->embedded == file->scope->embedded)
            return arena_printf(checker->arena, "another file declares it: add 'use \"%s\"'",
                                other->source.path + size);
        if (other->scope->embedded)
            return arena_printf(checker->arena, "a shipped pack declares it: add 'use %s'",
                                other->pack->name);
        return arena_printf(checker->arena, "%s declares it, but this file does not 'use' that one",
                            other->source.path);
    }
    if (!hidden)
        return NULL;
    return arena_printf(
        checker->arena, "the one at %s is private to its pack; %s",
        span_string(checker->arena, hidden->name_span),
        hidden->file->scope->embedded
            ? "copy it into yours"
            : "a file named pack.rw makes its folder one pack, however its files are loaded");
}

void scope_report_unknown(Checker *checker, const File *file, Name name, Span use, const char *noun,
                          Suggestion suggestion, const char *help) {
    checker->diagnostics->errors_seen++;
    if (file->scope->lacks_imports || diagnostics_full(checker->diagnostics) ||
        diagnostics_has_error_at(checker->diagnostics, use))
        return;
    suggest_from(checker, file, &suggestion, &file->scope->own, name);
    for (size_t i = 0; i < file->scope->imports.count; i++)
        suggest_from(checker, file, &suggestion, file->scope->imports.items[i], name);
    suggest_from(checker, file, &suggestion, checker->loader.prelude, name);
    Bytes written = span_text(use);
    const char *colons = bytes_find(written, bytes_of("::"));
    if (colons && suggestion.best)
        suggestion.best = arena_printf(checker->arena, "%.*s%s", (int)(colons + 2 - written.data),
                                       written.data, suggestion.best);
    const char *import = import_help(checker, file, name);
    report_error(checker->diagnostics, use,
                 import ? import : suggestion_help(checker->arena, &suggestion, help),
                 "unknown %s '%.*s'", noun, SPAN_ARGS(use));
}

const Decl *scope_domain(Checker *checker, const File *file, const Ast *name) {
    Name key = {SPACE_DOMAIN, name->domain.data, NULL};
    Span span = name->span;
    if (!name->grouped)
        span.end = span.start + (uint32_t)name->domain.size;
    const Decl *domain = scope_find(checker, file, key, span);
    if (!domain)
        scope_report_unknown(
            checker, file, key, span, "domain", (Suggestion){.word = name->domain},
            arena_printf(checker->arena,
                         "'use' a pack that declares it, such as contrib, or write: "
                         "domain %s = \"com.example\" version 1",
                         key.word));
    return domain && domain->body ? domain : NULL;
}

static const char *first_place_help(Checker *checker, const Decl *first) {
    return arena_printf(checker->arena, "the first is at %s",
                        span_string(checker->arena, first->name_span));
}

static void add_definition(Checker *checker, Decl *first, Decl *decl) {
    size_t count = first->param_count;
    if (decl->param_count != count && !decl->state->faulty && !first->state->faulty) {
        report_error(checker->diagnostics, decl->name_span, first_place_help(checker, first),
                     "every definition of '%s' needs %zu parameter%s", decl->name, count,
                     plural(count));
        decl->state->faulty = true;
    }
    if (decl->state->ast->is_private != first->state->ast->is_private && !decl->state->faulty &&
        !first->state->faulty)
        report_error(checker->diagnostics, decl->name_span, first_place_help(checker, first),
                     "every definition of '%s' must be private, or none", decl->name);
    Decl *last = first->state->last_definition ? first->state->last_definition : first;
    last->state->next_definition = first->state->last_definition = decl;
}

void scope_declare(Checker *checker, File *file) {
    static const Space spaces[] = {SPACE_VALUE, SPACE_FN,     SPACE_PATTERN,    SPACE_DOMAIN,
                                   SPACE_OP,    SPACE_TARGET, SPACE_FOLDER_RULE};
    for (size_t i = 0; i < file->decls.count; i++) {
        Decl *decl = file->decls.items[i];
        Name name;
        size_t space = 0;
        while (space < COUNT_OF(spaces) && !name_in(spaces[space], decl, &name))
            space++;
        if (space == COUNT_OF(spaces))
            continue;
        Unit *unit = decl->kind == DECL_RULE ? file->scope->home : &file->scope->own;
        Decl *first = unit_find(checker, unit, name);
        if (first == decl)
            continue;
        if (decl->kind == DECL_PATTERN)
            add_definition(checker, first, decl);
        else if (!diagnostics_full(checker->diagnostics))
            report_error(checker->diagnostics, decl->name_span, first_place_help(checker, first),
                         "%s '%s' is declared twice", decl_keyword(decl->kind), decl->name);
    }
}
