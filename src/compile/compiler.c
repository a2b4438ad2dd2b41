/* Emitting instructions, and keeping track of slots. */
#include "compile/compiler.h"

Compiler compiler_start(Context *context, const Decl *decl) {
    Compiler compiler = {.context = context, .decl = decl, .scratch = {.context = context}};
    new_slots(&compiler, decl->slot_count);
    return compiler;
}

Code *compiler_finish(Compiler *compiler, Arena *arena) {
    Code *code = NULL;
    if (!compiler->too_large) {
        code = NEW(arena, Code);
        code->decl = compiler->decl;
        code->count = here(compiler);
        code->instrs = arena_copy(arena, compiler->instrs.items, code->count * sizeof(Instr));
        code->origins = arena_copy(arena, compiler->origins.items, code->count * sizeof(Origin));
        code->data_size = (uint32_t)compiler->data.count;
        code->data = arena_copy(arena, compiler->data.items, code->data_size);
        code->string_count = (uint32_t)compiler->strings.count;
        code->strings =
            arena_copy(arena, compiler->strings.items, code->string_count * sizeof(Bytes));
        code->weight = code->count + (uint32_t)compiler->listed;
        code->slot_count = compiler->slot_count;
    }
    VECTOR_FREE(compiler->context, &compiler->instrs);
    VECTOR_FREE(compiler->context, &compiler->origins);
    VECTOR_FREE(compiler->context, &compiler->data);
    VECTOR_FREE(compiler->context, &compiler->strings);
    VECTOR_FREE(compiler->context, &compiler->is_bound);
    VECTOR_FREE(compiler->context, &compiler->bound);
    arena_free(&compiler->scratch);
    return code;
}

uint32_t emit(Compiler *compiler, Opcode opcode, const Expr *expr, uint32_t a, uint32_t b,
              uint32_t c) {
    VECTOR_PUSH(compiler->context, &compiler->instrs, (Instr){opcode, a, b, c, 0});
    VECTOR_PUSH(compiler->context, &compiler->origins, (Origin){expr, compiler->clause});
    if (here(compiler) + compiler->listed > MAX_INSTRUCTIONS ||
        compiler->slot_count > MAX_INSTRUCTIONS)
        compiler->too_large = true;
    return here(compiler) - 1;
}

void emit_for_operator(Compiler *compiler, Opcode opcode, const Expr *expr, uint32_t a, uint32_t b,
                       uint32_t c) {
    uint32_t place = emit(compiler, opcode, expr, a, b, c);
    OpId op = expr->signature->op;
    compiler->instrs.items[place].d =
        op < OP_STANDARD_COUNT ? op : OP_STANDARD_COUNT + expr->decl->index;
}

void emit_string(Compiler *compiler, Opcode opcode, const Expr *expr, Bytes string) {
    emit(compiler, opcode, expr, (uint32_t)compiler->strings.count, 0, 0);
    VECTOR_PUSH(compiler->context, &compiler->strings, string);
}

void *add_data(Compiler *compiler, size_t size, uint32_t *offset) {
    size_t start = compiler->data.count;
    size_t end = start + (size / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    VECTOR_EXTEND(compiler->context, &compiler->data, end);
    *offset = (uint32_t)start;
    return compiler->data.items + start;
}

void patch_jump(Compiler *compiler, uint32_t place) {
    compiler->instrs.items[place].a = here(compiler);
}

uint32_t new_slots(Compiler *compiler, uint32_t count) {
    uint32_t first = compiler->slot_count;
    for (uint32_t i = 0; i < count; i++)
        VECTOR_PUSH(compiler->context, &compiler->is_bound, false);
    compiler->slot_count += count;
    return first;
}

void mark_bound(Compiler *compiler, uint32_t slot) {
    if (is_bound(compiler, slot))
        return;
    compiler->is_bound.items[slot] = true;
    VECTOR_PUSH(compiler->context, &compiler->bound, slot);
}

SlotList unbind_since(Compiler *compiler, size_t count) {
    SlotList slots = {0};
    for (size_t i = count; i < compiler->bound.count; i++) {
        compiler->is_bound.items[compiler->bound.items[i]] = false;
        ARENA_PUSH(&compiler->scratch, &slots, compiler->bound.items[i]);
    }
    compiler->bound.count = count;
    return slots;
}

ListLoop loop_begin(Compiler *compiler, const Expr *expr, uint32_t list) {
    ListLoop loop = {
        .expr = expr, .item = new_slot(compiler), .bound_before = compiler->bound.count};
    loop.entry = emit(compiler, DO_JUMP, expr, 0, 0, 0);
    loop.next = emit(compiler, DO_NEXT, expr, 0, list, loop.item);
    return loop;
}

void loop_end(Compiler *compiler, const ListLoop *loop, uint32_t guard) {
    SlotList variables = unbind_since(compiler, loop->bound_before);
    uint32_t count = (uint32_t)variables.count;
    bool guarded = guard != NO_SLOT;
    /* A guarded loop also collects its items, to know whether any turn succeeded. */
    uint32_t chains = new_slots(compiler, count + guarded);
    for (uint32_t i = 0; i < count + guarded; i++)
        emit(compiler, DO_COLLECT, loop->expr, chains + i,
             i < count ? variables.items[i] : loop->item, 0);
    if (guarded)
        emit(compiler, DO_CUT, loop->expr, guard, 0, 0);
    emit(compiler, DO_JUMP, loop->expr, loop->next, 0, 0);

    patch_jump(compiler, loop->entry);
    for (uint32_t i = 0; i < count + guarded; i++)
        emit(compiler, DO_CLEAR, loop->expr, chains + i, 0, 0);
    emit(compiler, DO_JUMP, loop->expr, loop->next, 0, 0);

    patch_jump(compiler, loop->next);
    if (guarded)
        emit(compiler, DO_COLLECTED, loop->expr, chains + count, loop->item, true);
    for (uint32_t i = 0; i < count; i++) {
        emit(compiler, DO_COLLECTED, loop->expr, chains + i, variables.items[i], false);
        mark_bound(compiler, variables.items[i]);
    }
}
