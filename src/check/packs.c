/* Turns the names and paths of packs into parsed files, loading each file once. */
#include "check/checker.h"
#include "check/disk.h"
#include "check/shipped.h"
#include "syntax/limits.h"

#include <string.h>

const char *shipped_pack_name(size_t index) {
    const ShippedPack *pack = shipped_packs;
    for (; pack->name && index > 0; index--)
        pack++;
    return pack->name;
}

/* One attempt to find a pack. */
typedef struct PackSearch {
    Loader *loader;
    Arena *arena;
    bool requested;
    const char *failure;
    const char *help;
} PackSearch;

static File *new_file(Arena *arena, const char *path, Bytes text) {
    size_t mark = utf8_mark_size(text);
    text = (Bytes){text.data + mark, text.size - mark};
    File *file = NEW(arena, File);
    file->source = (Source){.path = path, .text = text};
    source_index(arena, &file->source);
    file->scope = NEW(arena, FileScope);
    file->scope->folder = "";
    file->scope->original = file;
    file->scope->home = &file->scope->own;
    ARENA_PUSH(arena, &file->scope->own.files, file);
    return file;
}

File *file_of_text(Arena *arena, const char *label, Bytes text) {
    if (text.size > MAX_FILE_BYTES)
        context_fail(arena->context, STATUS_FILE,
                     "%s is too large for a rule file: the limit is %d MB", label,
                     MAX_FILE_BYTES >> 20);
    File *file = new_file(arena, arena_strdup(arena, label),
                          (Bytes){arena_string(arena, text.data, text.size), text.size});
    file->scope->pack_root = "";
    return file;
}

/* A checkout's file and its embedded copy are told apart everywhere but in what runs. */
static void find_original(Loader *loader, File *file) {
    const ShippedFile *shipped = shipped_files;
    while (shipped->path && (!bytes_equal(shipped->text, file->source.text) ||
                             strcmp(path_leaf(shipped->path), path_leaf(file->source.path)) != 0))
        shipped++;
    File *original = map_get(&loader->copies, shipped);
    if (original)
        file->scope->original = original;
    else if (shipped->path)
        map_put(loader->program->context, &loader->copies, shipped, file);
}

static void register_file(Loader *loader, File *file) {
    file->source.order = (uint32_t)loader->files.count;
    ARENA_PUSH(&loader->program->arena, &loader->files, file);
}

static File *add_file(PackSearch *search, const char *identity, const char *path, Bytes text) {
    File *file = new_file(search->arena, path, text);
    file->scope->folder = arena_string(search->arena, path, (size_t)(path_leaf(path) - path));
    register_file(search->loader, file);
    find_original(search->loader, file);
    map_put_text(search->arena->context, &search->loader->units, identity, &file->scope->own);
    return file;
}

static Unit *known_unit(const PackSearch *search, const char *identity) {
    return map_get_text(&search->loader->units, identity);
}

/* Makes a pack of the unit's files that are in none yet. */
static Unit *with_pack(PackSearch *search, Unit *unit, const char *name, const char *path) {
    File *first = unit->files.items[0];
    if (unit == &first->scope->own && first->pack)
        unit->pack = first->pack;
    if (unit->pack)
        return unit;
    Pack *pack = unit->pack = NEW(search->arena, Pack);
    *pack = (Pack){.name = name, .path = path, .doc = ""};
    ARENA_PUSH(search->arena, &search->loader->program->packs, pack);
    for (size_t i = 0; i < unit->files.count; i++) {
        File *file = unit->files.items[i];
        if (file->pack)
            continue;
        file->pack = pack;
        file->scope->home = unit;
        ARENA_PUSH(search->arena, &pack->files, file);
    }
    return unit;
}

static Unit *shipped_file(PackSearch *search, const ShippedFile *shipped) {
    Unit *unit = known_unit(search, shipped->path);
    if (unit)
        return unit;
    File *file = add_file(search, shipped->path, shipped->path, shipped->text);
    file->scope->embedded = true;
    return &file->scope->own;
}

