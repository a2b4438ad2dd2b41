/* Lists of packs, and compiling them into rules. */
#include "api/handles.h"
#include "api/precompiled.h"
#include "os/path.h"

_Static_assert((int)RWC_SEVERITY_ERROR == SEVERITY_ERROR &&
                   (int)RWC_SEVERITY_WARNING == SEVERITY_WARNING &&
                   (int)RWC_SEVERITY_NOTE == SEVERITY_NOTE,
               "a Severity converts to an rwc_severity");

struct rwc_sources {
    Handle handle;
    VECTOR(PackRequest) requests; /* One with no name ends a stage. */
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
    Addition addition = {sources, {name, {size > 0 ? text : "", size}}};
    handle_fill((Handle *)sources, add_request, &addition);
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

void sources_keep_syntax(rwc_sources *sources) {
    if (!sources->handle.incomplete)
        sources->needs_syntax = true;
}

static const char *printed(Arena *arena, const Diagnostic *diagnostic, bool colour) {
    Text text = {.context = arena->context};
    diagnostic_print(&text, diagnostic, colour);
    const char *copy = arena_strdup(arena, text_string(&text));
    text_free(&text);
    return copy;
}

rwc_diagnostic diagnostic_export(Arena *arena, const Diagnostic *diagnostic) {
    rwc_diagnostic result = {
        .severity = (rwc_severity)diagnostic->severity,
        .message = diagnostic->message,
        .help = diagnostic->help,
        .text = printed(arena, diagnostic, false),
        .color_text = printed(arena, diagnostic, true),
    };
    Span span = diagnostic->span;
    if (span.source) {
        Position start = span_position(span);
        Position end = span_position((Span){span.source, span.end, span.end});
        result.file = span.source->path;
        result.line = start.line;
        result.column = start.column;
        result.end_line = end.line;
        result.end_column = end.column;
    }
    return result;
}

_Noreturn static void fail_with_diagnostics(const rwc_rules *rules) {
    Text text = {.context = rules->handle.context};
    for (size_t i = 0; i < rules->diagnostics.count; i++)
        text_add(&text, rules->diagnostics.items[i].text);
    context_fail(text.context, STATUS_RULES, "%s", text_string(&text));
}

/* The image that stands for a stage of this one pack, or NULL. */
static const Image *image_for(Arena *arena, const rwc_sources *sources,
                              const PackRequest *request) {
    if (sources->needs_syntax || sources->options.authoring || request->text.data)
        return NULL;
    for (const PrecompiledPack *pack = precompiled_packs; pack->name; pack++)
        if (strcmp(pack->name, request->name) == 0)
            return shipped_pack_is_hidden(arena, sources->options.search_path) ? NULL
                                                                               : &pack->image;
    return NULL;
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

static void compile_stage(rwc_rules *rules, const rwc_sources *sources, size_t first, size_t end) {
    Context *context = rules->handle.context;
    Arena *arena = &rules->handle.arena;
    if (first == end)
        context_fail(context, STATUS_USAGE, "stage %zu has no packs", rules->stages.count + 1);
    const Image *image =
        end - first == 1 ? image_for(arena, sources, &sources->requests.items[first]) : NULL;
    if (image) {
        ARENA_PUSH(arena, &rules->stages, image_load(context, *image));
        return;
    }
    PackRequest *requests = NEW_ARRAY(arena, PackRequest, end - first);
    for (size_t i = first; i < end; i++)
        requests[i - first] = copy_request(arena, sources->requests.items[i]);

    Program *program = program_load(context, requests, end - first, &sources->options);
    const Diagnostics *found = &program->diagnostics;
    if (found->error_count == 0)
        ARENA_PUSH(arena, &rules->stages, ruleset_compile(program));
    for (size_t i = 0; i < found->list.count; i++)
        ARENA_PUSH(arena, &rules->diagnostics, diagnostic_export(arena, &found->list.items[i]));
    if (found->error_count > 0)
        fail_with_diagnostics(rules);
    note_files(rules, program);
}

typedef struct Compilation {
    rwc_rules *rules;
    const rwc_sources *sources;
} Compilation;

static void compile(void *data) {
    const Compilation *compilation = data;
    const rwc_sources *sources = compilation->sources;
    size_t first = 0;
    for (size_t i = 0; i <= sources->requests.count; i++) {
        if (i == sources->requests.count || !sources->requests.items[i].name) {
            compile_stage(compilation->rules, sources, first, i);
            first = i + 1;
        }
    }
}

rwc_rules *rwc_compile(const rwc_sources *sources, rwc_error **error) {
    rwc_rules *rules = NULL;
    if (!sources->handle.incomplete)
        rules = handle_new(&sources->handle.allocator, sizeof *rules);
    if (rules)
        atomic_init(&rules->references, 1);
    if (handle_try((Handle *)rules, compile, &(Compilation){rules, sources}, error))
        return rules;
    error_adopt_rules(error, rules);
    return NULL;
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
