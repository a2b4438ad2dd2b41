/* rwc show: prints a model, or a part of one, in rule syntax. */
#include "tools/show/show.h"
#include "cli/packs.h"
#include "onnx/onnx.h"
#include "ops/infer/infer.h"
#include "vm/vm.h"

enum { DEFAULT_DEPTH = 3, TEST_CONTENTS_LIMIT = 16 };

static void check_flags(Cli *cli) {
    if (cli_has(cli, "summary") + cli_has(cli, "dot") + cli_has(cli, "test") > 1)
        cli_usage_error(cli, "give only one of --summary, --dot and --test");
    if (cli->operands.count == 1 && cli_has(cli, "depth"))
        cli_usage_error(cli, "--depth needs the name of a value or node after the model");
    if (cli->operands.count > 1 && cli_has(cli, "summary"))
        cli_usage_error(cli, "--summary is of the whole model, and takes no name");
}

static Status run(Cli *cli) {
    check_flags(cli);
    size_t depth = cli_number(cli, "depth", 0, DEFAULT_DEPTH);
    cli_claim_input(cli, cli->operands.items[0]);
    const RuleSet *rules = cli_load_rules(cli, cli_declaring_packs(cli), false);
    Model *model = onnx_read_file(cli->context, cli->operands.items[0]);
    Ops *ops = vm_ops(vm_new(rules, model, NULL, 0));
    infer_model(ops);

    Text text = {.context = cli->context};
    Printer *printer = printer_new(&text, ops, rules->program, cli_has(cli, "test"));
    Region region = {model->graph, NULL};
    if (cli->operands.count > 1)
        region = region_around(printer, cli->operands.items[1], depth);
    if (cli_has(cli, "summary")) {
        show_summary(printer, onnx_size_read(model));
    } else if (cli_has(cli, "dot")) {
        show_dot(printer, &region);
    } else if (cli_has(cli, "test")) {
        text_add(&text, "test \"as exported\"\n");
        show_test(printer, &region, TEST_CONTENTS_LIMIT, NULL);
        text_add(&text, "  expect  unchanged\n");
    } else {
        show_listing(printer, &region);
    }
    fputs(text_string(&text), stdout);
    return STATUS_OK;
}

static const Flag flags[] = {
    {"depth", 0, "N", "Shows N steps before and after the name. The default is 3.", false},
    {"summary", 's', NULL, "Prints only opsets, inputs, outputs, operator counts and size.", false},
    {"test", 0, NULL, "Prints a test block that builds these nodes.", false},
    {"dot", 0, NULL, "Prints a drawing for Graphviz.", false},
    {"rules", 'r', "PACK", "Uses its declarations of domains and operators.", true},
    {0},
};

const Command show_command = {
    .name = "show",
    .usage = "[FLAG]... MODEL [NAME]",
    .summary = "Prints a model, or the nodes around a value, in rule syntax.",
    .examples = "  rwc show --summary model.onnx\n"
                "  rwc show model.onnx /head/Softmax --depth 2\n"
                "  rwc show --dot model.onnx '*attn*' | dot -Tsvg > attention.svg\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = 2,
    .run = run,
};
