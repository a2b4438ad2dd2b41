/* Loads packs and runs the checker's passes over them. */
#include "check/checker.h"

enum {
    RUNNABLE = 1 << DECL_RULE | 1 << DECL_BUILTIN,
    OPS = 1 << DECL_OP,
    TARGETS = 1 << DECL_TARGET,
    TESTS = 1 << DECL_TEST,
    EVERY_KIND = (1 << (DECL_TEST + 1)) - 1,
};

/* Runs a step on each declaration of some kinds, in the files that are loaded now. */
static void for_each(Checker *checker, unsigned kinds, void (*step)(Checker *, Decl *)) {
    size_t file_count = checker->loader.files.count;
    for (size_t i = 0; i < file_count; i++) {
        const File *file = checker->loader.files.items[i];
        unsigned wanted = file->scope->authored ? kinds : kinds & ~(unsigned)TESTS;
        for (size_t j = 0; j < file->decls.count; j++)
            if (wanted >> file->decls.items[j]->kind & 1)
                step(checker, file->decls.items[j]);
    }
}

static void drop_tests(File *file) {
    size_t kept = 0;
    for (size_t i = 0; i < file->decls.count; i++)
        if (file->decls.items[i]->kind != DECL_TEST)
            file->decls.items[kept++] = file->decls.items[i];
    file->decls.count = kept;
}

static void enrol(Checker *checker, Decl *decl) {
    decl->index = checker->program->decl_count++;
    if (decl->kind == DECL_PARAM)
        ARENA_PUSH(checker->arena, &checker->program->params, decl);
    else if (decl->kind == DECL_TEST)
        ARENA_PUSH(checker->arena, &checker->program->tests, decl);
    else if (decl->kind == DECL_OP)
        operator_declare(checker, decl);
}

/* A shipped rule that is only imported would cost time, and no error can lie in it. */
static void resolve(Checker *checker, Decl *decl) {
    if (decl->kind == DECL_RULE && decl->file->scope->embedded && !decl->state->runs &&
        !checker->options.authoring)
        return;
    check_outline(checker, decl);
    if (decl->kind == DECL_TARGET)
        resolve_target(checker, decl);
    else
        resolve_decl(checker, decl);
}

/* The project's own tests have vouched for the shipped packs. */
static void check_unless_shipped(Checker *checker, Decl *decl) {
    const FileScope *scope = decl->file->scope;
    if (!scope->embedded || scope->authored)
        check_types(checker, decl);
}

static void lint(Checker *checker, Decl *rule) {
    if (rule->file->scope->authored && !rule->state->has_errors)
        lint_rule(checker, rule);
}

static void order_tests(Checker *checker, const File *file) {
    Decl *above = NULL;
    for (size_t i = 0; i < file->decls.count; i++) {
        Decl *decl = file->decls.items[i];
        if (RUNNABLE >> decl->kind & 1)
            above = decl;
        else if (decl->kind == DECL_TEST)
            order_test_rules(checker, decl, above);
    }
}

static void check_all(Checker *checker) {
    const FileList *files = &checker->loader.files;
    for_each(checker, TESTS, load_test_packs);
    for (size_t i = 0; i < files->count; i++)
        if (!files->items[i]->scope->authored)
            drop_tests(files->items[i]);
    for_each(checker, EVERY_KIND, enrol);
    for (size_t i = 0; i < files->count; i++)
        scope_declare(checker, files->items[i]);
    order_rules(checker);
    for_each(checker, NAMEABLE, resolve);
    for_each(checker, NAMEABLE, check_recursion);
    for_each(checker, OPS, operator_set_defaults);
    for_each(checker, RUNNABLE | TARGETS | TESTS, resolve);
    for_each(checker, 1 << DECL_RULE | TARGETS | TESTS, inline_patterns);
    for_each(checker, TESTS, resolve_settings);
    for_each(checker, EVERY_KIND, check_unless_shipped);
    for_each(checker, EVERY_KIND, check_interface_calls);
    for_each(checker, 1 << DECL_RULE, lint);
    for (size_t i = 0; i < files->count; i++)
        order_tests(checker, files->items[i]);
}

static void hash_pack(Pack *pack) {
    for (size_t i = 0; i < pack->files.count; i++) {
        Bytes text = pack->files.items[i]->source.text;
        pack->hash = hash_bytes(text.data, text.size, pack->hash);
    }
}

static void follow_base(Checker *checker, const Program *base) {
    checker->program->decl_count = base->decl_count;
    for (size_t i = 0; i < base->operators.count; i++)
        operator_id(checker, base->operators.items[i], base->operators.items[i]->signature->domain);
}

Program *program_new(Context *context) {
    Program *program = heap_zeroed(context, 1, sizeof *program);
    program->context = context;
    program->arena.context = context;
    program->diagnostics.arena = &program->arena;
    return program;
}

Program *program_load(Context *context, const PackRequest *requests, size_t count,
                      const LoadOptions *options) {
    Program *program = program_new(context);
    Checker *checker = program->checker = NEW(&program->arena, Checker);
    checker->program = program;
    checker->arena = &program->arena;
    checker->diagnostics = &program->diagnostics;
    checker->options = options ? *options : (LoadOptions){0};
    checker->loader = (Loader){.program = program, .options = &checker->options};
    checker->loader.drafts =
        drafts_index(checker->arena, checker->options.drafts, checker->options.draft_count);

    if (checker->options.base)
        follow_base(checker, checker->options.base);
    load_prelude(&checker->loader);
    for (size_t i = 0; i < count; i++) {
        Unit *unit = load_request(&checker->loader, &requests[i]);
        PackRole role = requests[i].role;
        if (role == PACK_OF_TARGET || role == PACK_OF_TARGET_ONLY)
            program->target = require_one_target(checker, unit, requests[i].name);
        if (role == PACK_OF_LOWERINGS)
            program->lowerings = unit->pack;
        if (role != PACK_OF_TARGET_ONLY)
            ARENA_PUSH(checker->arena, &checker->requested, unit);
    }
    check_all(checker);
    for (size_t i = 0; i < program->packs.count; i++)
        hash_pack(program->packs.items[i]);
    diagnostics_sort(&program->diagnostics);
    return program;
}

Decl *program_add_query(Program *program, Bytes text) {
    Checker *checker = program->checker;
    size_t errors = program->diagnostics.errors_seen;
    File *file = file_of_text(checker->arena, "<query>", text);
    file->source.order = UINT32_MAX;
    file->scope->is_query = true;
    file->pack = NEW(checker->arena, Pack);
    *file->pack = (Pack){.name = "query", .doc = ""};
    /* With what they import, so that the `ms::` of a pack's own rules works here too. */
    for (size_t i = 0; i < checker->requested.count; i++) {
        Unit *unit = checker->requested.items[i];
        file_import(checker->arena, file, unit);
        for (size_t j = 0; j < unit->files.count; j++) {
            const UnitList *imports = &unit->files.items[j]->scope->imports;
            for (size_t k = 0; k < imports->count; k++)
                file_import(checker->arena, file, imports->items[k]);
        }
    }
    file->syntax = parse_file(&file->source, PARSE_QUERY, checker->diagnostics);
    declare_all(checker->diagnostics, file);
    Decl *query = file->decls.count ? file->decls.items[0] : NULL;
    if (query) {
        enrol(checker, query);
        check_query_outline(checker, query);
        resolve_decl(checker, query);
        inline_patterns(checker, query);
        check_types(checker, query);
    }
    diagnostics_sort(&program->diagnostics);
    return query && program->diagnostics.errors_seen == errors ? query->instances.items[0] : NULL;
}
