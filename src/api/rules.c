/* Lists of packs, and compiling them into rules. */
#include "api/api.h"
#include "api/precompiled.h"
#include "os/path.h"
#include "tools/results.h"

struct rwc_sources {
    Handle handle;
    VECTOR(PackRequest) requests; /* One with no name ends a stage. */
    PackRequest target;           /* It has no name if there is none. */
    LoadOptions options;
    bool needs_syntax;
};

typedef struct Addition {
    rwc_sources *sources;
    PackRequest request;
} Addition;

rwc_sources *sources_new_with(const Allocator *allocator) {
    static const rwc_sources unallocated = {.handle.incomplete = true};
    rwc_sources *sources = handle_new(allocator, sizeof *sources);
    return sources ? sources : (rwc_sources *)&unallocated;
}

rwc_sources *rwc_sources_new(void) {
    return sources_new_with(NULL);
}

void rwc_sources_free(rwc_sources *sources) {
    handle_free((Handle *)sources);
}

static PackRequest copy_request(Arena *arena, PackRequest request) {
    if (request.name)
        request.name = arena_strdup(arena, request.name);
    if (request.text.data)
        request.text.data = arena_string(arena, request.text.data, request.text.size);
    return request;
}

static void add_request(void *data) {
    const Addition *addition = data;
    Arena *arena = &addition->sources->handle.arena;
    ARENA_PUSH(arena, &addition->sources->requests, copy_request(arena, addition->request));
}

void rwc_sources_add(rwc_sources *sources, const char *pack) {
    handle_fill((Handle *)sources, add_request, &(Addition){sources, {.name = pack}});
}

void rwc_sources_add_text(rwc_sources *sources, const char *name, const char *text, size_t size) {
    Addition addition = {sources, {.name = name, .text = {size > 0 ? text : "", size}}};
    handle_fill((Handle *)sources, add_request, &addition);
}

static void set_target(void *data) {
    const Addition *addition = data;
    addition->sources->target = copy_request(&addition->sources->handle.arena, addition->request);
}

void rwc_sources_set_target(rwc_sources *sources, const char *pack) {
    handle_fill((Handle *)sources, set_target, &(Addition){sources, {.name = pack}});
}

void rwc_sources_set_target_text(rwc_sources *sources, const char *name, const char *text,
                                 size_t size) {
    Addition addition = {sources, {.name = name, .text = {size > 0 ? text : "", size}}};
    handle_fill((Handle *)sources, set_target, &addition);
}

void rwc_sources_then(rwc_sources *sources) {
    handle_fill((Handle *)sources, add_request, &(Addition){.sources = sources});
}

static void set_search_path(void *data) {
    const Addition *addition = data;
    rwc_sources *sources = addition->sources;
    sources->options.search_path = copy_request(&sources->handle.arena, addition->request).name;
}

void rwc_sources_set_search_path(rwc_sources *sources, const char *folders) {
    handle_fill((Handle *)sources, set_search_path, &(Addition){sources, {.name = folders}});
}

void rwc_sources_set_lint(rwc_sources *sources, bool lint) {
    if (!sources->handle.incomplete)
        sources->options.authoring = lint;
}

void rwc_sources_set_keep_syntax(rwc_sources *sources, bool keep) {
    if (!sources->handle.incomplete)
        sources->needs_syntax = keep;
}

_Noreturn static void fail_with_diagnostics(const rwc_rules *rules) {
    Text text = {.context = rules->handle.context};
    for (size_t i = 0; i < rules->diagnostics.count; i++)
        text_add(&text, rules->diagnostics.items[i].text);
    context_fail(text.context, STATUS_RULES, "%s", text_string(&text));
}

static const Image *image_named(const char *name) {
    for (const PrecompiledPack *pack = precompiled_packs; pack->name; pack++)
        if (strcmp(pack->name, name) == 0)
            return &pack->image;
    return NULL;
}

/* The image that stands for a stage of this one pack, or NULL. */
static const Image *image_for(Arena *arena, const rwc_sources *sources,
                              const PackRequest *request) {
    const Image *image = request->text.data ? NULL : image_named(request->name);
    return image && !shipped_pack_is_hidden(arena, sources->options.search_path) ? image : NULL;
}

const RuleSet *rules_load_lowerings(Context *context) {
    PackRequest request = {.name = LOWERING_PACK, .role = PACK_OF_LOWERINGS};
    const Image *image = image_named(request.name);
    RuleSet *rules = image ? image_load(context, *image)
                           : ruleset_compile(program_load(context, &request, 1, NULL));
    Program *program = rules->program;
    for (size_t i = 0; i < program->packs.count; i++)
        if (program->packs.items[i]->requested)
            program->lowerings = program->packs.items[i];
    return rules;
}

/* The paths still hold if the process changes its folder before it writes a model. */
static void note_files(rwc_rules *rules, const Program *program) {
    Arena *arena = &rules->handle.arena;
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        for (size_t j = 0; pack->path && j < pack->files.count; j++) {
            const char *path = path_real(arena, pack->files.items[j]->source.path);
            if (path)
                ARENA_PUSH(arena, &rules->files, path);
        }
    }
}

typedef struct Compilation {
    rwc_rules *rules;
    const rwc_sources *sources;
    bool for_query;
    Bytes declarations;
    Bytes query;
} Compilation;

typedef VECTOR(PackRequest) RequestList;

static void request_target(Arena *arena, const rwc_sources *sources, bool is_last,
                           RequestList *requests) {
    PackRequest target = copy_request(arena, sources->target);
    target.role = is_last ? PACK_OF_TARGET : PACK_OF_TARGET_ONLY;
    ARENA_PUSH(arena, requests, target);
    if (sources->requests.count == 0)
        ARENA_PUSH(arena, requests, (PackRequest){.name = DEFAULT_PACK});
    if (is_last)
        ARENA_PUSH(arena, requests,
                   (PackRequest){.name = LOWERING_PACK, .role = PACK_OF_LOWERINGS});
}

