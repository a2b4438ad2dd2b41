/* The text of --help, made from the commands' own tables. */
#include "cli/cli.h"

enum { HELP_COLUMN = 30 };

const Flag help_flag = {.name = "help", .letter = 'h', .help = "Prints the command's help."};

void help_print_overview(FILE *stream, const Command *const *commands, size_t count) {
    fputs("rwc rewrites ONNX models by the rules in .rw files.\n\n"
          "Usage: rwc COMMAND [ARGUMENT]...\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  rwc apply model.onnx -o small.onnx\n"
          "  rwc apply -r default -r my_rules.rw model.onnx -o fused.onnx\n"
          "  rwc check my_rules.rw\n\n"
          "'rwc COMMAND --help' describes a command, and 'rwc --version' gives the version.\n"
          "'rwc --generate man|bash|zsh' prints the man page, or a shell's completions.\n"
          "A PACK is a .rw file, a folder of them, or a name, which is looked for in the folders\n"
          "of RWC_PATH and then among the shipped packs. '-' is standard input or output.\n\n"
          "Exit status: 0 success; 1 an error in the rules, or a failed test or check; 2 wrong "
          "usage;\n"
          "3 a file can't be read or written, or is not a valid model.\n",
          stream);
}

static void print_flag(const Flag *flag) {
    int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
    printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", flag->help);
}

void help_print_command(const Command *command) {
    printf("%s\n\nUsage: rwc %s %s\n\nFlags:\n", command->summary, command->name, command->usage);
    for (const Flag *flag = command->flags; flag && flag->name; flag++)
        print_flag(flag);
    print_flag(&help_flag);
    printf("\nExamples:\n%s", command->examples);
}