static Unit *find_shipped(PackSearch *search, const char *path) {
    Unit *unit = known_unit(search, path);
    if (unit)
        return with_pack(search, unit, path_stem(search->arena, path), NULL);
    size_t size = strlen(path);
    unit = NEW(search->arena, Unit);
    for (const ShippedFile *shipped = shipped_files; shipped->path; shipped++) {
        if (!strcmp(shipped->path, path)) {
            unit = shipped_file(search, shipped);
            break;
        }
        if (!strncmp(shipped->path, path, size) && shipped->path[size] == '/')
            ARENA_PUSH(search->arena, &unit->files, shipped_file(search, shipped)->files.items[0]);
    }
    if (unit->files.count == 0) {
        search->failure = arena_printf(search->arena, "there is no shipped file %s", path);
        return NULL;
    }
    map_put_text(search->arena->context, &search->loader->units, path, unit);
    return with_pack(search, unit, path_stem(search->arena, path), NULL);
}

static Unit *read_file(PackSearch *search, const DiskEntry *entry) {
    Unit *unit = known_unit(search, entry->identity);
    if (unit)
        return unit;
    const Draft *draft = drafts_get(&search->loader->drafts, entry);
    Bytes text = draft ? draft->text : (Bytes){0};
    /* The user may hand us a pipe, but a rule file must not make us wait on one. */
    if (!entry->is_regular && !search->requested)
        search->failure = arena_printf(search->arena, "%s is not a regular file", entry->path);
    else if (search->loader->files.count >= MAX_FILES)
        search->failure =
            arena_printf(search->arena, "at most %d rule files can be loaded; %s is one more",
                         MAX_FILES, entry->path);
    else
        search->failure = draft ? disk_check_size(search->arena, entry->path, text)
                                : disk_read(search->arena, entry->path, &text);
    if (search->failure)
        return NULL;
    FileScope *scope = add_file(search, entry->identity, entry->path, text)->scope;
    scope->draft = draft;
    return &scope->own;
}

static Unit *read_folder(PackSearch *search, const DiskEntry *folder) {
    Unit *unit = known_unit(search, folder->identity);
    if (unit)
        return unit;
    DiskEntries entries = {0};
    search->failure = drafts_list(&search->loader->drafts, folder, &entries);
    if (!search->failure && entries.count == 0)
        search->failure = arena_printf(search->arena, "%s holds no .rw files", folder->path);
    unit = NEW(search->arena, Unit);
    for (size_t i = 0; i < entries.count && !search->failure; i++) {
        const Unit *part = read_file(search, &entries.items[i]);
        if (!part)
            continue;
        ARENA_PUSH(search->arena, &unit->files, part->files.items[0]);
        ARENA_PUSH(search->arena, &part->files.items[0]->scope->folders, unit);
    }
    if (search->failure)
        return NULL;
    map_put_text(search->arena->context, &search->loader->units, folder->identity, unit);
    return unit;
}

static Unit *find_path(PackSearch *search, const char *path) {
    DiskEntry entry = {0};
    search->failure = drafts_find(&search->loader->drafts, path, &entry);
    if (!search->failure && !entry.is_folder && path_is_model(path))
        search->failure = arena_printf(search->arena, "%s is a model, not a pack of rules", path);
    if (search->failure)
        return NULL;
    Unit *unit = entry.is_folder ? read_folder(search, &entry) : read_file(search, &entry);
    return unit ? with_pack(search, unit, path_stem(search->arena, path), path) : NULL;
}

/* An empty entry of the search path is skipped: it does not mean the current folder. */
static const char *in_folders(Arena *arena, const char *folders, const char *name) {
    StringList list = path_split_list(arena, folders);
    for (size_t i = 0; i < list.count; i++) {
        for (int folder = 0; folder < 2; folder++) {
            const char *path =
                arena_printf(arena, "%s/%s%s", list.items[i], name, folder ? "" : ".rw");
            DiskEntry entry = {0};
            if (!disk_find(arena, path, &entry) && entry.is_folder == folder)
                return path;
        }
    }
    return NULL;
}

