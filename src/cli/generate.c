/* rwc --generate: the man page and the shells' completions, made from the commands' own tables. */
#include "cli/cli.h"

#include <string.h>

typedef void FlagPrinter(const Flag *flag);

static void print_flags(const Command *command, FlagPrinter *print) {
    for (const Flag *flag = command->flags; flag && flag->name; flag++)
        print(flag);
    print(&help_flag);
}

/* ---- The man page ---- */

/* Prints whole lines, so that troff shows them as they are. */
static void print_troff(const char *text) {
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line && *text == '.')
            fputs("\\&", stdout);
        if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            printf("%s%c", *text == '-' ? "\\" : "", *text);
    }
}

static void print_man_flag(const Flag *flag) {
    fputs(".TP\n\\fB", stdout);
    if (flag->letter)
        printf("\\-%c, ", flag->letter);
    fputs("\\-\\-", stdout);
    print_troff(flag->name);
    printf("\\fR \\fI%s\\fR\n", flag->value ? flag->value : "");
    print_troff(flag->help);
    puts(flag->repeats ? " May be repeated." : "");
}

static void print_man_command(const Command *command) {
    printf(".SS \"rwc %s ", command->name);
    print_troff(command->usage);
    puts("\"");
    print_troff(command->summary);
    putchar('\n');
    print_flags(command, print_man_flag);
    puts(".PP\n.EX");
    print_troff(command->examples);
    puts(".EE");
}

static void print_man(const Command *const *commands, size_t count) {
    printf(".TH RWC 1 \"\" \"rwc %s\"\n", rwc_version());
    puts(".SH NAME\nrwc \\- rewrite ONNX models by the rules in .rw files\n"
         ".SH SYNOPSIS\n\\fBrwc\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR]...\n.br\n"
         "\\fBrwc \\-\\-help\\fR | \\fB\\-\\-version\\fR | \\fB\\-\\-generate\\fR man|bash|zsh\n"
         ".SH DESCRIPTION\n"
         "A \\fIPACK\\fR is a .rw file, a folder of them, or a name, which is looked for in\n"
         "\\fBRWC_PATH\\fR and then among the shipped packs.\n"
         "\\fB\\-\\fR is standard input or output.\n"
         ".SH COMMANDS");
    for (size_t i = 0; i < count; i++)
        print_man_command(commands[i]);
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B RWC_PATH\nFolders that hold packs, between colons.\n"
         ".TP\n.B RWC_ONNXRUNTIME\nONNX Runtime's library, for the commands that run models.\n"
         ".TP\n.B NO_COLOR\nTurns colour off.\n"
         ".SH EXIT STATUS\n"
         ".TP\n0\nDone.\n"
         ".TP\n1\nAn error in the rules, or a failed test or check.\n"
         ".TP\n2\nWrong usage.\n"
         ".TP\n3\nA file can't be read or written, or is not a valid model.");
}

/* ---- Completions ---- */

/* What each shell completes a value with. */
typedef struct Completion {
    const char *bash;
    const char *zsh;
} Completion;

/* It follows from what the help calls the value. */
static Completion completion_of(const char *placeholder) {
    if (strstr(placeholder, "PACK"))
        return (Completion){"words=$packs", "_rwc_packs"};
    if (strcmp(placeholder, "FORMAT") == 0)
        return (Completion){"files= words='text json github'", "(text json github)"};
    return strcmp(placeholder, "FILE") == 0 ? (Completion){"files=yes", "_files"}
                                            : (Completion){"files=", " "};
}

/* Operands are files, and packs too where the usage ends in them. */
static Completion operand_completion(const Command *command) {
    bool takes_packs = strstr(command->usage, "PACK") && !strstr(command->usage, "-r PACK");
    return completion_of(takes_packs ? "PACK" : "FILE");
}

static void print_pack_names(void) {
    for (size_t i = 0; rwc_shipped_pack(i); i++)
        printf(" %s", rwc_shipped_pack(i));
}

static void print_bash_case(const Flag *flag) {
    if (!flag->value)
        return;
    fputs("        ", stdout);
    if (flag->letter)
        printf("-%c | ", flag->letter);
    printf("--%s) %s ;;\n", flag->name, completion_of(flag->value).bash);
}

static void print_bash_word(const Flag *flag) {
    printf(" --%s", flag->name);
}

static void print_bash_command(const Command *command) {
    printf("    %s)\n        case $previous in\n", command->name);
    print_flags(command, print_bash_case);
    fputs("        *) if [[ $word == -* ]]; then files= words='", stdout);
    print_flags(command, print_bash_word);
    printf("'; else %s; fi ;;\n        esac ;;\n", operand_completion(command).bash);
}

static void print_bash(const Command *const *commands, size_t count) {
    fputs("_rwc() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local command=${COMP_WORDS[1]} files=yes words= packs='",
          stdout);
    print_pack_names();
    puts("'\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ $word == = ]] && word=\n"
         "    ((COMP_CWORD == 1)) && command=help\n"
         "    case $command in\n"
         "    --generate) files= words='man bash zsh' ;;");
    fputs("    help) files= words='--help --version --generate", stdout);
    for (size_t i = 0; i < count; i++)
        printf(" %s", commands[i]->name);
    puts("' ;;");
    for (size_t i = 0; i < count; i++)
        print_bash_command(commands[i]);
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen ${files:+-f} -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -o filenames -F _rwc rwc");
}

/* For the inside of single quotes, in a specification that gives `[`, `]` and `:` a meaning. */
static void print_zsh_text(const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void print_zsh_spelling(const Flag *flag, const char *dashes, const char *name,
                               const char *joiner) {
    printf(" \\\n        '%s%s%s%s[", flag->repeats ? "*" : "", dashes, name,
           flag->value ? joiner : "");
    print_zsh_text(flag->help);
    putchar(']');
    if (flag->value)
        printf(":%s:%s", flag->value, completion_of(flag->value).zsh);
    putchar('\'');
}

static void print_zsh_flag(const Flag *flag) {
    if (flag->letter)
        print_zsh_spelling(flag, "-", (char[]){flag->letter, '\0'}, "+");
    print_zsh_spelling(flag, "--", flag->name, "=");
}

static void print_zsh(const Command *const *commands, size_t count) {
    fputs("#compdef rwc\n\n_rwc_packs() {\n    _alternative 'files:file:_files' 'packs:pack:(",
          stdout);
    print_pack_names();
    puts(")'\n}\n\nlocal -a subcommands=(");
    for (size_t i = 0; i < count; i++) {
        printf("    '%s:", commands[i]->name);
        print_zsh_text(commands[i]->summary);
        puts("'");
    }
    puts(")\nif ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
         "    _describe command subcommands || compadd -- --help --version --generate\n"
         "    return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n"
         "    --generate) compadd man bash zsh ;;");
    for (size_t i = 0; i < count; i++) {
        printf("    %s) _arguments -S '*:argument:%s'", commands[i]->name,
               operand_completion(commands[i]).zsh);
        print_flags(commands[i], print_zsh_flag);
        puts(" ;;");
    }
    puts("esac");
}

void generate_print(Cli *cli, const char *kind, const Command *const *commands, size_t count) {
    if (strcmp(kind, "man") == 0)
        print_man(commands, count);
    else if (strcmp(kind, "bash") == 0)
        print_bash(commands, count);
    else if (strcmp(kind, "zsh") == 0)
        print_zsh(commands, count);
    else
        cli_usage_error(cli, "--generate takes one word: man, bash or zsh");
}