static RequestList list_requests(const Compilation *compilation, size_t first, size_t end) {
    const rwc_sources *sources = compilation->sources;
    Arena *arena = &compilation->rules->handle.arena;
    bool is_last = end == sources->requests.count;
    RequestList requests = {0};
    for (size_t i = first; i < end; i++)
        ARENA_PUSH(arena, &requests, copy_request(arena, sources->requests.items[i]));
    if (sources->target.name)
        request_target(arena, sources, is_last, &requests);
    if (is_last && compilation->query.data && compilation->declarations.size > 0)
        ARENA_PUSH(arena, &requests,
                   copy_request(
                       arena, (PackRequest){.name = "<model>", .text = compilation->declarations}));
    return requests;
}

/* Compiles a loaded program as the next stage, or fails with its errors. */
static RuleSet *add_stage(rwc_rules *rules, Program *program, Bytes query) {
    Arena *arena = &rules->handle.arena;
    const Diagnostics *found = &program->diagnostics;
    RuleSet *stage = found->error_count == 0 ? ruleset_compile(program) : NULL;
    if (stage)
        ARENA_PUSH(arena, &rules->stages, stage);
    if (found->error_count == 0 && query.data)
        rules->query = program_add_query(program, query);
    for (size_t i = 0; i < found->list.count; i++)
        ARENA_PUSH(arena, &rules->diagnostics, *result_diagnostic(arena, &found->list.items[i]));
    if (found->error_count > 0)
        fail_with_diagnostics(rules);
    note_files(rules, program);
    return stage;
}

/* For a shipped pack that is alone, or ahead of packs of the user's: only those are compiled. */
static bool add_stage_from_image(const Compilation *compilation, RequestList requests) {
    rwc_rules *rules = compilation->rules;
    Context *context = rules->handle.context;
    const Image *image = image_for(&rules->handle.arena, compilation->sources, &requests.items[0]);
    /* Most shipped packs include `default`, so two of them could seldom be linked. */
    for (size_t i = 1; image && i < requests.count; i++)
        image = image_named(requests.items[i].name) ? NULL : image;
    if (!image)
        return false;
    RuleSet *shipped = image_load(context, *image);
    if (requests.count == 1) {
        ARENA_PUSH(&rules->handle.arena, &rules->stages, shipped);
        return true;
    }
    LoadOptions options = compilation->sources->options;
    options.base = shipped->program;
    Program *own = program_load(context, requests.items + 1, requests.count - 1, &options);
    if (!program_can_link(own, shipped->program))
        return false;
    ruleset_link(add_stage(rules, own, (Bytes){0}), shipped);
    return true;
}

static void compile_stage(const Compilation *compilation, size_t first, size_t end) {
    rwc_rules *rules = compilation->rules;
    const rwc_sources *sources = compilation->sources;
    Context *context = rules->handle.context;
    bool has_target = sources->target.name != NULL;
    if (first == end && (!has_target || sources->requests.count > 0))
        context_fail(context, STATUS_USAGE, "stage %zu has no packs", rules->stages.count + 1);
    RequestList requests = list_requests(compilation, first, end);
    bool needs_syntax =
        sources->needs_syntax || sources->options.authoring || compilation->for_query;
    if (!needs_syntax && !has_target && add_stage_from_image(compilation, requests)) {
        rules->has_syntax = false;
        return;
    }
    add_stage(rules, program_load(context, requests.items, requests.count, &sources->options),
              end == sources->requests.count ? compilation->query : (Bytes){0});
}

static void compile(void *data) {
    const Compilation *compilation = data;
    const rwc_sources *sources = compilation->sources;
    compilation->rules->has_tests = sources->options.authoring;
    compilation->rules->has_syntax = true;
    size_t first = 0;
    for (size_t i = 0; i <= sources->requests.count; i++) {
        if (i == sources->requests.count || !sources->requests.items[i].name) {
            compile_stage(compilation, first, i);
            first = i + 1;
        }
    }
}

static rwc_rules *try_compile(Compilation compilation, rwc_error **error) {
    const rwc_sources *sources = compilation.sources;
    rwc_rules *rules = NULL;
    if (!sources->handle.incomplete)
        rules = handle_new(&sources->handle.allocator, sizeof *rules);
    if (rules)
        atomic_init(&rules->references, 1);
    compilation.rules = rules;
    if (handle_try((Handle *)rules, compile, &compilation, error))
        return rules;
    error_adopt_rules(error, rules);
    return NULL;
}

rwc_rules *rwc_compile(const rwc_sources *sources, rwc_error **error) {
    return try_compile((Compilation){.sources = sources}, error);
}

rwc_rules *compile_with_query(const rwc_sources *sources, Bytes declarations, Bytes query,
                              rwc_error **error) {
    return try_compile((Compilation){NULL, sources, true, declarations, query}, error);
}

const rwc_diagnostic *rwc_rules_diagnostic(const rwc_rules *rules, size_t index) {
    return index < rules->diagnostics.count ? &rules->diagnostics.items[index] : NULL;
}

static void release_rules(void *rules) {
    rwc_rules_free(rules);
}

void rules_retain(const rwc_rules *rules, Context *context) {
    rwc_rules *shared = (rwc_rules *)rules; /* The count is the one part that changes. */
    context_defer(context, release_rules, shared);
    atomic_fetch_add(&shared->references, 1);
}

void rwc_rules_free(rwc_rules *rules) {
    if (rules && atomic_fetch_sub(&rules->references, 1) == 1)
        handle_free(&rules->handle);
}