static const char *on_search_path(const Loader *loader, const char *name) {
    return in_folders(&loader->program->arena, loader->options->search_path, name);
}

bool shipped_pack_is_hidden(Arena *arena, const char *search_path) {
    for (const ShippedPack *pack = shipped_packs; pack->name; pack++)
        if (in_folders(arena, search_path, pack->name))
            return true;
    return false;
}

static const char *shipped_path(const char *name) {
    const ShippedPack *pack = shipped_packs;
    while (pack->name && strcmp(pack->name, name) != 0)
        pack++;
    return pack->path;
}

bool pack_exists(Loader *loader, const char *name) {
    return shipped_path(name) || on_search_path(loader, name);
}

/* A pack that is shipped later must not change what a stored file means. */
bool pack_outranks_own(Loader *loader, const char *name) {
    static const char *const first_shipped[] = {"contrib", "default", "onnx",
                                                "ort",     "qdq",     "tinyml"};
    for (size_t i = 0; i < COUNT_OF(first_shipped); i++)
        if (strcmp(first_shipped[i], name) == 0)
            return true;
    return on_search_path(loader, name) != NULL;
}

static const char *unknown_pack_help(Arena *arena, const char *folder, const char *name) {
    DiskEntry entry = {0};
    if (!disk_find(arena, arena_printf(arena, "%s%s.rw", folder, name), &entry))
        return arena_printf(arena, "a file is named by its path: \"%s.rw\"", name);
    Suggestion suggestion = {.word = bytes_of(name)};
    const char *help = "the shipped packs are";
    for (const ShippedPack *pack = shipped_packs; pack->name; pack++) {
        suggest(&suggestion, pack->name);
        help = arena_printf(arena, "%s %s%s", help, pack->name, pack[1].name ? "," : "");
    }
    return suggestion_help(arena, &suggestion, help);
}

static Unit *find_name(PackSearch *search, const char *folder, const char *name) {
    const char *path = on_search_path(search->loader, name);
    if (path)
        return find_path(search, path);
    if (shipped_path(name))
        return find_shipped(search, shipped_path(name));
    search->failure = arena_printf(search->arena, "unknown pack '%s'", name);
    search->help = unknown_pack_help(search->arena, folder, name);
    return NULL;
}

void file_import(Arena *arena, File *file, Unit *unit) {
    UnitList *imports = &file->scope->imports;
    for (size_t i = 0; i < imports->count; i++)
        if (imports->items[i] == unit)
            return;
    ARENA_PUSH(arena, imports, unit);
}

static void follow_imports(Loader *loader, File *file) {
    size_t count = 0;
    for (size_t i = 0; i < file->decls.count; i++) {
        Decl *decl = file->decls.items[i];
        if (decl->kind != DECL_USE && decl->kind != DECL_INCLUDE)
            continue;
        if (++count == MAX_IMPORTS + 1)
            report_error(&loader->program->diagnostics, decl->span, "import a folder instead",
                         "a file may have at most %d imports", MAX_IMPORTS);
        if (decl->state->ast->subject && count <= MAX_IMPORTS)
            decl->state->unit = load_import(loader, file, decl->state->ast->subject);
        if (decl->state->unit)
            file_import(&loader->program->arena, file, decl->state->unit);
        else
            file->scope->lacks_imports = true;
        if (decl->state->unit && ast_modifier(decl->state->ast, MODIFIER_EXCEPT))
            ARENA_PUSH(&loader->program->arena, &loader->partial_includes, decl);
    }
}

