/* Memoizes the failures of a `match all`, or of what follows it. Each of a value's users may be the
 * root of such a rule, and would otherwise look at all the others again. */
#include "vm/machine.h"

/* Mixes in what the term is. False for one that can't be told from others so simply. */
static bool add_to_key(uint64_t *key, Term term, bool in_list) {
    *key = hash_mix(*key, (uint64_t)term.kind << 32 | (uint64_t)term.dtype << 16 |
                              (uint16_t)term.axis_rank);
    switch ((TermKind)term.kind) {
    case TERM_UNKNOWN:
    case TERM_NONE:
        return true;
    case TERM_BOOL:
    case TERM_INT:
    case TERM_DTYPE:
    case TERM_FLOAT:
        *key = hash_mix(*key, (uint64_t)term.integer);
        return true;
    case TERM_OPERATOR:
        *key = hash_mix(*key, term.count);
        return !term.has_node; /* What is built of it depends on that node. */
    case TERM_DIM:
        *key = hash_mix(*key, term.dim->hash);
        return true;
    case TERM_STRING:
        *key = hash_bytes(term.chars, term.count, *key);
        return true;
    case TERM_TENSOR:
        *key = hash_mix(*key, term.value->staged && term.value->constant
                                  ? tensor_full_hash(term.value->constant)
                                  : term.value->id);
        return !term.value->staged || term.value->constant;
    case TERM_LIST:
        *key = hash_mix(*key, term.count);
        for (size_t i = 0; i < term.count; i++)
            if (in_list || !add_to_key(key, term.items[i], true))
                return false;
        return true;
    default:
        return false;
    }
}

/* The slot holds the key, and in `count`, Caches.root_reads as it was. */
INSTRUCTION(memo) {
    if (take_turn(vm) == 1) {
        Term noted = slot_get(vm, instr->a);
        if (noted.count == (uint32_t)vm->caches.root_reads)
            table_add(vm->context, &vm->caches.failures, (uint64_t)noted.integer, vm);
        return false;
    }
    uint64_t key = hash_mix((uintptr_t)instr, vm->graph->results->id);
    bool usable = !vm->observer;
    for (size_t i = 0; i < instr->b; i++)
        usable &= add_to_key(&key, pop(vm), false);
    if (!usable)
        return true;
    /* The table holds only hashes. A collision could cost a fusion, never make one. */
    if (table_find(&vm->caches.failures, key, NULL, NULL)) {
        extend_reach(vm, REACH_FAR);
        return false;
    }
    Term noted = term_int((int64_t)key);
    noted.count = (uint32_t)vm->caches.root_reads;
    slot_set(vm, instr->a, noted);
    choose_again(vm, 1);
    return true;
}
