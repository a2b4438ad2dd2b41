/* rwc disasm: prints the bytecode that a pack compiles to. */
#include "cli/cli.h"

static Status run(Cli *cli) {
    const rwc_rules *rules =
        cli_compile(cli, (StringList){cli->operands.items, 1, 1}, FOR_INSPECTING);
    const char *glob = cli->operands.count > 1 ? cli->operands.items[1] : NULL;
    const rwc_listing *listing = cli_result(cli, rwc_disassemble(rules, glob, &cli->error));
    fputs(listing->text, stdout);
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
