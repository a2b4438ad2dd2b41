/* rwc disasm: prints the bytecode that a pack compiles to. */
#include "api/select.h"
#include "cli/packs.h"

typedef struct Listing {
    const RuleSet *rules;
    const char *glob;
    Suggestion suggestion;
    Text text;
} Listing;

static void add_file(Listing *listing, const File *file) {
    Text *text = &listing->text;
    for (size_t i = 0; i < file->decls.count; i++) {
        const Decl *decl = file->decls.items[i];
        if (!decl->name || decl->kind == DECL_TEST)
            continue;
        size_t start = text->size;
        if (name_matches(text->context, listing->glob, file->pack->name, decl->name))
            ruleset_disassemble(listing->rules, decl, text);
        else
            suggest(&listing->suggestion, decl->name);
        if (text->size > start)
            text_add(text, "\n");
    }
}

static Status run(Cli *cli) {
    bool named = cli->operands.count > 1;
    Listing listing = {
        .rules = cli_load_rules(cli, (StringList){cli->operands.items, 1, 1}, false),
        .glob = named ? cli->operands.items[1] : "*",
        .text = {.context = cli->context},
    };
    listing.suggestion.word = bytes_of(listing.glob);
    const Program *program = listing.rules->program;
    for (size_t i = 0; i < program->packs.count; i++) {
        const Pack *pack = program->packs.items[i];
        for (size_t j = 0; j < pack->files.count && (pack->requested || named); j++)
            add_file(&listing, pack->files.items[j]);
    }
    if (named && listing.text.size == 0)
        fail_unknown(cli->context, "declaration with bytecode", &listing.suggestion);
    fputs(text_string(&listing.text), stdout);
    return STATUS_OK;
}

const Command disasm_command = {
    .name = "disasm",
    .usage = "PACK [GLOB]",
    .summary = "Prints the bytecode of a pack, or of the declarations that match.",
    .examples = "  rwc disasm my_rules.rw\n"
                "  rwc disasm default 'conv_*'\n",
    .fewest_operands = 1,
    .most_operands = 2,
    .run = run,
};
