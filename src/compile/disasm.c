/* Bytecode as text. */
#include "compile/bytecode.h"

#include <string.h>

#define SOURCE_COLUMN 40
#define MOST_SOURCE_SHOWN 56

static const struct {
    const char *name;
    const char *operands;
} opcodes[] = {
#define X(id, name, operands) {#name, operands},
    INSTRUCTIONS(X)
#undef X
};

/* The start of the source's first line, cut between characters. */
static void print_source(Text *text, Span span) {
    Bytes source = span_text(span);
    size_t size = 0;
    while (size < source.size && !strchr("\r\n", source.data[size]) &&
           (size < MOST_SOURCE_SHOWN || (source.data[size] & 0xC0) == 0x80))
        size++;
    Position position = span_position(span);
    text_printf(text, "# %u:%u ", position.line, position.column);
    text_add_printable(text, (Bytes){source.data, size});
    text_add(text, size < source.size ? "...\n" : "\n");
}

static void print_instr(Text *text, const Code *code, size_t place) {
    const Instr *instr = &code->instrs[place];
    size_t start = text->size;
    const uint32_t operands[] = {instr->a, instr->b, instr->c};
    const char *kinds = opcodes[instr->opcode].operands;
    text_printf(text, "%6zu  %-15s", place, opcodes[instr->opcode].name);
    for (size_t i = 0; i < COUNT_OF(operands) && kinds[i] && strchr("snj", kinds[i]); i++)
        text_printf(text, "%s%u ",
                    kinds[i] == 's'   ? "$"
                    : kinds[i] == 'j' ? "->"
                                      : "",
                    operands[i]);
    while (text->size - start < SOURCE_COLUMN)
        text_add(text, " ");
    print_source(text, code->origins[place].expr->span);
}

static void print_code(Text *text, const char *keyword, const Code *code) {
    if (!code)
        return;
    text_printf(text, "%s ", keyword);
    text_add_printable(text, bytes_of(code->decl->name));
    text_add(text, "  # ");
    span_print(text, code->decl->name_span);
    text_printf(text, ", %u slots\n", code->slot_count);
    for (size_t i = 0; i < code->count; i++)
        print_instr(text, code, i);
    text_add(text, "\n");
}

void ruleset_disassemble(const RuleSet *rules, const Decl *decl, Text *text) {
    const Compiled *compiled = &rules->compiled[decl->index];
    print_code(text, decl->kind == DECL_TARGET ? "opset of" : decl_keyword(decl->kind),
               compiled->body);
    print_code(text, "requires of", compiled->precondition);
    print_code(text, "means of", compiled->means);
    print_code(text, "returns of", compiled->returns);
    for (size_t i = 0; i < compiled->instance_count; i++)
        print_code(text, decl_keyword(decl->kind), compiled->instances[i]);
}
