/* rwc list: the packs that a name can load, or what the given packs hold. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/packs.h"

#include "os/folder.h"
#include "os/os.h"
#include "os/path.h"

static void add_doc(Text *text, const char *doc) {
    while (doc && *doc) {
        size_t size = strcspn(doc, "\n");
        text_add(text, size > 0 ? "    " : "");
        text_add_printable(text, (Bytes){doc, size});
        text_add(text, "\n");
        doc += size + (doc[size] == '\n');
    }
}

static void add_name(Text *text, const char *keyword, const Decl *decl) {
    text_printf(text, "  %s ", keyword);
    text_add_printable(text, bytes_of(decl->name));
}

static void add_rule(Text *text, const Decl *decl) {
    static const char *const phases[PHASE_COUNT] = {"prepare", "simplify", "fuse", "finish"};
    add_name(text, "rule", decl);
    text_printf(text, " in %s", phases[decl->rule.phase]);
    if (decl->rule.priority != 0)
        text_printf(text, " priority %" PRId64, decl->rule.priority);
    const RuleHead *rule = &decl->rule;
    text_printf(text, "%s%s%s%s%s%s", rule->once ? " once" : "", rule->exact ? " exact" : "",
                rule->rounds ? " rounds" : "", rule->lossy ? " lossy" : "",
                rule->finite ? " finite" : "", rule->nonempty ? " nonempty" : "");
}

/* Lists what a user can name on the command line. */
static void add_decl(Text *text, const Decl *decl) {
    if (decl->kind == DECL_RULE) {
        add_rule(text, decl);
    } else if (decl->kind == DECL_BUILTIN) {
        add_name(text, "builtin", decl);
    } else if (decl->kind == DECL_PARAM) {
        add_name(text, "param", decl);
        text_add(text, " = ");
        text_add_printable(text, span_text(decl->body->span));
    } else if (decl->kind == DECL_OP) {
        text_add(text, "  op ");
        text_add_printable(text, bytes_of(decl->signature->domain));
        text_add(text, *decl->signature->domain ? "::" : "");
        text_add_printable(text, bytes_of(decl->signature->name));
    } else {
        return;
    }
    text_add(text, "\n");
    add_doc(text, decl->doc);
}

static void add_pack(Text *text, const Pack *pack, bool with_contents) {
    text_add_printable(text, bytes_of(pack->name));
    text_add(text, "\n");
    add_doc(text, pack->doc);
    for (size_t i = 0; with_contents && i < pack->files.count; i++)
        for (size_t j = 0; j < pack->files.items[i]->decls.count; j++)
            add_decl(text, pack->files.items[i]->decls.items[j]);
}

static void add_packs(Cli *cli, Text *text, StringList names, bool with_contents) {
    const Program *program = cli_load_rules(cli, names, false)->program;
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        if (!pack->requested && !(with_contents && pack->runs))
            continue;
        text_add(text, with_contents && text->size > 0 ? "\n" : "");
        add_pack(text, pack, with_contents);
    }
}

/* These packs are not compiled, so that a broken one does not hide the rest. */
static void add_folder(Cli *cli, Text *text, const char *path) {
    FolderEntries entries = {0};
    folder_list(&cli->arena, path, &entries);
    folder_sort(&entries);
    for (size_t i = 0; i < entries.count; i++) {
        Bytes name = bytes_of(entries.items[i].name);
        const char *full = arena_printf(&cli->arena, "%s/%s", path, name.data);
        FileKind kind = file_info(full).kind;
        if (name.data[0] == '.' || kind == FILE_NONE)
            continue;
        if (glob_matches(bytes_of("*.rw"), name))
            name.size -= strlen(".rw");
        else if (kind != FILE_FOLDER)
            continue;
        text_add_printable(text, name);
        text_add(text, "\n");
        add_doc(text, arena_printf(&cli->arena, "From RWC_PATH: %s", full));
    }
}

static void add_available(Cli *cli, Text *text) {
    PathList folders = path_split_list(&cli->arena, getenv("RWC_PATH"));
    for (size_t i = 0; i < folders.count; i++)
        add_folder(cli, text, folders.items[i]);
    /* What follows describes the shipped packs, even hidden ones. */
    os_set_variable("RWC_PATH", NULL);
    const char *name;
    for (size_t i = 0; (name = shipped_pack_name(i)); i++)
        add_packs(cli, text, (StringList){&name, 1, 1}, false);
}

static Status run(Cli *cli) {
    Text text = {.context = cli->context};
    if (cli->operands.count > 0)
        add_packs(cli, &text, cli->operands, true);
    else
        add_available(cli, &text);
    fputs(text_string(&text), stdout);
    return STATUS_OK;
}

const Command list_command = {
    .name = "list",
    .usage = "[PACK]...",
    .summary = "Lists the packs, or a pack's rules, params and operators.",
    .examples = "  rwc list\n"
                "  rwc list default\n",
    .most_operands = SIZE_MAX,
    .run = run,
};
