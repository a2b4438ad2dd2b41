/* Literals: how they are compiled, and the instructions that push them. */
#include "compile/compiler.h"
#include "vm/machine.h"

#include <stdalign.h>

_Static_assert(alignof(Term) <= DATA_ALIGNMENT, "lists of terms lie in a code's data");

/* Unknown for any expression but a literal of one item. */
static Term term_of(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_INT:
        return term_int(expr->integer);
    case EXPR_FLOAT:
        return term_float(expr->real, DTYPE_UNKNOWN);
    case EXPR_STRING:
        return term_string(expr->text);
    case EXPR_BOOL:
        return term_bool(expr->integer != 0);
    case EXPR_NONE:
        return term_none();
    case EXPR_DTYPE:
        return term_dtype(expr->dtype);
    case EXPR_OPERATOR:
        return term_operator(expr->signature);
    default:
        return term_unknown();
    }
}

Term setting_term(Vm *vm, const Expr *value) {
    if (value->kind != EXPR_LIST)
        return term_of(value);
    Term *items = new_items(vm, value->items.count);
    for (size_t i = 0; i < value->items.count; i++)
        items[i] = setting_term(vm, value->items.items[i]);
    return term_list(items, value->items.count);
}

void compile_literal(Compiler *compiler, const Expr *expr) {
    if (expr->kind == EXPR_STRING || expr->kind == EXPR_SYMBOL) {
        Opcode opcode = expr->kind == EXPR_STRING ? DO_STRING : DO_SYMBOL;
        emit(compiler, opcode, expr, (uint32_t)compiler->strings.count, 0, 0);
        VECTOR_PUSH(compiler->context, &compiler->strings, expr->text);
    } else if (expr->kind == EXPR_OPERATOR) {
        emit_for_operator(compiler, DO_OPERATOR, expr, 0, 0, 0);
    } else {
        Term term = term_of(expr);
        uint64_t bits = (uint64_t)term.integer;
        emit(compiler, DO_LITERAL, expr, term.kind, (uint32_t)bits, (uint32_t)(bits >> 32));
    }
}

bool compile_literal_list(Compiler *compiler, const Expr *list) {
    size_t count = list->items.count;
    for (size_t i = 0; i < count; i++) {
        Term term = term_of(list->items.items[i]);
        bool points = term.kind == TERM_STRING || (term.kind == TERM_OPERATOR && term.declared);
        if (points || term.kind == TERM_UNKNOWN)
            return false;
    }
    uint32_t offset = 0;
    Term *items = add_data(compiler, count * sizeof *items, &offset);
    for (size_t i = 0; i < count; i++)
        items[i] = term_of(list->items.items[i]);
    compiler->listed += count;
    emit(compiler, DO_LITERALS, list, offset, (uint32_t)count, 0);
    return true;
}

bool do_literal(Vm *vm, const Instr *instr) {
    uint64_t bits = instr->b | (uint64_t)instr->c << 32;
    return push(vm, (Term){.kind = (uint8_t)instr->a, .integer = (int64_t)bits});
}

bool do_literals(Vm *vm, const Instr *instr) {
    return push(vm, term_list(data_at(vm, instr->a), instr->b));
}

bool do_string(Vm *vm, const Instr *instr) {
    return push(vm, term_string(vm->frame->code->strings[instr->a]));
}

bool do_symbol(Vm *vm, const Instr *instr) {
    return push(vm, term_dim(dim_named(vm->model->dims, vm->frame->code->strings[instr->a].data)));
}

bool do_operator(Vm *vm, const Instr *instr) {
    return push(vm, term_operator(signature_of(vm, instr->d)));
}

bool do_none(Vm *vm, const Instr *instr) {
    (void)instr;
    return push(vm, term_none());
}

bool do_number(Vm *vm, const Instr *instr) {
    return push(vm, term_int(instr->a));
}