static void parse_unit(Loader *loader, Unit *unit) {
    for (size_t i = 0; i < unit->files.count; i++) {
        File *file = unit->files.items[i];
        FileScope *scope = file->scope;
        if (scope->visit == VISIT_NEW) {
            bool brief = scope->embedded && !loader->options->authoring;
            scope->visit = VISIT_OPEN;
            file->syntax = parse_file(&file->source, brief ? PARSE_FILE_WITHOUT_TESTS : PARSE_FILE,
                                      &loader->program->diagnostics);
            declare_all(&loader->program->diagnostics, file);
            loader->depth++;
            follow_imports(loader, file);
            loader->depth--;
            scope->visit = VISIT_DONE;
        }
        if (!file->pack->doc[0])
            file->pack->doc = file->syntax->doc;
    }
}

static Unit *find_import(PackSearch *search, const File *from, const Ast *name) {
    if (name->kind != AST_LITERAL)
        return find_name(search, from->scope->folder,
                         name->domain.size ? name->domain.data : name->text.data);
    if (name->text.size == 0 || strlen(name->text.data) != name->text.size) {
        search->failure = "a path can't be empty or hold a zero byte";
        return NULL;
    }
    const char *path = path_join(search->arena, from->scope->folder, name->text.data);
    if (from->scope->embedded)
        return find_shipped(search, path_simplify(search->arena, path));
    if (shipped_path(name->text.data))
        search->help = arena_printf(search->arena, "the shipped pack is named without quotes: %s",
                                    name->text.data);
    return find_path(search, path);
}

Unit *load_import(Loader *loader, const File *from, const Ast *name) {
    Diagnostics *diagnostics = &loader->program->diagnostics;
    if (loader->depth > MAX_IMPORT_DEPTH) {
        report_error(diagnostics, name->span, NULL, "imports nest more than %d files deep",
                     MAX_IMPORT_DEPTH);
        return NULL;
    }
    PackSearch search = {.loader = loader, .arena = &loader->program->arena};
    Unit *unit = find_import(&search, from, name);
    if (!unit) {
        report_error(diagnostics, name->span, search.help, "%s", search.failure);
        return NULL;
    }
    for (size_t i = 0; i < unit->files.count; i++) {
        const File *file = unit->files.items[i];
        if (file->scope->visit == VISIT_OPEN) {
            report_error(diagnostics, name->span, "move what they share to a file of its own",
                         "imports form a cycle: %s comes to import itself", file->source.path);
            return NULL;
        }
    }
    parse_unit(loader, unit);
    return unit;
}

static Unit *find_request(PackSearch *search, const PackRequest *request) {
    const char *name = arena_strdup(search->arena, request->name);
    if (request->text.data) {
        File *file = file_of_text(search->arena, name, request->text);
        register_file(search->loader, file);
        return with_pack(search, &file->scope->own, path_stem(search->arena, name), NULL);
    }
    DiskEntry entry = {0};
    bool is_path = path_leaf(name) != name || path_is_rule_file(name) ||
                   (!pack_exists(search->loader, name) && !disk_find(search->arena, name, &entry));
    return is_path ? find_path(search, name) : find_name(search, "", name);
}

Unit *load_request(Loader *loader, const PackRequest *request) {
    PackSearch search = {.loader = loader, .arena = &loader->program->arena, .requested = true};
    Unit *unit = find_request(&search, request);
    if (!unit) {
        Text message = {.context = loader->program->context};
        text_add_printable(&message, bytes_of(search.failure));
        text_add(&message, search.help ? "; " : "");
        text_add_printable(&message, bytes_of(search.help ? search.help : ""));
        context_fail(loader->program->context, STATUS_FILE, "%s", text_string(&message));
    }
    for (size_t i = 0; i < unit->files.count; i++) {
        unit->files.items[i]->pack->requested = true;
        unit->files.items[i]->scope->authored = loader->options->authoring;
    }
    parse_unit(loader, unit);
    return unit;
}

void load_prelude(Loader *loader) {
    PackSearch search = {.loader = loader, .arena = &loader->program->arena};
    loader->prelude = find_shipped(&search, "stdrules/prelude.rw");
    if (loader->prelude)
        parse_unit(loader, loader->prelude);
}
