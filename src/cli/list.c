/* rwc list: the packs that a name can load, or what the given packs hold. */
#include "cli/cli.h"
#include "os/folder.h"
#include "os/os.h"
#include "os/path.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void add_doc(Text *text, const char *doc) {
    while (*doc) {
        size_t size = strcspn(doc, "\n");
        text_add(text, size > 0 ? "    " : "");
        text_add_printable(text, (Bytes){doc, size});
        text_add(text, "\n");
        doc += size + (doc[size] == '\n');
    }
}

static void add_declaration(Text *text, const rwc_declaration *declaration) {
    static const char *const keywords[] = {[RWC_DECLARATION_RULE] = "rule",
                                           [RWC_DECLARATION_BUILTIN] = "builtin",
                                           [RWC_DECLARATION_PARAM] = "param",
                                           [RWC_DECLARATION_OP] = "op",
                                           [RWC_DECLARATION_TARGET] = "target"};
    text_printf(text, "  %s ", keywords[declaration->kind]);
    add_qualified(text, declaration->domain ? declaration->domain : "", "::", declaration->name);
    if (declaration->value) {
        text_add(text, " = ");
        text_add_printable(text, bytes_of(declaration->value));
    } else if (declaration->kind == RWC_DECLARATION_RULE) {
        text_printf(text, " in %s", declaration->phase);
        if (declaration->priority != 0)
            text_printf(text, " priority %" PRId64, declaration->priority);
        for (size_t i = 0; i < declaration->modifier_count; i++)
            text_printf(text, " %s", declaration->modifiers[i]);
    }
    text_add(text, "\n");
    add_doc(text, declaration->doc);
}

static void add_packs(Cli *cli, Text *text, StringList names, bool with_contents) {
    const rwc_pack_list *list =
        cli_result(cli, rwc_list(cli_compile(cli, names, FOR_INSPECTING), &cli->error));
    for (size_t i = 0; i < list->pack_count; i++) {
        const rwc_pack *pack = list->packs[i];
        if (!pack->requested && !(with_contents && pack->runs))
            continue;
        text_add(text, with_contents && text->size > 0 ? "\n" : "");
        text_add_printable(text, bytes_of(pack->name));
        text_add(text, "\n");
        add_doc(text, pack->doc);
        for (size_t j = 0; with_contents && j < pack->declaration_count; j++)
            add_declaration(text, pack->declarations[j]);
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
    StringList folders = path_split_list(&cli->arena, os_variable(&cli->arena, "RWC_PATH"));
    for (size_t i = 0; i < folders.count; i++)
        add_folder(cli, text, folders.items[i]);
    /* What follows describes the shipped packs, even hidden ones. */
    os_set_variable("RWC_PATH", NULL);
    const char *name;
    for (size_t i = 0; (name = rwc_shipped_pack(i)); i++)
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
